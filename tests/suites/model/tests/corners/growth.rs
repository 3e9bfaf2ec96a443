//! Threads and backlogs stay bounded.

use crate::child::alone;
use crate::{cpu, eventually, gate};
use offload::{Buffer, Grid, Queue, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

const QUEUES: u32 = 2048;
const MOST_THREADS: usize = 150;

fn threads() -> usize {
    let tasks = std::fs::read_dir("/proc/self/task");
    tasks.expect("the system lists threads").count()
}

/// Checks that each buffer holds its own index.
fn check_results(queue: &Queue, results: &[Buffer<u32>]) -> Result<()> {
    for (result, index) in results.iter().zip(0..) {
        assert_eq!(queue.download(result)?, [index]);
    }
    Ok(())
}

#[test]
fn dropped_queues_whose_results_live_on_leave_few_threads() -> Result<()> {
    alone(|| {
        let (device, mut results) = (cpu()?, Vec::new());
        for _ in 0..QUEUES / 64 {
            let queues: Vec<Queue> = (0..64).map(|_| device.queue()).collect::<Result<_>>()?;
            for queue in &queues {
                results.push(queue.filled(1, results.len() as u32)?);
            }
            device.synchronize()?;
        }
        eventually("few threads are left", || threads() < MOST_THREADS);
        check_results(&device.queue()?, &results)
    })
}

#[test]
fn dropped_queues_behind_a_gate_take_few_threads() -> Result<()> {
    alone(|| {
        let (device, mut results) = (cpu()?, Vec::new());
        let (first, mut input) = (device.queue()?, device.alloc::<u32>(QUEUES as usize)?);
        let mut pinned = device.alloc_pinned::<u32>(QUEUES as usize)?;
        (pinned.as_mut_slice()?).copy_from_slice(&Vec::from_iter(0..QUEUES));
        let held = gate(&first)?;
        first.copy(&mut input, &pinned)?;
        for index in 0..QUEUES as usize {
            let result = results.push_mut(device.alloc::<u32>(1)?);
            device.queue()?.copy(result, input.slice(index..=index)?)?;
        }
        let waiting = threads();
        assert!(waiting < MOST_THREADS, "{waiting} threads");
        drop(held);
        check_results(&first, &results)?;
        eventually("few threads are left", || threads() < MOST_THREADS);
        Ok(())
    })
}

#[test]
fn a_caller_cannot_run_far_ahead_of_slow_kernels() -> Result<()> {
    const LAUNCHES: u32 = 120_000;
    const SLOW_LAUNCHES: u32 = 8;
    let (device, ended) = (cpu()?, Arc::<AtomicU32>::default());
    let count = Arc::clone(&ended);
    let kernel = device.rust_kernel("count", move |_, (index,): (u32,)| {
        if index < SLOW_LAUNCHES {
            std::thread::sleep(Duration::from_millis(300));
        }
        assert_eq!(count.fetch_add(1, Ordering::Relaxed), index);
    })?;
    let (queue, mut lead) = (device.queue()?, 0);
    for index in 0..LAUNCHES {
        // SAFETY: the kernel touches no buffer.
        unsafe { queue.launch(&kernel, Grid::new(1, 1), (index,)) }?;
        lead = lead.max(index + 1 - ended.load(Ordering::Relaxed));
    }
    queue.synchronize()?;
    assert_eq!(ended.load(Ordering::Relaxed), LAUNCHES);
    assert!(lead < 45_000, "the caller ran {lead} launches ahead");
    Ok(())
}
