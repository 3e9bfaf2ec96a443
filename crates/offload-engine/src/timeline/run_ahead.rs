//! Keeping a caller from running ever further ahead of its queue.
//!
//! Operations are counted in *laps*. The end of each lap gets a marker, and the next lap begins only
//! when the one before the last has finished. So the device always has a whole lap of work left.

use super::{LAST_PATIENCE, PATIENCE, Submission, Timeline};
use plugin_core::{Result, error};
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// An operation that stores much data counts as several.
const BYTES_PER_OPERATION: usize = 128;
/// A callback that does not return may be waiting for the caller, who is then let go on for one lap
/// after another. Past this many operations, which take some 200 MiB, the caller gets an error instead.
const MOST_HELD: usize = 1 << 20;

#[derive(Default)]
pub(super) struct RunAhead {
    /// The operations in the current lap.
    count: usize,
    /// The last numbers of the laps that are not known to have finished.
    lap_ends: VecDeque<u64>,
}

impl Timeline {
    /// The operations in one lap.
    #[inline]
    fn lap(&self) -> usize {
        self.driver().abilities.most_queued / 2
    }

    /// Counts an operation that stores `bytes` of data.
    #[inline]
    pub(super) fn charge(&self, submission: &mut Submission, bytes: usize) {
        // A caller that has waited for all its work is not ahead, so its lap begins again.
        if self.has_completed(submission.last) {
            submission.run_ahead.count = 0;
        }
        submission.run_ahead.count += 1 + bytes / BYTES_PER_OPERATION;
        if submission.run_ahead.count >= self.lap() {
            self.needs_upkeep.store(true, Ordering::Relaxed);
        }
    }

    /// Comes before every operation that the application adds. No lock may be held.
    #[inline]
    pub(crate) fn prepare_to_add(self: &Arc<Self>) -> Result<()> {
        self.driver().check()?;
        match self.needs_upkeep.load(Ordering::Relaxed) {
            true => self.upkeep(),
            false => Ok(()),
        }
    }

    /// Lets go of what has finished, and waits if the caller is too far ahead.
    #[cold]
    fn upkeep(self: &Arc<Self>) -> Result<()> {
        self.needs_upkeep.store(false, Ordering::Relaxed);
        self.release_finished_markers();
        let mut submission = self.submission.lock();
        // The next upkeep learns from this marker how far the queue has come.
        _ = self.mark_locked(&mut submission, self.tail());
        let Submission {
            run_ahead, last, ..
        } = &mut *submission;
        let RunAhead { count, lap_ends } = run_ahead;
        lap_ends.retain(|end| !self.has_completed(*end));
        let (awaited, is_full) = (
            lap_ends.back().filter(|_| *count >= self.lap()).copied(),
            lap_ends.len() * self.lap() >= MOST_HELD,
        );
        if *count >= self.lap() && !is_full {
            *count = 0;
            lap_ends.push_back(*last);
        }
        drop(submission);

        let patience = if is_full { LAST_PATIENCE } else { PATIENCE };
        let has_room = awaited.map_or(Ok(true), |end| self.wait_unless_stuck(end, patience))?;
        self.release_finished();
        if has_room || !is_full {
            return Ok(());
        }
        self.needs_upkeep.store(true, Ordering::Relaxed);
        Err(error!(
            OutOfMemory,
            "a queue of {} holds as much work as it can, about {MOST_HELD} operations, behind a host callback \
             that has run for {LAST_PATIENCE:?}; let the callback return before adding more",
            self.driver().label,
        ))
    }
}
