//! A lock for a few instructions' work on the hottest paths.
//!
//! Unlocking an ordinary mutex takes an atomic exchange, because it may have to wake a sleeping
//! thread. No thread sleeps on this lock, so a plain store unlocks it. That halves its cost, and
//! locks are much of what a launch or a cached allocation takes.

use super::rank::{Holding, Rank};
use offload_support::Backoff;
use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// A lock of the rank [`Rank::Leaf`].
#[derive(Default)]
pub(crate) struct BriefLock<T> {
    is_locked: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: the flag lets one thread at a time reach the value.
unsafe impl<T: Send> Sync for BriefLock<T> {}

/// Access to the value of a [`BriefLock`].
pub(crate) struct BriefGuard<'a, T> {
    lock: &'a BriefLock<T>,
    _holding: Holding,
    borrows: PhantomData<&'a mut T>,
}

impl<T> BriefLock<T> {
    /// An open lock.
    pub(crate) const fn new(value: T) -> Self {
        Self {
            is_locked: AtomicBool::new(false),
            value: UnsafeCell::new(value),
        }
    }

    /// Waits for the lock.
    #[inline]
    #[cfg_attr(debug_assertions, track_caller)]
    pub(crate) fn lock(&self) -> BriefGuard<'_, T> {
        Rank::Leaf.check_order();
        if self.is_locked.swap(true, Ordering::Acquire) {
            contend(&self.is_locked);
        }
        BriefGuard {
            lock: self,
            _holding: Rank::Leaf.hold(),
            borrows: PhantomData,
        }
    }

    /// The value, which no one else can be using.
    pub(crate) fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }
}

#[cold]
fn contend(is_locked: &AtomicBool) {
    // The holder may have lost its core to a thread that a yield does not displace, so the wait
    // ends in sleeps.
    let backoff = Backoff::new(Duration::from_micros(2), Duration::from_micros(20));
    while is_locked.load(Ordering::Relaxed) || is_locked.swap(true, Ordering::Acquire) {
        backoff.pause();
    }
}

impl<T> Deref for BriefGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the guard holds the lock.
        unsafe { &*self.lock.value.get() }
    }
}

impl<T> DerefMut for BriefGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the guard holds the lock.
        unsafe { &mut *self.lock.value.get() }
    }
}

impl<T> Drop for BriefGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.lock.is_locked.store(false, Ordering::Release);
    }
}
