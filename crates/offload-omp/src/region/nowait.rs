//! Regions with `nowait`, which run in a task of libomp's and give its thread back while they run.

use super::running::Running;
use crate::{libomp, report};
use offload_engine::Event;
use offload_support::Backoff;
use plugin_core::Result;
use std::ffi::c_void;
use std::time::Duration;

/// A thread polls for this long before it hands the task back, since libomp takes longer to run a
/// task again than a short kernel takes.
const PATIENCE: Duration = Duration::from_micros(50);

/// What a task's handle points to.
struct Unfinished {
    running: Running,
    end: Event,
}

/// Whether `end` passes within our patience. A failure counts, since finishing reports it.
fn passes_soon(end: &Event) -> bool {
    Backoff::new(PATIENCE / 2, PATIENCE).poll_awake(|| end.is_finished().unwrap_or(true))
}

pub fn finish_later(running: Running) -> Result<()> {
    let Some(handle) = libomp::task_handle() else {
        return running.finish();
    };
    let end = running.end_of_kernel()?;
    if passes_soon(&end) {
        return running.finish();
    }
    // SAFETY: the place is the running task's own.
    unsafe { *handle = Box::into_raw(Box::new(Unfinished { running, end })).cast() };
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
        let unfinished = handle
            .as_ref()
            .map_or(std::ptr::null_mut(), |it| it.cast::<Unfinished>());
        if !unfinished.as_ref().is_some_and(|it| passes_soon(&it.end)) {
            return Ok(());
        }
        let finished = Box::from_raw(unfinished).running.finish();
        *handle = std::ptr::null_mut();
        finished
    });
}
