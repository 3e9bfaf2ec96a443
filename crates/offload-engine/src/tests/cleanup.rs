//! When the driver frees and destroys things.

use super::*;

#[test]
fn a_block_is_freed_only_while_the_device_is_idle() {
    explore(|device, script| {
        device.set_pool_limit(MemoryKind::Device, 0)?;
        let (queue, value, dropped) = (Queue::new(device)?, word(device)?, word(device)?);
        script.change(|state| state.must_be_idle_to_free = true);
        let join = beside(move || {
            drop(dropped);
            Ok(())
        });
        (1..=3).try_for_each(|round| fill(&queue, &value, round))?;
        join()?;
        drop(script.wait_until(|state| state.blocks.len() == 1));
        assert_eq!(read(&queue, &value)?, 3);
        Ok(())
    });
}

#[test]
fn a_held_queue_does_not_keep_a_block_from_being_freed() {
    explore(|device, script| {
        device.set_pool_limit(MemoryKind::Device, 0)?;
        let (queue, value, dropped) = (Queue::new(device)?, word(device)?, word(device)?);
        let held = gate(&queue)?;
        fill(&queue, &value, 1)?;
        drop(dropped);
        drop(script.wait_until(|state| state.blocks.len() == 1));
        held.set();
        assert_eq!(read(&queue, &value)?, 1);
        Ok(())
    });
}

#[test]
fn an_event_outlives_its_dropped_queue() {
    explore(|device, script| {
        let (queue, value) = (Queue::new(device)?, word(device)?);
        // A queue that has been shared is destroyed, where another would be kept for reuse.
        queue.native()?;
        fill(&queue, &value, 6)?;
        let event = queue.record()?;
        let join = beside(move || {
            drop(queue);
            Ok(())
        });
        event.wait()?;
        assert_eq!(script.word_at(value.region().address), 6);
        join()
    });
}
