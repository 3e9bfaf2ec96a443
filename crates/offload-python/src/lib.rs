//! The module `offload._native`, on which the Python package stands.
//!
//! Each module uses only those that are listed before it.
//!
//! | Modules | Job |
//! |---|---|
//! | `error`, `wait` | Exceptions, and waits that answer Ctrl-C. |
//! | `dlpack`, `element`, `dtype` | DLPack's declarations, and the types of elements. |
//! | `library`, `foreign` | Other libraries, and reading their arrays. |
//! | `run_ahead`, `queue_state`, `device_state`, `runtime` | Queues, adopted streams and devices. |
//! | `kept`, `storage`, `uses` | What work uses, and keeping that alive. |
//! | `scope`, `order` | Choosing the queue for a piece of work, and ordering it. Start at `order`. |
//! | `value`, `array`, `parameter` | Values and arrays, and checking them as arguments. |
//! | `kernel`, `program`, `queue`, `graph`, `compile`, `device`, `timeline` | The classes. |
//! | `command`, `exit` | The `offload` command, and the interpreter's exit. |

mod array;
mod command;
mod compile;
mod device;
mod device_state;
mod dlpack;
mod dtype;
mod element;
mod error;
mod exit;
mod foreign;
mod graph;
mod kept;
mod kernel;
mod library;
mod order;
mod parameter;
mod program;
mod queue;
mod queue_state;
mod run_ahead;
mod runtime;
mod scope;
mod storage;
mod timeline;
mod uses;
mod value;
mod wait;

use pyo3::prelude::*;

#[pymodule(name = "_native", gil_used = true)]
fn native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<array::Array>()?;
    module.add_class::<dtype::DType>()?;
    module.add_class::<graph::Graph>()?;
    module.add_class::<kernel::Kernel>()?;
    module.add_class::<kernel::Launcher>()?;
    module.add_class::<program::Program>()?;
    module.add_class::<queue::Event>()?;
    module.add_class::<queue::Queue>()?;
    module.add_class::<runtime::Device>()?;
    module.add_class::<timeline::Timeline>()?;
    command::register(module)?;
    exit::register(module)?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))
}
