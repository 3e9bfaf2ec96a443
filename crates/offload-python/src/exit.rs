//! What happens when the interpreter exits.

use crate::{kept, runtime};
use offload_engine::{Event, Profile, wait_briefly};
use pyo3::prelude::*;

/// Gives pending work a second to finish, so that its output appears. An endless kernel must not keep
/// the process alive. The arrays of work that still runs are never freed.
#[pyfunction]
fn finish_work(py: Python<'_>) {
    kept::stop_releasing(py);
    let devices = runtime::chosen(py);
    py.detach(|| {
        let ends = devices.iter().map(|it| it.device.unfinished());
        let ends: Vec<Event> = ends.flatten().flatten().collect();
        wait_briefly(|| ends.iter().all(|end| end.is_finished().unwrap_or(true)));
        Profile::flush_all();
    });
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let handler = wrap_pyfunction!(finish_work, module)?;
    let atexit = module.py().import("atexit")?;
    atexit.call_method1("register", (handler,)).map(drop)
}
