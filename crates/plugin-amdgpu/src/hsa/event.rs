//! Points in a queue.

use super::gpu::Gpu;
use super::health::Health;
use super::signal::Signal;
use hsa_sys::hsa_amd_profiling_dispatch_time_t;
use offload_support::call;
use parking_lot::{Condvar, Mutex};
use plugin_core::{Result, error};
use std::sync::Arc;
use std::time::Duration;

/// A wait for the host wakes this often to see whether the GPU is lost.
pub const HEALTH_CHECK: Duration = Duration::from_millis(50);

#[derive(Clone, Debug)]
pub enum Point {
    /// It is in a backlog, and has no signal yet.
    Deferred,
    /// The hardware has all the work before it, and the signal finishes with that work.
    /// `None` means that the work has already finished.
    Submitted(Option<Arc<Signal>>),
}

#[derive(Debug)]
pub struct Event {
    pub timed: bool,
    pub health: Arc<Health>,
    point: Mutex<Point>,
    submitted: Condvar,
}

impl Event {
    pub fn new(timed: bool, health: Arc<Health>) -> Self {
        Self {
            timed,
            health,
            point: Mutex::new(Point::Submitted(None)),
            submitted: Condvar::new(),
        }
    }

    pub fn point(&self) -> Point {
        self.point.lock().clone()
    }

    pub fn set(&self, point: Point) {
        *self.point.lock() = point;
        self.submitted.notify_all();
    }

    pub fn is_finished(&self) -> bool {
        match &*self.point.lock() {
            Point::Deferred => false,
            Point::Submitted(signal) => signal.as_ref().is_none_or(|signal| signal.is_finished()),
        }
    }

    /// Sleeps until the event has left its backlog, and returns its signal.
    pub fn wait_for_submission(&self) -> Result<Option<Arc<Signal>>> {
        let mut point = self.point.lock();
        loop {
            self.health.check()?;
            if let Point::Submitted(signal) = &*point {
                return Ok(signal.clone());
            }
            self.submitted.wait_for(&mut point, HEALTH_CHECK);
        }
    }

    /// When a finished, timed event happened, in ROCr's ticks.
    pub fn ticks(&self, gpu: &Gpu) -> Result<u64> {
        let Point::Submitted(Some(signal)) = self.point() else {
            return Err(error!(
                Driver,
                "the event has no time, since recording it failed"
            ));
        };
        let (api, mut time) = (gpu.agent.api, hsa_amd_profiling_dispatch_time_t::default());
        // SAFETY: the signal ended a packet on one of this GPU's rings.
        unsafe {
            call!(
                api,
                hsa_amd_profiling_get_dispatch_time(gpu.agent.handle, signal.raw(), &mut time)
            )
        }?;
        Ok(time.end)
    }
}
