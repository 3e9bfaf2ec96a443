//! Choosing the queue for a piece of work, and ordering it with other libraries' streams.
//!
//! Work runs on the queue of `with queue:`, or else on the current stream of its arrays' library, or
//! else on the device's default queue. Any further library's stream is ordered before and after it.
//! The default queue and a stream also wait for what we have added to the other, so work that names
//! no queue runs in the order of its calls.

use crate::device_state::DeviceState;
use crate::error::{OrRaise, UnsupportedError, exception};
use crate::library::Library;
use crate::queue_state::{DEFAULT_STREAM, QueueList, QueueState, usual_handle};
use crate::uses::Uses;
use crate::{kept, scope, wait};
use offload_engine::{Event, Queue};
use plugin_core::Result;
use pyo3::prelude::*;
use std::sync::Arc;

/// The current streams of some libraries.
pub enum Streams {
    Running(QueueList),
    /// This one of them is capturing a graph for its library, and so takes nothing but launches.
    Capturing(usize),
}

impl Streams {
    /// Those with which work that has `uses` must be ordered.
    #[inline]
    pub fn of(py: Python<'_>, device: &DeviceState, uses: &Uses<'_>) -> PyResult<Self> {
        // This fails in a forked child, before a library is asked anything.
        device.default_queue(py)?;
        let is_exported = (uses.own.iter()).any(|it| it.is_exported() && it.device.is(device));
        Self::of_libraries(py, device, &uses.others.libraries, is_exported)
    }

    /// Those of `libraries`. With `is_exported`, also those of whoever may have an array of ours.
    #[inline]
    pub fn of_libraries(
        py: Python<'_>,
        device: &DeviceState,
        libraries: &[&'static Library],
        is_exported: bool,
    ) -> PyResult<Self> {
        let imported = is_exported.then(|| Library::imported(py)).transpose()?;
        let mut queues = QueueList::new();
        for library in libraries.iter().chain(imported.iter().flatten()) {
            let stream = usual_handle(library.current_stream(py, device.dlpack)?);
            if stream != DEFAULT_STREAM && library.is_capturing(py, device.dlpack)? {
                return Ok(Self::Capturing(stream));
            }
            if queues.iter().all(|it| it.stream != Some(stream)) {
                queues.push(device.adopt(py, stream, Some(library))?);
            }
        }
        if is_exported && queues.is_empty() {
            queues.push(device.adopt(py, DEFAULT_STREAM, None)?);
        }
        Ok(Self::Running(queues))
    }

    #[inline]
    pub fn running(self) -> PyResult<QueueList> {
        match self {
            Self::Running(queues) => Ok(queues),
            Self::Capturing(_) => Err(exception!(
                UnsupportedError,
                "another library is capturing a graph, which takes only launches on that library's \
                 arrays; do this before the capture, and pass our arrays through `from_dlpack`"
            )),
        }
    }
}

/// Where one piece of work runs.
pub struct Place {
    device: &'static DeviceState,
    default: &'static QueueState,
    queue: Arc<QueueState>,
    /// The other streams that are ordered before and after the work.
    beside: QueueList,
    /// The streams for whose work of ours it waits first, if it runs on the default queue.
    earlier: QueueList,
}

impl Place {
    pub fn of(py: Python<'_>, device: &'static DeviceState, uses: &Uses<'_>) -> PyResult<Self> {
        Self::beside(py, device, Streams::of(py, device, uses)?.running()?)
    }

    /// The place of work that must be ordered with `streams`.
    #[inline]
    pub fn beside(
        py: Python<'_>,
        device: &'static DeviceState,
        mut streams: QueueList,
    ) -> PyResult<Self> {
        let default = device.default_queue(py)?;
        let (queue, earlier) = match scope::queue(device) {
            Some(chosen) => (chosen, QueueList::new()),
            None if streams.is_empty() => (Arc::clone(default), device.streams_ahead()),
            None => (streams.remove(0), QueueList::new()),
        };
        Ok(Self {
            device,
            default,
            queue,
            beside: streams,
            earlier,
        })
    }

    /// Lets `work` add to the queue, in order. It runs without the GIL, since a driver may block.
    #[inline]
    pub fn add<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Queue) -> Result<T> + Send,
    ) -> PyResult<T> {
        let Self { default, queue, .. } = self;
        let add = || {
            (self.earlier.iter()).try_for_each(|it| default.follow_stream(it))?;
            if queue.stream.is_some() {
                queue.follow_default(default)?;
            }
            self.beside.iter().try_for_each(|it| queue.wait_for(it))?;
            let outcome = work(&queue.queue)?;
            queue.count_addition();
            self.beside.iter().try_for_each(|it| it.wait_for(queue))?;
            if queue.is_borrowed() {
                default.follow_stream(queue)?;
            }
            Ok(outcome)
        };
        py.detach(add).or_raise()
    }

    /// Comes before an event for which the program may wait; see [`close_groups_before`].
    pub fn close_groups(&self, py: Python<'_>) -> PyResult<()> {
        close_groups_before(py, &self.queue)
    }

    /// Waits for the queue, and raises a failure of its work.
    pub fn wait(&self, py: Python<'_>) -> PyResult<()> {
        wait_for_queue(py, self.device, &self.queue)
    }

    /// Comes after the work that has `uses`. It keeps their arrays alive, and waits if it must.
    #[inline]
    pub fn finish(self, py: Python<'_>, mut uses: Uses<'_>) -> PyResult<()> {
        if !uses.others.arrays.is_empty() {
            kept::keep(py, &self.queue, &mut uses.others.arrays)?;
        }
        match uses.others.must_finish || uses.own.iter().any(|it| it.is_watched()) {
            true => self.wait(py),
            false => self.queue.limit_run_ahead(py),
        }
    }
}

/// Adds `work`, which has `uses`, where it belongs.
pub fn add(
    py: Python<'_>,
    device: &'static DeviceState,
    uses: Uses<'_>,
    work: impl FnOnce(&Queue) -> Result<()> + Send,
) -> PyResult<()> {
    let place = Place::of(py, device, &uses)?;
    place.add(py, work)?;
    place.finish(py, uses)
}

/// Waits for `events` of `device`, and lets go of the arrays whose work has finished.
pub fn wait_for_events(py: Python<'_>, device: &DeviceState, events: &[Event]) -> PyResult<()> {
    let waited = wait::until_finished(py, &device.device, events);
    kept::release_finished(py);
    waited
}

/// Closes the groups of kept arrays that a wait for `queue` may cover.
pub fn close_groups_before(py: Python<'_>, queue: &QueueState) -> PyResult<()> {
    let device = queue.queue.device();
    kept::close_groups(py, |it| {
        std::ptr::eq(it, queue) || it.stream.is_some() && it.queue.device() == device
    })
}

/// Waits for the work that `queue` has so far, and raises its failure.
pub fn wait_for_queue(py: Python<'_>, device: &DeviceState, queue: &QueueState) -> PyResult<()> {
    close_groups_before(py, queue)?;
    let end = [py.detach(|| queue.queue.record()).or_raise()?];
    wait_for_events(py, device, &end)?;
    device.raise_once(end[0].wait())
}

/// Waits for every queue of `device`, and raises a failure of which no one has heard.
pub fn wait_for_device(py: Python<'_>, device: &DeviceState) -> PyResult<()> {
    kept::close_groups(py, |it| *it.queue.device() == device.device)?;
    let ends = device.device.unfinished().or_raise()?;
    wait_for_events(py, device, &ends)?;
    device.raise_once(py.detach(|| device.device.synchronize_to(&ends)))
}
