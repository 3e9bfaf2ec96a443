//! A timeline is one back-end queue whose operations are numbered from 1, so that "has this
//! finished?" is a comparison of two numbers.
//!
//! # Three counters
//! - `last` is the highest number that has been given out.
//! - `issued` is the highest number that the back end has been given.
//! - `completed` is the highest number that is known to have finished. It lags behind the device,
//!   and rises only when some thread asks the driver or a callback returns.
//!
//! # Invariants
//! 1. `completed <= issued <= last` whenever the submission lock is free, except that a callback
//!    which has returned counts as completed a moment before it counts as issued. None ever falls.
//! 2. An operation takes its number under the submission lock, *before* the driver is called. The
//!    back end gets operations in the order of their numbers.
//! 3. Another library may add work to a shared stream at any time, and that work has no number. The
//!    *tail* of a shared stream is therefore `last + 1`: by 2, whatever takes that number reaches
//!    the driver later than all that was added before the tail was read. Otherwise the tail is `last`.
//! 4. A *marker* is a driver event with a number of its own. To learn that operation `n` has
//!    finished is to see a marker `>= n` finish, or the whole queue idle.
//! 5. A callback, and a wait for another queue, have a marker in front of them, so a wait for earlier
//!    work never waits for either. `order` says when a launch or another library's work has one.
//! 6. The driver never waits for a host callback. Operations behind one stay in the *backlog*, on
//!    the host, and the timeline is *held* meanwhile. Shared streams are the exception, since
//!    another library's work cannot be kept back.
//! 7. A failure is attached to its number before that number counts as completed. So is what a kernel
//!    reports through memory; see `reports`.
//! 8. The back-end queue is destroyed only when its tail has completed, or its lost device has stopped.
//! 9. An adopted stream is not used once its queue has been dropped, since its owner may then destroy it.
//! 10. The latest operations may be launches that are only *noted*; see `batch`. They are sent before
//!     the back end's queue gets anything else, and a timeline that is held or shared has none.
//!
//! # An example
//! Queue A fills the buffer `x`, adds a callback, and launches a kernel that writes `y`. Then queue
//! B copies `x` and `y`.
//!
//! | A | Operation | Where it is | Stamps |
//! |--:|---|---|---|
//! | 1 | fill `x` | issued | `x`: written at A1 |
//! | 2 | marker, by invariant 5 | issued | |
//! | 3 | callback | backlog, until A2 finishes | |
//! | 4 | launch | backlog | `y`: written at A4 |
//! | 5 | marker, which B asks for | backlog | |
//!
//! The copy of `x` finds the stamp A1. The first marker from there on is A2, which the driver has,
//! so B tells its driver to wait for that event. The copy of `y` finds A4 and no marker behind it,
//! so it adds A5. The driver does not have A5 yet, so B is held too, until A5 has finished. When the
//! callback returns, its thread sets `completed` to 3 and issues A4 and A5.

mod active;
mod backlog;
mod batch;
mod cleanup;
mod device_queues;
mod exposure;
mod failure;
mod in_flight;
mod issue;
mod marker;
mod order;
mod reports;
mod resume;
mod run_ahead;
mod sharing;
mod submit;
mod track;
mod usage;
mod wait;
mod watch;

pub(crate) use active::{ActiveList, Epoch};
pub(crate) use batch::{AcceptedShapes, Candidate};
pub(crate) use cleanup::Cleanup;
pub(crate) use device_queues::{DeviceQueues, Effort};
pub(crate) use exposure::Exposure;
pub(crate) use in_flight::KeptAlive;
pub(crate) use marker::Marker;
pub(crate) use reports::Reporter;
pub(crate) use submit::Operation;
pub(crate) use usage::{Access, Conflicts, Mode, Usage};
pub(crate) use wait::{LAST_PATIENCE, PATIENCE};

use crate::driver::Driver;
use crate::sync::{AtomicBool, AtomicU64, AtomicUsize, BriefLock, Condvar, Mutex, Rank};
use plugin_core::Result;
use plugin_core::backend::{FaultSink, QueueHandle};
use smallvec::SmallVec;
use std::sync::atomic::{self, Ordering};
use std::sync::{Arc, OnceLock, Weak};

/// The alignment keeps the queues of different threads out of each other's cache lines. The fields
/// that a launch uses come first, since the driver's code pushes them out of the cache each time.
#[repr(C, align(128))]
pub(crate) struct Timeline {
    pub(crate) device: Arc<DeviceQueues>,
    /// That of `device`, one step nearer.
    driver: Arc<Driver>,
    handle: QueueHandle,
    faults: FaultSink,
    tail: AtomicU64,
    issued: AtomicU64,
    completed: AtomicU64,
    /// The [`Epoch`] in which the latest operation was added. It is `u64::MAX` once the stream has been shared.
    last_epoch: AtomicU64,
    /// The next operation should first look at what has finished; see `run_ahead`.
    needs_upkeep: AtomicBool,
    is_held: AtomicBool,
    /// Another timeline has had to wait for this one; see `order`.
    is_awaited: AtomicBool,
    /// It is made when a profile first needs it.
    track: OnceLock<Box<track::Track>>,
    submission: Mutex<Submission>,
    in_flight: BriefLock<in_flight::InFlight>,
    batch: batch::Batch,
    failures: failure::Failures,
    reports: reports::Reports,
    watchers: BriefLock<watch::Watchers>,
    /// Notified when operations leave the backlog.
    backlog_moved: Condvar,
    /// The number of the latest callback that the driver was given to run.
    last_driver_callback: AtomicU64,
    /// Its index in the [`ActiveList`], which guards it.
    list_index: AtomicUsize,
    id: u64,
}

/// What the submission lock guards.
#[derive(Default)]
struct Submission {
    last: u64,
    is_shared: bool,
    is_listed: bool,
    is_closed: bool,
    /// It has made the lists that batching needs.
    has_batched: bool,
    pace: batch::Pace,
    order: order::Order,
    run_ahead: run_ahead::RunAhead,
    backlog: backlog::Backlog,
}

/// The moment when a timeline's operation `number` has finished.
#[derive(Clone)]
pub(crate) struct Point {
    pub(crate) timeline: Arc<Timeline>,
    pub(crate) number: u64,
}

pub(crate) type Points = SmallVec<[Point; 2]>;

impl Point {
    #[inline]
    pub(crate) fn has_completed(&self) -> bool {
        self.timeline.has_completed(self.number)
    }

    /// Whether it is known, without asking the driver, that nothing before this point still runs.
    /// That work has either completed, or been lost with its device.
    #[inline]
    pub(crate) fn is_past(&self) -> bool {
        self.has_completed() || self.timeline.driver().has_stopped()
    }

    /// Whether the work before it may be waiting for a host callback.
    pub(crate) fn is_held(&self) -> bool {
        let timeline = &self.timeline;
        let driver_callback = timeline.last_driver_callback.load(Ordering::Acquire);
        let is_in_backlog =
            timeline.is_held.load(Ordering::Acquire) && !timeline.is_issued(self.number);
        is_in_backlog || !self.has_completed() && !timeline.has_completed(driver_callback)
    }

    #[inline]
    pub(crate) fn is_on(&self, timeline: &Timeline) -> bool {
        std::ptr::eq(&*self.timeline, timeline)
    }
}

impl Timeline {
    /// Makes a back-end queue, or wraps the stream `native`. Its owner must [close](Self::close_when_over) it.
    ///
    /// # Safety
    /// `native` meets the contract of `Queues::adopt_queue`.
    pub(crate) unsafe fn open(
        device: &Arc<DeviceQueues>,
        native: Option<usize>,
    ) -> Result<Arc<Self>> {
        static IDS: atomic::AtomicU64 = atomic::AtomicU64::new(1);
        let reports_to: Arc<OnceLock<Weak<Self>>> = Arc::default();
        let faults = Self::fault_sink(Arc::clone(&reports_to));
        let handle = device.call_with_memory(|backend| match native {
            // SAFETY: the caller's promise.
            Some(native) => unsafe { backend.adopt_queue(native, faults.clone()) },
            None => backend.create_queue(faults.clone()),
        })?;
        let driver = &device.driver;
        let id = IDS.fetch_add(1, Ordering::Relaxed);
        let timeline = Arc::new(Self {
            device: Arc::clone(device),
            driver: Arc::clone(driver),
            handle,
            submission: Mutex::new(Rank::Submission, Submission::default()),
            tail: AtomicU64::new(0),
            issued: AtomicU64::new(0),
            completed: AtomicU64::new(0),
            last_epoch: AtomicU64::new(0),
            needs_upkeep: AtomicBool::new(false),
            is_held: AtomicBool::new(false),
            is_awaited: AtomicBool::new(false),
            faults,
            track: OnceLock::new(),
            in_flight: BriefLock::default(),
            batch: batch::Batch::new(),
            failures: failure::Failures::default(),
            reports: reports::Reports::default(),
            watchers: BriefLock::default(),
            backlog_moved: Condvar::new(),
            last_driver_callback: AtomicU64::new(0),
            list_index: AtomicUsize::new(0),
            id,
        });
        _ = reports_to.set(Arc::downgrade(&timeline));
        if native.is_some() {
            timeline.begin_sharing(&mut timeline.submission.lock());
        }
        if crate::profile::is_recording() {
            timeline.set_own_clock();
        }
        Ok(timeline)
    }

    #[inline]
    pub(crate) fn driver(&self) -> &Driver {
        &self.driver
    }

    /// A number that covers all work that has been added so far.
    #[inline]
    pub(crate) fn tail(&self) -> u64 {
        self.tail.load(Ordering::Acquire)
    }

    pub(crate) fn point(self: &Arc<Self>, number: u64) -> Point {
        let timeline = Arc::clone(self);
        Point { timeline, number }
    }

    /// The point after all work that has been added so far.
    pub(crate) fn end(self: &Arc<Self>) -> Point {
        self.point(self.tail())
    }

    #[inline]
    pub(crate) fn has_completed(&self, number: u64) -> bool {
        self.completed.load(Ordering::Acquire) >= number
    }

    #[inline]
    fn is_issued(&self, number: u64) -> bool {
        self.issued.load(Ordering::Acquire) >= number
    }

    /// Notes that every operation up to `number` has finished.
    fn complete_through(&self, number: u64) {
        if self.reports.reach(number) {
            self.collect_reports(number);
        }
        // ThreadSanitizer does not see a `fetch_max`.
        let raise = |completed: u64| (completed < number).then_some(number);
        _ = (self.completed).fetch_update(Ordering::AcqRel, Ordering::Acquire, raise);
    }

    /// Gives out the next number.
    #[inline]
    fn take_number(self: &Arc<Self>, submission: &mut Submission) -> u64 {
        if !submission.is_listed {
            self.device.active.add(self, submission);
        }
        submission.last += 1;
        let tail = submission.last + u64::from(submission.is_shared);
        self.tail.store(tail, Ordering::Release);
        submission.last
    }

    /// Whether it can serve another queue as it is. Its work must have finished.
    pub(crate) fn is_reusable(&self) -> bool {
        !self.has_failure() && !self.driver().is_lost()
    }

    /// Whether none of its work runs any more.
    pub(crate) fn is_over(&self) -> bool {
        self.has_completed(self.tail()) || self.driver().has_stopped()
    }

    /// Destroys the back-end queue, now if its work is [over](Self::is_over) and otherwise when it is.
    /// Points on it stay valid. Call it from a job that was retired.
    pub(crate) fn close_when_over(self: Arc<Self>) {
        self.release_finished();
        let mut submission = self.submission.lock();
        if !self.is_over() {
            drop(submission);
            let device = Arc::clone(&self.device);
            let end = Points::from_iter([self.end()]);
            if let Some(cleanup) = device.cleanup() {
                cleanup.retire_in_background(end, move || self.close_when_over());
            }
            return;
        }
        // A lost device may have left launches noted, which this drops.
        self.send_noted();
        submission.is_closed = true;
        self.device.active.remove(&self, &mut submission);
        drop(submission);
        self.release_all();
        // SAFETY: its work is over, and nothing is added to a closed timeline.
        let destroyed = (self.device).call(|backend| unsafe { backend.destroy_queue(self.handle) });
        if let Err(error) = destroyed {
            tracing::warn!(%error, "destroying a queue failed");
        }
    }
}
