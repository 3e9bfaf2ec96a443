//! Regions with `nowait`, which run in a task of libomp's and give its thread back while they run.

use super::running::Running;
use crate::{libomp, report};
use offload_engine::wait_briefly;
use offload_support::Backoff;
use plugin_core::Result;
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

/// A thread polls for this long before it hands the task back, since libomp takes longer to run a
/// task again than a short kernel takes.
const PATIENCE: Duration = Duration::from_micros(50);
/// libomp asks about a task again and again without a pause. From this time on, we sleep in between.
const SLEEP_AFTER: Duration = Duration::from_millis(10);

/// The tasks that have a handle.
static UNFINISHED: AtomicUsize = AtomicUsize::new(0);
static IS_ABANDONING: AtomicBool = AtomicBool::new(false);

/// Ends the tasks of an exiting process, since libomp would stop the threads that ask about them and
/// then wait for them for ever. Their kernels get a second to finish.
pub fn end_tasks() {
    let has_none = || UNFINISHED.load(Ordering::SeqCst) == 0;
    wait_briefly(has_none);
    IS_ABANDONING.store(true, Ordering::SeqCst);
    wait_briefly(has_none);
}

/// What a task's handle points to.
struct Unfinished {
    running: Running,
    backoff: Backoff,
}

pub fn finish_later(running: Running) -> Result<()> {
    let Some(handle) = libomp::task_handle() else {
        return running.finish();
    };
    if Backoff::new(PATIENCE / 2, PATIENCE).poll_awake(|| running.can_finish()) {
        return running.finish();
    }
    let backoff = Backoff::new(Duration::ZERO, SLEEP_AFTER);
    UNFINISHED.fetch_add(1, Ordering::SeqCst);
    if IS_ABANDONING.load(Ordering::SeqCst) {
        std::mem::forget(running);
        UNFINISHED.fetch_sub(1, Ordering::SeqCst);
        return Ok(());
    }
    // SAFETY: the place is the running task's own.
    unsafe { *handle = Box::into_raw(Box::new(Unfinished { running, backoff })).cast() };
    Ok(())
}

/// Finishes the region of a task if its kernel has, and then clears `handle`.
///
/// # Safety
/// `handle` is a place that [`finish_later`] has filled.
#[unsafe(no_mangle)]
unsafe extern "C" fn __tgt_target_nowait_query(handle: *mut *mut c_void) {
    // SAFETY: the caller's promise. libomp runs a task on one thread at a time.
    report::or_fatal("__tgt_target_nowait_query", || unsafe {
        let Some(unfinished) = handle
            .as_ref()
            .and_then(|it| it.cast::<Unfinished>().as_ref())
        else {
            return Ok(());
        };
        let can_finish = unfinished.running.can_finish();
        if !can_finish && !IS_ABANDONING.load(Ordering::SeqCst) {
            unfinished.backoff.pause();
            return Ok(());
        }
        let unfinished = handle.replace(std::ptr::null_mut()).cast::<Unfinished>();
        // An abandoned region leaks, since its kernel still uses what it holds.
        let finished = can_finish.then(|| Box::from_raw(unfinished).running.finish());
        UNFINISHED.fetch_sub(1, Ordering::SeqCst);
        finished.unwrap_or(Ok(()))
    });
}
