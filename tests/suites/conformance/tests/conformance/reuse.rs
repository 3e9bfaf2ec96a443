//! Freed memory is reused in queue order, and a loop that names no queue stays within the pool's limit.

use crate::harness::{STALL, Subject, affine, assert_same, while_held};
use crate::pool_limit::PoolLimit;
use offload::{Buffer, MemoryKind, PoolStats, Queue, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;
use std::time::Duration;

cases![
    a_loop_on_a_held_queue_needs_few_blocks,
    another_queue_gets_no_block_early,
    a_block_that_another_queue_still_uses_is_not_taken,
    a_reused_block_is_ordered_behind_its_old_work,
    an_unwritten_reused_block_is_ordered_behind_its_old_work,
    a_loop_that_runs_ahead_stays_within_the_limit,
    a_loop_on_a_held_queue_may_exceed_the_limit,
];

/// The elements of a small buffer.
const LEN: usize = 64;
/// The size of the buffers that count against a limit.
const BLOCK_BYTES: usize = 1 << 20;

/// Makes a buffer of `LEN` elements, of which the first is the given value.
type Maker = fn(&Queue, u32) -> Result<Buffer<u32>>;

const MAKERS: &[(&str, Maker)] = &[
    ("alloc", |queue, value| {
        let mut buffer = queue.alloc::<u32>(LEN)?;
        queue.fill(buffer.slice_mut(..1)?, value)?;
        Ok(buffer)
    }),
    ("filled", |queue, value| queue.filled(LEN, value)),
    ("upload", |queue, value| queue.upload(&[value; LEN])),
    ("zeros", |queue, value| {
        let mut buffer = queue.zeros(LEN)?;
        queue.fill(buffer.slice_mut(..1)?, value)?;
        Ok(buffer)
    }),
];

fn pool(t: &Subject) -> Result<PoolStats> {
    t.device.pool_stats(MemoryKind::Device)
}

fn a_loop_on_a_held_queue_needs_few_blocks(t: &Subject) -> Result<()> {
    const ROUNDS: u32 = 100;
    let kernel = t.kernel("affine")?;
    for (name, make) in MAKERS {
        let mut out = t.device.alloc::<u32>(ROUNDS as usize)?;
        t.device.empty_pools()?;
        let before = pool(t)?.driver_allocations;
        while_held(&t.queue, || {
            (0..ROUNDS).try_for_each(|round| {
                let place = out.slice_mut(round as usize..=round as usize)?;
                affine(&t.queue, &kernel, place, &make(&t.queue, round)?, (3, 1))
            })
        })?;
        let blocks = pool(t)?.driver_allocations - before;
        let expected = Vec::from_iter((0..ROUNDS).map(|round| 3 * round + 1));
        assert_same(&t.queue.download(&out)?, &expected, name);
        assert!(blocks <= 4, "a loop of `{name}` took {blocks} blocks");
    }
    Ok(())
}

fn another_queue_gets_no_block_early(t: &Subject) -> Result<()> {
    let other = t.device.queue()?;
    for (name, make) in MAKERS {
        let (old, mut out) = (t.queue.filled(LEN, 1_u32)?, t.device.alloc::<u32>(LEN)?);
        t.device.empty_pools()?;
        while_held(&t.queue, || {
            t.queue.copy(&mut out, &old)?;
            drop(old);
            assert_eq!(other.download(&make(&other, 9)?)?[0], 9, "{name}");
            Ok(())
        })?;
        assert_eq!(t.queue.download(&out)?, [1; LEN], "{name}");
    }
    Ok(())
}

fn a_block_that_another_queue_still_uses_is_not_taken(t: &Subject) -> Result<()> {
    let other = t.device.queue()?;
    for (name, make) in MAKERS {
        let old = t.queue.filled(LEN, 1_u32)?;
        let (mut ours, mut theirs) = (t.device.alloc::<u32>(LEN)?, t.device.alloc::<u32>(LEN)?);
        t.device.empty_pools()?;
        while_held(&other, || {
            other.copy(&mut theirs, &old)?;
            t.queue.copy(&mut ours, &old)?;
            drop(old);
            assert_eq!(t.queue.download(&make(&t.queue, 9)?)?[0], 9, "{name}");
            Ok(())
        })?;
        assert_eq!(t.queue.download(&ours)?, [1; LEN], "{name}");
        assert_eq!(t.queue.download(&theirs)?, [1; LEN], "{name}");
    }
    Ok(())
}

fn a_reused_block_is_ordered_behind_its_old_work(t: &Subject) -> Result<()> {
    let other = t.device.queue()?;
    for (name, make) in MAKERS {
        let (old, mut out) = (t.queue.filled(LEN, 1_u32)?, t.device.alloc::<u32>(LEN)?);
        t.device.empty_pools()?;
        let before = pool(t)?.driver_allocations;
        let new = while_held(&t.queue, || {
            t.queue.copy(&mut out, &old)?;
            drop(old);
            let mut new = make(&t.queue, 9)?;
            other.fill(new.slice_mut(1..)?, 7)?;
            thread::sleep(STALL);
            Ok(new)
        })?;
        assert_eq!(
            pool(t)?.driver_allocations,
            before,
            "`{name}` took a new block"
        );
        assert_eq!(t.queue.download(&out)?, [1; LEN], "{name}");
        assert_eq!(t.queue.download(new.slice(..3)?)?, [9, 7, 7], "{name}");
    }
    Ok(())
}

fn an_unwritten_reused_block_is_ordered_behind_its_old_work(t: &Subject) -> Result<()> {
    let other = t.device.queue()?;
    let (old, mut out) = (t.queue.filled(LEN, 1_u32)?, t.device.alloc::<u32>(LEN)?);
    t.device.empty_pools()?;
    let before = pool(t)?.driver_allocations;
    let new = while_held(&t.queue, || {
        t.queue.copy(&mut out, &old)?;
        drop(old);
        let mut new = t.queue.alloc::<u32>(LEN)?;
        other.fill(&mut new, 7)?;
        thread::sleep(STALL);
        Ok(new)
    })?;
    assert_eq!(pool(t)?.driver_allocations, before, "it took a new block");
    assert_eq!(t.queue.download(&out)?, [1; LEN]);
    assert_eq!(t.queue.download(&new)?, [7; LEN]);
    Ok(())
}

/// Takes a block from `Device::alloc`, passes `round` through it into `out`, and drops it.
fn pass_through_a_block(t: &Subject, out: &mut Buffer<u32>, round: u32) -> Result<()> {
    let mut block = t.device.alloc::<u32>(BLOCK_BYTES / 4)?;
    t.queue.fill(block.slice_mut(..1)?, round)?;
    let place = out.slice_mut(round as usize..=round as usize)?;
    t.queue.copy(place, block.slice(..1)?)
}

/// The most blocks that a loop holds at once while it runs ahead of short callbacks.
fn most_blocks_of_a_loop(t: &Subject) -> Result<u64> {
    const ROUNDS: u32 = 40;
    let (mut out, ended) = (
        t.device.alloc(ROUNDS as usize)?,
        Arc::<AtomicU32>::default(),
    );
    let (before, mut most_unfinished) = (pool(t)?.driver_allocations, 0);
    for round in 0..ROUNDS {
        pass_through_a_block(t, &mut out, round)?;
        most_unfinished = most_unfinished.max(round - ended.load(Ordering::Relaxed));
        let ended = Arc::clone(&ended);
        t.queue.call_host(move || {
            thread::sleep(Duration::from_millis(4));
            ended.fetch_add(1, Ordering::Relaxed);
        })?;
    }
    assert_eq!(t.queue.download(&out)?, Vec::from_iter(0..ROUNDS));
    // A block that the pool has given up may still be in use, so its byte counts do not tell.
    Ok((pool(t)?.driver_allocations - before).min(most_unfinished.into()))
}

fn a_loop_that_runs_ahead_stays_within_the_limit(t: &Subject) -> Result<()> {
    t.device.empty_pools()?;
    let _limit = PoolLimit::set(&t.device, MemoryKind::Device, 4 * BLOCK_BYTES)?;
    let mut attempts = Vec::new();
    // On a busy machine a callback can last long enough to be taken for one that waits for the caller.
    while attempts.len() < 5 {
        match most_blocks_of_a_loop(t)? {
            ..=9 => return Ok(()),
            blocks => attempts.push(blocks),
        }
    }
    panic!("with a limit of 4 blocks, the loops held {attempts:?}");
}

fn a_loop_on_a_held_queue_may_exceed_the_limit(t: &Subject) -> Result<()> {
    const ROUNDS: u32 = 12;
    let _limit = PoolLimit::set(&t.device, MemoryKind::Device, 2 * BLOCK_BYTES)?;
    let mut out = t.device.alloc(ROUNDS as usize)?;
    while_held(&t.queue, || {
        (0..ROUNDS).try_for_each(|round| pass_through_a_block(t, &mut out, round))
    })?;
    assert_eq!(t.queue.download(&out)?, Vec::from_iter(0..ROUNDS));
    Ok(())
}
