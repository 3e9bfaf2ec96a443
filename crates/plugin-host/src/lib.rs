//! The back end for the CPU.

use plugin_core::backend::{Backend, Device, DeviceInfo, Plugin, Unavailable, UnavailableCause};
use plugin_core::{Result, error};

/// The back end for the CPU.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct HostPlugin;

impl Plugin for HostPlugin {
    fn backend(&self) -> Backend {
        Backend::Host
    }

    fn discover(&self) -> Result<Vec<DeviceInfo>, Unavailable> {
        let cause = UnavailableCause::NotBuiltIn;
        Err(Unavailable::new(
            Backend::Host,
            cause,
            "this back end is not written yet",
        ))
    }

    fn start(&self, index: usize) -> Result<Box<dyn Device>> {
        Err(error!(NotFound, "there is no device {index}"))
    }
}
