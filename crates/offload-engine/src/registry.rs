//! Fat binaries that a program announces at start-up, and whose kernels it asks for by name.

use crate::device::Device;
use crate::program::{Kernel, Program, Selected, read_for_loading, symbol_called, unknown_name};
use crate::sync::{Rank, SetupLock};
use offload_image::{Contents, Format, Image, Metadata, Translator};
use plugin_core::{ErrorKind, Result, error};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Kernels by name, from any number of registered files.
pub struct Registry(SetupLock<Vec<Arc<Binary>>>);

/// How errors name it.
const NAME: &str = "the registry";

struct Binary {
    start: usize,
    size: usize,
    /// For each kernel, the rising indices of the images that hold it.
    kernels: BTreeMap<String, Vec<usize>>,
    /// Held while the bytes are read. `None` once they may be gone.
    built: SetupLock<Option<Vec<Built>>>,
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
    let contents = read_for_loading(file)?;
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
            built: SetupLock::new(Rank::RegisteredBinary, Some(Vec::new())),
        })
    }

    /// The program with `name` for `device`, or `None` if this binary has just been unregistered.
    fn program(&self, device: &Device, name: &str, may_translate: bool) -> Result<Option<Program>> {
        let mut built = self.built.lock(NAME)?;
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
        if !may_translate {
            contents.set_translator(Translator::Absent);
        }
        let verdict = contents.check_for_loading(&device.info().target);
        let Some(&chosen) = verdict.chosen().first() else {
            return Err(error!(
                DoesNotFit,
                "no image with the kernel `{}` fits {}: {verdict}",
                name.escape_debug(),
                device.label()
            )
            .with_verdict(verdict));
        };
        // SAFETY: whoever registered it vouched for its code.
        let program = unsafe {
            match device.plugin().claims(file) {
                true => Program::load(device, file),
                false => Program::load_selected(
                    device,
                    vec![Selected::unpack(
                        &contents.images()[chosen],
                        &device.info().target,
                    )?],
                    None,
                ),
            }
        }?;
        built.push(Built {
            image: images[chosen],
            program: program.clone(),
        });
        Ok(Some(program))
    }
}

impl Default for Registry {
    fn default() -> Self {
        Self::new()
    }
}

impl Registry {
    /// An empty registry.
    pub const fn new() -> Self {
        Self(SetupLock::new(Rank::Leaf, Vec::new()))
    }

    /// Checks `file` and notes its kernels. No driver is loaded.
    ///
    /// # Safety
    /// `file` stays valid and unchanged until it is unregistered, and meets the contract of [`Program::load`].
    pub unsafe fn register(&self, file: &[u8]) -> Result<()> {
        let place = || format!("the binary of {} bytes at {:p}", file.len(), file.as_ptr());
        let binary = Binary::index(file)
            .map_err(|error| error.context(format_args!("registering {}", place())))?;
        let mut binaries = self.0.lock(NAME)?;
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

    /// Forgets a binary, whose bytes are not read again. Kernels and work from it live on.
    pub fn unregister(&self, start: usize, size: usize) -> Result<()> {
        let mut binaries = self.0.lock(NAME)?;
        let place = binaries
            .iter()
            .position(|known| (known.start, known.size) == (start, size));
        let place = place.ok_or_else(|| {
            error!(NotFound, "no binary of {size} bytes is registered at {start:#x}; give the start and size that were registered")
        })?;
        let binary = binaries.remove(place);
        drop(binaries);
        let programs = binary.built.lock(NAME)?.take();
        drop(programs);
        Ok(())
    }

    /// Like [`kernel`](Self::kernel), where `name` may also be a C++ name.
    pub fn find_kernel(&self, device: &Device, name: &str) -> Result<Kernel> {
        let binaries: Vec<Arc<Binary>> = self.0.lock(NAME)?.clone();
        if (binaries.iter()).any(|binary| binary.kernels.contains_key(name)) {
            return self.kernel(device, name);
        }
        let known = (binaries.iter()).flat_map(|binary| binary.kernels.keys().map(String::as_str));
        let symbol = symbol_called("registered kernel", name, known, std::iter::empty())?;
        self.kernel(device, symbol)
    }

    /// The kernel whose symbol is `name` on `device`, from the first binary that has it in a fitting image.
    /// SPIR-V is translated only if no other image fits.
    pub fn kernel(&self, device: &Device, name: &str) -> Result<Kernel> {
        match self.first_kernel(device, name, false) {
            Err(error) if error.kind() == ErrorKind::DoesNotFit => {
                self.first_kernel(device, name, true)
            }
            found => found,
        }
    }

    /// One of the two searches of [`kernel`](Self::kernel).
    pub fn first_kernel(&self, device: &Device, name: &str, may_translate: bool) -> Result<Kernel> {
        let has_it = |binary: &&Arc<Binary>| binary.kernels.contains_key(name);
        let candidates: Vec<Arc<Binary>> =
            self.0.lock(NAME)?.iter().filter(has_it).cloned().collect();
        let mut misfit = None;
        for binary in candidates {
            match binary.program(device, name, may_translate) {
                Ok(Some(program)) => return program.kernel(name),
                Ok(None) => {}
                Err(error) if error.kind() == ErrorKind::DoesNotFit => {
                    _ = misfit.get_or_insert(error)
                }
                Err(error) => return Err(error),
            }
        }
        if let Some(misfit) = misfit {
            return Err(misfit);
        }
        let binaries: Vec<Arc<Binary>> = self.0.lock(NAME)?.clone();
        let known = binaries
            .iter()
            .flat_map(|binary| binary.kernels.keys().map(String::as_str));
        Err(unknown_name("registered kernel", name, known))
    }

    /// Drops the programs that were built, so that the registry no longer keeps their devices alive.
    pub fn forget_programs(&self) -> Result<()> {
        let binaries: Vec<Arc<Binary>> = self.0.lock(NAME)?.clone();
        for binary in binaries {
            let programs = binary.built.lock(NAME)?.as_mut().map(std::mem::take);
            drop(programs);
        }
        Ok(())
    }
}
