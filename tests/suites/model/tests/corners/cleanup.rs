//! What a drop sets free, where, and at what cost.

use crate::{OnDrop, PATIENCE, child, cpu, eventually, gate, wake_up};
use offload::{Buffer, Device, Grid, MemoryKind, Result};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{RwLock, mpsc};

/// A buffer whose owner calls `on_drop`.
fn owned_by(device: &Device, on_drop: impl FnMut() + Send + Sync + 'static) -> Result<Buffer<u8>> {
    let memory: Buffer<u8> = device.alloc(8)?;
    // SAFETY: the owner keeps the memory, which is not otherwise used.
    unsafe { device.adopt_buffer(memory.device_address(), 8, (memory, OnDrop(on_drop))) }
}

#[test]
fn an_owner_s_panic_goes_no_further() -> Result<()> {
    let device = cpu()?;
    let queue = device.queue()?;
    drop(owned_by(&device, || panic!("an intended panic"))?);
    // More than there are threads for clean-up.
    for _ in 0..20 {
        let mut buffer = owned_by(&device, || panic!("an intended panic"))?;
        let held = gate(&queue)?;
        queue.fill(&mut buffer, 1)?;
        drop(buffer);
        let woken = wake_up(&queue.record()?);
        drop(held);
        woken.recv_timeout(PATIENCE).expect("the task is woken");
    }
    eventually("every owner is dropped", || {
        (device.pool_stats(MemoryKind::Device)).is_ok_and(|pool| pool.live_bytes == 0)
    });
    Ok(())
}

#[test]
fn a_rust_kernel_s_destructor_cannot_unwind_through_a_wait() -> Result<()> {
    let device = cpu()?;
    let (queue, captured) = (device.queue()?, OnDrop(|| panic!("an intended panic")));
    let kernel = device.rust_kernel("set", move |_, (out,): (*mut u32,)| {
        let _captured = &captured;
        // SAFETY: `out` has one element.
        unsafe { *out = 7 };
    })?;
    let mut out = queue.zeros::<u32>(1)?;
    // SAFETY: as above.
    unsafe { queue.launch(&kernel, Grid::new(1, 1), (&mut out,)) }?;
    drop(kernel);
    assert_eq!(queue.download(&out)?, [7]);
    Ok(())
}

#[test]
fn an_owner_that_a_callback_drops_may_use_a_device() -> Result<()> {
    let device = cpu()?;
    let (sender, receiver) = mpsc::channel();
    let other = cpu()?;
    let buffer = owned_by(&cpu()?, move || _ = sender.send(other.queue().map(drop)))?;
    device.queue()?.call_host(move || drop(buffer))?;
    receiver.recv_timeout(PATIENCE).expect("it is dropped")
}

#[test]
fn a_dropped_graph_s_memory_returns_though_no_one_waits_for_its_queue() -> Result<()> {
    let device = cpu()?;
    let (queue, mut buffer) = (device.queue()?, device.alloc::<u8>(1 << 20)?);
    let mut recording = device.record_graph()?;
    recording.fill(&mut buffer, 1)?;
    // SAFETY: it launches nothing, and the host has no slice.
    unsafe { recording.build()?.replay(&queue) }?;
    drop(buffer);
    device.empty_pools()?;
    let pool = device.pool_stats(MemoryKind::Device)?;
    assert_eq!((pool.live_bytes, pool.cached_bytes), (0, 0));
    Ok(())
}

#[test]
fn many_blocked_drops_take_few_threads() -> Result<()> {
    const BUFFERS: usize = 500;
    static BARRIER: RwLock<()> = RwLock::new(());
    static DROPPED: AtomicUsize = AtomicUsize::new(0);
    child::alone(|| {
        let (device, closed) = (cpu()?, BARRIER.write());
        let (queue, mut buffers) = (device.queue()?, Vec::new());
        for _ in 0..BUFFERS {
            buffers.push(owned_by(&device, || {
                drop(BARRIER.read());
                DROPPED.fetch_add(1, Ordering::Relaxed);
            })?);
        }
        queue.call_host(move || drop(buffers))?;
        queue.synchronize()?;
        let threads = std::fs::read_dir("/proc/self/task").map_or(0, Iterator::count);
        assert!((1..30).contains(&threads), "{threads} threads");
        drop(closed);
        eventually("all are dropped", || {
            DROPPED.load(Ordering::Relaxed) == BUFFERS
        });
        Ok(())
    })
}
