//! Keeping a forked child from hanging in HIP's exit handlers.
//!
//! HIP starts a thread for the first kernel that declares hostcall, and one of its exit handlers waits
//! for that thread. A child has no such thread, so it must end before it reaches that handler.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering};

static MAY_HAVE_THREAD: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    /// Like `atexit`, but the handler is told the exit status.
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), data: *mut c_void) -> c_int;
}

pub fn note_hostcall_thread() {
    MAY_HAVE_THREAD.store(true, Ordering::Relaxed);
}

/// Makes an exiting child skip its remaining exit handlers, if HIP's would hang.
/// It is called from a handler, and one that is added then runs next.
pub fn skip_handlers_that_hang() {
    extern "C" fn end(status: c_int, _: *mut c_void) {
        // SAFETY: a null stream stands for all of them, and `_exit` has no preconditions.
        unsafe {
            libc::fflush(null_mut());
            libc::_exit(status)
        }
    }
    // Only glibc has `on_exit`, and ROCm runs on no other C library.
    if cfg!(target_env = "gnu") && MAY_HAVE_THREAD.load(Ordering::Relaxed) {
        // SAFETY: the handler does not unwind, and needs no data.
        unsafe { on_exit(end, null_mut()) };
    }
}
