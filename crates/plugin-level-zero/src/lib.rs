//! The back end for Intel GPUs.

use plugin_core::backend::{Backend, Device, DeviceInfo, Plugin, Unavailable, UnavailableCause};
use plugin_core::{Result, error};

/// The back end for Intel GPUs.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct LevelZeroPlugin;

impl Plugin for LevelZeroPlugin {
    fn backend(&self) -> Backend {
        Backend::LevelZero
    }

    fn discover(&self) -> Result<Vec<DeviceInfo>, Unavailable> {
        let cause = UnavailableCause::NotBuiltIn;
        Err(Unavailable::new(
            Backend::LevelZero,
            cause,
            "this back end is not written yet",
        ))
    }

    fn start(&self, index: usize) -> Result<Box<dyn Device>> {
        Err(error!(NotFound, "there is no device {index}"))
    }
}
