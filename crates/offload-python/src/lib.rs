//! The module `offload._native`, on which the Python package stands.

mod array;
mod command;
mod compile;
mod device;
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
mod queues;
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
