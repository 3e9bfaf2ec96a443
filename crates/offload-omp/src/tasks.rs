//! Work that runs in a task of libomp's, behind the tasks that it depends on.

use crate::libomp::{self, Dependence, Task};
use crate::report;
use plugin_core::Result;
use std::ptr::null;

/// The task is for no device in particular.
const ANY_DEVICE: i64 = -1;

/// A task's work, with the exported function that asked for it.
type Work = (&'static str, Box<dyn FnOnce() -> Result<()> + Send>);

/// A copy of a list of dependences, since libomp changes those that it is given.
///
/// # Safety
/// `list` has `count` elements, if that is above 0.
pub unsafe fn dependences(list: *const Dependence, count: i32) -> Vec<Dependence> {
    // SAFETY: the caller's promise.
    (0..count)
        .map(|it| unsafe { *list.add(it as usize) })
        .collect()
}

/// # Safety
/// [`spawn`] made `task`, which runs once.
unsafe extern "C" fn run(_thread: i32, task: *mut Task) -> i32 {
    // SAFETY: the caller's promise.
    let (function, work) = unsafe { (*task).shared.cast::<Work>().read_unaligned() };
    report::or_fatal(function, || work().map_err(|error| error.context(function)));
    0
}

/// Has one of libomp's own threads do `work` as a child of the running task. Its failure ends the
/// process, since `function` has returned by then. A program without libomp does the work at once.
pub fn spawn(
    function: &'static str,
    mut dependences: Vec<Dependence>,
    work: impl FnOnce() -> Result<()> + Send + 'static,
) -> Result<()> {
    let (Some(thread), Some(allocate), Some(start)) = (
        libomp::thread_number(),
        *libomp::ALLOCATE_TASK,
        *libomp::START_TASK,
    ) else {
        return work();
    };
    // SAFETY: the task is given room for its work, and libomp has read the list on return.
    unsafe {
        let (task_bytes, work_bytes) = (size_of::<Task>(), size_of::<Work>());
        let task = allocate(null(), thread, 0, task_bytes, work_bytes, run, ANY_DEVICE);
        ((*task).shared.cast::<Work>()).write_unaligned((function, Box::new(work)));
        let (count, list) = (dependences.len() as i32, dependences.as_mut_ptr());
        start(null(), thread, task, count, list, 0, null());
    }
    Ok(())
}

/// Waits for the earlier tasks on which a task with `dependences` would depend.
pub fn wait_for(mut dependences: Vec<Dependence>) {
    if !dependences.is_empty()
        && let (Some(thread), Some(wait)) = (libomp::thread_number(), *libomp::WAIT_FOR_TASKS)
    {
        let (count, list) = (dependences.len() as i32, dependences.as_mut_ptr());
        // SAFETY: the list has that length, and the number is the calling thread's.
        unsafe { wait(null(), thread, count, list, 0, null()) };
    }
}
