//! Giving operations to the back end. The submission lock is held throughout.

use super::backlog::{Action, Step};
use super::{Operation, Submission, Timeline};
use crate::sync::Backoff;
use plugin_core::backend::{Command, CopyKind, Refused};
use plugin_core::support::CommandList;
use plugin_core::{Error, ErrorKind, Result};
use smallvec::SmallVec;
use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

/// The most commands that the back end is given in one call.
pub(super) const LONGEST_RUN: usize = 128;
/// After this many errors in a row from a queue that is only asked whether it is idle, its device counts as lost.
const MOST_FAILED_POLLS: usize = 1000;

impl Timeline {
    /// Gives `operation` to the back end or, if the timeline is held, to the backlog. A launch may be
    /// noted instead.
    ///
    /// # Safety
    /// As for [`submit`](Self::submit).
    #[inline(always)]
    pub(super) unsafe fn add(
        self: &Arc<Self>,
        submission: &mut Submission,
        number: u64,
        operation: Operation<'_>,
        commands_added: &Cell<usize>,
    ) -> Result<()> {
        if !submission.backlog.is_empty() {
            // SAFETY: the caller's promise.
            unsafe {
                submission
                    .backlog
                    .push_operation(number, operation, commands_added.get())
            };
            return Ok(());
        }
        if let Operation::Launch(launch, _, Some(candidate)) = operation
            && self.try_note(submission, number, launch, candidate)
        {
            return Ok(());
        }
        self.send_noted();
        self.prepare_to_issue(number);
        let backend = self.driver().backend();
        // SAFETY: the caller's promise, and the submission lock keeps other calls out.
        let added = unsafe {
            match operation {
                Operation::Launch(launch, ..) => backend.launch(self.handle, launch),
                Operation::Command(command) => command.add_to(backend, self.handle),
                Operation::DirectUpload { to, from, bytes } => {
                    backend.copy(self.handle, to, from, bytes, CopyKind::HostToDevice)
                }
                Operation::Graph(Some(graph), _) => backend.run_graph(self.handle, graph),
                Operation::Graph(None, commands) => self.issue_commands(commands, commands_added),
            }
        };
        self.issued.store(number, Ordering::Release);
        if let (Operation::Launch(launch, _, Some(candidate)), Ok(())) = (operation, &added) {
            candidate.shapes.insert(launch);
            submission.pace.note_direct_launch(number);
        }
        added.map_err(|error| self.device.explain(error))
    }

    /// Comes before each call that gives the driver work.
    #[inline]
    pub(super) fn prepare_to_issue(&self, number: u64) {
        self.device.releases.wait_while_paused();
        self.faults.set_position(number);
    }

    /// Gives the back end `commands`, as [`issue_in_runs`](Self::issue_in_runs) says.
    ///
    /// # Safety
    /// As for [`submit`](Self::submit), and the submission lock is held.
    unsafe fn issue_commands(&self, commands: &CommandList, added: &Cell<usize>) -> Result<()> {
        let backend = self.driver().backend();
        // SAFETY: the caller's promise.
        Self::issue_in_runs(commands, added, |run| unsafe {
            backend.submit(self.handle, run)
        })
    }

    /// Passes `commands` to `submit` in runs, apart from the first `added`, which it keeps up to date.
    pub(super) fn issue_in_runs(
        commands: &CommandList,
        added: &Cell<usize>,
        submit: impl Fn(&[Command<'_>]) -> Result<(), Refused>,
    ) -> Result<()> {
        while added.get() < commands.len() {
            let indices = added.get()..added.get() + LONGEST_RUN;
            let run: SmallVec<[Command<'_>; LONGEST_RUN]> =
                indices.map_while(|index| commands.get(index)).collect();
            match submit(&run) {
                Ok(()) => added.set(added.get() + run.len()),
                Err(Refused { index, error, .. }) => {
                    added.set(added.get() + index.min(run.len() - 1));
                    return Err(error);
                }
            }
        }
        Ok(())
    }

    /// Issues `action` now, or puts it into the backlog if the timeline is held.
    pub(super) fn add_action(
        self: &Arc<Self>,
        submission: &mut Submission,
        number: u64,
        mut action: Action,
    ) -> Result<()> {
        if !submission.backlog.is_empty() {
            submission.backlog.push(number, None, action);
            return Ok(());
        }
        self.send_noted();
        let issued = self.issue(number, &mut action);
        self.issued.store(number, Ordering::Release);
        issued
    }

    /// Gives the driver `action`, which is operation `number`.
    pub(super) fn issue(self: &Arc<Self>, number: u64, action: &mut Action) -> Result<()> {
        self.driver().check_not_lost()?;
        let follows_only_finished_work = self.has_completed(number - 1);
        match action {
            Action::Record(marker) if marker.timed || !follows_only_finished_work => {
                self.record(marker)
            }
            Action::Wait(other, marker) if !other.has_completed(marker.number) => {
                other.driver().check_not_lost()?;
                self.prepare_to_issue(number);
                (self.device)
                    // SAFETY: the event is of this domain and recorded, and is kept until the wait has finished.
                    .call(|backend| unsafe { backend.queue_wait(self.handle, marker.event) })?;
                self.keep_wait(number, Arc::clone(other), Arc::clone(marker));
                Ok(())
            }
            Action::Nothing | Action::Record(_) | Action::Wait(..) => {
                // The driver need not be asked about an operation that it never saw.
                if follows_only_finished_work && self.is_held.load(Ordering::Relaxed) {
                    self.complete_through(number);
                }
                Ok(())
            }
            Action::Run {
                commands, added, ..
            } => {
                self.prepare_to_issue(number);
                // SAFETY: whoever submitted the commands vouched for them.
                self.device
                    .call(|_| unsafe { self.issue_commands(commands, added) })
            }
            Action::Upload(to, data) => {
                self.prepare_to_issue(number);
                let from = data.as_ptr().expose_provenance();
                let kind = CopyKind::HostToDevice;
                // SAFETY: the device has consumed this ordinary memory when the call returns.
                (self.device).call(|backend| unsafe {
                    backend.copy(self.handle, *to, from, data.len(), kind)
                })
            }
            Action::Call(callback) => {
                let mut taken = Some(std::mem::replace(callback, Box::new(|| ())));
                let issued = self.issue_callback(number, &mut taken);
                if let Some(refused) = taken {
                    *callback = refused;
                }
                issued
            }
        }
    }

    /// Notes how issuing a step that has left the backlog went. Its caller has long returned, so an
    /// error becomes a failure of the timeline. The result must be dropped after the lock.
    pub(super) fn end_step(
        self: &Arc<Self>,
        submission: &mut Submission,
        mut step: Step,
        issued: Result<()>,
    ) -> Option<Step> {
        if let Err(error) = issued {
            match &mut step.action {
                Action::Run { numbers, added, .. } if !self.driver().is_lost() => {
                    let refused = added.replace(added.get() + 1);
                    self.report(numbers[refused], error);
                    if let Some(&next) = numbers.get(refused + 1) {
                        step.number = next;
                        submission.backlog.steps.push_front(step);
                        self.note_backlog_moved(submission);
                        return None;
                    }
                }
                // Others may be waiting for this marker, and a new one would stand behind later work.
                Action::Record(_) => {
                    self.report_unless_lost(step.number, error);
                    self.complete_without_marker(step.number);
                }
                _ => self.report_unless_lost(step.number, error),
            }
        }
        self.note_backlog_moved(submission);
        Some(step)
    }

    /// Polls the queue until it is idle, which shows that operation `number`, the last issued, has finished.
    #[cold]
    pub(super) fn complete_without_marker(&self, number: u64) {
        let backoff = Backoff::new(Duration::ZERO, Duration::ZERO);
        let mut failed_polls = 0;
        while !self.driver().is_lost() {
            match self.is_driver_idle() {
                Ok(true) => return self.complete_through(number),
                Ok(false) => failed_polls = 0,
                Err(_) if failed_polls < MOST_FAILED_POLLS => failed_polls += 1,
                Err(error) => {
                    _ = self
                        .device
                        .explain(Error::new(ErrorKind::DeviceLost, error.to_string()))
                }
            }
            backoff.pause();
        }
    }

    /// Every call on a lost device fails anyway.
    pub(super) fn report_unless_lost(self: &Arc<Self>, number: u64, error: Error) {
        if !self.driver().is_lost() {
            self.report(number, error);
        }
    }
}
