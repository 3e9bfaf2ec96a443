//! Adding one operation, behind whatever other queues still do with its memory.

use super::backlog::Action;
use super::order::Footprint;
use super::usage::Conflicts;
use super::{Access, Candidate, Epoch, KeptAlive, Submission, Timeline};
use crate::process::Context;
use crate::profile;
use crate::sync::MutexGuard;
use plugin_core::Result;
use plugin_core::backend::{Callback, Command, GraphHandle, Launch};
use plugin_core::support::CommandList;
use smallvec::SmallVec;
use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// A copy or fill of fewer bytes ends too soon to be worth a marker in front of it.
const LONG_TRANSFER_BYTES: usize = 1 << 20;

/// Even a short row costs about what this many bytes of a range do.
const LEAST_ROW_BYTES: usize = 64;

fn is_long_box([width, rows, planes]: [usize; 3]) -> bool {
    width.max(LEAST_ROW_BYTES).saturating_mul(rows * planes) >= LONG_TRANSFER_BYTES
}

/// What the back end is to do.
#[derive(Clone, Copy)]
pub(crate) enum Operation<'a> {
    /// With the kernel's name, for the profile, and what batching needs if the launch may be batched.
    Launch(&'a Launch<'a>, &'a str, Option<Candidate<'a>>),
    /// A copy or a fill.
    Command(&'a Command<'a>),
    /// A copy whose source is valid only during the call; see `Abilities::direct_upload_bytes`.
    DirectUpload {
        to: usize,
        from: usize,
        bytes: usize,
    },
    /// The driver's own graph of the commands, if it has one, and the commands.
    Graph(Option<GraphHandle>, &'a CommandList),
}

impl Operation<'_> {
    #[inline]
    fn may_take_long(&self) -> bool {
        match *self {
            Self::Command(&Command::Copy { bytes, .. } | &Command::Fill { bytes, .. })
            | Self::DirectUpload { bytes, .. } => bytes >= LONG_TRANSFER_BYTES,
            Self::Command(Command::CopyBox(copy)) => is_long_box(copy.size),
            Self::Command(Command::FillBox(fill)) => is_long_box(fill.size),
            _ => true,
        }
    }

    /// About how much memory it takes while it waits in a backlog, beyond that of a bare command.
    #[inline]
    fn stored_bytes(&self) -> usize {
        match *self {
            Self::Launch(launch, ..) => launch.arguments.len(),
            Self::Command(command) => command.data().len(),
            Self::DirectUpload { bytes, .. } => bytes,
            Self::Graph(_, commands) => commands.len() * size_of::<Command<'_>>(),
        }
    }
}

/// The type of "nothing to keep alive".
enum Nothing {}

impl KeptAlive for Nothing {
    fn visit_kernels(&self, _: &mut dyn FnMut(&str, usize)) {}
}

impl Timeline {
    /// Adds `operation` behind the work that conflicts with `accesses`, and returns its number.
    ///
    /// # Safety
    /// The operation meets the contract of the back end's method for it. What it uses is named by
    /// `accesses`, or stays valid in another way until it has finished.
    #[inline]
    pub(crate) unsafe fn submit<'a>(
        self: &Arc<Self>,
        operation: Operation<'_>,
        accesses: impl Iterator<Item = Access<'a>> + Clone,
    ) -> Result<u64> {
        // SAFETY: the caller's promise.
        unsafe { self.submit_keeping(None::<&Arc<Nothing>>, operation, accesses) }
    }

    /// Like [`submit`](Self::submit), and keeps `code` alive until the operation has finished.
    ///
    /// # Safety
    /// As for [`submit`](Self::submit).
    #[inline(always)]
    pub(crate) unsafe fn submit_keeping<'a, T: KeptAlive + 'static>(
        self: &Arc<Self>,
        code: Option<&Arc<T>>,
        operation: Operation<'_>,
        accesses: impl Iterator<Item = Access<'a>> + Clone,
    ) -> Result<u64> {
        // A second attempt at a graph goes on from the command that was refused.
        let commands_added = &Cell::new(0);
        // SAFETY: the caller's promise.
        unsafe {
            match self.try_submit(code, operation, accesses.clone(), commands_added) {
                Ok(number) => Ok(number),
                Err(error) => self.device.retry_with_memory(error, &mut || {
                    self.try_submit(code, operation, accesses.clone(), commands_added)
                }),
            }
        }
    }

    /// # Safety
    /// As for [`submit`](Self::submit).
    #[inline(always)]
    unsafe fn try_submit<'a, T: KeptAlive + 'static>(
        self: &Arc<Self>,
        code: Option<&Arc<T>>,
        operation: Operation<'_>,
        accesses: impl Iterator<Item = Access<'a>> + Clone,
        commands_added: &Cell<usize>,
    ) -> Result<u64> {
        self.add_ordered(
            accesses,
            #[inline(always)]
            |submission, footprint| {
                self.mark_earlier_work(submission, footprint, operation.may_take_long());
                let mut operation = operation;
                let span = profile::is_recording().then(|| {
                    // The marker behind a launch would send it at once, so it is not noted.
                    if let Operation::Launch(.., candidate) = &mut operation {
                        *candidate = None;
                    }
                    self.begin_span(submission, operation)
                });
                let number = self.begin_operation(submission, operation.stored_bytes());
                if let Some(code) = code {
                    self.keep(number, code);
                    code.note_run(self, number, operation);
                }
                // SAFETY: the caller's promise.
                let added = unsafe { self.add(submission, number, operation, commands_added) };
                if let Some(Some(span)) = span {
                    span.end(self, submission);
                }
                (number, added)
            },
        )
    }

    /// Counts `accesses` as an operation that the back end does not see.
    pub(crate) fn submit_nothing<'a>(
        self: &Arc<Self>,
        accesses: impl Iterator<Item = Access<'a>> + Clone,
    ) -> Result<u64> {
        self.submit_unseen(accesses, false)
    }

    /// Like [`submit_nothing`](Self::submit_nothing), where another library is about to add work
    /// that makes `accesses`.
    pub(crate) fn submit_foreign_work<'a>(
        self: &Arc<Self>,
        accesses: impl Iterator<Item = Access<'a>> + Clone,
    ) -> Result<u64> {
        self.submit_unseen(accesses, true)
    }

    fn submit_unseen<'a>(
        self: &Arc<Self>,
        accesses: impl Iterator<Item = Access<'a>> + Clone,
        may_take_long: bool,
    ) -> Result<u64> {
        self.add_ordered(accesses, |submission, footprint| {
            self.mark_earlier_work(submission, footprint, may_take_long);
            let number = self.begin_operation(submission, 0);
            (number, self.add_action(submission, number, Action::Nothing))
        })
    }

    /// Adds host work that makes `accesses`. Its panic becomes a failure of this timeline.
    pub(crate) fn submit_callback<'a>(
        self: &Arc<Self>,
        accesses: impl Iterator<Item = Access<'a>> + Clone,
        callback: Callback,
    ) -> Result<u64> {
        // A callback that is refused is dropped here, after the locks, since that runs a user's code.
        let mut callback = Some(callback);
        let mut start = None;
        let added = self.device.with_memory(|| {
            self.add_ordered(accesses.clone(), |submission, _| {
                let earlier = match self.mark_locked(submission, self.tail()) {
                    Ok(marker) => marker.map(|marker| self.point(marker.number)),
                    Err(error) => return (submission.last, Err(error)),
                };
                let number = self.begin_operation(submission, 0);
                if submission.is_shared {
                    let issued = self.issue_callback(number, &mut callback);
                    self.issued.store(number, Ordering::Release);
                    return (number, issued);
                }
                let action = callback.take().map_or(Action::Nothing, Action::Call);
                start = self.hold(submission, number, earlier, action);
                (number, Ok(()))
            })
        });
        self.start_backlog(start);
        added
    }

    /// Waits for the conflicts of `accesses`, lets `add` make one operation of them, and stamps them.
    /// An operation that failed is stamped too, since the driver may have queued a part of it.
    #[inline(always)]
    fn add_ordered<'a>(
        self: &Arc<Self>,
        accesses: impl Iterator<Item = Access<'a>> + Clone,
        add: impl FnOnce(&mut Submission, Footprint) -> (u64, Result<()>),
    ) -> Result<u64> {
        self.prepare_to_add()?;
        let mut footprint = Footprint::default();
        let mut may_conflict = false;
        for access in accesses.clone() {
            footprint.add(&access);
            may_conflict |= access.may_conflict(self);
        }
        let crossing = match may_conflict {
            true => Some(self.order_after_conflicts(&mut accesses.clone())?),
            false => None,
        };
        let mut submission = self.submission.lock();
        let (number, added) = add(&mut submission, footprint);
        accesses
            .clone()
            .for_each(|access| access.stamp(self, number));
        drop(submission);
        if let Some(crossing) = crossing.filter(|_| added.is_ok()) {
            self.finish_crossing(*crossing, number, &mut accesses.clone());
        }
        added.map(|()| number)
    }

    #[cold]
    fn order_after_conflicts<'a>(
        self: &Arc<Self>,
        accesses: &mut dyn Iterator<Item = Access<'a>>,
    ) -> Result<Box<Crossing<'a>>> {
        let accesses: SmallVec<[Access<'a>; 8]> = accesses.collect();
        let mut locks: Vec<_> = accesses
            .iter()
            .filter_map(|it| it.usage.alias_lock.as_deref())
            .collect();
        locks.sort_unstable_by_key(|lock| std::ptr::from_ref(*lock));
        locks.dedup_by_key(|lock| std::ptr::from_ref(*lock));
        let mut crossing = Crossing {
            variables: locks.into_iter().map(|lock| lock.lock()).collect(),
            conflicts: Conflicts::default(),
        };
        for access in &accesses {
            access.find_conflicts(Some(self), &mut crossing.conflicts);
        }
        // A wait may let go of a program, whose clean-up must not run while variables are locked.
        let mut points = crossing.conflicts.unfinished.iter();
        Context::Engine.enter(|| points.try_for_each(|point| self.order_after(point)))?;
        Ok(Box::new(crossing))
    }

    #[cold]
    fn finish_crossing<'a>(
        self: &Arc<Self>,
        Crossing {
            variables,
            conflicts,
        }: Crossing<'_>,
        number: u64,
        accesses: &mut dyn Iterator<Item = Access<'a>>,
    ) {
        for source in &conflicts.sources {
            source.timeline.add_dependent(source.number, self, number);
        }
        accesses.for_each(|access| access.replace_earlier_writes(Some(self)));
        drop(variables);
    }

    /// Takes the number of an operation that the application asked for, which stores `bytes` of data.
    #[inline]
    pub(super) fn begin_operation(
        self: &Arc<Self>,
        submission: &mut Submission,
        bytes: usize,
    ) -> u64 {
        if !submission.is_shared {
            self.last_epoch.store(Epoch::current().0, Ordering::Relaxed);
        }
        self.charge(submission, bytes);
        self.take_number(submission)
    }
}

/// What an operation needs while it is added, if its memory is also used by other queues.
struct Crossing<'a> {
    variables: Vec<MutexGuard<'a, ()>>,
    conflicts: Conflicts,
}
