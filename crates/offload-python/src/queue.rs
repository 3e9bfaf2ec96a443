//! The classes `Queue` and `Event`.

use crate::device_state::DeviceState;
use crate::error::OrRaise;
use crate::order;
use crate::queue_state::QueueState;
use crate::runtime::Device;
use crate::scope::{self, Scope};
use offload_engine as engine;
use pyo3::prelude::*;
use std::sync::Arc;

/// Work that runs in order, beside the device's other work.
///
/// Within `with queue:`, this thread's launches and copies for its device go to it. Queues that
/// share an array are ordered for you.
#[pyclass(frozen, module = "offload")]
pub struct Queue {
    pub device: &'static DeviceState,
    pub state: Arc<QueueState>,
}

/// A point in a queue, with the device's time there.
#[pyclass(frozen, module = "offload")]
pub struct Event {
    pub device: &'static DeviceState,
    pub event: engine::Event,
}

#[pymethods]
impl Queue {
    /// The device that it runs on.
    #[getter]
    fn device(&self) -> Device {
        Device(self.device)
    }

    /// The point after its work so far.
    fn record(&self, py: Python<'_>) -> PyResult<Event> {
        order::close_groups_before(py, &self.state)?;
        let event = py.detach(|| self.state.queue.record_timed()).or_raise()?;
        let device = self.device;
        Ok(Event { device, event })
    }

    /// Makes its later work wait for `event`, which may be of any device.
    fn wait_for(&self, py: Python<'_>, event: &Event) -> PyResult<()> {
        (py.detach(|| self.state.queue.wait_for(&event.event))).or_raise()
    }

    /// Whether all its work has finished. It never blocks.
    fn is_idle(&self) -> PyResult<bool> {
        self.state.queue.is_idle().or_raise()
    }

    /// Waits for its work so far, and raises that work's failure.
    fn synchronize(&self, py: Python<'_>) -> PyResult<()> {
        order::wait_for_queue(py, self.device, &self.state)
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        let Self { device, state } = this.get();
        scope::enter(device, Scope::Queue(Arc::clone(state)));
        this
    }

    #[pyo3(signature = (_kind, _error, _traceback, /))]
    fn __exit__(&self, _kind: Py<PyAny>, _error: Py<PyAny>, _traceback: Py<PyAny>) {
        scope::leave(&Scope::Queue(Arc::clone(&self.state)));
    }

    fn __repr__(&self) -> String {
        format!("Queue({})", self.device.label())
    }
}

#[pymethods]
impl Event {
    /// Whether the work before it has finished. It never blocks.
    fn is_finished(&self) -> PyResult<bool> {
        self.event.is_finished().or_raise()
    }

    /// Waits for the work before it, and raises that work's failure.
    fn wait(&self, py: Python<'_>) -> PyResult<()> {
        order::wait_for_events(py, self.device, std::slice::from_ref(&self.event))?;
        self.device.raise_once(self.event.wait())
    }

    /// Waits for both events, and returns the device's time from `start` to this one.
    fn seconds_since(&self, py: Python<'_>, start: &Self) -> PyResult<f64> {
        start.wait(py)?;
        self.wait(py)?;
        let time = self.event.elapsed_since(&start.event).or_raise()?;
        Ok(time.as_secs_f64())
    }

    fn __repr__(&self) -> String {
        format!("Event({})", self.device.label())
    }
}
