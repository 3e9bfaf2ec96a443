//! In-order queues. `transfer` and `launch` add the methods that put work into one.

use crate::device::{Device, Started};
use crate::event::Event;
use crate::memory::{Memory, Region};
use crate::process::Context;
use crate::timeline::{Access, Mode, Points, Timeline};
use plugin_core::Result;
use plugin_core::backend::{Callback, MemoryKind};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

/// Idle back-end queues that a device keeps for reuse.
const SPARE_QUEUES: usize = 32;
/// The `batching` of a queue that leaves the choice to the engine.
const UNSET: u8 = 2;

/// Work that runs in order on one device. Dropping it lets that work finish.
pub struct Queue {
    pub(crate) device: Started,
    pub(crate) timeline: Arc<Timeline>,
    /// What [`set_batching`](Self::set_batching) was last told, as a `bool`, or [`UNSET`].
    batching: AtomicU8,
}

impl Queue {
    #[inline]
    fn of(device: Started, timeline: Arc<Timeline>) -> Self {
        let batching = AtomicU8::new(UNSET);
        Self {
            device,
            timeline,
            batching,
        }
    }

    /// Makes a queue.
    #[inline]
    pub fn new(device: &Device) -> Result<Self> {
        let device = device.start()?;
        let spare = device.spare_timelines.lock().pop();
        // SAFETY: no stream is adopted.
        let timeline = spare.map_or_else(|| unsafe { Timeline::open(&device.queues, None) }, Ok)?;
        Ok(Self::of(device.clone(), timeline))
    }

    /// Makes a queue of another library's stream.
    ///
    /// # Safety
    /// `native` is a stream of `device` that outlives the queue.
    pub unsafe fn adopt(device: &Device, native: usize) -> Result<Self> {
        let device = device.start()?.clone();
        // SAFETY: the caller's promise.
        let timeline = unsafe { Timeline::open(&device.queues, Some(native)) }?;
        Ok(Self::of(device, timeline))
    }

    /// The device that it runs on.
    #[inline]
    pub fn device(&self) -> &Device {
        self.device.device()
    }

    /// Forbids batching, or allows it even for memory that another library can reach.
    pub fn set_batching(&self, is_on: bool) {
        self.batching.store(is_on.into(), Ordering::Relaxed);
        if !is_on {
            self.timeline.send_noted_for_others();
        }
    }

    /// Whether batching is forbidden or asked for. It is `None` where the engine chooses.
    #[inline]
    pub(crate) fn batching(&self) -> Option<bool> {
        if !self.timeline.driver().abilities.batches_launches {
            return Some(false);
        }
        let choice = self.batching.load(Ordering::Relaxed);
        (choice != UNSET).then_some(choice != 0)
    }

    /// Allocates `bytes` of device memory with unspecified contents. It may be a freed block that
    /// earlier work of this queue still uses, and all later work on it is ordered behind that.
    #[inline]
    pub fn allocate(&self, bytes: usize) -> Result<Memory> {
        self.timeline.driver().check()?;
        Memory::allocate_for(
            &self.device,
            MemoryKind::Device,
            bytes,
            Some(&self.timeline),
        )
    }

    /// Waits for all work so far, and reports its first failure.
    #[inline]
    pub fn synchronize(&self) -> Result<()> {
        let _span = tracing::trace_span!("synchronize").entered();
        self.timeline.driver().check()?;
        let tail = self.timeline.tail();
        self.timeline.wait_as_owner(tail)?;
        self.timeline.take_failure(tail)
    }

    /// Whether all work so far has finished. It never blocks, and reports no failure of that work.
    #[inline]
    pub fn is_idle(&self) -> Result<bool> {
        self.timeline.poll_as_owner()
    }

    /// Drops its failures of which anyone has heard, so that its next wait does not return them.
    pub fn forget_heard_failures(&self) {
        self.timeline.forget_heard_failures();
    }

    /// The point after all work so far. On an idle queue it needs no driver call.
    #[inline]
    pub fn record(&self) -> Result<Event> {
        self.timeline.prepare_to_add()?;
        let tail = self.timeline.tail();
        // Adding the marker now keeps later work out of a wait for the event.
        let marker = match self.timeline.has_completed(tail) {
            true => None,
            false => (self.device.queues).with_memory(|| self.timeline.mark(tail))?,
        };
        let point = self
            .timeline
            .point(marker.map_or(tail, |marker| marker.number));
        Ok(Event { point, timed: None })
    }

    /// Like [`record`](Self::record), and notes the device's time there.
    pub fn record_timed(&self) -> Result<Event> {
        let marker = self.timeline.add_timed_marker()?;
        Ok(Event {
            point: self.timeline.point(marker.number),
            timed: Some(marker),
        })
    }

    /// Makes later work wait for `event`, which may be of any device.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        self.timeline.wait_for_event(&event.point)
    }

    /// Adds host work. It may use no device, and its panic becomes a failure of this queue.
    pub fn call_host(&self, callback: Callback) -> Result<()> {
        self.timeline
            .submit_callback([].into_iter(), callback)
            .map(drop)
    }

    /// Waits for all work so far, and then runs `kernel` on the calling thread. The profile shows
    /// that as a launch of `name`.
    #[inline]
    pub fn run_on_caller(&self, name: &str, kernel: impl FnOnce()) -> Result<()> {
        self.synchronize()?;
        self.timeline.profile_host_launch(name, kernel);
        Ok(())
    }

    /// The driver's own stream. From now on every wait covers what others add to it.
    pub fn native(&self) -> Result<usize> {
        self.timeline.share()
    }

    /// Makes later work wait for the other queues' use of `region`, and returns the address at which a
    /// library that the host calls can use it. That is an address of this device only with `on_device`.
    pub fn lend(&self, region: Region<'_>, writes: bool, on_device: bool) -> Result<Option<usize>> {
        region.check_process()?;
        let mode = if writes { Mode::Overwrite } else { Mode::Read };
        self.timeline
            .submit_nothing(region.access(mode).into_iter())?;
        let is_ours = region.owner().is_some_and(|(it, _)| *it == self.device);
        let device_address = (on_device && is_ours).then_some(region.address);
        Ok(region.host_address().or(device_address))
    }

    /// Runs `add`, in which another library adds work that makes `accesses` to the native stream,
    /// and orders that work as our own would be.
    pub(crate) fn add_foreign_work<'a, T>(
        &self,
        accesses: impl Iterator<Item = Access<'a>> + Clone,
        add: impl FnOnce(usize) -> T,
    ) -> Result<T> {
        let native = self.native()?;
        self.timeline.submit_foreign_work(accesses.clone())?;
        // Work that was added before a panic must keep its memory alive too.
        let added = panic::catch_unwind(AssertUnwindSafe(|| add(native)));
        let ordered = self.timeline.submit_nothing(accesses);
        let added = added.unwrap_or_else(|panic| panic::resume_unwind(panic));
        ordered.map(|_| added)
    }
}

impl Drop for Queue {
    #[inline]
    fn drop(&mut self) {
        let Some(cleanup) = self.device.queues.cleanup() else {
            return;
        };
        if Context::current() == Context::Caller {
            return retire(&self.device, &self.timeline);
        }
        // Covering another library's work needs the driver.
        let device = self.device.clone();
        let timeline = Arc::clone(&self.timeline);
        cleanup.retire(Points::new(), move || retire(&device, &timeline));
    }
}

/// Keeps the timeline, and the device, until the work has finished.
#[inline]
fn retire(device: &Started, timeline: &Arc<Timeline>) {
    // Another library may keep using a stream that it was shown, so that one is not reused.
    let was_shared = timeline.unshare();
    if timeline.is_over() {
        return recycle(device, timeline, was_shared);
    }
    if let Some(cleanup) = device.queues.cleanup() {
        let end = Points::from_iter([timeline.end()]);
        let device = device.clone();
        let timeline = Arc::clone(timeline);
        cleanup.retire_in_background(end, move || recycle(&device, &timeline, was_shared));
    }
}

#[inline]
fn recycle(device: &Started, timeline: &Arc<Timeline>, was_shared: bool) {
    timeline.release_finished();
    if !was_shared && timeline.is_reusable() {
        let mut spare = device.spare_timelines.lock();
        if spare.len() < SPARE_QUEUES {
            return spare.push(Arc::clone(timeline));
        }
    }
    Arc::clone(timeline).close_when_over();
}
