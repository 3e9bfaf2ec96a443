//! Which freed block an allocation gets, and when.

use super::*;

#[test]
fn a_queue_reuses_its_own_busy_block_and_no_one_else_does() {
    explore(|device, script| {
        let (queue, other, results) = (
            Queue::new(device)?,
            Queue::new(device)?,
            [word(device)?, word(device)?],
        );
        let held = gate(&queue)?;
        for (result, value) in results.iter().zip(1..) {
            let temporary = queue.allocate(4)?;
            fill(&queue, &temporary, value)?;
            copy(&queue, result, &temporary)?;
        }
        assert_eq!(script.state().allocations, 3);
        let _apart = other.allocate(4)?;
        assert_eq!(script.state().allocations, 4);
        let reused = queue.allocate(4)?;
        fill(&other, &reused, 9)?;
        held.set();
        assert_eq!(
            [
                read(&other, &results[0])?,
                read(&other, &results[1])?,
                read(&queue, &reused)?
            ],
            [1, 2, 9]
        );
        Ok(())
    });
}

#[test]
fn a_loop_that_names_no_queue_stays_within_the_limit() {
    explore(|device, script| {
        device.set_pool_limit(MemoryKind::Device, 2 * 256)?;
        let queue = Queue::new(device)?;
        (0..6).try_for_each(|value| fill(&queue, &word(device)?, value))?;
        assert!(script.state().allocations <= 2);
        Ok(())
    });
}

#[test]
fn whatever_lacks_memory_empties_the_pools() {
    explore(|device, script| {
        let (queue, value) = (Queue::new(device)?, word(device)?);
        fill(
            &queue,
            &Memory::allocate(device, MemoryKind::Device, 1024)?,
            1,
        )?;
        script.change(|state| state.refusals = 1);
        fill(&queue, &value, 2)?;
        assert_eq!(script.state().blocks.len(), 1);
        drop(Memory::allocate(device, MemoryKind::Device, 1024)?);
        // The read needs a slot of pinned memory.
        script.change(|state| state.most_blocks = Some(2));
        assert_eq!(read(&queue, &value)?, 2);
        Ok(())
    });
}

#[test]
fn writes_behind_a_callback_each_keep_their_own_slot() {
    explore(|device, _| {
        let queue = Queue::new(device)?;
        let targets: Vec<Memory> = (0..10).map(|_| word(device)).collect::<Result<_>>()?;
        let held = gate(&queue)?;
        for (target, value) in targets.iter().zip(0_u32..) {
            let from = Region::ordinary((&raw const value).expose_provenance(), 4);
            // SAFETY: a copy is done with ordinary memory when it returns.
            unsafe { queue.copy(target.region(), from) }?;
        }
        held.set();
        assert_eq!(
            [read(&queue, &targets[0])?, read(&queue, &targets[9])?],
            [0, 9]
        );
        Ok(())
    });
}
