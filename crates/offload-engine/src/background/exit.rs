//! Giving the engine's threads a moment to finish, when a runtime or the process ends.

use crate::process::PerProcess;
use crate::sync::Backoff;
use std::sync::atomic::{self, Ordering};
use std::time::Duration;

/// How long the end of a runtime or of the process waits for the threads. One of them may be stuck
/// behind an endless kernel.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);
/// Such a wait polls for this long before it sleeps.
const YIELD_TIME: Duration = Duration::from_micros(200);

/// Waits until `is_done`, or for at most a second.
pub fn wait_briefly(is_done: impl Fn() -> bool) {
    let backoff = Backoff::new(Duration::ZERO, YIELD_TIME);
    while !is_done() && backoff.waited() < EXIT_PATIENCE {
        backoff.pause();
    }
}

/// Counts a thread among those that an exiting process waits for, until it is dropped.
pub(super) struct CountedThread(&'static atomic::AtomicUsize);

impl CountedThread {
    pub(super) fn new() -> Self {
        static THREADS: PerProcess<atomic::AtomicUsize> = PerProcess::new();
        extern "C" fn at_exit() {
            let threads = THREADS.get_or_init(Default::default);
            let backoff = offload_support::Backoff::new(Duration::ZERO, YIELD_TIME);
            while threads.load(Ordering::Acquire) > 0 && backoff.waited() < EXIT_PATIENCE {
                backoff.pause();
            }
        }
        static HAS_HANDLER: atomic::AtomicBool = atomic::AtomicBool::new(false);
        if !HAS_HANDLER.swap(true, Ordering::Relaxed) {
            // The driver has loaded by now, so this handler runs before the driver's own.
            // SAFETY: the handler does not unwind.
            unsafe { libc::atexit(at_exit) };
        }
        let threads = THREADS.get_or_init(Default::default);
        threads.fetch_add(1, Ordering::Relaxed);
        Self(threads)
    }
}

impl Drop for CountedThread {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Release);
    }
}
