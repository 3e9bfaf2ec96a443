//! Markers: driver events that stand in a timeline, and tell how far it has come.

use super::backlog::Action;
use super::{Submission, Timeline};
use crate::driver::Driver;
use crate::sync::AtomicBool;
use plugin_core::backend::EventHandle;
use plugin_core::{Result, error};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

/// A driver event that is operation `number` of its timeline. The timeline keeps it until it has
/// finished, and so does each queue that waits for it.
pub(crate) struct Marker {
    pub(crate) number: u64,
    pub(super) event: EventHandle,
    pub(super) timed: bool,
    /// The driver has been given the event. Until then it may not be asked about it.
    pub(super) is_recorded: AtomicBool,
    driver: Arc<Driver>,
}

impl Marker {
    /// The device's time from `start` to this marker. Both are timed, finished and of one device.
    pub(crate) fn elapsed_since(&self, start: &Self) -> Result<Duration> {
        let is_recorded = |marker: &Self| marker.is_recorded.load(Ordering::Acquire);
        if !is_recorded(self) || !is_recorded(start) {
            return Err(error!(
                Driver,
                "an event has no time, since recording it failed"
            ));
        }
        // SAFETY: both are finished, timed events of this device.
        unsafe { self.driver.backend().elapsed(start.event, self.event) }
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        self.driver.return_event(self.event, self.timed);
    }
}

impl Timeline {
    /// The earliest marker at or after operation `number`, unless that operation has completed.
    pub(super) fn marker_from(&self, number: u64) -> Option<Arc<Marker>> {
        let in_flight = self.in_flight.lock();
        // The marker of a completed operation may be gone. The next one would then be found, and
        // that one may stand behind a callback that waits for the caller.
        if self.has_completed(number) {
            return None;
        }
        in_flight.marker_from(number)
    }

    /// A marker at or after operation `number`, which is added now if there is none. It is `None` if
    /// that operation has completed.
    pub(crate) fn mark(self: &Arc<Self>, number: u64) -> Result<Option<Arc<Marker>>> {
        match self.marker_from(number) {
            None if !self.has_completed(number) => {
                self.mark_locked(&mut self.submission.lock(), number)
            }
            known => Ok(known),
        }
    }

    pub(super) fn mark_locked(
        self: &Arc<Self>,
        submission: &mut Submission,
        number: u64,
    ) -> Result<Option<Arc<Marker>>> {
        // The thread that last had the lock may have added a marker, and more work behind it.
        match self.marker_from(number) {
            None if !self.has_completed(number) => self.add_marker(submission, false).map(Some),
            known => Ok(known),
        }
    }

    /// Adds a marker whose time can be read.
    pub(crate) fn add_timed_marker(self: &Arc<Self>) -> Result<Arc<Marker>> {
        self.prepare_to_add()?;
        (self.device).with_memory(|| self.add_marker(&mut self.submission.lock(), true))
    }

    /// Adds a marker behind all work so far.
    pub(super) fn add_marker(
        self: &Arc<Self>,
        submission: &mut Submission,
        timed: bool,
    ) -> Result<Arc<Marker>> {
        if submission.is_closed {
            // Only a lost device's timeline is closed with unfinished work.
            self.driver().check_not_lost()?;
        }
        if self.is_captured(submission) {
            return Err(error!(
                Unsupported,
                "another library is capturing a graph on a stream that this call must wait for; \
                 make the call before or after the capture"
            ));
        }
        if self.needs_upkeep.load(Ordering::Relaxed) {
            // A shared stream that is only waited for gets no operation that would do this.
            self.release_finished_markers();
        }
        let marker = self.new_marker(submission.last + 1, timed)?;
        let number = self.take_number(submission);
        self.charge(submission, 0);
        if submission.backlog.is_empty() {
            self.send_noted();
            let recorded = self.record(&marker);
            self.issued.store(number, Ordering::Release);
            recorded?;
        } else {
            let action = Action::Record(Arc::clone(&marker));
            submission.backlog.push(number, None, action);
        }
        submission.order.unmarked = Default::default();
        self.keep_marker(Arc::clone(&marker));
        Ok(marker)
    }

    fn new_marker(&self, number: u64, timed: bool) -> Result<Arc<Marker>> {
        let spare = (!timed).then(|| self.in_flight.lock().take_spare_marker());
        if let Some(mut spare) = spare.flatten()
            && let Some(marker) = Arc::get_mut(&mut spare)
        {
            (marker.number, marker.is_recorded) = (number, AtomicBool::new(false));
            return Ok(spare);
        }
        let event = match self.driver().take_spare_event(timed) {
            Some(event) => event,
            None => self.device.call(|backend| backend.create_event(timed))?,
        };
        Ok(Arc::new(Marker {
            number,
            event,
            timed,
            is_recorded: AtomicBool::new(false),
            driver: Arc::clone(&self.driver),
        }))
    }

    /// Gives the driver a marker's event. The submission lock is held.
    pub(super) fn record(&self, marker: &Marker) -> Result<()> {
        // SAFETY: the lock keeps other calls out, and the timeline keeps the event until it has finished.
        (self.device).call(|backend| unsafe { backend.record_event(self.handle, marker.event) })?;
        marker.is_recorded.store(true, Ordering::Release);
        Ok(())
    }

    /// Whether `marker` has finished. It never blocks.
    pub(super) fn poll_marker(&self, marker: &Marker) -> Result<bool> {
        if marker.is_recorded.load(Ordering::Acquire)
            // SAFETY: the marker owns its event, which has been recorded.
            && (self.device).call(|backend| unsafe { backend.is_finished(marker.event) })?
        {
            self.complete_through(marker.number);
        }
        Ok(self.has_completed(marker.number))
    }
}
