//! Batching: launches that come close together are only *noted*, and are sent to the back end in runs.
//!
//! A sender thread sends what has piled up, so noted work runs without a further call. Any other
//! operation, and any wait, first sends it on its own thread. The noted launches are therefore always
//! the timeline's latest operations, and their numbers follow `issued` without a gap.
//!
//! | File | Job |
//! |---|---|
//! | this one | Whether a launch may be noted, and noting it. |
//! | `pace` | Whether launches come fast enough to gain from it. |
//! | `shapes` | Whether the driver is known to accept a launch. |
//! | `send` | Sending, by the sender or by any other thread. |

mod pace;
mod send;
mod shapes;

pub(super) use pace::Pace;
pub(crate) use shapes::AcceptedShapes;

use super::{Submission, Timeline};
use crate::sync::{AtomicBool, AtomicU64, BriefLock, Mutex, Rank};
use plugin_core::backend::{Command, Launch};
use plugin_core::support::CommandList;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// At most this many launches, with this much of arguments, are noted while as many are being sent.
const MOST_LAUNCHES: usize = 1024;
const MOST_ARGUMENT_BYTES: usize = 128 << 10;

/// What decides whether one launch may be noted.
#[derive(Clone, Copy)]
pub(crate) struct Candidate<'a> {
    pub(crate) shapes: &'a AcceptedShapes,
    /// Whether its arguments may name another library's memory. It is `None` if the application has
    /// said that no other library depends on this queue's work.
    pub(crate) names_foreign_memory: Option<&'a dyn Fn() -> bool>,
}

/// A timeline's noted launches. The alignment keeps the sender out of the timeline's other cache lines.
#[repr(align(64))]
pub(super) struct Batch {
    /// The number of the latest launch that was noted.
    last_noted: AtomicU64,
    /// A sender will see what is noted. It changes under the lock of `noted`.
    has_sender: AtomicBool,
    noted: BriefLock<CommandList>,
    /// Whoever sends holds this lock. It swaps this empty list with `noted`, so that noting goes on.
    sending: Mutex<CommandList>,
}

impl Batch {
    pub(super) fn new() -> Self {
        Self {
            last_noted: AtomicU64::new(0),
            has_sender: AtomicBool::new(false),
            noted: BriefLock::default(),
            sending: Mutex::new(Rank::Sending, CommandList::default()),
        }
    }
}

impl Timeline {
    /// Notes `launch` as operation `number`, unless it should go straight to the driver.
    /// The timeline is not held.
    #[inline]
    pub(super) fn try_note(
        self: &Arc<Self>,
        submission: &mut Submission,
        number: u64,
        launch: &Launch<'_>,
        candidate: Candidate<'_>,
    ) -> bool {
        if submission.is_shared || self.has_completed(number - 1) {
            submission.pace.end_burst();
            return false;
        }
        self.try_note_behind_work(submission, number, launch, candidate)
    }

    #[inline(never)]
    fn try_note_behind_work(
        self: &Arc<Self>,
        submission: &mut Submission,
        number: u64,
        launch: &Launch<'_>,
        candidate: Candidate<'_>,
    ) -> bool {
        let (batch, senders) = (&self.batch, &self.driver().background.senders);
        let may_note = submission.pace.is_in_long_burst(number, self.has_unsent())
            && (batch.has_sender.load(Ordering::Relaxed) || senders.has_free())
            && candidate.shapes.contains(launch)
            && launch.arguments.len() <= MOST_ARGUMENT_BYTES
            && !candidate.names_foreign_memory.is_some_and(|ask| ask());
        if !may_note {
            return false;
        }
        let command = Command::Launch(*launch);
        let mut noted = batch.noted.lock();
        if !noted.has_room_for(&command) {
            drop(noted);
            self.make_room_to_note(submission);
            noted = batch.noted.lock();
        }
        // A thread that gives out an address takes this lock afterwards. So either it finds this
        // launch and sends it, or the address is found here.
        if candidate.names_foreign_memory.is_some() && self.has_exposed_memory() {
            return false;
        }
        noted.push(&command);
        batch.last_noted.store(number, Ordering::Release);
        if batch.has_sender.load(Ordering::Relaxed) {
            return true;
        }
        batch.has_sender.store(true, Ordering::Relaxed);
        drop(noted);
        if !senders.start(Arc::clone(self) as _) {
            batch.has_sender.store(false, Ordering::Relaxed);
            self.send_noted();
        }
        true
    }

    /// Leaves an empty list of the full size to note into. The submission lock is held.
    #[cold]
    fn make_room_to_note(self: &Arc<Self>, submission: &mut Submission) {
        if !self.wait_for_sender_to_take_noted() {
            self.send_noted();
        }
        if !std::mem::replace(&mut submission.has_batched, true) {
            let list = || CommandList::with_capacity(MOST_LAUNCHES, MOST_ARGUMENT_BYTES);
            let mut sending = self.batch.sending.lock();
            *sending = list();
            *self.batch.noted.lock() = list();
        }
    }
}
