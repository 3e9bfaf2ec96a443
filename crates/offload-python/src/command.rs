//! The `offload` command, run inside the interpreter.

use offload_cli::python::{self, Environment};
use pyo3::prelude::*;
use std::ffi::OsString;
use std::panic::{self, AssertUnwindSafe};

/// The status with which a Rust program ends after a panic.
const PANICKED: u8 = 101;

/// Calls `find`, which returns the fields of an [`Environment`] in their order.
fn environment(find: &Py<PyAny>) -> Result<Environment, String> {
    let fields = Python::attach(|py| find.bind(py).call0()?.extract());
    let (interpreter, folders, entries, left_out, warnings) =
        fields.map_err(|error: PyErr| error.to_string())?;
    Ok(Environment {
        interpreter,
        folders,
        entries,
        left_out,
        warnings,
    })
}

/// Runs the command that `words` name, and returns its exit status. The process must then end.
/// With `is_report`, it prints both its JSON and its text. `own_command` starts the command again.
#[pyfunction]
#[pyo3(signature = (words, find_environment, is_report, own_command = Vec::new()))]
fn _run_command(
    py: Python<'_>,
    words: Vec<OsString>,
    find_environment: Py<PyAny>,
    is_report: bool,
    own_command: Vec<OsString>,
) -> u8 {
    let find = || environment(&find_environment);
    let run = || match is_report {
        true => python::report(words, find),
        false => python::main(words, own_command, find),
    };
    py.detach(|| panic::catch_unwind(AssertUnwindSafe(run)).unwrap_or(PANICKED))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(_run_command, module)?)
}
