//! In-order queues.

mod copy;
mod fill;
mod host_copy;
mod pieces;
mod route;
mod staged;
mod staging;

pub(super) use fill::FillPlan;
pub(super) use route::Route;
pub(super) use staging::Staging;

use super::program::Argument;
use super::timeline::{self, Points, Timeline, Work};
use super::{Arguments, Device, Event, Grid, Kernel, background, process};
use crate::backend::Callback;
use crate::{Result, error};
use parking_lot::Mutex;
use std::sync::Arc;

/// Idle back-end queues that are kept for reuse.
const SPARE_QUEUES: usize = 32;

pub(super) type SpareTimelines = Mutex<Vec<Arc<Timeline>>>;

/// Work that runs in order on one device. Dropping it lets that work finish.
pub struct Queue {
    device: Device,
    pub(super) timeline: Arc<Timeline>,
}

impl Device {
    /// Makes a queue.
    pub fn create_queue(&self) -> Result<Queue> {
        let started = self.start()?;
        let spare = started.spare_timelines.lock().pop();
        // SAFETY: no stream is adopted.
        let timeline =
            spare.map_or_else(|| unsafe { Timeline::open(&started.driver, None) }, Ok)?;
        Ok(Queue {
            device: self.clone(),
            timeline,
        })
    }

    /// Makes a queue of another library's stream.
    ///
    /// # Safety
    /// `native` is a stream of this device that outlives the queue.
    pub unsafe fn adopt_queue(&self, native: usize) -> Result<Queue> {
        // SAFETY: the caller's promise.
        let timeline = unsafe { Timeline::open(&self.start()?.driver, Some(native)) }?;
        Ok(Queue {
            device: self.clone(),
            timeline,
        })
    }
}

impl Queue {
    /// The device that it runs on.
    #[inline]
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Adds a launch.
    ///
    /// # Safety
    /// The kernel is sound with these arguments, and writes no memory that they give it to read.
    #[inline]
    pub unsafe fn launch(
        &self,
        kernel: &Kernel,
        grid: &Grid,
        arguments: Arguments<'_>,
    ) -> Result<()> {
        // An idle span would cost a twentieth of what we add to a launch.
        let _span = tracing::level_enabled!(tracing::Level::TRACE).then(|| launch_span(kernel));
        kernel.prepare(&self.device, grid, arguments, |launch| {
            let Some(launch) = launch else {
                return self.timeline.driver.check();
            };
            let accesses = arguments.list().iter().filter_map(Argument::access);
            let work = Work::Launch(kernel.name());
            let submitted =
                self.timeline
                    .submit_holding(Some(&kernel.0), work, accesses, |backend, queue| {
                        // SAFETY: the launch is checked, the kernel held and the memory stamped. The rest is the caller's promise.
                        unsafe { backend.launch(queue, launch) }
                    });
            submitted
                .map(drop)
                .map_err(|error| kernel.launch_error(error))
        })
    }

    /// Waits for all work so far, and reports its first failure.
    #[inline]
    pub fn synchronize(&self) -> Result<()> {
        let _span = tracing::trace_span!("synchronize").entered();
        self.timeline.finish(self.timeline.tail())
    }

    /// The point after all work so far. On an idle queue it needs no driver call.
    pub fn record(&self) -> Result<Event> {
        self.timeline.driver.check()?;
        let tail = self.timeline.tail();
        // Marking it now keeps later work out of the wait.
        let marker = if self.timeline.has_completed(tail) {
            None
        } else {
            self.timeline.mark(tail)?
        };
        let point = self
            .timeline
            .point(marker.map_or(tail, |marker| marker.number));
        Ok(Event { point, timed: None })
    }

    /// Like [`record`](Self::record), and notes the device's time there.
    pub fn record_timed(&self) -> Result<Event> {
        let marker = self.timeline.record_timed()?;
        Ok(Event {
            point: self.timeline.point(marker.number),
            timed: Some(marker),
        })
    }

    /// Makes later work wait for `event`, which may be of any device.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        self.timeline.driver.check()?;
        self.timeline.follow(&event.point)
    }

    /// Adds host work. It may use no device, and its panic becomes an error on this queue.
    pub fn call_host(&self, callback: Callback) -> Result<()> {
        self.timeline.call_host(callback)
    }

    /// The driver's own stream. From now on every wait covers what others add to it.
    pub fn native(&self) -> Result<usize> {
        let driver = &self.timeline.driver;
        driver.check()?;
        // SAFETY: the queue lives as long as its timeline.
        let native = unsafe { driver.backend().native_queue(self.timeline.handle) };
        let native = native.ok_or_else(|| {
            error!(
                Unsupported,
                "the driver of {} has no streams to share", driver.label
            )
        })?;
        self.timeline.share();
        Ok(native)
    }

    /// Runs `add`, in which another library adds work on `uses` to the native stream, and orders
    /// that work as our own would be.
    pub fn with_native<T>(&self, uses: &[Argument<'_>], add: impl FnOnce(usize) -> T) -> Result<T> {
        let native = self.native()?;
        let accesses = uses.iter().filter_map(Argument::access);
        self.timeline.order(accesses.clone())?;
        // Work that was added before a panic must keep its memory alive too.
        let added = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| add(native)));
        let ordered = self.timeline.order(accesses);
        let added = added.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        ordered.map(|_| added)
    }
}

#[cold]
fn launch_span(kernel: &Kernel) -> Box<tracing::span::EnteredSpan> {
    Box::new(tracing::trace_span!("launch", kernel = kernel.name()).entered())
}

impl Drop for Queue {
    fn drop(&mut self) {
        if self.timeline.driver.is_forked() {
            return;
        }
        if process::in_callback() {
            // Covering another library's work, and writing the profile, both need the driver.
            let (device, timeline) = (self.device.clone(), Arc::clone(&self.timeline));
            let queue = Self { device, timeline };
            return background::defer(move || drop(queue));
        }
        // Another library may keep using a stream that it was shown.
        let is_reusable = !self.timeline.unshare();
        retire(&self.device, &self.timeline, is_reusable);
    }
}

/// Keeps the timeline, and the device, until the work has finished.
fn retire(device: &Device, timeline: &Arc<Timeline>, is_reusable: bool) {
    if !timeline.is_settled() && !timeline.driver.is_lost() {
        let end = Points::from_iter([timeline.point(timeline.tail())]);
        let (device, timeline) = (device.clone(), Arc::clone(timeline));
        return timeline::after(end, move || retire(&device, &timeline, is_reusable));
    }
    timeline.release_finished();
    if let Some(started) = device
        .if_started()
        .filter(|_| is_reusable && timeline.recycle())
    {
        let mut spare = started.spare_timelines.lock();
        if spare.len() < SPARE_QUEUES {
            spare.push(Arc::clone(timeline));
        }
    }
}
