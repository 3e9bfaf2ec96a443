//! The back ends that this build has.

use plugin_core::backend::{Backend, Plugin};
use std::sync::Arc;

/// Every back end of the project, whether or not its Cargo feature is on.
pub(super) const BACKENDS: [Backend; 4] = [
    Backend::Cuda,
    Backend::Amdgpu,
    Backend::LevelZero,
    Backend::Host,
];

/// A plugin for each back end whose feature is on, with the CPU's last. None has loaded a driver.
pub fn built_in_plugins() -> Vec<Arc<dyn Plugin>> {
    vec![
        #[cfg(feature = "cuda")]
        Arc::new(plugin_cuda::CudaPlugin::default()),
        #[cfg(feature = "amdgpu")]
        Arc::new(plugin_amdgpu::AmdgpuPlugin::default()),
        #[cfg(feature = "level-zero")]
        Arc::new(plugin_level_zero::LevelZeroPlugin::default()),
        Arc::new(plugin_host::HostPlugin::default()),
    ]
}
