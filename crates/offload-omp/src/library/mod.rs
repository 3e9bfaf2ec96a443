//! The programs and shared libraries that have registered device code. Nothing here loads a driver.

mod descriptor;
mod requirements;

pub use descriptor::{Entry, EntryKind, RawDescriptor};

use crate::exit;
use descriptor::Descriptor;
use offload_engine::{Device, SetupGuard, SetupLock};
use offload_image::{Contents, Packer, Vendor};
use offload_support::loader::file_holding;
use offload_support::text::escaped;
use plugin_core::{Result, error};
use requirements::Requirements;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

/// In the order of their registration. Libraries register while they hold the system loader's lock,
/// so whoever holds this lock or a descriptor's must not call that loader.
static REGISTERED: SetupLock<Vec<Arc<Library>>> = SetupLock::outermost(Vec::new());
static GENERATION: AtomicU64 = AtomicU64::new(0);

pub struct Library {
    /// The address of its descriptor.
    identity: usize,
    /// The name of its file, for messages.
    pub name: String,
    requirements: Requirements,
    /// Unregistering takes it away, since the memory that it borrows goes next.
    descriptor: SetupLock<Option<Descriptor<'static>>>,
    is_registered: AtomicBool,
}

/// What loading a library on one device needs. It borrows nothing of the library's memory.
pub struct Parts {
    pub entries: Vec<Entry>,
    /// A file with the image that fits the device best, or why there is none.
    pub file: Result<Vec<u8>>,
}

/// A number that rises whenever there may be devices to number, or code to load or unload.
#[inline]
pub fn generation() -> u64 {
    GENERATION.load(Ordering::Acquire)
}

pub fn start_generation() {
    GENERATION.fetch_add(1, Ordering::Release);
}

fn lock_list() -> Result<SetupGuard<'static, Vec<Arc<Library>>>> {
    REGISTERED.lock("the list of OpenMP libraries")
}

pub fn registered() -> Result<Vec<Arc<Library>>> {
    Ok(lock_list()?.clone())
}

/// The name of the loaded file that holds `descriptor`.
fn file_name(descriptor: &RawDescriptor) -> String {
    // SAFETY: the file stays loaded while its descriptor is borrowed.
    match unsafe { file_holding(std::ptr::from_ref(descriptor).addr()) } {
        Some(path) => format!("`{}`", escaped(&path.to_string_lossy(), &[])),
        None => "the program".into(),
    }
}

/// # Safety
/// `raw` is as a linker writes it, and all that it points to is constant until it is unregistered.
pub unsafe fn register(raw: &RawDescriptor) -> Result<()> {
    let name = file_name(raw);
    let in_library = |error: plugin_core::Error| error.context(format_args!("registering {name}"));
    // SAFETY: the caller's promise, and `unregister` ends the borrow.
    let descriptor = unsafe { Descriptor::new(raw) }.map_err(in_library)?;
    let requirements = Requirements::of(descriptor.requirements()).map_err(in_library)?;
    let mut list = lock_list()?;
    for other in list.iter() {
        (requirements.check_against(other.requirements, &other.name)).map_err(in_library)?;
    }
    list.push(Arc::new(Library {
        identity: std::ptr::from_ref(raw).addr(),
        name,
        requirements,
        descriptor: SetupLock::outermost(Some(descriptor)),
        is_registered: AtomicBool::new(true),
    }));
    start_generation();
    Ok(())
}

/// Takes the library of the descriptor `raw` off the list. Its memory is not read again.
pub fn unregister(raw: *const RawDescriptor) -> Result<()> {
    let mut list = lock_list()?;
    if let Some(place) = list.iter().rposition(|it| it.identity == raw.addr()) {
        let library = list.remove(place);
        library.is_registered.store(false, Ordering::SeqCst);
        *library.descriptor.lock(&library.name)? = None;
        // At exit the code stays loaded, for the threads that still run it.
        if !exit::has_begun() {
            start_generation();
        }
    }
    Ok(())
}

impl Library {
    pub fn is_registered(&self) -> bool {
        self.is_registered.load(Ordering::SeqCst)
    }

    pub fn needs_unified_memory(&self) -> bool {
        self.requirements.has_unified_memory()
    }

    /// Runs `work` while its memory is sure to be there. Once it is unregistered, the result is `None`.
    pub fn while_registered<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let descriptor = self.descriptor.lock(&self.name).ok()?;
        descriptor.is_some().then(work)
    }

    /// Gives `read` its descriptor and what its images hold. Once it is unregistered, that is `None`.
    fn read<T>(&self, read: impl FnOnce(&Descriptor, &Contents) -> T) -> Option<T> {
        let descriptor = self.descriptor.lock(&self.name).ok()?;
        let descriptor = descriptor.as_ref()?;
        let contents = offload_image::read_registered(descriptor.images().iter().copied());
        Some(read(descriptor, &contents))
    }

    pub fn has_images(&self) -> bool {
        let descriptor = self.descriptor.lock(&self.name);
        descriptor.is_ok_and(|it| it.as_ref().is_some_and(|it| !it.images().is_empty()))
    }

    /// The vendor of each of its images.
    pub fn vendors(&self) -> Vec<Vendor> {
        let vendors =
            self.read(|_, contents| contents.images().iter().map(|it| it.vendor()).collect());
        vendors.unwrap_or_default()
    }

    /// The index of the image that `device` runs best.
    fn choose(&self, contents: &Contents, device: &Device) -> Result<usize> {
        let verdict = contents.check_for_loading(&device.info().target);
        let (label, product) = (device.label(), device.info().name.escape_debug());
        match verdict.chosen() {
            [best, ..] => Ok(*best),
            [] => Err(error!(
                DoesNotFit,
                "{} has no code for {label} ({product}): {verdict}", self.name
            )),
        }
    }

    fn check_requirements(&self, device: &Device) -> Result<()> {
        if !self.needs_unified_memory() {
            return Ok(());
        }
        let name = &self.name;
        let refusal = |why| {
            error!(
                DoesNotFit,
                "{name} requires unified_shared_memory, but {why}"
            )
        };
        device.check_unified_shared_memory().map_err(refusal)
    }

    /// Fails, with the reason, unless `device` can run its code. It does not start the device.
    pub fn check_fit(&self, device: &Device) -> Result<()> {
        let chosen = self.read(|_, contents| self.choose(contents, device));
        chosen.unwrap_or_else(|| Err(error!(NotFound, "{} has been closed", self.name)))?;
        self.check_requirements(device)
    }

    /// What `device` needs in order to load it, unless it has been unregistered.
    pub fn parts_for(&self, device: &Device) -> Option<Parts> {
        let requirements = self.check_requirements(device);
        let pack = |contents: &Contents| {
            let image = &contents.images()[self.choose(contents, device)?];
            requirements?;
            // A container makes a shared object an image even if it has only variables.
            let mut packer = Packer::new();
            let packed = image.bytes().and_then(|bytes| packer.add(&bytes));
            packed.map_err(|damage| error!(InvalidImage, "{damage}"))?;
            Ok(packer.finish())
        };
        self.read(|descriptor, contents| Parts {
            entries: descriptor.entries().collect(),
            file: pack(contents),
        })
    }
}
