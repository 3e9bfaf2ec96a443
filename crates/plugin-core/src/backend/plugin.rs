use super::{
    Abilities, Backend, Detail, DeviceInfo, Events, GlobalHandler, Graphs, Kernels, Memory, Queues,
};
use crate::Result;
use offload_image::Metadata;
use std::fmt;

/// One back end. Making it must load no driver.
pub trait Plugin: Send + Sync {
    /// Which back end this is.
    fn backend(&self) -> Backend;

    /// Loads the driver and lists its devices, starting none of them. Called at most once.
    fn discover(&self) -> Result<Vec<DeviceInfo>, Unavailable>;

    /// Starts device `index` of that list, on its first use. Dropping the result stops it.
    fn start(&self, index: usize) -> Result<Box<dyn Device>>;

    /// A further property of device `index`, which need not have started.
    fn detail(&self, _index: usize, _detail: Detail) -> Option<u64> {
        None
    }

    /// Whether `image` is in a format that this plugin judges itself. It must need no driver.
    fn claims(&self, _image: &[u8]) -> bool {
        false
    }

    /// Validates a claimed image and describes it, or says why it does not fit `device`,
    /// which need not have started.
    fn judge(&self, _device: &DeviceInfo, _image: &[u8]) -> Result<Metadata> {
        super::unsupported("judge images")
    }
}

/// A started device. It is dropped after all that was made from it has been destroyed,
/// and may outlive its [`Plugin`].
pub trait Device:
    Memory + Queues + Events + Kernels + GlobalHandler + Graphs + Send + Sync
{
    /// What the engine may leave to this device. Asked once.
    fn abilities(&self) -> Abilities;
}

/// Why a back end has no devices.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Unavailable {
    /// The back end.
    pub backend: Backend,
    /// The class of the reason.
    pub cause: UnavailableCause,
    /// What was tried, and what to do.
    pub details: String,
}

impl Unavailable {
    /// `backend` has no devices because of `cause`.
    pub fn new(backend: Backend, cause: UnavailableCause, details: impl Into<String>) -> Self {
        Self {
            backend,
            cause,
            details: details.into(),
        }
    }
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.cause, self.details)
    }
}

impl std::error::Error for Unavailable {}

/// The class of reason for a back end to have no devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum UnavailableCause {
    /// Its Cargo feature is off.
    NotBuiltIn,
    /// The vendor's library or kernel driver is not installed.
    NoDriver,
    /// This user may not open the device.
    NoPermission,
    /// The driver works and finds no device.
    NoDevice,
    /// The driver is too old, or failed in another way.
    DriverFailed,
    /// This process was forked after another library had started the driver.
    Forked,
}

impl fmt::Display for UnavailableCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NotBuiltIn => "not built in",
            Self::NoDriver => "no driver",
            Self::NoPermission => "no permission",
            Self::NoDevice => "no device",
            Self::DriverFailed => "driver failed",
            Self::Forked => "forked process",
        })
    }
}
