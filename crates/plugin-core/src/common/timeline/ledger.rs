//! What a timeline keeps alive until its work has finished.

use super::follow::Follower;
use super::{Submission, Timeline};
use crate::Result;
use crate::backend::EventHandle;
use crate::common::driver::Driver;
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// Entries that a ledger holds without a sweep or an allocation.
const ROOM: usize = 64;
/// Other timelines of which it remembers how far it has waited.
const REMEMBERED: usize = 16;

/// Something that queued work needs.
pub(crate) trait Held: Send + Sync {
    /// The kernels that it stands for, to be named if the device is lost.
    fn kernel_names(&self) -> Vec<&str> {
        Vec::new()
    }
}

/// A driver event that stands in the queue as operation `number`.
pub(crate) struct Marker {
    pub(crate) number: u64,
    pub(crate) event: EventHandle,
    timed: bool,
    driver: Arc<Driver>,
}

impl Held for Marker {}

impl Drop for Marker {
    fn drop(&mut self) {
        // Its own ledger and those of the queues that waited for it have let go, so it is unused.
        self.driver.return_event(self.event, self.timed);
    }
}

struct Hold {
    until: u64,
    /// The item's, which is cheaper to compare than to work out.
    address: usize,
    item: Arc<dyn Held>,
}

pub(super) struct Ledger {
    /// In rising order.
    pub(super) markers: VecDeque<Arc<Marker>>,
    held: Vec<Hold>,
    sweep_at: usize,
    /// By timeline id, the operation that this queue has already waited for.
    caught_up: VecDeque<(u64, u64)>,
    /// In rising order.
    pub(super) followers: VecDeque<Follower>,
    pub(super) is_followed: bool,
}

impl Ledger {
    pub(super) fn new() -> Self {
        Self {
            markers: VecDeque::new(),
            held: Vec::with_capacity(ROOM),
            sweep_at: ROOM,
            caught_up: VecDeque::new(),
            followers: VecDeque::new(),
            is_followed: false,
        }
    }

    pub(super) fn kernel_names(&self) -> Vec<String> {
        let names = self.held.iter().flat_map(|hold| hold.item.kernel_names());
        names
            .map(|name| format!("`{}`", name.escape_debug()))
            .collect()
    }

    pub(super) fn has_waited_for(&self, id: u64, number: u64) -> bool {
        self.caught_up
            .iter()
            .any(|&(other, reached)| other == id && reached >= number)
    }

    pub(super) fn note_wait(&mut self, id: u64, number: u64) {
        self.caught_up.retain(|&(other, _)| other != id);
        self.caught_up.push_front((id, number));
        self.caught_up.truncate(REMEMBERED);
    }

    fn len(&self) -> usize {
        self.markers.len() + self.held.len()
    }
}

impl Timeline {
    /// Keeps `item` until operation `number` has finished.
    #[inline]
    pub(super) fn hold<T: Held + 'static>(&self, number: u64, item: &Arc<T>) {
        let mut ledger = self.ledger.lock();
        match ledger.held.last_mut() {
            Some(last) if last.address == Arc::as_ptr(item).addr() => last.until = number,
            _ => self.hold_another(&mut ledger, number, item),
        }
    }

    #[inline(never)]
    fn hold_another<T: Held + 'static>(&self, ledger: &mut Ledger, until: u64, item: &Arc<T>) {
        let address = Arc::as_ptr(item).addr();
        match ledger
            .held
            .iter_mut()
            .rev()
            .take(ROOM)
            .find(|hold| hold.address == address)
        {
            Some(known) => known.until = until,
            None => {
                let item = Arc::clone(item) as Arc<dyn Held>;
                ledger.held.push(Hold {
                    until,
                    address,
                    item,
                });
                self.note_growth(ledger);
            }
        }
    }

    fn note_growth(&self, ledger: &Ledger) {
        if ledger.len() >= ledger.sweep_at {
            self.is_crowded.store(true, Ordering::Relaxed);
        }
    }

    /// The earliest marker at or after operation `number`, unless that has finished.
    pub(super) fn marker_from(&self, number: u64) -> Option<Arc<Marker>> {
        let markers = &self.ledger.lock().markers;
        // Its marker may be gone then, and the next may stand behind work that waits for the caller.
        if self.has_completed(number) {
            return None;
        }
        markers
            .get(markers.partition_point(|marker| marker.number < number))
            .cloned()
    }

    /// A marker at or after operation `number`, recorded now if need be. `None` if that has finished.
    pub(crate) fn mark(&self, number: u64) -> Result<Option<Arc<Marker>>> {
        match self.marker_from(number) {
            None if !self.has_completed(number) => {
                self.mark_locked(&self.submission.lock(), number)
            }
            known => Ok(known),
        }
    }

    pub(super) fn mark_locked(
        &self,
        submission: &Submission<'_>,
        number: u64,
    ) -> Result<Option<Arc<Marker>>> {
        // The thread that last had the lock may have recorded one, and added work behind it.
        match self.marker_from(number) {
            None if !self.has_completed(number) => self.record(submission, number, false).map(Some),
            known => Ok(known),
        }
    }

    /// Records a marker behind all work so far, with a number of `at_least` or more.
    pub(super) fn record(
        &self,
        submission: &Submission<'_>,
        at_least: u64,
        timed: bool,
    ) -> Result<Arc<Marker>> {
        if self.is_crowded.load(Ordering::Relaxed) {
            self.drop_finished_markers();
        }
        let event = self.driver.take_event(timed)?;
        // SAFETY: the submission lock is held, and the ledger keeps the event until it has finished.
        let recorded = self
            .driver
            .call(|backend| unsafe { backend.record_event(self.handle, event) });
        recorded.inspect_err(|_| self.driver.return_event(event, timed))?;
        // A number of its own keeps it in the ledger until the event itself has finished.
        let number = self.next_number(submission).max(at_least);
        let driver = Arc::clone(&self.driver);
        let marker = Arc::new(Marker {
            number,
            event,
            timed,
            driver,
        });
        let mut ledger = self.ledger.lock();
        ledger.markers.push_back(Arc::clone(&marker));
        self.note_growth(&ledger);
        self.publish(submission, number);
        Ok(marker)
    }

    /// A shared stream gathers markers without any operation of ours, and so without a sweep.
    #[cold]
    fn drop_finished_markers(&self) {
        let next = || self.marker_from(self.progress.completed.load(Ordering::Acquire) + 1);
        while next().is_some_and(|marker| self.poll_marker(&marker).unwrap_or(false)) {}
        let has_finished = |marker: &mut Arc<Marker>| self.has_completed(marker.number);
        let finished = || self.ledger.lock().markers.pop_front_if(has_finished);
        std::iter::from_fn(finished).for_each(drop);
    }

    /// Lets go of what finished work needed. That can unload a program, so no lock may be held.
    #[inline]
    pub(crate) fn release_finished(&self) {
        if let Some(track) = &self.track {
            track.harvest(self);
        }
        let completed = self.progress.completed.load(Ordering::Acquire);
        let reached = if self.driver.is_lost() {
            u64::MAX
        } else {
            completed
        };
        let mut finished: SmallVec<[Arc<dyn Held>; 8]> = SmallVec::new();
        let mut ledger = self.ledger.lock();
        while let Some(marker) = ledger
            .markers
            .pop_front_if(|marker| marker.number <= reached)
        {
            finished.push(marker);
        }
        let held = ledger.held.extract_if(.., |hold| hold.until <= reached);
        finished.extend(held.map(|hold| hold.item));
        ledger.sweep_at = ROOM.max(2 * ledger.len());
        drop(ledger);
    }

    /// Keeps the ledger of a queue that no one waits for from growing without end.
    #[cold]
    pub(super) fn sweep(&self) {
        self.is_crowded.store(false, Ordering::Relaxed);
        self.drop_finished_markers();
        // The next sweep learns from this marker how far the queue has come.
        _ = self.mark(self.tail());
        self.release_finished();
    }
}
