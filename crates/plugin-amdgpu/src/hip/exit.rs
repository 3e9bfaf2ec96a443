//! Keeping HIP from crashing while the process exits.
//!
//! HIP frees its finished commands in handlers that run on ROCr's event thread, some time after an
//! event has been seen to finish. From version 7 on they also destroy what is left of a stream. HIP's
//! exit handler destroys the devices without waiting for them, and they then use a freed device.
//!
//! Our exit handler runs first. It refuses further calls and waits for our streams, so that no further handler becomes due,
//! and then for the event thread.

use super::api::{self, Api};
use super::sys::{hipErrorNotReady, hipStream_t};
use super::{forks, streams};
use hsa_sys::{
    HSA_SIGNAL_CONDITION_EQ, HSA_STATUS_SUCCESS, hsa_agent_t, hsa_signal_t, hsa_status_t,
};
use offload_support::{Backoff, function_table};
use plugin_core::support::DriverLibrary;
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{process, ptr, thread};

/// The longest wait for the streams, and then for the event thread. A kernel may never end, and
/// that thread also runs host callbacks, which may never return.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

function_table! {
    /// The functions of ROCr that run callbacks on its event thread.
    pub struct Rocr;
    required {
        fn hsa_signal_create(value: i64, count: u32, consumers: *const hsa_agent_t, signal: &mut hsa_signal_t) -> hsa_status_t;
        fn hsa_signal_destroy(signal: hsa_signal_t) -> hsa_status_t;
        fn hsa_amd_signal_async_handler(
            signal: hsa_signal_t, condition: u32, value: i64,
            handler: extern "C" fn(i64, *mut c_void) -> bool, data: *mut c_void
        ) -> hsa_status_t;
        fn hsa_amd_async_function(callback: extern "C" fn(*mut c_void), data: *mut c_void) -> hsa_status_t;
    }
    optional {}
}

struct Awaited {
    hip: Arc<Api>,
    rocr: Rocr,
    /// The process that has the streams and the event thread. A forked child does not.
    process: u32,
    /// We have loaded HIP, so its exit handler directly follows ours. Otherwise it comes at some
    /// later point, and the handlers in between may still use the GPU.
    is_first_user: bool,
}

static AWAITED: OnceLock<Awaited> = OnceLock::new();
static HAS_RUN_HANDLER: AtomicBool = AtomicBool::new(false);
static HAS_RUN_FUNCTION: AtomicBool = AtomicBool::new(false);

/// Makes the process wait for our streams and for the event thread when it exits.
///
/// # Safety
/// `library` is that of `hip`, which has started ROCr by listing its devices.
pub unsafe fn wait_at_exit(library: &DriverLibrary, hip: Arc<Api>, is_first_user: bool) {
    // SAFETY: a library's symbols include those of its dependencies, so these are ROCr's functions.
    let Ok(rocr) = (unsafe { Rocr::find(|name| library.symbol(name)) }) else {
        return;
    };
    let awaited = Awaited {
        hip,
        rocr,
        process: process::id(),
        is_first_user,
    };
    if AWAITED.set(awaited).is_ok() {
        // SAFETY: the handler does not unwind. It is registered after HIP's, so it runs before it.
        unsafe { libc::atexit(at_exit) };
    }
}

extern "C" fn at_exit() {
    let Some(awaited) = AWAITED.get().filter(|it| it.process == process::id()) else {
        return forks::skip_handlers_that_hang();
    };
    if awaited.is_first_user {
        api::note_end();
    }
    // A query needs the stream's lock, which a thread that waits for an endless kernel may hold.
    // So another thread makes the queries. It gives up sooner than we do, unless it is stuck.
    let deadline = Instant::now() + LONGEST_WAIT / 2;
    let waiter = thread::Builder::new().spawn(move || wait_for_streams(&awaited.hip, deadline));
    if let Ok(waiter) = waiter
        && wait_until(Instant::now() + LONGEST_WAIT, || waiter.is_finished())
    {
        _ = waiter.join();
    }
    wait_for_event_thread(&awaited.rocr);
}

/// Whether `is_done` became true in time.
fn wait_until(deadline: Instant, is_done: impl Fn() -> bool) -> bool {
    let backoff = Backoff::new(Duration::ZERO, Duration::ZERO);
    while Instant::now() < deadline {
        if is_done() {
            return true;
        }
        backoff.pause();
    }
    false
}

/// A query also hands the stream's last commands to the event thread. For a default stream, HIP's
/// exit handler would otherwise do that itself, too late.
fn wait_for_streams(hip: &Api, deadline: Instant) {
    let wait_for = |stream: hipStream_t| {
        // SAFETY: each stream below is live.
        let query = || unsafe { (hip.hipStreamQuery)(stream) };
        wait_until(deadline, || hip.relaxed(query) != hipErrorNotReady)
    };
    for stream in streams::own_streams() {
        wait_for(stream.raw());
    }
    for ordinal in streams::gpus_with_default_stream() {
        // SAFETY: the call takes only an integer.
        unsafe { (hip.hipSetDevice)(ordinal) };
        wait_for(ptr::null_mut());
    }
}

/// In each round, the thread runs the handlers that are due in any order, takes in new ones, and then
/// runs plain functions. So a function alone would overtake the handlers that it has yet to take in.
/// Our own handler runs in the same round as the last of those, and the function after that round.
fn wait_for_event_thread(rocr: &Rocr) {
    extern "C" fn handler(_: i64, _: *mut c_void) -> bool {
        HAS_RUN_HANDLER.store(true, Ordering::Release);
        false
    }
    extern "C" fn function(_: *mut c_void) {
        HAS_RUN_FUNCTION.store(true, Ordering::Release);
    }
    let deadline = Instant::now() + LONGEST_WAIT;
    let has_run = |status: hsa_status_t, flag: &AtomicBool| {
        status == HSA_STATUS_SUCCESS && wait_until(deadline, || flag.load(Ordering::Acquire))
    };
    let (mut signal, no_data) = (hsa_signal_t { handle: 0 }, ptr::null_mut());
    // SAFETY: HIP has not shut ROCr down yet, the callbacks need no data, and ROCr keeps a signal
    // alive until its handler has run.
    unsafe {
        if (rocr.hsa_signal_create)(0, 0, ptr::null(), &mut signal) == HSA_STATUS_SUCCESS {
            let add_handler = rocr.hsa_amd_signal_async_handler;
            let status = add_handler(signal, HSA_SIGNAL_CONDITION_EQ, 0, handler, no_data);
            has_run(status, &HAS_RUN_HANDLER);
            (rocr.hsa_signal_destroy)(signal);
        }
        let status = (rocr.hsa_amd_async_function)(function, no_data);
        has_run(status, &HAS_RUN_FUNCTION);
    }
}
