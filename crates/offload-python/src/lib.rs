//! The module `offload._native`, on which the Python package stands.

mod command;

use pyo3::prelude::*;

#[pymodule(name = "_native", gil_used = true)]
fn native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    command::register(module)?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))
}
