//! Fat binaries that a program announces at start-up, and whose kernels it asks for by name.

use super::suggest::unknown_name;
use super::{Device, Kernel, Program};
use crate::{ErrorKind, Result, error};
use offload_image::{Contents, Format, Image, Metadata};
use parking_lot::{Mutex, RwLock};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Kernels by name, from any number of registered files.
#[derive(Default)]
pub struct Registry(RwLock<Vec<Arc<Binary>>>);

struct Binary {
    start: usize,
    size: usize,
    /// For each kernel, the rising indices of the images that hold it.
    kernels: BTreeMap<String, Vec<usize>>,
    /// Held while the bytes are read. `None` once they may be gone.
    built: Mutex<Option<Vec<Built>>>,
}

/// One image's program on one device.
struct Built {
    image: usize,
    program: Program,
}

fn kernel_names(image: &Image<'_>) -> Result<Vec<String>, offload_image::Error> {
    // These are compiler input, whose kernels only their container can name.
    let is_opaque = matches!(image.format(), Format::Bitcode | Format::LtoIr);
    let metadata = if is_opaque {
        Metadata::default()
    } else {
        Metadata::read(image.format(), &image.bytes()?)?
    };
    let own = || {
        metadata
            .kernels
            .into_iter()
            .map(|kernel| kernel.name)
            .collect()
    };
    Ok(image
        .symbols()
        .filter(|symbols| !symbols.is_empty())
        .map_or_else(own, <[String]>::to_vec))
}

fn read(file: &[u8]) -> Result<Contents<'_>> {
    let contents = offload_image::read(file).map_err(|cause| error!(InvalidImage, "{cause}"))?;
    match contents.warnings().first() {
        Some(damage) => Err(error!(InvalidImage, "{damage}")),
        None if contents.images().is_empty() => {
            Err(error!(InvalidImage, "it holds no device code"))
        }
        None => Ok(contents),
    }
}

impl Binary {
    fn index(file: &[u8]) -> Result<Self> {
        let mut kernels: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for (index, image) in read(file)?.images().iter().enumerate() {
            for name in kernel_names(image)
                .map_err(|cause| error!(InvalidImage, "image {index}: {cause}"))?
            {
                let images = kernels.entry(name).or_default();
                if images.last() != Some(&index) {
                    images.push(index);
                }
            }
        }
        let (start, size) = (file.as_ptr().expose_provenance(), file.len());
        Ok(Self {
            start,
            size,
            kernels,
            built: Mutex::new(Some(Vec::new())),
        })
    }

    /// The program with `name` for `device`, or `None` if this binary has just been unregistered.
    fn program(&self, device: &Device, name: &str) -> Result<Option<Program>> {
        let mut built = self.built.lock();
        let (Some(built), Some(images)) = (&mut *built, self.kernels.get(name)) else {
            return Ok(None);
        };
        let is_wanted =
            |known: &&Built| known.program.device() == device && images.contains(&known.image);
        if let Some(known) = built.iter().find(is_wanted) {
            return Ok(Some(known.program.clone()));
        }
        // SAFETY: it is still registered, and the lock holds an unregistration off.
        let file = unsafe {
            std::slice::from_raw_parts(
                std::ptr::with_exposed_provenance::<u8>(self.start),
                self.size,
            )
        };
        // Images without the kernel have no say, whether they fit better or not at all.
        let mut contents = read(file)?;
        contents.retain(|index| images.binary_search(&index).is_ok());
        let verdict = contents.check(&device.info().target);
        let Some(image) = verdict.chosen().first().map(|&place| images[place]) else {
            return Err(error!(
                DoesNotFit,
                "no image with the kernel `{}` fits {}: {verdict}",
                name.escape_debug(),
                device.label()
            ));
        };
        // SAFETY: whoever registered it vouched for its code.
        let program = unsafe { device.load_among(file, |index| index == image) }?;
        built.push(Built {
            image,
            program: program.clone(),
        });
        Ok(Some(program))
    }
}

impl Registry {
    /// An empty registry.
    pub const fn new() -> Self {
        Self(RwLock::new(Vec::new()))
    }

    /// Checks `file` and notes its kernels. No driver is loaded.
    ///
    /// # Safety
    /// `file` stays valid and unchanged until it is unregistered, and meets the contract of [`Device::load`].
    pub unsafe fn register(&self, file: &[u8]) -> Result<()> {
        let place = || format!("the binary of {} bytes at {:p}", file.len(), file.as_ptr());
        let binary = Binary::index(file)
            .map_err(|error| error.context(format_args!("registering {}", place())))?;
        let mut binaries = self.0.write();
        if binaries.iter().any(|known| known.start == binary.start) {
            return Err(error!(
                InvalidArgument,
                "{} is already registered; unregister it first",
                place()
            ));
        }
        binaries.push(Arc::new(binary));
        Ok(())
    }

    /// The size with which the binary at `start` was registered.
    pub fn size_at(&self, start: usize) -> Option<usize> {
        self.0
            .read()
            .iter()
            .find(|known| known.start == start)
            .map(|known| known.size)
    }

    /// Forgets a binary, whose bytes are not read again. Kernels and work from it live on.
    pub fn unregister(&self, start: usize, size: usize) -> Result<()> {
        let mut binaries = self.0.write();
        let place = binaries
            .iter()
            .position(|known| (known.start, known.size) == (start, size));
        let place = place.ok_or_else(|| {
            error!(NotFound, "no binary of {size} bytes is registered at {start:#x}; give the start and size that were registered")
        })?;
        let binary = binaries.remove(place);
        drop(binaries);
        let programs = binary.built.lock().take();
        drop(programs);
        Ok(())
    }

    /// The kernel `name` on `device`, from the first binary that has it in a fitting image.
    pub fn kernel(&self, device: &Device, name: &str) -> Result<Kernel> {
        let has_it = |binary: &&Arc<Binary>| binary.kernels.contains_key(name);
        let candidates: Vec<Arc<Binary>> = self.0.read().iter().filter(has_it).cloned().collect();
        let mut misfit = None;
        for binary in candidates {
            match binary.program(device, name) {
                Ok(Some(program)) => return program.kernel(name),
                Ok(None) => {}
                Err(error) if error.kind() == ErrorKind::DoesNotFit => {
                    _ = misfit.get_or_insert(error)
                }
                Err(error) => return Err(error),
            }
        }
        Err(misfit.unwrap_or_else(|| {
            let binaries = self.0.read();
            let known = binaries
                .iter()
                .flat_map(|binary| binary.kernels.keys().map(String::as_str));
            unknown_name("registered kernel", name, known)
        }))
    }

    /// Drops the programs that were built, and with them the registry's hold on their devices.
    pub fn forget_programs(&self) {
        let binaries: Vec<Arc<Binary>> = self.0.read().clone();
        for binary in binaries {
            let programs = binary.built.lock().as_mut().map(std::mem::take);
            drop(programs);
        }
    }
}
