//! The locks, atomics and threads of `shuttle`, under the names that the engine uses.

use super::Rank;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub(crate) use shuttle::sync::MutexGuard;
pub(crate) use shuttle::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

pub(crate) mod thread {
    pub(crate) use shuttle::thread::{Builder, yield_now};

    /// A thread that sleeps lets the others run, which `shuttle`'s own `sleep` does not tell its scheduler.
    pub(crate) fn sleep(_: std::time::Duration) {
        yield_now();
    }
}

pub(crate) struct Mutex<T>(shuttle::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(shuttle::sync::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(|poison| poison.into_inner())
    }

    pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        self.0.try_lock().ok()
    }
}

pub(crate) struct Condvar(shuttle::sync::Condvar);

impl Condvar {
    pub(crate) fn new() -> Self {
        Self(shuttle::sync::Condvar::new())
    }

    pub(crate) fn wait_while<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        is_waiting: impl FnMut(&mut T) -> bool,
    ) -> MutexGuard<'a, T> {
        self.0.wait_while(guard, is_waiting).unwrap()
    }

    pub(crate) fn notify_all(&self) {
        self.0.notify_all();
    }
}

pub(crate) struct BriefLock<T>(super::Mutex<T>);

impl<T> BriefLock<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(super::Mutex::new(Rank::Leaf, value))
    }

    #[track_caller]
    pub(crate) fn lock(&self) -> super::MutexGuard<'_, T> {
        self.0.lock()
    }

    pub(crate) fn get_mut(&mut self) -> super::MutexGuard<'_, T> {
        self.0.lock()
    }
}

impl<T: Default> Default for BriefLock<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

/// The clock stands still in a simulation.
pub(crate) fn now() -> Instant {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    *START
}

/// No time passes in a simulation, so a wait sleeps at once and never runs out of patience.
pub(crate) struct Backoff;

impl Backoff {
    pub(crate) fn new(_spin_until: Duration, _yield_until: Duration) -> Self {
        Self
    }

    pub(crate) fn with_growing_gaps(self) -> Self {
        self
    }

    pub(crate) fn pause_awake(&self) -> bool {
        false
    }

    pub(crate) fn waited(&self) -> Duration {
        Duration::ZERO
    }

    pub(crate) fn pause(&self) {
        thread::yield_now();
    }

    pub(crate) fn poll_awake(&self, mut is_done: impl FnMut() -> bool) -> bool {
        is_done()
    }
}
