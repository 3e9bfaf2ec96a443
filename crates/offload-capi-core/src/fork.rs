//! Refusing the calls of a forked child that could otherwise hang.
//!
//! A child has none of its parent's other threads, so a lock that one of them held is never opened.
//! Once a device has started, any of the library's locks may be held at any time, and every call of
//! the child is refused. Before that a child may go on, unless it was forked during a call that
//! starts the library, lists devices or registers a binary.

use crate::failure::{Failure, Result, failure};
use crate::{binaries, lifetime};
use std::sync::atomic::{AtomicBool, Ordering};

static IS_REFUSED: AtomicBool = AtomicBool::new(false);

/// Has every later child decide whether it can use the library. Call it before taking a lock.
pub fn watch() {
    extern "C" fn in_child() {
        if lifetime::is_in_use() || binaries::is_in_use() {
            IS_REFUSED.store(true, Ordering::Relaxed);
        }
    }
    static IS_WATCHING: AtomicBool = AtomicBool::new(false);
    if !IS_WATCHING.load(Ordering::Acquire) {
        // SAFETY: the handler neither blocks nor allocates. Running it twice does no harm.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
        IS_WATCHING.store(true, Ordering::Release);
    }
}

#[inline]
pub fn check(function: &str) -> Result {
    match IS_REFUSED.load(Ordering::Relaxed) {
        true => Err(refusal(function)),
        false => Ok(()),
    }
}

#[cold]
fn refusal(function: &str) -> Failure {
    failure!(
        BACKEND_FAILURE,
        "cannot call {function}: this process was forked while its parent was using the library, and \
         a driver does not survive a fork; fork before the first use, or start the child with exec"
    )
}
