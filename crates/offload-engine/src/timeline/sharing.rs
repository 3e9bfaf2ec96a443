//! Streams to which another library adds work too.
//!
//! That library's work cannot be kept in a backlog, so a shared timeline is never held. Its
//! callbacks are the driver's own, and all that it waits for must be something that the driver has.

use super::backlog::Action;
use super::{Point, Submission, Timeline};
use crate::process::Context;
use crate::sync::{Latch, Mutex, Rank};
use plugin_core::backend::Callback;
use plugin_core::support::catch_panic;
use plugin_core::{Result, error};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

/// A callback on its way through a driver. The driver runs it or, behind a fault, drops it. It does
/// either on a thread from which it must not be called.
struct DriverCallback {
    timeline: Weak<Timeline>,
    number: u64,
    /// The thread that adds the callback shares it, to take it back if the driver refuses.
    callback: Option<Arc<Mutex<Option<Callback>>>>,
}

impl DriverCallback {
    fn run(self) {
        let callback = self
            .callback
            .as_ref()
            .and_then(|shared| shared.lock().take());
        Context::DriverThread.enter(|| {
            if let (Some(timeline), Some(callback)) = (self.timeline.upgrade(), callback) {
                // The callback may read what earlier work wrote, and cannot ask the driver about that.
                timeline.complete_through(self.number - 1);
                timeline.complete_waits(self.number - 1);
                timeline.run_callback(Context::DriverThread, self.number, callback);
            }
        });
    }
}

impl Drop for DriverCallback {
    fn drop(&mut self) {
        let drop_it = || catch_panic("a host callback's destructor", || self.callback = None);
        _ = Context::DriverThread.enter(drop_it);
    }
}

impl Timeline {
    /// The driver's own stream. From now on, every wait covers what others add to it.
    pub(crate) fn share(self: &Arc<Self>) -> Result<usize> {
        let driver = self.driver();
        driver.check()?;
        // SAFETY: the caller owns the timeline, so it is open.
        let native = unsafe { driver.backend().native_queue(self.handle) }.ok_or_else(|| {
            error!(
                Unsupported,
                "the driver of {} has no streams to share", driver.label
            )
        })?;
        loop {
            let mut submission = self.submission.lock();
            if submission.backlog.is_empty() {
                if !submission.is_shared {
                    // The other library's first work may take any time, so a marker comes before it.
                    self.mark_locked(&mut submission, self.tail())?;
                    self.begin_sharing(&mut submission);
                }
                return Ok(native);
            }
            let last = submission.last;
            drop(submission);
            self.issue_backlog_through(last)?;
        }
    }

    pub(super) fn begin_sharing(self: &Arc<Self>, submission: &mut Submission) {
        if !submission.is_listed {
            self.device.active.add(self, submission);
        }
        submission.is_shared = true;
        // The other library may add work in any later epoch.
        self.last_epoch.store(u64::MAX, Ordering::Relaxed);
        self.tail.store(submission.last + 1, Ordering::Release);
    }

    #[inline]
    pub(super) fn was_ever_shared(&self) -> bool {
        self.last_epoch.load(Ordering::Relaxed) == u64::MAX
    }

    /// Whether the other library is capturing a graph on the stream. A marker would become part of
    /// that graph, and asking the stream would end the capture.
    #[inline]
    pub(super) fn is_captured(&self, submission: &Submission) -> bool {
        // SAFETY: a shared timeline is open, and its stream is live.
        submission.is_shared && unsafe { self.driver().backend().is_captured(self.handle) }
    }

    /// Whether operation `number` has no marker, and can get none until a capture has ended.
    pub(super) fn must_wait_for_capture(&self, number: u64) -> bool {
        self.was_ever_shared()
            && self.marker_from(number).is_none()
            && (self.submission.try_lock()).is_some_and(|submission| self.is_captured(&submission))
    }

    /// Ends the sharing, and says whether there was any. It leaves a marker that covers every point
    /// that was given out, so that the stream itself is not needed again.
    #[inline]
    pub(crate) fn unshare(self: &Arc<Self>) -> bool {
        if !self.was_ever_shared() {
            return false;
        }
        let mut submission = self.submission.lock();
        // The tail stays as it is, and is the number that the marker takes.
        submission.is_shared = false;
        if self.driver().check_not_lost().is_ok()
            && self.add_marker(&mut submission, false).is_err()
        {
            let tail = self.tail();
            submission.last = tail;
            self.issued.store(tail, Ordering::Release);
            self.complete_without_marker(tail);
        }
        true
    }

    /// Gives the driver the backlog up to operation `number`, with callbacks as the driver's own.
    fn issue_backlog_through(self: &Arc<Self>, number: u64) -> Result<()> {
        loop {
            let mut submission = self.submission.lock();
            if self.is_issued(number) {
                return Ok(());
            }
            if let Some((running, has_returned)) = submission.backlog.running.clone() {
                self.issue_callback(running, &mut Some(Box::new(move || has_returned.wait())))?;
                submission.backlog.running = None;
                self.note_backlog_moved(&submission);
                continue;
            }
            let Some(step) = submission.backlog.steps.front() else {
                return Ok(());
            };
            let first = step.number;
            let awaited = step.after.clone();
            // The stream's own order makes a step wait for this timeline's earlier work.
            let mut wait: Option<Action> = None;
            if let Some(point) = awaited
                .as_ref()
                .filter(|it| !it.is_on(self) && !it.has_completed())
            {
                drop(submission);
                wait = Some(self.action_that_waits_for(point)?);
                submission = self.submission.lock();
            }
            let step = submission
                .backlog
                .steps
                .pop_front_if(|step| step.number == first);
            if let Some(mut step) = step {
                // A step that waits for another timeline has no action of its own.
                if let Some(wait) = wait {
                    step.action = wait;
                }
                let issued = self.issue(step.number, &mut step.action);
                let _finished = self.end_step(&mut submission, step, issued);
                drop(submission);
            }
        }
    }

    /// An action by which this timeline's driver waits for `point` of another timeline. Where the
    /// driver cannot do that, the caller waits here. No submission lock may be held.
    pub(super) fn action_that_waits_for(self: &Arc<Self>, point: &Point) -> Result<Action> {
        let other = &point.timeline;
        if self.driver().shares_domain(other.driver()) {
            other.driver().check_not_lost()?;
            let Some(marker) = other.mark(point.number)? else {
                return Ok(Action::Nothing);
            };
            other.issue_backlog_through(marker.number)?;
            return Ok(Action::Wait(Arc::clone(other), marker));
        }
        if !self.driver().abilities.independent_callbacks {
            // A callback that blocked here could hold up the very work that it waits for.
            return other.wait(point.number).map(|()| Action::Nothing);
        }
        let has_finished = Arc::new(Latch::new());
        let latch = Arc::clone(&has_finished);
        let waiter = Arc::clone(self);
        point.clone().then(move |outcome| {
            if let Err(error) = outcome {
                waiter.report_unplaced(error.context("waiting for another device"));
            }
            latch.set();
        });
        Ok(Action::Call(Box::new(move || has_finished.wait())))
    }

    /// Gives the driver `callback` as operation `number`. If the driver refuses, the caller keeps the
    /// callback. The submission lock is held.
    pub(super) fn issue_callback(
        self: &Arc<Self>,
        number: u64,
        callback: &mut Option<Callback>,
    ) -> Result<()> {
        let shared = Arc::new(Mutex::new(Rank::Leaf, callback.take()));
        let wrapped = DriverCallback {
            timeline: Arc::downgrade(self),
            number,
            callback: Some(Arc::clone(&shared)),
        };
        self.prepare_to_issue(number);
        self.last_driver_callback.store(number, Ordering::Release);
        let wrapped: Callback = Box::new(move || wrapped.run());
        // SAFETY: the lock keeps other calls out, and the callback owns what it uses.
        let issued =
            (self.device).call(|backend| unsafe { backend.call_host(self.handle, wrapped) });
        // If the driver has dropped its side already, the caller drops the callback after the lock.
        if let Some(unrun) = Arc::into_inner(shared) {
            *callback = unrun.lock().take();
        }
        issued
    }
}
