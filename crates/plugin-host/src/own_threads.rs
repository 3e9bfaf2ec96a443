//! Threads that are started for one launch. The shared workers promise neither to run at the same
//! time nor to have a large stack.

use plugin_core::{Result, error};
use std::sync::OnceLock;
use std::thread;

/// What the runtime's own calls take of such a thread's stack.
const RUNTIME_STACK_BYTES: usize = 256 << 10;

/// Calls `work` on `count` new threads at once, each with its index and with `stack_bytes` of stack.
/// If the system refuses one of them, none is called.
pub fn run_together(count: u64, stack_bytes: usize, work: &(dyn Fn(u64) + Sync)) -> Result<()> {
    let have_all_started: OnceLock<bool> = OnceLock::new();
    thread::scope(|scope| {
        let started = (0..count).try_for_each(|index| {
            let have_all_started = &have_all_started;
            let thread = thread::Builder::new()
                .name("offload-group".into())
                .stack_size(stack_bytes + RUNTIME_STACK_BYTES);
            let run = move || have_all_started.wait().then(|| work(index));
            thread.spawn_scoped(scope, run).map(drop)
        });
        _ = have_all_started.set(started.is_ok());
        started.map_err(|cause| {
            error!(
                OutOfMemory,
                "cannot start {count} threads with stacks of {stack_bytes} bytes: {cause}"
            )
        })
    })
}
