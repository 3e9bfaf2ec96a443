//! `offload.timeline`: a profile of the work that is added inside a block.

use crate::error::OrRaise;
use crate::runtime::RUNTIME;
use offload_engine::Profile;
use offload_support::sync::Mutex;
use pyo3::exceptions::{PyException, PyRuntimeError};
use pyo3::prelude::*;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

/// How long the end of a block sleeps between two looks at the work.
const PAUSE: Duration = Duration::from_micros(500);

/// Writes the launches, copies and fills that any thread adds inside a `with` block to a file, with
/// their times on the device. Open it at https://ui.perfetto.dev.
///
/// The end of the block waits for that work. Short kernels run further apart while it records.
#[pyclass(frozen, module = "offload", name = "timeline")]
pub struct Timeline {
    path: PathBuf,
    /// It is locked only with the GIL.
    profile: Mutex<Option<Recording>>,
}

/// A profile that is closed even if its block never ends, as in an abandoned generator.
struct Recording(Arc<Profile>);

impl Drop for Recording {
    fn drop(&mut self) {
        _ = self.0.close();
    }
}

#[pymethods]
impl Timeline {
    #[new]
    fn new(path: PathBuf) -> Self {
        let profile = Mutex::new(None);
        Self { path, profile }
    }

    fn __enter__(&self, py: Python<'_>) -> PyResult<()> {
        if self.profile.lock().is_some() {
            return Err(PyRuntimeError::new_err(
                "this timeline is already recording; make another for a block inside it",
            ));
        }
        let profile = py.detach(|| RUNTIME.start_profile(&self.path)).or_raise()?;
        *self.profile.lock() = Some(Recording(profile));
        Ok(())
    }

    #[pyo3(signature = (_kind, error, _traceback, /))]
    fn __exit__(
        &self,
        _kind: &Bound<'_, PyAny>,
        error: &Bound<'_, PyAny>,
        _traceback: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let Some(recording) = self.profile.lock().take() else {
            return Ok(());
        };
        let (py, Recording(profile)) = (error.py(), &recording);
        profile.stop();
        // After Ctrl-C or `sys.exit`, no one wants to wait for a kernel that may never end.
        if error.is_none() || error.is_instance_of::<PyException>() {
            while !py.detach(|| profile.flush()).or_raise()? {
                py.check_signals()?;
                py.detach(|| thread::sleep(PAUSE));
            }
        }
        py.detach(|| profile.close()).or_raise()
    }
}
