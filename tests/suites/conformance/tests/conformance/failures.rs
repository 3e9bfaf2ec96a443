//! A failure reaches whoever next waits for that work or reads its output, and no one else.

use crate::harness::{INTENDED, Subject, eventually, launch, refused};
use offload::{Backend, ErrorKind, Event, Grid, HostBuffer, MemoryKind, Queue, Result};
use std::panic;

cases![
    a_queue_s_next_wait_reports_its_failure_once,
    a_queue_reports_a_failure_that_others_have_seen,
    a_device_reports_the_failure_of_a_dropped_queue,
    polling_takes_no_failure,
    a_device_does_not_repeat_what_a_reader_was_told,
    reading_the_output_of_failed_work_fails,
    a_failure_follows_a_copy,
    a_failure_follows_a_wait_for_its_event,
    what_came_before_a_failure_is_sound,
    overwriting_a_buffer_clears_its_failure,
    a_freed_block_carries_no_failure,
    work_after_a_reported_failure_is_not_blamed,
];

/// What the failed work leaves in its output.
const OUTPUT: [u32; 4] = [7; 4];

/// Adds work that panics, and returns a buffer that is written at or behind that work.
type Fail<'a> = &'a dyn Fn(&Queue) -> Result<HostBuffer<u32>>;

/// Runs `check` with a fresh queue for each way in which work on this device can panic.
fn for_each_cause(t: &Subject, check: impl Fn(Queue, Fail<'_>) -> Result<()>) -> Result<()> {
    /// Takes what a check leaves unreported, so that it does not reach the next.
    struct TakeFailures<'a>(&'a Subject);
    impl Drop for TakeFailures<'_> {
        fn drop(&mut self) {
            _ = (0..4).find(|_| self.0.device.synchronize().is_ok());
        }
    }
    let run = |fail: Fail<'_>| {
        let _take_failures = TakeFailures(t);
        check(t.device.queue()?, fail)
    };
    run(&|queue| {
        let mut out = t.device.alloc_pinned(OUTPUT.len())?;
        queue.call_host(|| panic::panic_any(INTENDED))?;
        queue.fill(&mut out, OUTPUT[0])?;
        Ok(out)
    })?;
    // Once the queue is idle, the calling thread could make this write without the queue.
    run(&|queue| {
        let mut out = t.device.alloc_pinned(OUTPUT.len())?;
        queue.call_host(|| panic::panic_any(INTENDED))?;
        poll_to_the_end(&queue.record()?);
        queue.write(&mut out, &OUTPUT)?;
        Ok(out)
    })?;
    if t.device.backend() != Backend::Host {
        return Ok(());
    }
    let kernel = t
        .device
        .rust_kernel("fail", |_, (out,): (*mut [u32; 4],)| {
            // SAFETY: the buffer has four elements, and there is one group.
            unsafe { *out = OUTPUT };
            panic::panic_any(INTENDED);
        })?;
    run(&|queue| {
        let mut out = t.device.alloc_pinned(OUTPUT.len())?;
        launch(queue, &kernel, Grid::new(1, 1), (&mut out,))?;
        Ok(out)
    })
}

#[track_caller]
fn reports<T>(outcome: Result<T>) {
    refused(outcome, ErrorKind::Panicked, &[INTENDED]);
}

fn poll_to_the_end(event: &Event) {
    eventually("the work ends", || event.is_finished().unwrap_or(true));
}

fn a_queue_s_next_wait_reports_its_failure_once(t: &Subject) -> Result<()> {
    type Wait<'a> = &'a dyn Fn(&Queue) -> Result<()>;
    let unrelated = t.queue.upload(&[1_u32])?;
    let waits: [Wait<'_>; 3] = [
        &Queue::synchronize,
        &|queue| queue.record()?.wait(),
        &|queue| queue.download(&unrelated).map(drop),
    ];
    for wait in waits {
        for_each_cause(t, |queue, fail| {
            let out = fail(&queue)?;
            reports(wait(&queue));
            wait(&queue)?;
            assert_eq!(out.as_slice()?, OUTPUT);
            assert_eq!(t.queue.download(&out)?, OUTPUT);
            t.device.synchronize()
        })?;
    }
    Ok(())
}

fn a_queue_reports_a_failure_that_others_have_seen(t: &Subject) -> Result<()> {
    for_each_cause(t, |queue, fail| {
        let out = fail(&queue)?;
        reports(t.device.synchronize());
        t.device.synchronize()?;
        reports(out.as_slice());
        reports(queue.synchronize());
        assert_eq!(queue.download(&out)?, OUTPUT);
        Ok(())
    })
}

fn a_device_reports_the_failure_of_a_dropped_queue(t: &Subject) -> Result<()> {
    for has_ended in [false, true] {
        for_each_cause(t, |queue, fail| {
            fail(&queue)?;
            if has_ended {
                poll_to_the_end(&queue.record()?);
            }
            drop(queue);
            let next = t.device.queue()?;
            assert_eq!(next.download(&next.upload(&[3_u32])?)?, [3]);
            reports(t.device.synchronize());
            t.device.synchronize()
        })?;
    }
    Ok(())
}

fn polling_takes_no_failure(t: &Subject) -> Result<()> {
    for_each_cause(t, |queue, fail| {
        let (out, event) = (fail(&queue)?, queue.record()?);
        poll_to_the_end(&event);
        reports(t.device.synchronize());
        poll_to_the_end(&event);
        reports(event.wait());
        assert_eq!(out.as_slice()?, OUTPUT);
        Ok(())
    })
}

fn a_device_does_not_repeat_what_a_reader_was_told(t: &Subject) -> Result<()> {
    for_each_cause(t, |queue, fail| {
        let out = fail(&queue)?;
        drop(queue);
        reports(out.as_slice());
        t.device.synchronize()
    })
}

fn reading_the_output_of_failed_work_fails(t: &Subject) -> Result<()> {
    for is_dropped in [false, true] {
        for_each_cause(t, |queue, fail| {
            let out = fail(&queue)?;
            poll_to_the_end(&queue.record()?);
            let _kept = (!is_dropped).then_some(queue);
            reports(t.device.queue()?.download(&out));
            reports(out.as_slice());
            Ok(())
        })?;
    }
    Ok(())
}

fn a_failure_follows_a_copy(t: &Subject) -> Result<()> {
    for has_ended in [false, true] {
        for_each_cause(t, |queue, fail| {
            let (copier, reader) = (t.device.queue()?, t.device.queue()?);
            let (out, mut copy) = (fail(&queue)?, t.device.alloc::<u32>(OUTPUT.len())?);
            if has_ended {
                poll_to_the_end(&queue.record()?);
            }
            let copied = copier.copy(&mut copy, &out);
            reports(copied.and_then(|()| reader.download(&copy)));
            reports(queue.synchronize());
            Ok(())
        })?;
    }
    Ok(())
}

fn a_failure_follows_a_wait_for_its_event(t: &Subject) -> Result<()> {
    for has_ended in [false, true] {
        for_each_cause(t, |queue, fail| {
            fail(&queue)?;
            let (waiter, event) = (t.device.queue()?, queue.record()?);
            if has_ended {
                poll_to_the_end(&event);
            }
            waiter.wait_for(&event)?;
            let behind = waiter.upload(&[3_u32])?;
            reports(waiter.synchronize());
            reports(queue.synchronize());
            assert_eq!(waiter.download(&behind)?, [3]);
            Ok(())
        })?;
    }
    Ok(())
}

fn what_came_before_a_failure_is_sound(t: &Subject) -> Result<()> {
    for_each_cause(t, |queue, fail| {
        let mut early = t.device.alloc_pinned::<u32>(2)?;
        queue.fill(&mut early, 3)?;
        let before = queue.record()?;
        fail(&queue)?;
        poll_to_the_end(&queue.record()?);
        before.wait()?;
        assert_eq!(early.as_slice()?, [3; 2]);
        t.queue.wait_for(&before)?;
        assert_eq!(t.queue.download(&early)?, [3; 2]);
        reports(queue.synchronize());
        Ok(())
    })
}

fn overwriting_a_buffer_clears_its_failure(t: &Subject) -> Result<()> {
    for_each_cause(t, |queue, fail| {
        let mut out = fail(&queue)?;
        t.queue.fill(&mut out, 8)?;
        assert_eq!(out.as_slice()?, [8; 4]);
        assert_eq!(t.queue.download(&out)?, [8; 4]);
        reports(queue.synchronize());
        Ok(())
    })
}

fn a_freed_block_carries_no_failure(t: &Subject) -> Result<()> {
    let reuses = || Ok::<_, offload::Error>(t.device.pool_stats(MemoryKind::Pinned)?.reuses);
    for_each_cause(t, |queue, fail| {
        t.device.empty_pools()?;
        let out = fail(&queue)?;
        poll_to_the_end(&queue.record()?);
        drop(out);
        let before = reuses()?;
        let mut next = t.device.alloc_pinned::<u32>(OUTPUT.len())?;
        assert_eq!(reuses()?, before + 1, "the block was not reused");
        t.queue.fill(next.slice_mut(..1)?, 8)?;
        assert_eq!(next.as_slice()?[0], 8);
        assert_eq!(t.queue.download(&next)?[0], 8);
        reports(queue.synchronize());
        Ok(())
    })
}

fn work_after_a_reported_failure_is_not_blamed(t: &Subject) -> Result<()> {
    for is_told_to_a_reader in [true, false] {
        for_each_cause(t, |queue, fail| {
            let out = fail(&queue)?;
            reports(match is_told_to_a_reader {
                true => out.as_slice().map(drop),
                false => t.device.synchronize(),
            });
            let mut later = t.device.alloc_pinned::<u32>(2)?;
            queue.fill(&mut later, 8)?;
            assert_eq!(later.as_slice()?, [8; 2]);
            assert_eq!(t.queue.download(&later)?, [8; 2]);
            reports(queue.synchronize());
            Ok(())
        })?;
    }
    Ok(())
}
