//! Queues, events and callbacks. One queue is stalled, so that work without its dependency runs too early.

use crate::harness::{
    Gate, INTENDED, KERNELS, STALL, Subject, affine, eventually, launch, load, refused, stall,
};
use offload::{ErrorKind, Grid, RawPointer, Result};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{panic, thread};

cases![
    a_queue_runs_in_order,
    a_queue_runs_behind_the_caller,
    a_read_waits_for_a_write,
    a_write_waits_for_every_read,
    a_write_waits_for_a_write,
    the_host_waits_for_work_on_its_buffers,
    a_buffer_goes_back_and_forth_between_queues,
    an_event_orders_what_the_runtime_cannot_see,
    other_devices_are_waited_for,
    an_event_covers_only_the_work_before_it,
    events_measure_time,
    callbacks_run_in_their_place,
    a_callback_s_panic_is_an_error,
    a_callback_cannot_use_a_device,
];

fn a_queue_runs_in_order(t: &Subject) -> Result<()> {
    let (queue, kernel) = (&t.queue, t.kernel("affine")?);
    let (mut a, mut b) = (queue.upload(&[1_u32; 40])?, t.device.alloc::<u32>(40)?);
    let (mut pinned, mut expected) = (t.device.alloc_pinned::<u32>(40)?, [1_u32; 40]);
    stall(queue)?;
    for step in 0..20 {
        affine(queue, &kernel, &mut b, &a, (3, step))?;
        queue.fill(b.slice_mut(step as usize..=step as usize)?, step)?;
        queue.copy(&mut pinned, &b)?;
        queue.copy(&mut a, &pinned)?;
        queue.write(
            a.slice_mut(39 - step as usize..40 - step as usize)?,
            &[step],
        )?;
        expected = expected.map(|value| value.wrapping_mul(3).wrapping_add(step));
        (expected[step as usize], expected[39 - step as usize]) = (step, step);
    }
    assert_eq!(queue.download(&a)?, expected);
    Ok(())
}

fn a_queue_runs_behind_the_caller(t: &Subject) -> Result<()> {
    let (mut counter, mut pinned) = (t.queue.zeros::<u32>(1)?, t.device.alloc_pinned::<u32>(1)?);
    // A driver may wait for the device on a kernel's first launch.
    t.launch("bump", Grid::new(1, 1), (&mut counter,))?;
    t.queue.synchronize()?;
    let gate = Gate::close(&t.queue)?;
    t.launch("bump", Grid::new(1, 1), (&mut counter,))?;
    t.queue.copy(&mut pinned, &counter)?;
    let event = t.queue.record()?;
    thread::sleep(STALL);
    assert!(!event.is_finished()?);
    drop(gate);
    // Nothing waits or flushes here: the work must go on by itself.
    eventually("the event finishes", || {
        event.is_finished().is_ok_and(|finished| finished)
    });
    assert_eq!(pinned.as_slice()?, [2]);
    Ok(())
}

fn a_read_waits_for_a_write(t: &Subject) -> Result<()> {
    let (other, kernel) = (t.device.queue()?, t.kernel("affine")?);
    let (mut shared, mut out) = (t.queue.zeros::<u32>(8)?, other.zeros::<u32>(8)?);
    stall(&t.queue)?;
    t.queue.fill(&mut shared, 1)?;
    affine(&other, &kernel, &mut out, &shared, (10, 0))?;
    assert_eq!(other.download(&out)?, [10; 8], "a launch after a fill");

    stall(&t.queue)?;
    t.launch("bump", Grid::new(1, 8), (&mut shared,))?;
    other.copy(&mut out, &shared)?;
    assert_eq!(other.download(&out)?, [2; 8], "a copy after a launch");

    stall(&t.queue)?;
    t.queue.write(shared.slice_mut(2..5)?, &[3; 3])?;
    assert_eq!(
        other.download(shared.slice(4..6)?)?,
        [3, 2],
        "a read that overlaps a write"
    );
    Ok(())
}

fn a_write_waits_for_every_read(t: &Subject) -> Result<()> {
    let (fast, writer) = (t.device.queue()?, t.device.queue()?);
    let mut shared = writer.upload(&[1_u32; 8])?;
    let (mut slow_copy, mut fast_copy) = (t.device.alloc::<u32>(8)?, t.device.alloc::<u32>(8)?);
    stall(&t.queue)?;
    t.queue.copy(&mut slow_copy, &shared)?;
    fast.copy(&mut fast_copy, &shared)?;
    writer.fill(&mut shared, 2)?;
    assert_eq!(
        writer.download(&slow_copy)?,
        [1; 8],
        "the earlier reader was forgotten"
    );
    assert_eq!(writer.download(&fast_copy)?, [1; 8]);
    assert_eq!(fast.download(&shared)?, [2; 8]);
    Ok(())
}

fn a_write_waits_for_a_write(t: &Subject) -> Result<()> {
    let (other, mut shared) = (t.device.queue()?, t.device.alloc::<u32>(4)?);
    stall(&t.queue)?;
    t.queue.fill(&mut shared, 1)?;
    other.write(shared.slice_mut(1..3)?, &[2, 3])?;
    t.device.synchronize()?;
    assert_eq!(other.download(&shared)?, [1, 2, 3, 1]);
    Ok(())
}

fn the_host_waits_for_work_on_its_buffers(t: &Subject) -> Result<()> {
    let (mut pinned, mut buffer) = (
        t.device.alloc_pinned::<u32>(4)?,
        t.queue.upload(&[7_u32; 4])?,
    );
    pinned.as_mut_slice()?.fill(0);
    stall(&t.queue)?;
    t.queue.copy(&mut pinned, &buffer)?;
    assert_eq!(pinned.as_slice()?, [7; 4]);
    stall(&t.queue)?;
    t.queue.copy(&mut buffer, &pinned)?;
    pinned.as_mut_slice()?.fill(8);
    assert_eq!(t.queue.download(&buffer)?, [7; 4]);
    Ok(())
}

fn a_buffer_goes_back_and_forth_between_queues(t: &Subject) -> Result<()> {
    let (kernel, mut random) = (t.kernel("affine")?, fastrand::Rng::with_seed(5));
    let queues: Vec<_> = (0..6).map(|_| t.device.queue()).collect::<Result<_>>()?;
    let (mut from, mut to) = (t.queue.upload(&[1_u32])?, t.device.alloc::<u32>(1)?);
    let mut expected: u32 = 1;
    stall(&queues[0])?;
    for step in 0..200 {
        affine(
            &queues[random.usize(..queues.len())],
            &kernel,
            &mut to,
            &from,
            (31, step),
        )?;
        (from, to, expected) = (to, from, expected.wrapping_mul(31).wrapping_add(step));
    }
    assert_eq!(t.queue.download(&from)?, [expected]);
    Ok(())
}

fn an_event_orders_what_the_runtime_cannot_see(t: &Subject) -> Result<()> {
    let (other, kernel) = (t.device.queue()?, t.kernel("affine")?);
    let buffer = t.queue.upload(&[1_u32])?;
    let address = RawPointer(buffer.device_address());
    let step = |times: u32, plus: u32| (address, address, times, plus, 1_u32);
    stall(&t.queue)?;
    launch(&t.queue, &kernel, Grid::new(1, 1), step(1, 2))?;
    other.wait_for(&t.queue.record()?)?;
    launch(&other, &kernel, Grid::new(1, 1), step(10, 0))?;
    assert_eq!(other.download(&buffer)?, [30]);
    Ok(())
}

fn other_devices_are_waited_for(t: &Subject) -> Result<()> {
    for device in t.others() {
        let (theirs, bump) = (device.queue()?, load(&device, &KERNELS)?.kernel("bump")?);
        let (mut remote, mut local) = (theirs.upload(&[1_u32])?, t.queue.zeros::<u32>(1)?);
        stall(&theirs)?;
        launch(&theirs, &bump, Grid::new(1, 1), (&mut remote,))?;
        t.queue.copy(&mut local, &remote)?;
        assert_eq!(t.queue.download(&local)?, [2], "a copy from {device}");

        stall(&t.queue)?;
        t.queue.copy(&mut local, &remote)?;
        theirs.fill(&mut remote, 9)?;
        assert_eq!(
            t.queue.download(&local)?,
            [2],
            "{device} wrote before the copy read"
        );

        let (sender, steps) = mpsc::channel();
        let first = sender.clone();
        stall(&theirs)?;
        theirs.call_host(move || _ = first.send("theirs"))?;
        t.queue.wait_for(&theirs.record()?)?;
        t.queue.call_host(move || _ = sender.send("ours"))?;
        assert_eq!(
            Vec::from_iter(steps),
            ["theirs", "ours"],
            "an event of {device}"
        );
    }
    t.assert_usable()
}

fn an_event_covers_only_the_work_before_it(t: &Subject) -> Result<()> {
    let (other, mut buffer) = (t.device.queue()?, t.queue.zeros::<u32>(1)?);
    t.queue.fill(&mut buffer, 3)?;
    let early = t.queue.record()?;
    let gate = Gate::close(&t.queue)?;
    let late = t.queue.record()?;
    thread::scope(|scope| {
        let waiters = [(); 3].map(|()| scope.spawn(|| early.wait()));
        waiters
            .into_iter()
            .try_for_each(|waiter| waiter.join().expect("a wait does not panic"))
    })?;
    assert!(early.is_finished()? && !late.is_finished()?);
    drop(gate);
    other.wait_for(&early)?;
    other.wait_for(&late)?;
    other.synchronize()?;
    assert!(late.is_finished()?);
    Ok(())
}

fn events_measure_time(t: &Subject) -> Result<()> {
    let (began, start) = (Instant::now(), t.queue.record_timed()?);
    stall(&t.queue)?;
    t.launch("empty", Grid::new(1, 1), ())?;
    let end = t.queue.record_timed()?;
    let (elapsed, outer) = (end.elapsed_since(&start)?, began.elapsed());
    // Wide bounds, which only a wrong unit or a wrong place in the queue can break.
    assert!(
        STALL / 2 <= elapsed && elapsed <= 2 * outer,
        "{elapsed:?} for a stall of {STALL:?} within {outer:?}"
    );
    assert_eq!(start.elapsed_since(&end)?, Duration::ZERO);
    assert_eq!(end.elapsed_since(&end)?, Duration::ZERO);
    refused(
        end.elapsed_since(&t.queue.record()?),
        ErrorKind::InvalidArgument,
        &["record_timed"],
    );
    Ok(())
}

fn callbacks_run_in_their_place(t: &Subject) -> Result<()> {
    let mut pinned = t.device.alloc_pinned::<u32>(1)?;
    pinned.as_mut_slice()?[0] = 1;
    let (address, caller) = (
        pinned.as_mut_slice()?.as_mut_ptr() as usize,
        thread::current().id(),
    );
    for _ in 0..3 {
        t.launch("bump", Grid::new(1, 1), (&mut pinned,))?;
        t.queue.call_host(move || {
            assert_ne!(thread::current().id(), caller);
            thread::sleep(STALL / 4);
            // SAFETY: the launches before and after keep the buffer alive, and are ordered against this.
            unsafe { *(address as *mut u32) *= 10 };
        })?;
    }
    t.launch("bump", Grid::new(1, 1), (&mut pinned,))?;
    assert_eq!(pinned.as_slice()?, [2111]);
    Ok(())
}

fn a_callback_s_panic_is_an_error(t: &Subject) -> Result<()> {
    let mut counter = t.queue.zeros::<u32>(1)?;
    t.queue.call_host(|| panic::panic_any(INTENDED))?;
    t.launch("bump", Grid::new(1, 1), (&mut counter,))?;
    refused(t.queue.synchronize(), ErrorKind::Panicked, &[INTENDED]);
    assert_eq!(t.queue.download(&counter)?, [1]);
    t.assert_usable()
}

fn a_callback_cannot_use_a_device(t: &Subject) -> Result<()> {
    let (device, (sender, outcome)) = (t.device.clone(), mpsc::channel());
    t.queue
        .call_host(move || _ = sender.send(device.alloc::<u8>(1)))?;
    refused(
        outcome.recv().expect("the callback runs"),
        ErrorKind::WrongContext,
        &["callback"],
    );
    t.assert_usable()
}
