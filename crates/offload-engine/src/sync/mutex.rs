//! Ranked locks on which a thread can sleep.

use super::rank::{Holding, Rank};
use super::system;
use std::ops::{Deref, DerefMut};

pub(crate) struct Mutex<T> {
    rank: Rank,
    inner: system::Mutex<T>,
}

pub(crate) struct MutexGuard<'a, T> {
    inner: system::MutexGuard<'a, T>,
    holding: Holding,
}

impl<T> Mutex<T> {
    pub(crate) const fn new(rank: Rank, value: T) -> Self {
        let inner = system::Mutex::new(value);
        Self { rank, inner }
    }

    #[inline]
    #[cfg_attr(debug_assertions, track_caller)]
    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.rank.check_order();
        MutexGuard {
            inner: self.inner.lock(),
            holding: self.rank.hold(),
        }
    }

    /// Takes the lock if it is free. That never waits, so it is allowed in any order.
    pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        Some(MutexGuard {
            inner: self.inner.try_lock()?,
            holding: self.rank.hold(),
        })
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.inner
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.inner
    }
}

/// Lets threads sleep until a condition holds. The condition may be one on atomics.
pub(crate) struct Condvar {
    lock: Mutex<()>,
    changed: system::Condvar,
}

impl Condvar {
    pub(crate) fn new() -> Self {
        Self {
            lock: Mutex::new(Rank::Leaf, ()),
            changed: system::Condvar::new(),
        }
    }

    pub(crate) fn wait_until(&self, holds: impl Fn() -> bool) {
        let MutexGuard { inner, holding } = self.lock.lock();
        drop((self.changed.wait_while(inner, |()| !holds()), holding));
    }

    /// Wakes the threads that sleep. Call it after the change that they wait for.
    pub(crate) fn notify(&self) {
        // A thread that has seen the old state is asleep once the lock is free.
        drop(self.lock.lock());
        self.changed.notify_all();
    }
}

/// A flag that is set once, and for which threads can wait.
pub(crate) struct Latch {
    is_set: system::AtomicBool,
    changed: Condvar,
}

impl Latch {
    pub(crate) fn new() -> Self {
        Self {
            is_set: system::AtomicBool::new(false),
            changed: Condvar::new(),
        }
    }

    pub(crate) fn set(&self) {
        self.is_set
            .store(true, std::sync::atomic::Ordering::Release);
        self.changed.notify();
    }

    pub(crate) fn wait(&self) {
        let is_set = || self.is_set.load(std::sync::atomic::Ordering::Acquire);
        self.changed.wait_until(is_set);
    }
}
