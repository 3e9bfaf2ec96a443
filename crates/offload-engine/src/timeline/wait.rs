//! Learning how far a timeline has come.
//!
//! | Function | Blocks | Also |
//! |---|---|---|
//! | `poll` | no | |
//! | `poll_as_owner` | no | saves a marker by asking the queue itself |
//! | `wait` | polls for a while, then sleeps | lets go of what finished work needed |
//! | `wait_as_owner` | the same | saves a marker by asking the queue itself |
//! | `wait_unless_stuck` | polls, and gives up behind a callback that does not return | |
//!
//! None of them reports a failure of the work. `take_failure` does that.

use super::{Marker, Point, Timeline};
use crate::process::{self, Context};
use crate::sync::Backoff;
use plugin_core::{Error, Result};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

/// A wait that only keeps memory within bounds gives up when a host callback has run for this long.
/// That callback may be waiting for the caller.
pub(crate) const PATIENCE: Duration = Duration::from_millis(100);
/// The same for a wait whose giving up leads to an error.
pub(crate) const LAST_PATIENCE: Duration = Duration::from_secs(5);

/// A wait that is longer than a launch's round trip offers its core to other threads.
const YIELD_AFTER: Duration = Duration::from_micros(25);

impl Point {
    /// Like [`is_past`](Self::is_past), but asks the driver.
    pub(crate) fn poll_past(&self) -> bool {
        if !self.is_past() && self.timeline.poll(self.number).is_err() {
            self.timeline.driver().poll_stopped();
        }
        self.is_past()
    }

    /// Waits until [`is_past`](Self::is_past), so the loss of a device is no error once that has stopped.
    pub(crate) fn wait_until_past(&self) -> Result<()> {
        let waited = self.timeline.wait(self.number);
        waited.or_else(|error| self.unless_stopped(error))
    }

    /// Like [`wait_until_past`](Self::wait_until_past), but returns `false` if it gives up as
    /// [`Timeline::wait_unless_stuck`] does.
    pub(crate) fn wait_until_past_or_stuck(&self, patience: Duration) -> Result<bool> {
        let waited = self.timeline.wait_unless_stuck(self.number, patience);
        waited.or_else(|error| self.unless_stopped(error).map(|()| true))
    }

    fn unless_stopped(&self, error: Error) -> Result<()> {
        let driver = self.timeline.driver();
        let may_ask = driver.check_process().is_ok() && !Context::current().is_callback();
        match self.is_past() || may_ask && driver.wait_until_stopped() {
            true => Ok(()),
            false => Err(error),
        }
    }
}

impl Timeline {
    /// Whether operation `number` has finished. It never blocks, and runs no destructor of a user's.
    pub(crate) fn poll(self: &Arc<Self>, number: u64) -> Result<bool> {
        if let Err(refusal) = self.driver().check() {
            return self
                .poll_from_callback(number)
                .then_some(true)
                .ok_or(refusal);
        }
        if self.has_completed(number) {
            return Ok(true);
        }
        let mut marker = self.marker_from(number);
        if marker.is_none()
            && let Some(mut submission) = self.submission.try_lock()
            && self.try_send_noted()
        {
            marker = self.mark_locked(&mut submission, number)?;
        }
        if let Some(marker) = marker {
            self.poll_marker(&marker)?;
        }
        Ok(self.has_completed(number))
    }

    /// Like [`poll`](Self::poll) of the tail, for the queue that owns this timeline.
    pub(crate) fn poll_as_owner(self: &Arc<Self>) -> Result<bool> {
        let tail = self.tail();
        if self.has_completed(tail) || !self.is_issued(tail) || self.driver().check().is_err() {
            return self.poll(tail);
        }
        if self.is_driver_idle()? {
            self.complete_through(tail);
        }
        Ok(self.has_completed(tail))
    }

    /// Whether this thread is in a callback, and can learn from there that operation `number` has finished.
    #[cold]
    fn poll_from_callback(&self, number: u64) -> bool {
        let driver = self.driver();
        if driver.is_inherited() || driver.is_lost() {
            return false;
        }
        if Context::current() == Context::Callback
            && let Some(marker) = self.marker_from(number)
        {
            _ = self.poll_marker(&marker);
        }
        self.has_completed(number)
    }

    /// Waits for operation `number`. In a callback it fails unless that has finished.
    #[inline]
    pub(crate) fn wait(self: &Arc<Self>, number: u64) -> Result<()> {
        self.wait_and_release(number, false)
    }

    /// Like [`wait`](Self::wait), for the queue that owns this timeline and so keeps it open.
    #[inline]
    pub(crate) fn wait_as_owner(self: &Arc<Self>, number: u64) -> Result<()> {
        self.wait_and_release(number, true)
    }

    #[inline]
    fn wait_and_release(self: &Arc<Self>, number: u64, is_owner: bool) -> Result<()> {
        if let Err(refusal) = self.driver().check() {
            return self.poll_from_callback(number).then_some(()).ok_or(refusal);
        }
        let waited = match self.has_completed(number) {
            true => Ok(()),
            false => self.spin_then_sleep(number, self.driver().abilities.spin, is_owner),
        };
        self.release_finished();
        waited
    }

    /// Polls for `spin`, and then sleeps.
    pub(super) fn spin_then_sleep(
        self: &Arc<Self>,
        number: u64,
        spin: Duration,
        is_owner: bool,
    ) -> Result<()> {
        if !self.is_issued(number) {
            self.send_noted();
        }
        let issued = self.issued.load(Ordering::Acquire);
        let mut marker: Option<Arc<Marker>> = self.marker_from(number);
        // The CPU device does its work on the cores that spinning would take.
        let spin_until = match self.driver().abilities.is_host {
            true => Duration::ZERO,
            false => YIELD_AFTER.min(spin),
        };
        let backoff = Backoff::new(spin_until, spin).with_growing_gaps();
        loop {
            // Asking the queue itself saves a marker, but only until more work is put behind ours.
            if marker.is_none() && !(is_owner && number <= issued && self.tail() == issued) {
                marker = self.mark(number)?;
            }
            match &marker {
                Some(marker) => _ = self.poll_marker(marker)?,
                None if !self.has_completed(number) && self.is_driver_idle()? => {
                    self.complete_through(issued);
                }
                None => {}
            }
            if self.has_completed(number) {
                return Ok(());
            }
            if !backoff.pause_awake() {
                return self.sleep(number);
            }
        }
    }

    /// Sleeps until operation `number` has finished.
    fn sleep(self: &Arc<Self>, number: u64) -> Result<()> {
        let Some(marker) = self.mark(number)? else {
            return Ok(());
        };
        let has_left_backlog = || self.has_completed(number) || self.is_issued(marker.number);
        // A loss discards the markers, so this one may be new and stand at the end of the backlog.
        // If this thread serves the watchers, the backlog would then wait for it in turn.
        (self.backlog_moved).wait_until(|| has_left_backlog() || self.driver().is_lost());
        self.driver().check_not_lost()?;
        if self.has_completed(number) {
            return Ok(());
        }
        self.sleep_on_marker(&marker)
    }

    /// Sleeps until `marker`, which has been issued, has finished.
    pub(super) fn sleep_on_marker(&self, marker: &Marker) -> Result<()> {
        // An issued marker without an event has completed, unless the device is lost.
        if !marker.is_recorded.load(Ordering::Acquire) {
            return self.driver().check_not_lost();
        }
        // SAFETY: the marker owns its event, which has been recorded.
        (self.device).call(|backend| unsafe { backend.wait_for_event(marker.event) })?;
        self.complete_through(marker.number);
        Ok(())
    }

    /// Waits for operation `number`, and returns `true`. It gives up and returns `false` if both the
    /// wait and some host callback have lasted for `patience`. Any callback counts, since the
    /// operation may depend on it through other queues and devices.
    pub(crate) fn wait_unless_stuck(
        self: &Arc<Self>,
        number: u64,
        patience: Duration,
    ) -> Result<bool> {
        let backoff = Backoff::new(Duration::ZERO, Duration::from_micros(200));
        while !self.poll(number)? {
            if backoff.waited() >= patience && process::longest_callback() >= patience {
                return Ok(false);
            }
            backoff.pause();
        }
        Ok(true)
    }

    /// Whether the driver has finished all that it was given. The timeline is open, and its stream
    /// is either its own or still shared.
    #[inline]
    pub(super) fn is_driver_idle(&self) -> Result<bool> {
        // SAFETY: the timeline is open.
        (self.device).call(|backend| unsafe { backend.is_idle(self.handle) })
    }

    /// Whether the driver has unfinished work of this timeline, or is being given some.
    pub(super) fn keeps_driver_busy(&self) -> bool {
        if self.driver().is_lost() {
            return false;
        }
        let Some(submission) = self.submission.try_lock().filter(|_| !self.has_unsent()) else {
            return true;
        };
        let issued = self.issued.load(Ordering::Acquire);
        if submission.is_closed || !submission.is_shared && self.has_completed(issued) {
            return false;
        }
        let is_idle = match self.was_ever_shared() && !submission.is_shared {
            // The other library may have destroyed the stream, so only the last marker can be asked.
            true => (self.marker_from(issued)).map_or(Ok(true), |last| self.poll_marker(&last)),
            false if self.is_captured(&submission) => Ok(false),
            false => self.is_driver_idle(),
        };
        !is_idle.unwrap_or(true)
    }

    /// The point after all that the driver has been given.
    pub(super) fn end_of_issued_work(self: &Arc<Self>) -> Point {
        match self.is_held.load(Ordering::Acquire) {
            true => self.point(self.issued.load(Ordering::Acquire)),
            false => self.end(),
        }
    }
}
