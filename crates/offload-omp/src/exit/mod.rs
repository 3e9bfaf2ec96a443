//! The order of things at the end of the process.
//!
//! Exit handlers run in the opposite order of their registration. A driver starts at the first use, so
//! its handlers come before those of the program's static objects, which may still use a device.

mod cuda;
mod import;

pub use cuda::{defer_cuda_handlers, has_deferred_handlers};

use plugin_core::support::catch_panic;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

type Handler = unsafe extern "C" fn(*mut c_void);

unsafe extern "C" {
    fn __cxa_atexit(handler: Handler, argument: *mut c_void, library: *mut c_void) -> c_int;
}

/// How long the very end of the process may take, in which a driver cleans up.
const END_PATIENCE: Duration = Duration::from_secs(10);

static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
static IS_ENDING: AtomicBool = AtomicBool::new(false);

/// Runs `work` at exit, and makes [`has_begun`] true, before every handler that there is so far.
pub fn run_first<F: FnOnce() + Send + 'static>(work: F) {
    unsafe extern "C" fn begin<F: FnOnce()>(work: *mut c_void) {
        HAS_BEGUN.store(true, Ordering::Relaxed);
        // SAFETY: the argument is the box below, and a handler runs once.
        _ = catch_panic("an exit handler", unsafe {
            Box::from_raw(work.cast::<F>())
        });
    }
    let work = Box::into_raw(Box::new(work)).cast();
    // SAFETY: the handler does not unwind, and this library is never unloaded.
    unsafe { __cxa_atexit(begin::<F>, work, std::ptr::null_mut()) };
}

/// Tells the end of the process from the closing of a library, which both unregister it in the same way.
pub fn has_begun() -> bool {
    HAS_BEGUN.load(Ordering::Relaxed)
}

/// Lets the driver clean up. No device works after this.
pub fn end() {
    IS_ENDING.store(true, Ordering::SeqCst);
    cuda::run_deferred_handlers();
}

/// Holds up a thread that has failed only because the process is ending, so that the program's own
/// exit status counts.
pub fn wait_if_ending() {
    if IS_ENDING.load(Ordering::SeqCst) {
        std::thread::sleep(END_PATIENCE);
    }
}
