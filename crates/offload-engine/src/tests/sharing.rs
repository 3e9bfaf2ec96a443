//! Streams to which another library adds work.

use super::*;

#[test]
fn a_wait_covers_foreign_work_while_another_thread_adds_markers() {
    explore(|device, script| {
        let (queue, value) = (Arc::new(Queue::new(device)?), word(device)?);
        let (stream, address, shared) =
            (queue.native()?, value.expose_address(), Arc::clone(&queue));
        let join = beside(move || (0..2).try_for_each(|_| shared.record().map(drop)));
        script.foreign_fill(stream, address, 5);
        queue.synchronize()?;
        assert_eq!(script.word_at(address), 5);
        join()
    });
}

#[test]
fn memory_outlives_foreign_work_while_its_queue_is_dropped() {
    explore(|device, script| {
        let (queue, value) = (Queue::new(device)?, word(device)?);
        script.foreign_fill(queue.native()?, value.expose_address(), 5);
        let join = beside(move || {
            drop(queue);
            Ok(())
        });
        drop(value);
        // The scripted device panics if the fill finds its block freed.
        device.empty_pools()?;
        assert!(script.state().blocks.is_empty());
        join()
    });
}

#[test]
fn sharing_a_held_queue_keeps_the_order_and_does_not_wait() {
    explore(|device, script| {
        let (first, second) = (Queue::new(device)?, Queue::new(device)?);
        let (value, copied) = (word(device)?, word(device)?);
        let held = gate(&first)?;
        fill(&first, &value, 1)?;
        copy(&second, &copied, &value)?;
        second.call_host(Box::new(|| ()))?;
        script.foreign_fill(second.native()?, value.expose_address(), 2);
        held.set();
        assert_eq!([read(&second, &copied)?, read(&second, &value)?], [1, 2]);
        Ok(())
    });
}

#[test]
fn an_adopted_stream_is_not_used_once_its_queue_is_dropped() {
    explore(|device, script| {
        device.set_pool_limit(MemoryKind::Device, 0)?;
        let (value, unused) = (word(device)?, word(device)?);
        script.with_foreign_stream(|stream| {
            // SAFETY: the stream outlives the queue.
            fill(&unsafe { Queue::adopt(device, stream) }?, &value, 5)
        })?;
        // A free asks whether the device is idle. The scripted device panics if it asks the stream.
        drop(unused);
        drop(script.wait_until(|state| state.blocks.len() == 1));
        assert_eq!(read(&Queue::new(device)?, &value)?, 5);
        Ok(())
    });
}
