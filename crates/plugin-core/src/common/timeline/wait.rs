//! Learning how far a queue has come: by asking, by spinning, and by sleeping.

use super::{Marker, Timeline};
use crate::Result;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

/// A wait that is longer than a launch's round trip offers its core to other threads.
const YIELD_AFTER: Duration = Duration::from_micros(25);
/// Polls take the driver's locks. Pausing for this share of the wait so far spares other threads.
const PAUSE_DIVISOR: u32 = 128;

impl Timeline {
    fn advance(&self, number: u64) {
        // ThreadSanitizer does not see a `fetch_max`.
        let raise = |completed: u64| (completed < number).then_some(number);
        _ = (self.progress.completed).fetch_update(Ordering::AcqRel, Ordering::Acquire, raise);
    }

    pub(super) fn poll_marker(&self, marker: &Marker) -> Result<bool> {
        // SAFETY: the marker owns its event.
        let finished = self
            .driver
            .call(|backend| unsafe { backend.is_finished(marker.event) })?;
        if finished {
            self.advance(marker.number);
        }
        Ok(finished)
    }

    /// Whether operation `number` has finished. It never blocks, and runs no destructor of a user's.
    pub(crate) fn poll(&self, number: u64) -> Result<bool> {
        self.driver.check()?;
        if self.has_completed(number) {
            return Ok(true);
        }
        let marker = match (self.marker_from(number), self.submission.try_lock()) {
            (None, Some(submission)) => self.mark_locked(&submission, number)?,
            (marker, _) => marker,
        };
        marker.map_or_else(
            || Ok(self.has_completed(number)),
            |marker| self.poll_marker(&marker),
        )
    }

    /// Waits for operation `number`, and then reports a failure of the queue's work.
    #[inline]
    pub(crate) fn finish(&self, number: u64) -> Result<()> {
        self.wait(number)?;
        // An event of a dropped queue must not take the failure of the queue that came after it.
        if number <= self.reused_at.load(Ordering::Relaxed) {
            return Ok(());
        }
        self.faults.take()
    }

    /// Waits for operation `number`: it spins for a while, and then sleeps.
    #[inline]
    pub(crate) fn wait(&self, number: u64) -> Result<()> {
        self.driver.check()?;
        let waited = if self.has_completed(number) {
            Ok(())
        } else {
            self.spin_then_sleep(number)
        };
        self.release_finished();
        waited
    }

    fn spin_then_sleep(&self, number: u64) -> Result<()> {
        let submitted = || self.progress.submitted.load(Ordering::Acquire);
        let tail = submitted();
        let mut marker: Option<Arc<Marker>> = self.marker_from(number);
        let start = Instant::now();
        loop {
            // Asking the queue itself saves an event, until more work is put behind ours.
            if marker.is_none() && (number > tail || submitted() != tail) {
                marker = self.mark(number)?;
            }
            match &marker {
                Some(marker) => _ = self.poll_marker(marker)?,
                None if self.has_completed(number) => {}
                None if self
                    .driver
                    // SAFETY: the queue lives as long as `self`.
                    .call(|backend| unsafe { backend.is_idle(self.handle) })? =>
                {
                    self.advance(tail)
                }
                None => {}
            }
            if self.has_completed(number) {
                return Ok(());
            }
            let waited = start.elapsed();
            if waited >= self.driver.abilities.spin {
                return self.sleep(number);
            }
            // The CPU device does its work on the cores that this loop would take.
            if waited >= YIELD_AFTER || self.driver.abilities.is_host {
                let resume = waited + waited / PAUSE_DIVISOR;
                std::thread::yield_now();
                while start.elapsed() < resume {
                    std::hint::spin_loop();
                }
            }
        }
    }

    /// Sleeps in the driver until operation `number` has finished.
    pub(super) fn sleep(&self, number: u64) -> Result<()> {
        self.driver.check()?;
        if let Some(marker) = self.mark(number)? {
            self.driver
                // SAFETY: the marker owns its event.
                .call(|backend| unsafe { backend.wait_for_event(marker.event) })?;
            self.advance(marker.number);
        }
        Ok(())
    }
}
