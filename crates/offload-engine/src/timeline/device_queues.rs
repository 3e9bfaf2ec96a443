//! A driver together with its timelines.

use super::cleanup::Releases;
use super::failure::UnseenFailures;
use super::track::Anchor;
use super::watch::WatchThreads;
use super::{ActiveList, Epoch, Point, Points};
use crate::driver::Driver;
use crate::sync::{AtomicUsize, BriefLock};
use plugin_core::{Error, ErrorKind, Result, backend, error};
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

/// How far to go in giving cached memory back to the driver.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effort {
    /// Wait only for work that the device is running or can run.
    SkipHeldWork,
    /// Also wait for work behind host callbacks, unless one of them does not return.
    WaitForHeldWork,
}

/// Empties a device's pools, and says whether that gave any memory back.
type EmptyPools = Box<dyn Fn(Effort) -> bool + Send + Sync>;

/// What the timelines of one device share. Every call of its back end that can fail goes through here.
pub(crate) struct DeviceQueues {
    pub(crate) driver: Arc<Driver>,
    pub(crate) active: Arc<ActiveList>,
    pub(super) releases: Releases,
    pub(super) unseen_failures: UnseenFailures,
    pub(super) watch_threads: WatchThreads,
    /// How many threads are dropping what finished work kept alive.
    pub(super) releasing_threads: AtomicUsize,
    /// What tied its clock to the host's when the latest profile started.
    pub(super) clock: BriefLock<Option<Anchor>>,
    empty_pools: OnceLock<EmptyPools>,
}

impl DeviceQueues {
    pub(crate) fn new(driver: Driver, active: Arc<ActiveList>) -> Arc<Self> {
        Arc::new(Self {
            driver: Arc::new(driver),
            active,
            releases: Releases::new(),
            unseen_failures: UnseenFailures::default(),
            watch_threads: WatchThreads::default(),
            releasing_threads: AtomicUsize::new(0),
            clock: BriefLock::default(),
            empty_pools: OnceLock::new(),
        })
    }

    /// Names the function that makes room when the driver is out of memory.
    pub(crate) fn on_out_of_memory(&self, empty_pools: EmptyPools) {
        _ = self.empty_pools.set(empty_pools);
    }

    /// Calls the back end. The caller has checked that it may, and holds no lock of the last rank.
    #[inline]
    pub(crate) fn call<T>(
        &self,
        call: impl FnOnce(&dyn backend::Device) -> Result<T>,
    ) -> Result<T> {
        call(self.driver.backend()).map_err(|error| self.explain(error))
    }

    /// Like [`call`](Self::call), within [`with_memory`](Self::with_memory).
    pub(crate) fn call_with_memory<T>(
        &self,
        call: impl Fn(&dyn backend::Device) -> Result<T>,
    ) -> Result<T> {
        self.with_memory(|| self.call(&call))
    }

    /// Calls `attempt`. If memory runs out, it empties the pools and calls it again.
    /// That waits for work, so the caller holds no lock of a rank after `Registrations`.
    #[inline]
    pub(crate) fn with_memory<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        attempt().or_else(|error| self.retry_with_memory(error, &mut attempt))
    }

    #[cold]
    pub(super) fn retry_with_memory<T>(
        &self,
        error: Error,
        attempt: &mut dyn FnMut() -> Result<T>,
    ) -> Result<T> {
        let mut outcome = Err(error);
        for effort in [Effort::SkipHeldWork, Effort::WaitForHeldWork] {
            let is_out_of_memory = |error: &Error| error.kind() == ErrorKind::OutOfMemory;
            if !outcome.as_ref().is_err_and(is_out_of_memory) {
                break;
            }
            // The last attempt is always made, since another thread may have freed something.
            if self.make_room(effort) || effort == Effort::WaitForHeldWork {
                outcome = attempt();
            }
        }
        outcome
    }

    /// Gives back to the driver what no one needs, and says whether there was anything.
    pub(super) fn make_room(&self, effort: Effort) -> bool {
        self.release_finished();
        let has_released = self.run_releases();
        let has_freed = self.empty_pools.get().is_some_and(|empty| empty(effort));
        has_released || has_freed
    }

    /// Adds the device's name to an error of its back end and, if it is lost, the kernels in flight.
    #[cold]
    pub(super) fn explain(&self, error: Error) -> Error {
        let label = &self.driver.label;
        if error.kind() != ErrorKind::DeviceLost {
            return error.context(label);
        }
        if let Err(earlier) = self.driver.check_not_lost() {
            return earlier;
        }
        let timelines = self.active.on(self);
        let mut names: Vec<String> = timelines.iter().flat_map(|it| it.kernel_names()).collect();
        names.sort_unstable();
        names.dedup();
        let kernels = if names.is_empty() {
            "none".into()
        } else {
            names.join(", ")
        };
        let reports = timelines
            .iter()
            .flat_map(|it| it.collect_reports_after_loss());
        let failure = reports.min().map(|text| format!(" Before that, {text}."));
        let failure = failure.unwrap_or_default();
        let advice =
            (self.driver.host_calls.advice()).unwrap_or("Check their pointers and indices");
        let lost = error!(
            DeviceLost,
            "device {label} is lost: {error}. Kernels in flight: {kernels}.{failure} {advice}. \
             The device works again in a new process"
        );
        self.driver.lose(match error.driver_status() {
            Some(status) => lost.with_driver_status(status),
            None => lost,
        })
    }

    /// The end of each of its timelines that is not known to be idle.
    pub(crate) fn unfinished(&self) -> impl Iterator<Item = Point> {
        let all = self.active.unfinished(Epoch::FIRST).into_iter();
        all.filter(|point| std::ptr::eq(&*point.timeline.device, self))
    }

    /// Waits for all of its queues, dropped ones too. It reports a failure of which no one has heard.
    pub(crate) fn synchronize(&self) -> Result<()> {
        self.driver.check()?;
        self.synchronize_to(self.unfinished())
    }

    /// Like [`synchronize`](Self::synchronize), but waits only for `ends`.
    pub(crate) fn synchronize_to(&self, ends: impl Iterator<Item = Point>) -> Result<()> {
        self.driver.check()?;
        let mut outcome = Ok(());
        // One queue's error does not end the wait for the others.
        for point in ends {
            outcome = outcome.and(point.timeline.wait(point.number));
        }
        outcome?;
        self.unseen_failures.take()?;
        self.driver.check_host_calls()
    }

    /// The last use on each queue of the program that has this identity.
    pub(crate) fn uses_of_program(&self, program: usize) -> Points {
        let timelines = self.active.on(self);
        timelines
            .iter()
            .filter_map(|it| it.last_use_of_program(program))
            .collect()
    }

    /// Drops what finished work kept alive, also on queues that no one has waited for since.
    pub(crate) fn release_finished(&self) {
        for timeline in self.active.on(self) {
            timeline.release_finished();
        }
    }

    /// Whether another thread is dropping what finished work kept alive.
    pub(crate) fn is_releasing(&self) -> bool {
        self.releasing_threads.load(Ordering::Acquire) > 0
    }
}

impl Drop for DeviceQueues {
    fn drop(&mut self) {
        if !self.driver.is_inherited()
            && let Err(error) = self.unseen_failures.take()
        {
            tracing::warn!(%error, "a device was dropped before this failure of its work was seen");
        }
    }
}
