//! The span from the first `olInit` to the last `olShutDown`.

use crate::device::{Device, Platform};
use crate::failure::{Result, failure};
use crate::handles::Handle;
use crate::program::{Program, Symbol};
use crate::queue::{Event, Queue};
use crate::{allocations, binaries, registered};
use parking_lot::Mutex;
use plugin_core::backend::{Backend, Plugin};
use plugin_core::common::Runtime;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

static IS_STARTED: AtomicBool = AtomicBool::new(false);
static IS_TRACING: AtomicBool = AtomicBool::new(false);
/// The started library, and how many `olShutDown` calls it takes to end it.
static CURRENT: Mutex<Option<(Arc<Library>, usize)>> = Mutex::new(None);

pub struct Library {
    runtime: Runtime,
    platforms: Vec<(Backend, OnceLock<Vec<Handle<Device>>>)>,
}

impl Library {
    fn new() -> Self {
        // The original's order of devices.
        let plugins: Vec<Arc<dyn Plugin>> = vec![
            #[cfg(feature = "amdgpu")]
            Arc::new(plugin_amdgpu::AmdgpuPlugin::default()),
            #[cfg(feature = "cuda")]
            Arc::new(plugin_cuda::CudaPlugin::default()),
            #[cfg(feature = "level-zero")]
            Arc::new(plugin_level_zero::LevelZeroPlugin::default()),
            Arc::new(plugin_host::HostPlugin::default()),
        ];
        let unlisted = |plugin: &Arc<dyn Plugin>| (plugin.backend(), OnceLock::new());
        Self {
            platforms: plugins.iter().map(unlisted).collect(),
            runtime: Runtime::new(plugins),
        }
    }

    /// Every device. A driver is loaded when the iterator reaches it.
    pub fn devices(&self) -> impl Iterator<Item = Handle<Device>> {
        self.platforms.iter().flat_map(|(backend, listed)| {
            let handles = listed.get_or_init(|| self.list(*backend).unwrap_or_default());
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

pub fn current() -> Result<Arc<Library>> {
    let library = CURRENT.lock().as_ref().map(|(it, _)| Arc::clone(it));
    library.ok_or_else(|| not_started("the call"))
}

pub fn start() {
    let mut current = CURRENT.lock();
    let (_, users) = current.get_or_insert_with(|| {
        let is_tracing = std::env::var_os("OFFLOAD_TRACE").is_some();
        IS_TRACING.store(is_tracing, Ordering::Relaxed);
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
    registered::forget_all();
    allocations::forget_all();
    Handle::<Device>::remove_all();
    Handle::<Platform>::remove_all();
    // The program may now unload this library, so its clean-up threads must have ended.
    Ok(finished.and(library.runtime.synchronize())?)
}
