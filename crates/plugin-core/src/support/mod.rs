//! Tools that several back ends need.

mod command_list;
mod library;
mod machine;
mod serial;
mod unwind;
mod workers;

pub use command_list::CommandList;
#[allow(deprecated)]
pub use library::{DriverLibrary, denied_device_node, open_library};
pub use machine::{available_cores, host_memory_bytes};
pub use serial::SerialThread;
pub use unwind::catch_panic;
pub use workers::Workers;
