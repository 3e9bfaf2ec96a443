//! One back-end queue with its operations numbered from 1, so that "has this finished?" is a
//! comparison. A driver event is made only when someone needs to wait for the middle of a queue.

mod follow;
mod ledger;
mod roster;
mod submit;
mod trace;
mod usage;
mod wait;

pub(crate) use follow::after;
pub(crate) use ledger::{Held, Marker};
pub(crate) use roster::Roster;
pub(crate) use submit::Work;
pub(crate) use trace::Tracer;
pub(crate) use usage::{Access, Usage};

use super::driver::Driver;
use crate::Result;
use crate::backend::{FaultSink, QueueHandle};
use crate::common::BriefLock;
use ledger::Ledger;
use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};

/// Its owner keeps it until its work has finished, so that it is idle when it is dropped.
pub(crate) struct Timeline {
    pub(crate) driver: Arc<Driver>,
    pub(crate) handle: QueueHandle,
    pub(crate) faults: FaultSink,
    id: u64,
    progress: Arc<Progress>,
    /// Held while the back end adds to the queue.
    submission: Mutex<()>,
    ledger: BriefLock<Ledger>,
    /// The ledger has grown enough to be worth a look at what has finished.
    is_crowded: AtomicBool,
    /// The operations up to this one were those of queues that have been dropped.
    reused_at: AtomicU64,
    track: Option<trace::Track>,
}

/// The counters, apart from the timeline so that the roster reads them without owning it.
/// The alignment keeps queues of different threads out of each other's cache lines.
#[repr(align(128))]
struct Progress {
    submitted: AtomicU64,
    /// Lags behind the device until someone asks.
    completed: AtomicU64,
    /// Another library may add work that is not counted.
    is_shared: AtomicBool,
    timeline: Weak<Timeline>,
}

impl Progress {
    #[inline]
    fn tail(&self) -> u64 {
        let submitted = self.submitted.load(Ordering::SeqCst);
        // Only an operation that has yet to begin lies behind all of another library's work.
        // The next number may belong to one that is being added now.
        if self.is_shared.load(Ordering::SeqCst) {
            submitted + 2
        } else {
            submitted
        }
    }
}

/// Proof that the submission lock is held.
type Submission<'a> = MutexGuard<'a, ()>;

/// The moment when a timeline's operation `number` has finished.
#[derive(Clone)]
pub(crate) struct Point {
    pub(crate) timeline: Arc<Timeline>,
    pub(crate) number: u64,
}

pub(crate) type Points = SmallVec<[Point; 2]>;

impl Point {
    /// Whether it is known, without asking the driver, that nothing before this point still runs.
    #[inline]
    pub(crate) fn is_past(&self) -> bool {
        self.timeline.has_completed(self.number) || self.timeline.driver.is_lost()
    }

    /// Like [`is_past`](Self::is_past), but asks the driver.
    pub(crate) fn poll_past(&self) -> bool {
        _ = self.timeline.poll(self.number);
        self.is_past()
    }

    /// Waits until [`is_past`](Self::is_past), so a lost device is no error.
    pub(crate) fn outlast(&self) -> Result<()> {
        let waited = self.timeline.wait(self.number);
        if self.is_past() { Ok(()) } else { waited }
    }
}

impl Timeline {
    /// Makes a back-end queue, or wraps the stream `native`.
    ///
    /// # Safety
    /// `native` meets the contract of `Queues::adopt_queue`.
    pub(crate) unsafe fn open(driver: &Arc<Driver>, native: Option<usize>) -> Result<Arc<Self>> {
        static IDS: AtomicU64 = AtomicU64::new(1);
        let faults = FaultSink::default();
        let handle = driver.call(|backend| match native {
            // SAFETY: the caller's promise.
            Some(native) => unsafe { backend.adopt_queue(native, faults.clone()) },
            None => backend.create_queue(faults.clone()),
        })?;
        let id = IDS.fetch_add(1, Ordering::Relaxed);
        let timeline = Arc::new_cyclic(|timeline| Self {
            driver: Arc::clone(driver),
            handle,
            faults,
            id,
            progress: Arc::new(Progress {
                submitted: AtomicU64::new(0),
                completed: AtomicU64::new(0),
                is_shared: AtomicBool::new(native.is_some()),
                timeline: Weak::clone(timeline),
            }),
            submission: Mutex::new(()),
            ledger: BriefLock::new(Ledger::new()),
            is_crowded: AtomicBool::new(false),
            reused_at: AtomicU64::new(0),
            track: driver.tracer.map(|tracer| tracer.track(&driver.label, id)),
        });
        driver.roster.add(&timeline.progress);
        if let Some(track) = &timeline.track {
            track.set_clock(&timeline);
        }
        Ok(timeline)
    }

    /// A number that covers all work added so far.
    #[inline]
    pub(crate) fn tail(&self) -> u64 {
        self.progress.tail()
    }

    pub(crate) fn point(self: &Arc<Self>, number: u64) -> Point {
        let timeline = Arc::clone(self);
        Point { timeline, number }
    }

    #[inline]
    pub(crate) fn has_completed(&self, number: u64) -> bool {
        self.progress.completed.load(Ordering::Acquire) >= number
    }

    /// Notes that another library has the native stream.
    pub(crate) fn share(&self) {
        self.progress.is_shared.store(true, Ordering::SeqCst);
    }

    /// Ends the sharing, and says whether there was any. It leaves a marker that covers every point
    /// handed out, so that the stream itself is not needed again.
    pub(crate) fn unshare(&self) -> bool {
        let was_shared = self.progress.is_shared.load(Ordering::SeqCst);
        if was_shared {
            self.progress.is_shared.store(false, Ordering::SeqCst);
            _ = self
                .driver
                .check()
                .and_then(|()| self.mark(self.tail() + 2));
        }
        was_shared
    }

    /// Whether all work has finished, and no marker is on its way in.
    pub(crate) fn is_settled(&self) -> bool {
        let submission = self.submission.try_lock();
        submission.is_some() && self.has_completed(self.tail())
    }

    /// Readies a settled timeline for another queue, unless its events still have a failure to report.
    pub(crate) fn recycle(&self) -> bool {
        let is_clean = self.faults.is_empty();
        if is_clean {
            self.reused_at.store(self.tail(), Ordering::Relaxed);
        }
        is_clean
    }

    #[inline]
    fn next_number(&self, _: &Submission<'_>) -> u64 {
        self.progress.submitted.load(Ordering::Relaxed) + 1
    }

    /// Counts an operation, once the back end has it.
    #[inline]
    fn publish(&self, _: &Submission<'_>, number: u64) {
        self.progress.submitted.store(number, Ordering::Release);
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        if self.driver.is_forked() {
            return;
        }
        if let Err(error) = self.faults.take() {
            tracing::warn!(%error, "a queue was dropped before its failure was seen");
        }
        self.driver.roster.remove(&self.progress);
        let handle = self.handle;
        // SAFETY: the owner kept the timeline until its work had finished.
        self.driver
            .dispose(move |backend| unsafe { backend.destroy_queue(handle) });
    }
}
