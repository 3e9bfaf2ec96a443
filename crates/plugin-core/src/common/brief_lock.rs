//! A lock for a few instructions' work on the hottest paths.
//!
//! A lock that can wake sleepers needs an atomic exchange to open, where this one needs a plain store.
//! That halves the cost, which is much of what a launch or a cached allocation takes.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// Whoever holds it calls no driver and waits for nothing.
#[derive(Default)]
pub struct BriefLock<T> {
    is_locked: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: the flag lets one thread at a time reach the value.
unsafe impl<T: Send> Sync for BriefLock<T> {}

/// Access to the value of a [`BriefLock`].
pub struct BriefGuard<'a, T>(&'a BriefLock<T>, PhantomData<&'a mut T>);

impl<T> BriefLock<T> {
    /// An open lock.
    pub const fn new(value: T) -> Self {
        Self {
            is_locked: AtomicBool::new(false),
            value: UnsafeCell::new(value),
        }
    }

    /// Waits for the lock.
    #[inline]
    pub fn lock(&self) -> BriefGuard<'_, T> {
        if self.is_locked.swap(true, Ordering::Acquire) {
            contend(&self.is_locked);
        }
        BriefGuard(self, PhantomData)
    }

    /// The value, which no one else can be using.
    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }
}

#[cold]
fn contend(is_locked: &AtomicBool) {
    let mut attempts: u32 = 0;
    while is_locked.load(Ordering::Relaxed) || is_locked.swap(true, Ordering::Acquire) {
        attempts = attempts.saturating_add(1);
        // The holder may have lost its core, even to a thread that a yield would not let in.
        match attempts {
            ..100 => std::hint::spin_loop(),
            100..120 => std::thread::yield_now(),
            _ => std::thread::sleep(Duration::from_micros(50)),
        }
    }
}

impl<T> Deref for BriefGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the guard holds the lock.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for BriefGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the guard holds the lock.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for BriefGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.0.is_locked.store(false, Ordering::Release);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_update_is_lost() {
        let counter = super::BriefLock::new(0_u64);
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..50_000).for_each(|_| *counter.lock() += 1));
            }
        });
        assert_eq!(*counter.lock(), 200_000);
    }
}
