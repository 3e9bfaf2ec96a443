//! A lock for state that a forked child may still use, such as a device that has not started.

use super::rank::{Holding, Rank};
use crate::process::Process;
use offload_support::Backoff;
use plugin_core::{Result, error};
use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

const FREE: u32 = u32::MAX;

/// It remembers which process holds it. If a thread of the parent held it at a fork, the child gets
/// an error instead of waiting for ever.
pub struct SetupLock<T> {
    rank: Option<Rank>,
    holder: AtomicU32,
    value: UnsafeCell<T>,
}

// SAFETY: `holder` lets one thread at a time reach the value.
unsafe impl<T: Send> Sync for SetupLock<T> {}

/// Access to the value of a [`SetupLock`].
pub struct SetupGuard<'a, T> {
    lock: &'a SetupLock<T>,
    _holding: Option<Holding>,
    borrows: PhantomData<&'a mut T>,
}

impl<T> SetupLock<T> {
    pub(crate) const fn new(rank: Rank, value: T) -> Self {
        Self::with_rank(Some(rank), value)
    }

    /// A lock of a front end's, which takes it before any of the engine's.
    pub const fn outermost(value: T) -> Self {
        Self::with_rank(None, value)
    }

    const fn with_rank(rank: Option<Rank>, value: T) -> Self {
        Self {
            rank,
            holder: AtomicU32::new(FREE),
            value: UnsafeCell::new(value),
        }
    }

    /// Waits for the lock. `what` names the thing that it guards, for the error.
    #[track_caller]
    pub fn lock(&self, what: &str) -> Result<SetupGuard<'_, T>> {
        loop {
            if let Some(guard) = self.lock_within(what, Duration::MAX)? {
                return Ok(guard);
            }
        }
    }

    /// Like [`lock`](Self::lock), but gives up after `patience`.
    #[track_caller]
    pub fn lock_within(&self, what: &str, patience: Duration) -> Result<Option<SetupGuard<'_, T>>> {
        if let Some(rank) = self.rank {
            rank.check_order();
        }
        let Process(ours) = Process::current();
        let mut backoff: Option<Backoff> = None;
        let take =
            || (self.holder).compare_exchange(FREE, ours, Ordering::Acquire, Ordering::Relaxed);
        while let Err(holder) = take() {
            if holder != ours {
                return Err(error!(
                    WrongContext,
                    "cannot use {what}: this process was forked while another thread was using it; \
                     fork before the first use, or start the child with exec"
                ));
            }
            let begin = || Backoff::new(Duration::from_micros(2), Duration::from_micros(50));
            let backoff = backoff.get_or_insert_with(begin);
            if backoff.waited() > patience {
                return Ok(None);
            }
            backoff.pause();
        }
        Ok(Some(SetupGuard {
            lock: self,
            _holding: self.rank.map(Rank::hold),
            borrows: PhantomData,
        }))
    }
}

impl<T> Deref for SetupGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the guard holds the lock.
        unsafe { &*self.lock.value.get() }
    }
}

impl<T> DerefMut for SetupGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the guard holds the lock.
        unsafe { &mut *self.lock.value.get() }
    }
}

impl<T> Drop for SetupGuard<'_, T> {
    fn drop(&mut self) {
        self.lock.holder.store(FREE, Ordering::Release);
    }
}
