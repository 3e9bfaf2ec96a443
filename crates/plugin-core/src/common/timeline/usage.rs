//! Which queued operations use an allocation.

use super::{Point, Points, Timeline};
use crate::common::brief_lock::{BriefGuard, BriefLock};
use smallvec::SmallVec;
use std::sync::Arc;

/// One operation's use of the addresses `start..end`.
#[derive(Clone, Copy)]
pub(crate) struct Access<'a> {
    pub(crate) usage: &'a Usage,
    pub(crate) start: usize,
    pub(crate) end: usize,
    pub(crate) writes: bool,
}

/// The last read and the last write on each queue.
#[derive(Default)]
pub(crate) struct Usage(BriefLock<Stamps>);

type Stamps = SmallVec<[Stamp; 2]>;

/// `start..end` spans all that the unfinished reads, or writes, up to `point` touch. One span is
/// enough for queues that work through a buffer in chunks not to wait for each other.
struct Stamp {
    point: Point,
    start: usize,
    end: usize,
    writes: bool,
}

impl Usage {
    /// Adds to `points` what must finish before the allocation is used for anything else.
    #[inline]
    pub(crate) fn take_unfinished(&mut self, points: &mut Points) {
        while let Some(Stamp { point, .. }) = self.0.get_mut().pop() {
            if !point.is_past() {
                points.push(point);
            }
        }
    }
}

impl Access<'_> {
    /// Whether any queue but `ours` has a stamp on the allocation.
    #[inline]
    pub(super) fn may_conflict(&self, ours: &Timeline) -> bool {
        let is_foreign = |stamp: &Stamp| !std::ptr::eq(ours, &*stamp.point.timeline);
        self.usage.0.lock().iter().any(is_foreign)
    }

    /// Adds the points that this access must follow, apart from those on `ordered`, its own queue.
    #[inline]
    pub(crate) fn find_conflicts(&self, ordered: Option<&Timeline>, conflicts: &mut Points) {
        for stamp in self.usage.0.lock().iter() {
            let Point { timeline, number } = &stamp.point;
            if ordered.is_some_and(|ordered| std::ptr::eq(ordered, &**timeline)) {
                continue;
            }
            let overlaps = stamp.start < self.end && self.start < stamp.end;
            if overlaps && (stamp.writes || self.writes) && !timeline.has_completed(*number) {
                match conflicts
                    .iter_mut()
                    .find(|known| Arc::ptr_eq(&known.timeline, timeline))
                {
                    Some(known) => known.number = known.number.max(*number),
                    None => conflicts.push(stamp.point.clone()),
                }
            }
        }
    }

    /// Notes the access as operation `number`.
    #[inline]
    pub(super) fn stamp(&self, timeline: &Arc<Timeline>, number: u64) {
        let mut stamps = self.usage.0.lock();
        let is_ours = |stamp: &&mut Stamp| {
            stamp.writes == self.writes && Arc::ptr_eq(&stamp.point.timeline, timeline)
        };
        let Some(stamp) = stamps.iter_mut().find(is_ours) else {
            return self.first_stamp(stamps, timeline.point(number));
        };
        (stamp.start, stamp.end) = if timeline.has_completed(stamp.point.number) {
            (self.start, self.end)
        } else {
            (stamp.start.min(self.start), stamp.end.max(self.end))
        };
        stamp.point.number = number;
    }

    #[cold]
    fn first_stamp(self, mut stamps: BriefGuard<'_, Stamps>, point: Point) {
        let Self {
            start, end, writes, ..
        } = self;
        let is_stale = |stamp: &Stamp| stamp.point.timeline.has_completed(stamp.point.number);
        let place = stamps
            .iter()
            .position(is_stale)
            .filter(|_| stamps.len() == stamps.capacity());
        let stale = place.map(|place| stamps.swap_remove(place));
        stamps.push(Stamp {
            point,
            start,
            end,
            writes,
        });
        // The stale one may be the last owner of its queue, whose end calls the driver.
        drop((stamps, stale));
    }
}
