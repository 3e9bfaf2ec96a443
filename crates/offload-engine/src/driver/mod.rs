//! A started back-end device, and whether it may be called.

mod host_calls;

pub(crate) use host_calls::HEADER_OFFSET;

use crate::background::Background;
use crate::process::{self, Context, Process};
use crate::profile;
use crate::sync::{AtomicBool, AtomicUsize, Backoff, BriefLock};
use host_calls::HostCalls;
use plugin_core::backend::{self, Abilities, EventHandle};
use plugin_core::{Error, Result};
use std::any::TypeId;
use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// Events kept for reuse, of each of the two kinds.
const SPARE_EVENTS: usize = 1024;
/// How long after a loss the work that was running may take to stop. What it uses leaks after that.
const STOP_PATIENCE: Duration = Duration::from_secs(10);

pub(crate) struct Driver {
    backend: ManuallyDrop<Box<dyn backend::Device>>,
    pub(crate) abilities: Abilities,
    /// Such as `cuda:0`.
    pub(crate) label: String,
    pub(crate) background: Arc<Background>,
    pub(crate) host_calls: HostCalls,
    device_type: TypeId,
    process: Process,
    lost: OnceLock<(Error, Instant)>,
    /// The device is lost, and none of its work runs any more.
    has_stopped: AtomicBool,
    running_host_work: AtomicUsize,
    /// Untimed, then timed.
    spare_events: [BriefLock<Vec<EventHandle>>; 2],
}

impl Driver {
    pub(crate) fn new(
        backend: Box<dyn backend::Device>,
        label: String,
        background: Arc<Background>,
    ) -> Result<Self> {
        let (is_profiled, mut abilities) =
            (profile::start_from_environment()?, backend.abilities());
        // A profile puts events around each launch, which leaves no run to batch.
        abilities.batches_launches &=
            !is_profiled && process::batching_from_environment() != Some(false);
        Ok(Self {
            abilities,
            host_calls: HostCalls::default(),
            device_type: backend.device_type(),
            backend: ManuallyDrop::new(backend),
            label,
            background,
            process: Process::current(),
            lost: OnceLock::new(),
            has_stopped: AtomicBool::new(false),
            running_host_work: AtomicUsize::new(0),
            spare_events: Default::default(),
        })
    }

    /// Fails if the driver may not be called here and now.
    #[inline(always)]
    pub(crate) fn check(&self) -> Result<()> {
        match self.is_inherited() || Context::current().is_callback() || self.is_lost() {
            true => self.refuse(),
            false => Ok(()),
        }
    }

    #[cold]
    fn refuse(&self) -> Result<()> {
        self.check_process()?;
        if Context::current().is_callback() {
            return Err(process::callback_error(&self.label));
        }
        self.check_not_lost()
    }

    /// Fails in a forked child, where not even the engine's own state of this device may be touched.
    #[inline]
    pub(crate) fn check_process(&self) -> Result<()> {
        self.process.check(&self.label)
    }

    /// Whether this process is a forked child of the one that started the device.
    #[inline]
    pub(crate) fn is_inherited(&self) -> bool {
        !self.process.is_current()
    }

    #[inline]
    pub(crate) fn check_not_lost(&self) -> Result<()> {
        self.lost.get().map_or(Ok(()), |(error, _)| {
            std::hint::cold_path();
            Err(error.clone())
        })
    }

    /// Fails if a kernel has tried to call the host.
    #[inline]
    pub(crate) fn check_host_calls(&self) -> Result<()> {
        self.host_calls.check(&self.label)
    }

    /// The back end. Calls that can fail go through `DeviceQueues::call`, which notices a loss.
    #[inline]
    pub(crate) fn backend(&self) -> &dyn backend::Device {
        &**self.backend
    }

    /// Whether the two share pinned memory and events. The plugin's name is no proof of that, since
    /// safe code can list any devices under one name.
    pub(crate) fn shares_domain(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.background, &other.background)
            && self.device_type == other.device_type
            && self.abilities.domain == other.abilities.domain
    }

    /// Notes that the device is lost, and returns the error of its first loss.
    pub(crate) fn lose(&self, error: Error) -> Error {
        let (error, _) = self.lost.get_or_init(|| (error, Instant::now()));
        self.poll_stopped();
        error.clone()
    }

    #[inline]
    pub(crate) fn is_lost(&self) -> bool {
        self.lost.get().is_some()
    }

    /// Whether the device is lost, and is known to run none of its work any more.
    #[inline]
    pub(crate) fn has_stopped(&self) -> bool {
        self.has_stopped.load(Ordering::Acquire)
    }

    /// Like [`has_stopped`](Self::has_stopped), but asks the back end.
    pub(crate) fn poll_stopped(&self) -> bool {
        // This is a write, so that host work that begins later is sure to see the loss.
        let running = || self.running_host_work.fetch_add(0, Ordering::AcqRel);
        if self.is_lost() && !self.has_stopped() && running() == 0 && self.backend.has_stopped() {
            self.has_stopped.store(true, Ordering::Release);
        }
        self.has_stopped()
    }

    /// Waits a limited time for the work of a lost device to stop, and says whether it has.
    pub(crate) fn wait_until_stopped(&self) -> bool {
        let backoff = Backoff::new(Duration::ZERO, Duration::ZERO);
        let may_yet_stop = |(_, lost_at): &(Error, Instant)| lost_at.elapsed() < STOP_PATIENCE;
        while !self.poll_stopped() && self.lost.get().is_some_and(may_yet_stop) {
            backoff.pause();
        }
        self.has_stopped()
    }

    /// Runs host work, which must not panic, unless the device is lost. The device does not count as
    /// stopped meanwhile.
    pub(crate) fn run_unless_lost(&self, work: impl FnOnce()) {
        self.running_host_work.fetch_add(1, Ordering::AcqRel);
        if !self.is_lost() {
            work();
        }
        self.running_host_work.fetch_sub(1, Ordering::AcqRel);
    }

    pub(crate) fn take_spare_event(&self, timed: bool) -> Option<EventHandle> {
        self.spare_events[usize::from(timed)].lock().pop()
    }

    /// Takes back an event whose recording and waits have finished.
    pub(crate) fn return_event(self: &Arc<Self>, event: EventHandle, timed: bool) {
        if self.is_inherited() {
            return;
        }
        let mut spare = self.spare_events[usize::from(timed)].lock();
        // A later call destroys the events that are too many, if this thread may not.
        if spare.len() < SPARE_EVENTS || Context::current() == Context::DriverThread {
            return spare.push(event);
        }
        let surplus = spare.split_off(SPARE_EVENTS);
        drop(spare);
        for event in surplus.into_iter().chain([event]) {
            // SAFETY: no recording or wait uses the event any more.
            _ = unsafe { self.backend.destroy_event(event) };
        }
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if self.is_inherited() {
            return;
        }
        // SAFETY: the field is not used again.
        let backend = unsafe { ManuallyDrop::take(&mut self.backend) };
        let take = |spare: &BriefLock<Vec<EventHandle>>| std::mem::take(&mut *spare.lock());
        let events: Vec<EventHandle> = self.spare_events.iter().flat_map(take).collect();
        let host_calls = std::mem::take(&mut self.host_calls);
        let stop = move || {
            // SAFETY: unfinished work would have kept the driver alive.
            unsafe { host_calls.close(&*backend) };
            for event in events {
                // SAFETY: a spare event is unused.
                _ = unsafe { backend.destroy_event(event) };
            }
        };
        match Context::current() {
            Context::Caller => stop(),
            _ => self.background.cleanup.run(stop),
        }
    }
}
