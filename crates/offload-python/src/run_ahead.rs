//! Keeping a loop of launches from running far ahead of its queue.
//!
//! The engine and the drivers would stop it later too, but in a wait that does not answer Ctrl-C.

use crate::error::OrRaise;
use crate::wait;
use offload_engine::{Event, Queue};
use offload_support::sync::Mutex;
use pyo3::prelude::*;
use std::sync::atomic::{AtomicU64, Ordering};

/// A queue's additions are counted in laps of this many. The next lap begins only when the one before
/// the last has finished, so the device always has a whole lap left.
const LAP: u64 = 4096;

/// It is used only with the GIL.
#[derive(Default)]
pub struct RunAhead {
    lap_start: AtomicU64,
    last_lap_end: Mutex<Option<Event>>,
}

impl RunAhead {
    /// Waits if `queue`, which has had `additions` so far, is too far behind.
    #[inline]
    pub fn limit(&self, py: Python<'_>, queue: &Queue, additions: u64) -> PyResult<()> {
        if additions < self.lap_start.load(Ordering::Relaxed) + LAP {
            return Ok(());
        }
        self.lap_start.store(additions, Ordering::Relaxed);
        let end = py.detach(|| queue.record()).or_raise()?;
        let earlier = self.last_lap_end.lock().replace(end);
        wait::until_finished(py, queue.device(), earlier.as_slice())
    }
}
