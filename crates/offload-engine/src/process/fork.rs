//! Telling a forked child from its parent.
//!
//! A child has a copy of its parent's memory, but none of its other threads. A lock that one of
//! those threads held stays locked for ever, so a child must not touch what its parent made.

use plugin_core::{Error, Result, error};
use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering};

static FORKS: AtomicU32 = AtomicU32::new(0);

pub(crate) const FORKED: &str = "this process was forked after the driver started, and a driver \
    does not survive a fork; fork before the first use, or start the child with exec";

#[cold]
pub(crate) fn forked_error(what: &str) -> Error {
    error!(WrongContext, "cannot use {what}: {FORKED}")
}

/// The process in which something was made, named by the number of forks that led to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process(pub(crate) u32);

impl Process {
    /// The calling process.
    #[inline]
    pub fn current() -> Self {
        extern "C" fn count_fork() {
            FORKS.fetch_add(1, Ordering::Relaxed);
        }
        // A `Once` could be copied half done by a fork. Two handlers only count each fork twice.
        static IS_COUNTING: AtomicBool = AtomicBool::new(false);
        if !IS_COUNTING.load(Ordering::Acquire) {
            // SAFETY: the handler only changes an atomic, which is allowed in a forked child.
            unsafe { libc::pthread_atfork(None, None, Some(count_fork)) };
            IS_COUNTING.store(true, Ordering::Release);
        }
        Self(FORKS.load(Ordering::Relaxed))
    }

    /// Whether the caller is this process, and not a child that was forked from it.
    #[inline]
    pub fn is_current(self) -> bool {
        FORKS.load(Ordering::Relaxed) == self.0
    }

    /// Fails in a child that was forked from this process, where `what` cannot be used.
    #[inline]
    pub fn check(self, what: &str) -> Result<()> {
        match self.is_current() {
            true => Ok(()),
            false => Err(forked_error(what)),
        }
    }
}

/// A value that each process makes for itself on first use. A forked child leaks its parent's.
pub struct PerProcess<T> {
    value: AtomicPtr<(Process, T)>,
    /// Threads share the value, and any of them may drop it.
    owns: PhantomData<std::sync::Arc<T>>,
}

impl<T> PerProcess<T> {
    /// A place that holds no value yet.
    pub const fn new() -> Self {
        Self {
            value: AtomicPtr::new(std::ptr::null_mut()),
            owns: PhantomData,
        }
    }

    /// This process's value. Threads that race may each call `make`, and all get the same result.
    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        let known = self.value.load(Ordering::Acquire);
        // SAFETY: a stored pointer is a box that is freed only when `self` is dropped.
        if let Some((process, value)) = unsafe { known.as_ref() }
            && process.is_current()
        {
            return value;
        }
        let made = Box::into_raw(Box::new((Process::current(), make())));
        let stored =
            (self.value).compare_exchange(known, made, Ordering::AcqRel, Ordering::Acquire);
        // SAFETY: as above. If another thread's value was stored first, no one else has seen ours.
        unsafe {
            match stored {
                Ok(_) => &(*made).1,
                Err(other) => {
                    drop(Box::from_raw(made));
                    &(*other).1
                }
            }
        }
    }
}

impl<T> Default for PerProcess<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        let value = *self.value.get_mut();
        // SAFETY: a stored pointer is a box, and no borrow of it outlives `self`.
        unsafe {
            if value
                .as_ref()
                .is_some_and(|(made_in, _)| made_in.is_current())
            {
                drop(Box::from_raw(value));
            }
        }
    }
}
