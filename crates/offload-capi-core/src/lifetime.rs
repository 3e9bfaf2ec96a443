//! The span from the first `olInit` to the last `olShutDown`.

use crate::device::{Device, Platform, Release};
use crate::enums::PlatformBackend;
use crate::failure::{Result, failure};
use crate::handles::Handle;
use crate::program::{Program, Symbol};
use crate::queue::{Event, Queue};
use crate::structs::InitArguments;
use crate::{addresses, binaries};
use offload_engine::{Runtime, batching_from_environment, built_in_plugins};
use offload_support::sync::Mutex;
use plugin_core::backend::Backend;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

static IS_STARTED: AtomicBool = AtomicBool::new(false);
static IS_TRACING: AtomicBool = AtomicBool::new(false);
static IS_BATCHING: AtomicBool = AtomicBool::new(false);
/// The started library, and how many `olShutDown` calls it takes to end it.
static CURRENT: Mutex<Option<(Arc<Library>, usize)>> = Mutex::new(None);

pub struct Library {
    runtime: Runtime,
    platforms: Vec<(Platform, OnceLock<Vec<Handle<Device>>>)>,
    /// Held while a platform is listed, so that a forked child can tell.
    listing: Mutex<()>,
}

impl Library {
    /// An empty list of `wanted` platforms means all. The host is always there.
    fn new(release: Release, wanted: &[PlatformBackend]) -> Self {
        let platform = |backend: Backend| Platform { backend, release };
        let mut plugins = built_in_plugins();
        plugins.retain(|plugin| {
            let (_, backend) = platform(plugin.backend()).identity();
            wanted.is_empty() || wanted.contains(&backend) || backend == PlatformBackend::HOST
        });
        // The original lists AMD's devices first, and the others in our order.
        plugins.sort_by_key(|plugin| plugin.backend() != Backend::Amdgpu);
        Self {
            platforms: plugins
                .iter()
                .map(|it| (platform(it.backend()), OnceLock::new()))
                .collect(),
            listing: Mutex::new(()),
            runtime: Runtime::new(plugins),
        }
    }

    /// Every device. A driver is loaded when the iterator reaches it.
    pub fn devices(&self) -> impl Iterator<Item = Handle<Device>> {
        self.platforms.iter().flat_map(|(platform, listed)| {
            let handles = listed.get().unwrap_or_else(|| {
                let _listing = self.listing.lock();
                listed.get_or_init(|| self.list(*platform).unwrap_or_default())
            });
            handles.iter().copied()
        })
    }

    fn list(&self, platform: Platform) -> Result<Vec<Handle<Device>>> {
        let devices = self.runtime.devices_of(platform.backend);
        let devices = devices.unwrap_or_default().iter().cloned();
        let platform = Handle::new(platform)?;
        devices
            .map(|inner| Handle::new(Device { inner, platform }))
            .collect()
    }
}

#[inline]
pub fn is_tracing() -> bool {
    IS_TRACING.load(Ordering::Relaxed)
}

/// Whether new queues batch their launches.
#[inline]
pub fn is_batching() -> bool {
    IS_BATCHING.load(Ordering::Relaxed)
}

#[inline]
pub fn check_started(function: &str) -> Result {
    if IS_STARTED.load(Ordering::Acquire) {
        return Ok(());
    }
    Err(not_started(function))
}

#[cold]
fn not_started(function: &str) -> crate::failure::Failure {
    failure!(
        UNINITIALIZED,
        "{function} came before olInit or after the last olShutDown; call olInit first"
    )
}

/// Whether a device has started, or a thread is starting, listing or ending the library. It never blocks.
pub fn is_in_use() -> bool {
    let is_busy = |library: &Library| {
        library.listing.try_lock().is_none() || library.runtime.has_started_device()
    };
    CURRENT
        .try_lock()
        .is_none_or(|current| current.as_ref().is_some_and(|(it, _)| is_busy(it)))
}

pub fn current() -> Result<Arc<Library>> {
    let library = CURRENT.lock().as_ref().map(|(it, _)| Arc::clone(it));
    library.ok_or_else(|| not_started("the call"))
}

/// Only the call that starts the library looks at its `arguments`, as in the original.
pub fn start(release: Release, arguments: Option<InitArguments>) -> Result {
    let mut current = CURRENT.lock();
    if let Some((_, users)) = &mut *current {
        *users += 1;
        return Ok(());
    }
    let wanted = arguments.as_ref().map_or(Ok(&[][..]), wanted_platforms)?;
    let is_tracing = std::env::var_os("OFFLOAD_TRACE").is_some();
    IS_TRACING.store(is_tracing, Ordering::Relaxed);
    IS_BATCHING.store(batching_from_environment() == Some(true), Ordering::Relaxed);
    *current = Some((Arc::new(Library::new(release, wanted)), 1));
    IS_STARTED.store(true, Ordering::Release);
    Ok(())
}

fn wanted_platforms(arguments: &InitArguments) -> Result<&[PlatformBackend]> {
    let (size, count) = (arguments.size, arguments.platform_count);
    if size < size_of::<InitArguments>() {
        return Err(failure!(
            INVALID_SIZE,
            "InitArgs->Size is {size}, but ol_init_args_t has {} bytes; start from OL_INIT_ARGS_INIT",
            size_of::<InitArguments>()
        ));
    }
    if count > 0 && arguments.platforms.is_null() {
        return Err(failure!(
            INVALID_NULL_POINTER,
            "InitArgs->NumPlatforms is {count}, but Platforms is null; set it to 0 for every platform"
        ));
    }
    // SAFETY: the C caller passed that many.
    unsafe { arguments.platforms.slice(count as usize) }
}

pub fn stop() -> Result {
    // Held to the end, so that a new olInit's handles are not swept away with this one's.
    let mut current = CURRENT.lock();
    let (_, users) = current.as_mut().ok_or_else(|| not_started("olShutDown"))?;
    *users -= 1;
    let Some((library, _)) = current.take_if(|(_, users)| *users == 0) else {
        return Ok(());
    };
    IS_STARTED.store(false, Ordering::Release);
    IS_TRACING.store(false, Ordering::Relaxed);
    let finished = library.runtime.synchronize();
    Handle::<Event>::remove_all();
    Handle::<Queue>::remove_all();
    Handle::<Symbol>::remove_all();
    Handle::<Program>::remove_all();
    binaries::forget_programs();
    addresses::forget_all();
    Handle::<Device>::remove_all();
    Handle::<Platform>::remove_all();
    // The program may now unload this library, so its clean-up threads must have ended.
    Ok(finished.and(library.runtime.synchronize())?)
}
