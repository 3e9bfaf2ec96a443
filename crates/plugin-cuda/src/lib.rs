//! The back end for NVIDIA GPUs.

use plugin_core::backend::{Backend, Device, DeviceInfo, Plugin, Unavailable, UnavailableCause};
use plugin_core::{Result, error};

/// The back end for NVIDIA GPUs.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct CudaPlugin;

impl Plugin for CudaPlugin {
    fn backend(&self) -> Backend {
        Backend::Cuda
    }

    fn discover(&self) -> Result<Vec<DeviceInfo>, Unavailable> {
        let cause = UnavailableCause::NotBuiltIn;
        Err(Unavailable::new(
            Backend::Cuda,
            cause,
            "this back end is not written yet",
        ))
    }

    fn start(&self, index: usize) -> Result<Box<dyn Device>> {
        Err(error!(NotFound, "there is no device {index}"))
    }
}
