//! Keeping HIP from crashing while the process exits.
//!
//! HIP frees its finished commands on ROCr's event thread, which it may still be doing after an
//! event has been seen to finish. Its exit handler destroys the devices without waiting for that
//! thread, which then uses a freed device. Our exit handler runs first, and waits for the thread.

use hsa_sys::{HSA_STATUS_SUCCESS, hsa_status_t};
use offload_support::{Backoff, function_table};
use plugin_core::support::DriverLibrary;
use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// The longest wait. The event thread also runs host callbacks, which may never return.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

function_table! {
    /// The function of ROCr that runs a callback on its event thread.
    pub struct EventThread;
    required {
        fn hsa_amd_async_function(callback: extern "C" fn(*mut c_void), data: *mut c_void) -> hsa_status_t;
    }
    optional {}
}

/// The event thread, and the process that has it. A forked child does not.
static AWAITED: OnceLock<(EventThread, u32)> = OnceLock::new();
static HAS_ANSWERED: AtomicBool = AtomicBool::new(false);

/// Makes the process wait for the event thread when it exits.
///
/// # Safety
/// `hip` is HIP's library, and has started ROCr by listing its devices.
pub unsafe fn wait_for_event_thread_at_exit(hip: &DriverLibrary) {
    // SAFETY: a library's symbols include those of its dependencies, so this is ROCr's function.
    let Ok(thread) = (unsafe { EventThread::find(|name| hip.symbol(name)) }) else {
        return;
    };
    if AWAITED.set((thread, std::process::id())).is_ok() {
        // SAFETY: the handler does not unwind. It is registered after HIP's, so it runs before it.
        unsafe { libc::atexit(wait_for_event_thread) };
    }
}

extern "C" fn wait_for_event_thread() {
    let Some((thread, _)) = AWAITED.get().filter(|(_, id)| *id == std::process::id()) else {
        return;
    };
    // SAFETY: HIP has not shut ROCr down yet, and the callback needs no data.
    let status = unsafe { (thread.hsa_amd_async_function)(answer, std::ptr::null_mut()) };
    if status != HSA_STATUS_SUCCESS {
        return;
    }
    let backoff = Backoff::new(Duration::ZERO, Duration::ZERO);
    while !HAS_ANSWERED.load(Ordering::Acquire) && backoff.waited() < LONGEST_WAIT {
        backoff.pause();
    }
}

/// Runs on the event thread, once that has finished what it was doing.
extern "C" fn answer(_: *mut c_void) {
    HAS_ANSWERED.store(true, Ordering::Release);
}
