//! Tools that several back ends need.

mod library;
mod serial;
mod unwind;
mod workers;

pub use library::{denied_device_node, open_library};
pub use serial::SerialThread;
pub use unwind::catch_panic;
pub use workers::{Workers, available_cores};
