//! Telling the end of the process from the closing of a library. Both unregister it in the same way.

use std::sync::atomic::{AtomicBool, Ordering};

static HAS_BEGUN: AtomicBool = AtomicBool::new(false);

/// Makes [`has_begun`] true before any exit handler that has been registered so far runs.
pub fn watch() {
    extern "C" fn begin() {
        HAS_BEGUN.store(true, Ordering::Relaxed);
    }
    // SAFETY: the handler only changes an atomic, and this library is never unloaded.
    unsafe { libc::atexit(begin) };
}

pub fn has_begun() -> bool {
    HAS_BEGUN.load(Ordering::Relaxed)
}
