//! The engine's locks. Each has a [`Rank`], and debug builds check that they are taken in order.
//!
//! The engine's unit tests run under `shuttle`, which chooses how threads interleave. There,
//! `simulated` takes the place of `system`, and provides the same names.

#[cfg(not(test))]
mod brief_lock;
mod mutex;
mod rank;
mod setup_lock;
#[cfg(test)]
mod simulated;

#[cfg(not(test))]
mod system {
    pub(crate) use super::brief_lock::BriefLock;
    pub(crate) use offload_support::Backoff;
    pub(crate) use offload_support::sync::{Condvar, Mutex, MutexGuard};
    pub(crate) use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
    pub(crate) use std::thread;

    #[inline]
    pub(crate) fn now() -> std::time::Instant {
        std::time::Instant::now()
    }
}
#[cfg(test)]
use simulated as system;

pub(crate) use mutex::{Condvar, Latch, Mutex, MutexGuard};
pub(crate) use rank::Rank;
pub use setup_lock::{SetupGuard, SetupLock};
pub(crate) use system::{AtomicBool, AtomicU64, AtomicUsize, Backoff, BriefLock, now, thread};
