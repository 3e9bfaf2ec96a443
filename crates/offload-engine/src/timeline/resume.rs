//! Working through a backlog on a thread of the engine: waiting, running callbacks, and issuing the rest.

use super::backlog::{Action, Start};
use super::{Effort, Submission, Timeline};
use crate::process::{Context, RunningCallback};
use crate::sync::{Latch, MutexGuard};
use plugin_core::backend::Callback;
use plugin_core::support::catch_panic;
use plugin_core::{ErrorKind, Result};
use std::sync::Arc;

impl Timeline {
    pub(super) fn start_backlog(self: &Arc<Self>, start: Option<Start>) {
        match start {
            None => {}
            Some(Start::Run) => self.run_backlog_in_background(None),
            Some(Start::Watch(number, point)) => {
                let timeline = Arc::clone(self);
                point.then(move |outcome| {
                    timeline.run_backlog_in_background(Some((number, outcome)))
                });
            }
        }
    }

    fn run_backlog_in_background(self: &Arc<Self>, awaited: Option<(u64, Result<()>)>) {
        let timeline = Arc::clone(self);
        self.driver().background.queue_work.run(move || {
            if let Some((number, outcome)) = awaited {
                timeline.end_wait(number, outcome);
            }
            timeline.run_backlog();
        });
    }

    /// Lets step `number` go, now that the wait for its point has ended with `outcome`.
    fn end_wait(self: &Arc<Self>, number: u64, outcome: Result<()>) {
        let mut submission = self.submission.lock();
        let step = submission.backlog.steps.front_mut();
        let Some(step) = step.filter(|step| step.number == number) else {
            // A thread that shared the stream has given the step to the driver.
            return;
        };
        let point = step.after.take();
        let mut dropped = Action::Nothing;
        if let Err(error) = outcome {
            // A callback must not run before the work in front of it, so it does not run at all.
            dropped = std::mem::replace(&mut step.action, Action::Nothing);
            self.report_unless_lost(number, error.context("waiting for earlier work"));
        }
        drop(submission);
        drop(point);
        drop_as_callback(dropped);
    }

    /// Runs and issues steps until none is left, or one must wait. Several threads may call it at once.
    fn run_backlog(self: &Arc<Self>) {
        let mut has_made_room = false;
        loop {
            let mut submission = self.submission.lock();
            let backlog = &mut submission.backlog;
            let Some(step) = backlog
                .steps
                .front_mut()
                .filter(|_| backlog.running.is_none())
            else {
                return;
            };
            if let Some(point) = step.after.as_ref().filter(|point| !point.has_completed()) {
                let is_watched = std::mem::replace(&mut step.is_watched, true);
                let start = (!is_watched).then(|| Start::Watch(step.number, point.clone()));
                drop(submission);
                return self.start_backlog(start);
            }
            let Some(mut step) = backlog.steps.pop_front() else {
                return;
            };
            if let Action::Call(callback) = step.action {
                self.run_callback_step(submission, step.number, callback);
                continue;
            }
            let issued = self.issue(step.number, &mut step.action);
            let is_out_of_memory = issued
                .as_ref()
                .is_err_and(|it| it.kind() == ErrorKind::OutOfMemory);
            if is_out_of_memory && !std::mem::replace(&mut has_made_room, true) {
                submission.backlog.steps.push_front(step);
                self.note_backlog_moved(&submission);
                drop(submission);
                self.device.make_room(Effort::SkipHeldWork);
                continue;
            }
            has_made_room = false;
            let _finished = self.end_step(&mut submission, step, issued);
            drop(submission);
        }
    }

    fn run_callback_step(
        self: &Arc<Self>,
        mut submission: MutexGuard<'_, Submission>,
        number: u64,
        callback: Callback,
    ) {
        let has_returned = Arc::new(Latch::new());
        submission.backlog.running = Some((number, Arc::clone(&has_returned)));
        drop(submission);
        // Every earlier operation has completed, since a marker or an idle queue came before this one.
        self.run_callback(Context::Callback, number, callback);
        if !self.driver().is_lost() {
            self.complete_through(number);
        }
        has_returned.set();
        let mut submission = self.submission.lock();
        // A thread that shared a stream may have ended the backlog, and launches may be noted since.
        let running = &mut submission.backlog.running;
        if running.take_if(|(it, _)| *it == number).is_some() {
            self.note_backlog_moved(&submission);
        }
    }

    /// Runs the user's callback that is operation `number`. On a lost device it is only dropped.
    pub(super) fn run_callback(
        self: &Arc<Self>,
        context: Context,
        number: u64,
        callback: Callback,
    ) {
        let mut callback = Some(callback);
        context.enter(|| {
            self.driver().run_unless_lost(|| {
                let _running = RunningCallback::begin();
                if let Some(Err(panic)) =
                    callback.take().map(|it| catch_panic("a host callback", it))
                {
                    self.report(number, panic);
                }
            });
            _ = catch_panic("a host callback's destructor", || drop(callback));
        });
    }
}

/// A callback that never runs is dropped under the same rules as one that has run.
fn drop_as_callback(action: Action) {
    _ = Context::Callback.enter(|| catch_panic("a host callback's destructor", || drop(action)));
}
