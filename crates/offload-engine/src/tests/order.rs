//! Order between queues, and waits that must not depend on later work.

use super::*;
use std::task::{Context, Poll, Wake, Waker};

/// This is the example of the timeline's documentation.
#[test]
fn a_queue_reads_early_output_while_later_output_is_held() {
    explore(|device, _| {
        let (a, b) = (Queue::new(device)?, Queue::new(device)?);
        let (x, y, copied) = (word(device)?, word(device)?, word(device)?);
        fill(&a, &x, 1)?;
        let held = gate(&a)?;
        fill(&a, &y, 2)?;
        assert_eq!(read(&b, &x)?, 1);
        copy(&b, &copied, &y)?;
        assert!(!b.record()?.is_finished()?);
        held.set();
        assert_eq!(read(&a, &copied)?, 2);
        Ok(())
    });
}

/// The thread that serves the later job may already be asleep, behind the callback.
#[test]
fn a_job_for_a_completed_point_does_not_wait_for_a_later_one() {
    explore(|device, _| {
        let (queue, value) = (Queue::new(device)?, word(device)?);
        fill(&queue, &value, 1)?;
        let early = queue.timeline.end();
        let held = gate(&queue)?;
        queue.timeline.end().then(drop);
        assert_eq!(read(&Queue::new(device)?, &value)?, 1);
        early.then(move |_| held.set());
        queue.synchronize()
    });
}

#[test]
fn a_write_waits_for_the_reads_of_other_threads() {
    explore(|device, _| {
        let (shared, writer) = (word(device)?, Queue::new(device)?);
        fill(&writer, &shared, 1)?;
        let copies = [word(device)?, word(device)?];
        let readers = copies.clone().map(|to| {
            let (device, from) = (device.clone(), shared.clone());
            beside(move || copy(&Queue::new(&device)?, &to, &from))
        });
        readers.into_iter().try_for_each(|join| join())?;
        fill(&writer, &shared, 2)?;
        let values = [
            read(&writer, &copies[0])?,
            read(&writer, &copies[1])?,
            read(&writer, &shared)?,
        ];
        assert_eq!(values, [1, 1, 2]);
        Ok(())
    });
}

#[test]
fn a_callback_reads_what_its_queue_waited_for() {
    explore(|device, script| {
        let (writer, queue) = (Queue::new(device)?, Queue::new(device)?);
        let (value, pinned) = (
            word(device)?,
            Memory::allocate(device, MemoryKind::Pinned, 4)?,
        );
        fill(&writer, &value, 7)?;
        copy(&writer, &pinned, &value)?;
        queue.wait_for(&writer.record()?)?;
        let script = Arc::clone(script);
        queue.call_host(Box::new(move || {
            pinned.region().wait_for_host(false).unwrap();
            assert_eq!(script.word_at(pinned.region().address), 7);
        }))?;
        queue.synchronize()
    });
}

#[test]
fn callbacks_of_two_queues_may_wait_for_each_other() {
    explore(|device, _| {
        let (first, second, value) = (Queue::new(device)?, Queue::new(device)?, word(device)?);
        let held = gate(&first)?;
        fill(&first, &value, 3)?;
        second.call_host(Box::new(move || held.set()))?;
        assert_eq!(read(&second, &value)?, 3);
        Ok(())
    });
}

#[test]
fn a_future_of_an_early_event_wakes_while_a_later_one_is_awaited() {
    struct SetLatch(Latch);
    impl Wake for SetLatch {
        fn wake(self: Arc<Self>) {
            self.0.set();
        }
    }
    explore(|device, script| {
        let (queue, value) = (Queue::new(device)?, word(device)?);
        fill(&queue, &value, 4)?;
        let (early, held, late) = (queue.record()?, gate(&queue)?, queue.record()?);
        let poll = |event: &crate::Event| {
            let (woken, future) = (Arc::new(SetLatch(Latch::new())), event.completion());
            let waker = Waker::from(Arc::clone(&woken));
            let first = std::pin::pin!(future).poll(&mut Context::from_waker(&waker));
            matches!(first, Poll::Pending).then_some(woken)
        };
        let (late_woken, early_woken) = (poll(&late).unwrap(), poll(&early));
        early_woken.inspect(|woken| woken.0.wait());
        assert_eq!(script.word_at(value.region().address), 4);
        held.set();
        late_woken.0.wait();
        assert!(late.is_finished()?);
        Ok(())
    });
}
