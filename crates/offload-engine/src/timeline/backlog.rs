//! Operations that wait on the host, behind a callback or behind work that the driver cannot wait for.
//!
//! Drivers have host callbacks of their own, but a blocked one holds up much else. CUDA and HIP run
//! one callback at a time, wait for it when they load or free, and block a caller who adds a
//! thousand launches behind it. Each of those is a deadlock if the callback waits for that caller.
//! So the engine runs callbacks itself, and the driver sees nothing of later work until they return.

use super::issue::LONGEST_RUN;
use super::{Marker, Operation, Point, Submission, Timeline};
use crate::sync::Latch;
use plugin_core::backend::{Callback, Command};
use plugin_core::support::CommandList;
use std::cell::Cell;
use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// An operation that owns all that it needs.
pub(super) enum Action {
    Nothing,
    /// Commands, with the number of each, of which the first `added` have been dealt with.
    Run {
        commands: CommandList,
        numbers: Vec<u64>,
        added: Cell<usize>,
    },
    /// A direct upload, with a copy of its source.
    Upload(usize, Box<[MaybeUninit<u8>]>),
    Record(Arc<Marker>),
    /// The driver waits for a marker that the other timeline has issued.
    Wait(Arc<Timeline>, Arc<Marker>),
    Call(Callback),
}

pub(super) struct Step {
    /// The number of its first operation.
    pub(super) number: u64,
    /// The step stays in the backlog until this point has completed.
    pub(super) after: Option<Point>,
    pub(super) action: Action,
    /// A watcher will resume the backlog when `after` has completed.
    pub(super) is_watched: bool,
}

#[derive(Default)]
pub(super) struct Backlog {
    pub(super) steps: VecDeque<Step>,
    /// The callback that comes before all of the steps and is running now: its number, and a latch
    /// that is set when it returns.
    pub(super) running: Option<(u64, Arc<Latch>)>,
}

/// What must be done, once the submission lock is free, to get a new backlog going.
pub(super) enum Start {
    Watch(u64, Point),
    Run,
}

impl Backlog {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.steps.is_empty() && self.running.is_none()
    }

    pub(super) fn push(&mut self, number: u64, after: Option<Point>, action: Action) {
        self.steps.push_back(Step {
            number,
            after,
            action,
            is_watched: false,
        });
    }

    /// Adds a copy of `operation`, without the first `skipped` commands of a graph.
    ///
    /// # Safety
    /// The source of a direct upload is valid.
    #[cold]
    pub(super) unsafe fn push_operation(
        &mut self,
        number: u64,
        operation: Operation<'_>,
        skipped: usize,
    ) {
        match operation {
            Operation::Launch(launch, ..) => self.push_command(number, &Command::Launch(*launch)),
            Operation::Command(command) => self.push_command(number, command),
            // The driver's own graph may get other arguments before this run is issued.
            Operation::Graph(_, commands) => {
                commands
                    .iter()
                    .skip(skipped)
                    .for_each(|it| self.push_command(number, &it));
            }
            Operation::DirectUpload { to, from, bytes } => {
                let from: *const MaybeUninit<u8> = std::ptr::with_exposed_provenance(from);
                // SAFETY: the caller's promise.
                let data = unsafe { std::slice::from_raw_parts(from, bytes) };
                self.push(number, None, Action::Upload(to, data.into()));
            }
        }
    }

    fn push_command(&mut self, number: u64, command: &Command<'_>) {
        match self.steps.back_mut().map(|step| &mut step.action) {
            Some(Action::Run {
                commands, numbers, ..
            }) if numbers.len() < LONGEST_RUN => {
                commands.push(command);
                numbers.push(number);
            }
            _ => {
                let mut commands = CommandList::default();
                commands.push(command);
                let numbers = vec![number];
                let added = Cell::new(0);
                self.push(
                    number,
                    None,
                    Action::Run {
                        commands,
                        numbers,
                        added,
                    },
                );
            }
        }
    }
}

impl Timeline {
    /// Puts operation `number` into the backlog, which holds the timeline if it was not held before.
    #[must_use]
    pub(super) fn hold(
        &self,
        submission: &mut Submission,
        number: u64,
        after: Option<Point>,
        action: Action,
    ) -> Option<Start> {
        let start = submission.backlog.is_empty().then(|| match &after {
            Some(point) => Start::Watch(number, point.clone()),
            None => Start::Run,
        });
        let is_watched = matches!(start, Some(Start::Watch(..)));
        submission.backlog.steps.push_back(Step {
            number,
            after,
            action,
            is_watched,
        });
        self.is_held.store(true, Ordering::Release);
        start
    }

    /// Brings `issued` and `is_held` up to date, and wakes the threads that wait for them.
    pub(super) fn note_backlog_moved(&self, submission: &Submission) {
        let Backlog { steps, running } = &submission.backlog;
        let first_held = running.as_ref().map(|(number, _)| *number);
        let first_held = first_held.or(steps.front().map(|step| step.number));
        let issued = first_held.map_or(submission.last, |number| number - 1);
        self.issued.store(issued, Ordering::Release);
        self.is_held.store(first_held.is_some(), Ordering::Release);
        self.backlog_moved.notify();
    }
}
