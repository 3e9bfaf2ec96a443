//! The span from the first `olInit` to the last `olShutDown`.

use crate::device::{Device, Platform};
use crate::failure::{Result, failure};
use crate::handles::Handle;
use crate::program::{Program, Symbol};
use crate::queue::{Event, Queue};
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
    platforms: Vec<(Backend, OnceLock<Vec<Handle<Device>>>)>,
    /// Held while a platform is listed, so that a forked child can tell.
    listing: Mutex<()>,
}

impl Library {
    fn new() -> Self {
        let mut plugins = built_in_plugins();
        // The original lists AMD's devices first, and the others in our order.
        plugins.sort_by_key(|plugin| plugin.backend() != Backend::Amdgpu);
        Self {
            platforms: plugins
                .iter()
                .map(|it| (it.backend(), OnceLock::new()))
                .collect(),
            listing: Mutex::new(()),
            runtime: Runtime::new(plugins),
        }
    }

    /// Every device. A driver is loaded when the iterator reaches it.
    pub fn devices(&self) -> impl Iterator<Item = Handle<Device>> {
        self.platforms.iter().flat_map(|(backend, listed)| {
            let handles = listed.get().unwrap_or_else(|| {
                let _listing = self.listing.lock();
                listed.get_or_init(|| self.list(*backend).unwrap_or_default())
            });
            handles.iter().copied()
        })
    }

    fn list(&self, backend: Backend) -> Result<Vec<Handle<Device>>> {
        let platform = Handle::new(Platform { backend })?;
        let devices = self.runtime.devices_of(backend).unwrap_or_default();
        let devices = devices.iter().cloned();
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

pub fn start() {
    let mut current = CURRENT.lock();
    let (_, users) = current.get_or_insert_with(|| {
        let is_tracing = std::env::var_os("OFFLOAD_TRACE").is_some();
        IS_TRACING.store(is_tracing, Ordering::Relaxed);
        IS_BATCHING.store(batching_from_environment() == Some(true), Ordering::Relaxed);
        (Arc::new(Library::new()), 0)
    });
    *users += 1;
    IS_STARTED.store(true, Ordering::Release);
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
