//! The back end for AMD GPUs.

use plugin_core::backend::{Backend, Device, DeviceInfo, Plugin, Unavailable, UnavailableCause};
use plugin_core::{Result, error};

/// The library through which AMD GPUs are driven.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AmdgpuDriver {
    /// ROCr, the default.
    Hsa,
    /// HIP, for sharing streams with HIP libraries and for kernels that use hostcall.
    Hip,
}

/// The back end for AMD GPUs.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct AmdgpuPlugin;

impl AmdgpuPlugin {
    /// Uses `driver`, whatever `OFFLOAD_AMDGPU_DRIVER` says.
    pub fn with_driver(_driver: AmdgpuDriver) -> Self {
        Self
    }
}

impl Plugin for AmdgpuPlugin {
    fn backend(&self) -> Backend {
        Backend::Amdgpu
    }

    fn discover(&self) -> Result<Vec<DeviceInfo>, Unavailable> {
        let cause = UnavailableCause::NotBuiltIn;
        Err(Unavailable::new(
            Backend::Amdgpu,
            cause,
            "this back end is not written yet",
        ))
    }

    fn start(&self, index: usize) -> Result<Box<dyn Device>> {
        Err(error!(NotFound, "there is no device {index}"))
    }
}
