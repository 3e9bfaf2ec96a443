//! Failures of queued work, and lost devices.

use super::scripted::FAILING_VALUE;
use super::*;
use plugin_core::ErrorKind;

fn kind<T>(outcome: Result<T>) -> Option<ErrorKind> {
    outcome.err().map(|error| error.kind())
}

#[test]
fn a_failure_follows_its_output_through_queues_and_spares_earlier_work() {
    explore(|device, _| {
        let (first, second, third) = (
            Queue::new(device)?,
            Queue::new(device)?,
            Queue::new(device)?,
        );
        let (good, bad, copied) = (word(device)?, word(device)?, word(device)?);
        fill(&first, &good, 1)?;
        fill(&first, &bad, FAILING_VALUE)?;
        copy(&second, &copied, &bad)?;
        drop((first, second));
        assert_eq!(read(&third, &good)?, 1);
        assert_eq!(kind(read(&third, &copied)), Some(ErrorKind::Panicked));
        fill(&third, &copied, 2)?;
        assert_eq!(read(&Queue::new(device)?, &copied)?, 2);
        device.synchronize()
    });
}

#[test]
fn the_device_and_the_queue_each_report_a_failure_once() {
    explore(|device, _| {
        let (queue, value) = (Queue::new(device)?, word(device)?);
        fill(&queue, &value, FAILING_VALUE)?;
        let event = queue.record()?;
        let join = beside(move || event.is_finished().map(drop));
        let kinds = [
            device.synchronize(),
            device.synchronize(),
            queue.synchronize(),
            queue.synchronize(),
        ]
        .map(kind);
        assert_eq!(
            kinds,
            [
                Some(ErrorKind::Panicked),
                None,
                Some(ErrorKind::Panicked),
                None
            ]
        );
        join()
    });
}

#[test]
fn a_refusal_behind_a_callback_is_reported_and_later_work_runs() {
    explore(|device, script| {
        let (queue, refused, later) = (Queue::new(device)?, word(device)?, word(device)?);
        let held = gate(&queue)?;
        fill(&queue, &refused, 1)?;
        fill(&queue, &later, 2)?;
        // The engine tries once more, after it has emptied the pools.
        script.change(|state| state.refusals = 2);
        held.set();
        assert_eq!(kind(queue.synchronize()), Some(ErrorKind::OutOfMemory));
        assert_eq!([read(&queue, &refused)?, read(&queue, &later)?], [0, 2]);
        Ok(())
    });
}

#[test]
fn a_lost_device_keeps_its_memory_until_its_work_has_stopped() {
    explore(|device, script| {
        device.set_pool_limit(MemoryKind::Device, 0)?;
        let (queue, value) = (Queue::new(device)?, word(device)?);
        fill(&queue, &value, 1)?;
        script.change(|state| (state.is_lost, state.is_still_running) = (true, true));
        assert_eq!(kind(queue.synchronize()), Some(ErrorKind::DeviceLost));
        // The scripted device panics if the block is freed before the next line.
        drop((value, queue));
        script.change(|state| state.is_still_running = false);
        drop(script.wait_until(|state| state.blocks.is_empty()));
        Ok(())
    });
}

#[test]
fn a_backlog_is_emptied_although_a_loss_has_discarded_its_markers() {
    struct SetOnDrop(Arc<Latch>);
    impl Drop for SetOnDrop {
        fn drop(&mut self) {
            self.0.set();
        }
    }
    explore(|device, script| {
        let (queue, value) = (Queue::new(device)?, word(device)?);
        let (other, has_gone) = (Queue::new(device)?, Arc::new(Latch::new()));
        let spare = word(device)?;
        let owned = SetOnDrop(Arc::clone(&has_gone));
        fill(&queue, &value, 1)?;
        queue.call_host(Box::new(move || drop(owned)))?;
        script.change(|state| state.is_lost = true);
        let noticed = fill(&other, &spare, 2).and_then(|()| other.synchronize());
        assert_eq!(kind(noticed), Some(ErrorKind::DeviceLost));
        queue.timeline.release_finished();
        has_gone.wait();
        Ok(())
    });
}
