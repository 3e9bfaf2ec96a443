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

static THREADS: PerProcess<atomic::AtomicUsize> = PerProcess::new();

/// Waits until `is_done`, or for at most a second.
pub fn wait_briefly(is_done: impl Fn() -> bool) {
    let backoff = Backoff::new(Duration::ZERO, YIELD_TIME);
    while !is_done() && backoff.waited() < EXIT_PATIENCE {
        backoff.pause();
    }
}

/// Makes an exiting process wait for our threads before it runs any exit handler that there is so far.
/// This follows the loading of each driver, which our threads must not call once its own handler has run.
pub(crate) fn wait_for_threads_at_exit() {
    extern "C" fn at_exit() {
        // The handler may be registered many times, and must not wait for a stuck thread each time.
        static HAS_GIVEN_UP: atomic::AtomicBool = atomic::AtomicBool::new(false);
        let threads = THREADS.get_or_init(Default::default);
        let backoff = offload_support::Backoff::new(Duration::ZERO, YIELD_TIME);
        while threads.load(Ordering::Acquire) > 0 && !HAS_GIVEN_UP.load(Ordering::Relaxed) {
            backoff.pause();
            HAS_GIVEN_UP.store(backoff.waited() >= EXIT_PATIENCE, Ordering::Relaxed);
        }
    }
    // SAFETY: the handler does not unwind.
    unsafe { libc::atexit(at_exit) };
}

/// Counts a thread among those that an exiting process waits for, until it is dropped.
pub(super) struct CountedThread(&'static atomic::AtomicUsize);

impl CountedThread {
    pub(super) fn new() -> Self {
        // This covers the CPU, and the libraries that a driver loads when a device starts.
        static IS_FIRST: atomic::AtomicBool = atomic::AtomicBool::new(true);
        if IS_FIRST.swap(false, Ordering::Relaxed) {
            wait_for_threads_at_exit();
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
