//! When and where things are destroyed.
//!
//! A destructor must not block, and must not free what queued work still uses. It therefore
//! *retires* its object: it hands the job of destroying it to [`Cleanup::retire`], with the points
//! that must pass first.
//!
//! Some drivers also wait for the whole device whenever they free, unregister or unload, and hold up
//! every other thread meanwhile. Such a call is a *release*. It is put off until the device is idle.

use super::{DeviceQueues, Point, Points};
use crate::background::log_panic;
use crate::process::Context;
use crate::sync::{AtomicBool, BriefLock, Mutex, Rank, thread};
use plugin_core::support::host_memory_bytes;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

/// The least time between two looks at whether a busy device has become idle.
const RETRY_DELAY: Duration = Duration::from_micros(200);

type Job = Box<dyn FnOnce() + Send>;
/// Calls the driver. What it returns may run a user's destructor, and is dropped with no lock held.
type Release = Box<dyn FnOnce(&DeviceQueues) -> Box<dyn Send> + Send>;

/// Proof that this process started the device, and so may clean up after it.
#[derive(Clone, Copy)]
pub(crate) struct Cleanup<'a>(&'a Arc<DeviceQueues>);

/// The releases of one device that wait for it to be idle.
pub(super) struct Releases {
    /// While it is set, the thread that holds `pause` may be in a release, and queues add nothing.
    is_paused: AtomicBool,
    pause: Mutex<()>,
    waiting: BriefLock<Waiting>,
}

#[derive(Default)]
struct Waiting {
    releases: Vec<Release>,
    /// The host memory that they keep.
    bytes: u64,
    /// Some thread or watcher will look at the device again.
    is_scheduled: bool,
}

impl Releases {
    pub(super) fn new() -> Self {
        Self {
            is_paused: AtomicBool::new(false),
            pause: Mutex::new(Rank::Pause, ()),
            waiting: BriefLock::default(),
        }
    }

    /// Waits out a release that is running. A timeline calls it with its submission lock held,
    /// before it gives the driver work for which that release would wait.
    #[inline]
    pub(super) fn wait_while_paused(&self) {
        if self.is_paused.load(Ordering::Relaxed) {
            std::hint::cold_path();
            drop(self.pause.lock());
        }
    }
}

impl Cleanup<'_> {
    /// Runs `job` once all `points` are past. That is here and now if they are and this thread may
    /// block, and otherwise on a thread for clean-up. If it cannot be learnt that the work has
    /// ended, the job leaks, since it would free what may be in use.
    pub(crate) fn retire(self, points: Points, job: impl FnOnce() + Send + 'static) {
        if Context::current() == Context::Caller && points.iter().all(Point::is_past) {
            log_panic("a destructor", job);
        } else {
            self.retire_in_background(points, job);
        }
    }

    /// Like [`retire`](Self::retire), but never on this thread.
    pub(crate) fn retire_in_background(self, points: Points, job: impl FnOnce() + Send + 'static) {
        run_after(Arc::clone(self.0), points, Box::new(job));
    }

    /// Retires a job that runs `release` as soon as that holds up no queue. It keeps `host_bytes` of
    /// memory until then.
    pub(crate) fn retire_and_release(
        self,
        points: Points,
        host_bytes: usize,
        release: impl FnOnce(&DeviceQueues) -> Box<dyn Send> + Send + 'static,
    ) {
        let device = Arc::clone(self.0);
        self.retire(points, move || {
            Cleanup(&device).release(host_bytes, release)
        });
    }

    /// Like [`retire_and_release`](Self::retire_and_release), but never on this thread.
    pub(crate) fn release_in_background(
        self,
        points: Points,
        host_bytes: usize,
        release: impl FnOnce(&DeviceQueues) -> Box<dyn Send> + Send + 'static,
    ) {
        let device = Arc::clone(self.0);
        self.retire_in_background(points, move || {
            Cleanup(&device).release(host_bytes, release)
        });
    }

    fn release(
        self,
        host_bytes: usize,
        release: impl FnOnce(&DeviceQueues) -> Box<dyn Send> + Send + 'static,
    ) {
        let device = self.0;
        if !device.driver.abilities.releases_wait_for_device {
            return drop(release(device));
        }
        let release: Release = Box::new(release);
        let mut waiting = device.releases.waiting.lock();
        waiting.releases.push(release);
        waiting.bytes += host_bytes as u64;
        let is_scheduled = std::mem::replace(&mut waiting.is_scheduled, true);
        drop(waiting);
        if !is_scheduled {
            device.release_when_idle();
        }
    }
}

fn run_after(device: Arc<DeviceQueues>, mut points: Points, job: Job) {
    let Some(point) = std::iter::from_fn(|| points.pop()).find(|point| !point.is_past()) else {
        return device.driver.background.cleanup.run(job);
    };
    point.clone().then(move |_| {
        if point.is_past() {
            return run_after(device, points, job);
        }
        let threads = Arc::clone(&device.driver.background.cleanup);
        threads.run(move || {
            if point.is_past() || point.timeline.driver().wait_until_stopped() {
                run_after(device, points, job);
            } else {
                std::mem::forget((point, points, job));
            }
        });
    });
}

impl DeviceQueues {
    /// The way to clean up after this device. A forked child has none: there a destructor leaks what
    /// it owns, since the driver, the engine's threads and the holders of its locks are the parent's.
    #[inline]
    pub(crate) fn cleanup(self: &Arc<Self>) -> Option<Cleanup<'_>> {
        (!self.driver.is_inherited()).then_some(Cleanup(self))
    }

    /// Runs `release` if the driver would not wait in it, and keeps the device idle meanwhile.
    /// Otherwise it returns work for which the driver would wait, if it knows of any.
    pub(crate) fn while_idle<T>(&self, release: impl FnOnce() -> T) -> Result<T, Points> {
        if !self.driver.abilities.releases_wait_for_device {
            return Ok(release());
        }
        let _pause = self.releases.pause.try_lock().ok_or_else(Points::new)?;
        // A timeline that is not in the list yet takes the list's lock later, and so sees the flag.
        self.releases.is_paused.store(true, Ordering::Relaxed);
        let timelines = self.active.on(self);
        let outcome = match timelines.iter().find(|it| it.keeps_driver_busy()) {
            Some(busy) => Err(Points::from_iter([busy.end_of_issued_work()])),
            None => Ok(release()),
        };
        self.releases.is_paused.store(false, Ordering::Relaxed);
        outcome
    }

    fn release_when_idle(self: &Arc<Self>) {
        loop {
            match self.while_idle(|| self.call_releases()) {
                Ok(leftovers) => drop_each(leftovers),
                Err(busy) => {
                    let device = Arc::clone(self);
                    return Cleanup(self).retire_in_background(busy, move || {
                        thread::sleep(RETRY_DELAY);
                        device.release_when_idle();
                    });
                }
            }
            let mut waiting = self.releases.waiting.lock();
            if waiting.releases.is_empty() {
                waiting.is_scheduled = false;
                return;
            }
        }
    }

    fn call_releases(&self) -> Vec<Box<dyn Send>> {
        let mut waiting = self.releases.waiting.lock();
        waiting.bytes = 0;
        let releases = std::mem::take(&mut waiting.releases);
        drop(waiting);
        releases.into_iter().map(|release| release(self)).collect()
    }

    /// Runs the releases that wait, even if the driver then waits for the device. Returns whether
    /// there were any.
    pub(crate) fn run_releases(&self) -> bool {
        // Releases that another thread has begun end first.
        drop(self.releases.pause.lock());
        let leftovers = self.call_releases();
        let has_released = !leftovers.is_empty();
        drop_each(leftovers);
        has_released
    }

    /// Runs the releases that wait if they keep too much memory, as they can on a device that is never idle.
    pub(crate) fn limit_releases(&self) {
        let bytes = self.releases.waiting.lock().bytes;
        if bytes > Self::most_unreleased_host_bytes() {
            self.run_releases();
        }
    }

    /// The host does not report that it is out of memory, but ends the process. So no more than this
    /// may wait to be released.
    pub(crate) fn most_unreleased_host_bytes() -> u64 {
        host_memory_bytes() / 4
    }
}

fn drop_each(leftovers: Vec<Box<dyn Send>>) {
    for leftover in leftovers {
        log_panic("a destructor", || drop(leftover));
    }
}
