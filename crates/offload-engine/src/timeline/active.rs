//! The timelines of one runtime that may have unfinished work.

use super::{DeviceQueues, Points, Submission, Timeline};
use crate::sync::{AtomicUsize, BriefLock};
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// A stretch of the whole process's calls. An operation of an earlier epoch than an allocation was
/// added before that existed, and so cannot have been given its address.
#[derive(Clone, Copy)]
pub(crate) struct Epoch(pub(crate) u64);

type Timelines = SmallVec<[Arc<Timeline>; 8]>;

static CURRENT_EPOCH: AtomicU64 = AtomicU64::new(0);

impl Epoch {
    /// The epoch that every operation lies in or after.
    pub(crate) const FIRST: Self = Self(0);

    /// Begins a new epoch. That is always right, and is done only where memory is in short supply,
    /// so that allocating and launching need only read the counter.
    pub(crate) fn advance() {
        CURRENT_EPOCH.fetch_add(1, Ordering::Relaxed);
    }

    #[inline]
    pub(crate) fn current() -> Self {
        Self(CURRENT_EPOCH.load(Ordering::Relaxed))
    }
}

/// A timeline adds itself when it takes a number. It leaves when it is closed or found idle, so the
/// cost of a search does not grow with the number of idle queues.
#[derive(Default)]
pub(crate) struct ActiveList {
    timelines: BriefLock<Vec<Arc<Timeline>>>,
    /// The number of those, which is read without the lock.
    len: AtomicUsize,
    /// How many allocations and variables are [exposed](super::Exposure).
    pub(super) exposures: AtomicUsize,
}

impl ActiveList {
    #[cold]
    pub(super) fn add(&self, timeline: &Arc<Timeline>, submission: &mut Submission) {
        submission.is_listed = true;
        let mut list = self.timelines.lock();
        timeline.list_index.store(list.len(), Ordering::Relaxed);
        list.push(Arc::clone(timeline));
        self.len.store(list.len(), Ordering::Release);
    }

    pub(super) fn remove(&self, timeline: &Timeline, submission: &mut Submission) {
        if std::mem::take(&mut submission.is_listed) {
            let mut list = self.timelines.lock();
            let index = timeline.list_index.load(Ordering::Relaxed);
            list.swap_remove(index);
            self.len.store(list.len(), Ordering::Release);
            if let Some(moved) = list.get(index) {
                moved.list_index.store(index, Ordering::Relaxed);
            }
        }
    }

    /// The end of each timeline that is not known to be idle, and has had work added in or after `since`.
    #[inline]
    pub(crate) fn unfinished(&self, since: Epoch) -> Points {
        match self.len.load(Ordering::Acquire) {
            0 => Points::new(),
            _ => self.search(since),
        }
    }

    fn search(&self, since: Epoch) -> Points {
        let mut points = Points::new();
        let mut idle = Timelines::new();
        let list = self.timelines.lock();
        for timeline in list.iter() {
            let tail = timeline.tail();
            if timeline.has_completed(tail) {
                idle.push(Arc::clone(timeline));
            } else if timeline.last_epoch.load(Ordering::Relaxed) >= since.0 {
                points.push(timeline.point(tail));
            }
        }
        drop(list);
        for timeline in idle {
            self.remove_if_idle(&timeline);
        }
        points
    }

    /// A timeline that still keeps something alive stays, so that an unload can find it.
    fn remove_if_idle(&self, timeline: &Timeline) {
        if let Some(mut submission) = timeline.submission.try_lock()
            && timeline.has_completed(timeline.tail())
            && !timeline.in_flight.lock().keeps_anything()
        {
            self.remove(timeline, &mut submission);
        }
    }

    /// The listed timelines of `device`.
    pub(crate) fn on(&self, device: &DeviceQueues) -> Timelines {
        let is_ours = |timeline: &&Arc<Timeline>| std::ptr::eq(&*timeline.device, device);
        self.timelines
            .lock()
            .iter()
            .filter(is_ours)
            .cloned()
            .collect()
    }
}
