//! A mutex and a condition variable that are safe to create and use in a forked child.
//!
//! They wrap the standard library's, whose whole state lies in the object itself. `parking_lot`
//! keeps its sleeping threads in one table for the process, which a fork can copy half changed.
//! A panic poisons nothing here, so destructors need no special case.

use std::ops::{Deref, DerefMut};
use std::sync::PoisonError;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

/// A lock around a `T`.
#[derive(Debug, Default)]
pub struct Mutex<T> {
    order: VisibleOrder,
    value: std::sync::Mutex<T>,
}

/// Access to the value of a [`Mutex`].
pub struct MutexGuard<'a, T> {
    // This field is dropped first, while the lock is still held.
    held: Held<'a>,
    value: std::sync::MutexGuard<'a, T>,
}

/// ThreadSanitizer cannot see into the standard library, which comes precompiled. Debug builds
/// therefore repeat the order that the lock gives with an atomic of their own.
#[derive(Debug, Default)]
struct VisibleOrder(AtomicBool);

struct Held<'a>(&'a VisibleOrder);

impl VisibleOrder {
    #[inline]
    fn acquire(&self) -> Held<'_> {
        if cfg!(debug_assertions) {
            self.0.load(Ordering::Acquire);
        }
        Held(self)
    }
}

impl Drop for Held<'_> {
    #[inline]
    fn drop(&mut self) {
        if cfg!(debug_assertions) {
            self.0.0.store(true, Ordering::Release);
        }
    }
}

impl<T> Mutex<T> {
    /// An open lock.
    pub const fn new(value: T) -> Self {
        Self {
            order: VisibleOrder(AtomicBool::new(false)),
            value: std::sync::Mutex::new(value),
        }
    }

    /// Waits for the lock.
    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        let value = self.value.lock().unwrap_or_else(PoisonError::into_inner);
        let held = self.order.acquire();
        MutexGuard { held, value }
    }

    /// Takes the lock if no other thread holds it.
    #[inline]
    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        let value = match self.value.try_lock() {
            Ok(value) => value,
            Err(std::sync::TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(std::sync::TryLockError::WouldBlock) => return None,
        };
        let held = self.order.acquire();
        Some(MutexGuard { held, value })
    }

    /// The value, which no one else can be using.
    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

/// Lets threads sleep until the value of a [`Mutex`] changes. A notification makes no system call
/// unless a thread sleeps, so the notifier must have held the lock since the change was made.
#[derive(Debug, Default)]
pub struct Condvar {
    sleepers: AtomicUsize,
    changed: std::sync::Condvar,
}

impl Condvar {
    /// A condition variable on which no thread sleeps.
    pub const fn new() -> Self {
        Self {
            sleepers: AtomicUsize::new(0),
            changed: std::sync::Condvar::new(),
        }
    }

    /// Sleeps while `is_waiting` holds.
    pub fn wait_while<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        is_waiting: impl FnMut(&mut T) -> bool,
    ) -> MutexGuard<'a, T> {
        self.wait_while_for(guard, Duration::MAX, is_waiting)
    }

    /// Sleeps while `is_waiting` holds, for at most `timeout`.
    pub fn wait_while_for<'a, T>(
        &self,
        MutexGuard { held, value }: MutexGuard<'a, T>,
        timeout: Duration,
        mut is_waiting: impl FnMut(&mut T) -> bool,
    ) -> MutexGuard<'a, T> {
        let order = held.0;
        drop(held);
        self.sleepers.fetch_add(1, Ordering::Relaxed);
        let waited = self.changed.wait_timeout_while(value, timeout, |value| {
            let _held = order.acquire();
            is_waiting(value)
        });
        self.sleepers.fetch_sub(1, Ordering::Relaxed);
        let (value, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let held = order.acquire();
        MutexGuard { held, value }
    }

    /// Wakes one sleeping thread.
    #[inline]
    pub fn notify_one(&self) {
        if self.sleepers.load(Ordering::Relaxed) > 0 {
            self.changed.notify_one();
        }
    }

    /// Wakes every sleeping thread.
    #[inline]
    pub fn notify_all(&self) {
        if self.sleepers.load(Ordering::Relaxed) > 0 {
            self.changed.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_threads_take_turns() {
        let (count, changed) = (Mutex::new(0_u32), Condvar::new());
        let take_turns = |parity: u32| {
            for _ in 0..1000 {
                *changed.wait_while(count.lock(), |count| *count % 2 != parity) += 1;
                changed.notify_one();
            }
        };
        std::thread::scope(|scope| {
            scope.spawn(|| take_turns(1));
            take_turns(0);
        });
        assert_eq!(*count.lock(), 2000);
    }
}
