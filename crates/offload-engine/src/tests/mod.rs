//! The engine on a scripted back end, under `shuttle`, which tries many interleavings of the
//! application's threads, the engine's own and the device's. It also finds deadlocks.

mod batches;
mod cleanup;
mod failures;
mod locks;
mod order;
mod pools;
mod scripted;
mod sharing;

use crate::sync::Latch;
use crate::{Device, Memory, Queue, Region, Runtime};
use plugin_core::Result;
use plugin_core::backend::MemoryKind;
use scripted::{Script, ScriptedPlugin};
use shuttle::scheduler::{PctScheduler, RandomScheduler};
use std::sync::Arc;

const INTERLEAVINGS: usize = 250;

/// Runs `test` on a fresh scripted device in each of many seeded interleavings.
fn explore(test: fn(&Device, &Arc<Script>) -> Result<()>) {
    let run = move || {
        let script = Script::new();
        let runtime = Runtime::new(vec![Arc::new(ScriptedPlugin(Arc::clone(&script)))]);
        test(runtime.select("scripted").unwrap(), &script).unwrap();
    };
    let mut config = shuttle::Config::new();
    config.stack_size = 1 << 20;
    config.failure_persistence = shuttle::FailurePersistence::None;
    shuttle::Runner::new(
        RandomScheduler::new_from_seed(1, INTERLEAVINGS),
        config.clone(),
    )
    .run(run);
    // This scheduler lets one thread run far ahead of the others, which a random one rarely does.
    shuttle::Runner::new(PctScheduler::new_from_seed(1, 4, INTERLEAVINGS), config).run(run);
}

/// Device memory of one word.
fn word(device: &Device) -> Result<Memory> {
    Memory::allocate(device, MemoryKind::Device, 4)
}

fn fill(queue: &Queue, to: &Memory, value: u32) -> Result<()> {
    // SAFETY: the region is ordered, and the host has no slice of it.
    unsafe { queue.fill(to.region(), &value.to_ne_bytes()) }
}

fn copy(queue: &Queue, to: &Memory, from: &Memory) -> Result<()> {
    // SAFETY: both regions are ordered, and the host has no slice of them.
    unsafe { queue.copy(to.region(), from.region()) }
}

fn read(queue: &Queue, from: &Memory) -> Result<u32> {
    let mut value: u32 = 0;
    let to = Region::ordinary((&raw mut value).expose_provenance(), 4);
    // SAFETY: a copy is done with ordinary memory when it returns.
    unsafe { queue.copy(to, from.region().part(0, 4)?) }.map(|()| value)
}

/// Adds a callback that waits until the result is set.
fn gate(queue: &Queue) -> Result<Arc<Latch>> {
    let latch = Arc::new(Latch::new());
    let awaited = Arc::clone(&latch);
    queue.call_host(Box::new(move || awaited.wait()))?;
    Ok(latch)
}

/// Runs `work` on another thread. The result waits for that.
fn beside(work: impl FnOnce() -> Result<()> + Send + 'static) -> impl FnOnce() -> Result<()> {
    let thread = shuttle::thread::spawn(work);
    || thread.join().unwrap()
}
