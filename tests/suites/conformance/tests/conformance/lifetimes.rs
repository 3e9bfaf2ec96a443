//! Anything may be dropped at any time, on any thread.

use crate::harness::{Gate, KERNELS, STALL, Subject, affine, eventually, launch, load, stall};
use offload::{Grid, Result};
use std::sync::Arc;
use std::thread;

cases![
    memory_in_use_is_not_handed_out,
    a_drop_does_not_wait,
    an_owner_outlives_the_work_on_its_memory,
    every_drop_order,
    a_callback_may_drop_anything,
    many_threads_allocate_launch_and_free,
    many_threads_share_a_queue,
];

fn memory_in_use_is_not_handed_out(t: &Subject) -> Result<()> {
    let other = t.device.queue()?;
    t.device.empty_pools()?;
    let (source, mut pinned) = (
        t.queue.upload(&[1_u32; 500])?,
        t.device.alloc_pinned::<u32>(500)?,
    );
    let mut out = t.device.alloc::<u32>(1000)?;
    pinned.as_mut_slice()?.fill(2);
    stall(&t.queue)?;
    t.queue.copy(out.slice_mut(..500)?, &source)?;
    t.queue.copy(out.slice_mut(500..)?, &pinned)?;
    drop((source, pinned));
    t.device.alloc_pinned::<u32>(500)?.as_mut_slice()?.fill(9);
    other.upload(&[9_u32; 500])?;
    other.synchronize()?;
    assert!(t.queue.download(&out)? == [[1; 500], [2; 500]].concat());
    Ok(())
}

fn a_drop_does_not_wait(t: &Subject) -> Result<()> {
    let (queue, program) = (t.device.queue()?, load(&t.device, &KERNELS)?);
    let (kernel, source) = (
        program.kernel("affine")?,
        t.device.register(vec![4_u32; 8])?,
    );
    let (mut middle, mut out) = (t.device.alloc::<u32>(8)?, t.device.alloc::<u32>(8)?);
    // A driver may wait for the device on a kernel's first launch.
    affine(&queue, &kernel, &mut out, &middle, (0, 0))?;
    queue.synchronize()?;
    let gate = Gate::close(&queue)?;
    queue.copy(&mut middle, &source)?;
    affine(&queue, &kernel, &mut out, &middle, (2, 1))?;
    let event = queue.record()?;
    drop((queue, program, kernel, source, middle));
    assert!(!event.is_finished()?);
    drop(gate);
    assert_eq!(t.queue.download(&out)?, [9; 8]);
    event.wait()
}

fn an_owner_outlives_the_work_on_its_memory(t: &Subject) -> Result<()> {
    let owner = Arc::new(t.queue.upload(&[5_u32])?);
    let mut out = t.queue.zeros::<u32>(1)?;
    t.queue.synchronize()?;
    // SAFETY: the owner keeps the range alive, and its own work has finished.
    let adopted = unsafe {
        t.device
            .adopt_buffer::<u32>(owner.device_address(), 1, Arc::clone(&owner))?
    };
    let gate = Gate::close(&t.queue)?;
    t.queue.copy(&mut out, &adopted)?;
    drop(adopted);
    thread::sleep(STALL);
    assert_eq!(Arc::strong_count(&owner), 2);
    drop(gate);
    eventually("the owner is dropped", || Arc::strong_count(&owner) == 1);
    assert_eq!(t.queue.download(&out)?, [5]);
    Ok(())
}

fn every_drop_order(t: &Subject) -> Result<()> {
    let saxpy_alone = offload_conformance::kernels("saxpy.offload");
    let mut y = t.queue.zeros::<f32>(1)?;
    for order in 0..24 {
        let (queue, program) = (t.device.queue()?, load(&t.device, &saxpy_alone)?);
        let (kernel, x) = (program.kernel("saxpy")?, queue.upload(&[order as f32])?);
        queue.call_host(|| thread::sleep(STALL / 8))?;
        launch(
            &queue,
            &kernel,
            Grid::new(1, 1),
            (1.0_f32, &x, &mut y, 1_u32),
        )?;
        let mut things: Vec<Box<dyn Send>> = vec![
            Box::new(queue),
            Box::new(program),
            Box::new(kernel),
            Box::new(x),
        ];
        let mut digits = order;
        while let len @ 1.. = things.len() {
            let thing = things.remove(digits % len);
            digits /= len;
            match (order + len) % 2 {
                0 => drop(thing),
                _ => thread::spawn(move || drop(thing))
                    .join()
                    .expect("a drop does not panic"),
            }
        }
    }
    assert_eq!(t.queue.download(&y)?, [(0..24).sum::<u32>() as f32]);
    Ok(())
}

fn a_callback_may_drop_anything(t: &Subject) -> Result<()> {
    let (queue, kernel) = (
        Arc::new(t.device.queue()?),
        load(&t.device, &KERNELS)?.kernel("bump")?,
    );
    let (source, mut out) = (t.device.register(vec![3_u32])?, t.device.alloc::<u32>(1)?);
    stall(&queue)?;
    queue.copy(&mut out, &source)?;
    launch(&queue, &kernel, Grid::new(1, 1), (&mut out,))?;
    let everything = (
        Arc::clone(&queue),
        kernel,
        source,
        queue.record_timed()?,
        t.device.alloc_pinned::<u8>(1)?,
    );
    queue.call_host(move || drop(everything))?;
    let done = queue.record()?;
    drop(queue);
    done.wait()?;
    assert_eq!(t.queue.download(&out)?, [4]);
    Ok(())
}

fn on_threads(count: u32, work: impl Fn(u32) -> Result<()> + Sync) -> Result<()> {
    thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> = (0..count)
            .map(|index| scope.spawn(move || work(index)))
            .collect();
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().expect("the thread's checks hold"))
    })
}

fn many_threads_allocate_launch_and_free(t: &Subject) -> Result<()> {
    let (device, program) = (&t.device, t.program()?);
    on_threads(8, |thread| {
        let (kernel, mut random) = (
            program.kernel("affine")?,
            fastrand::Rng::with_seed(thread.into()),
        );
        for round in 0..25 {
            let (queue, len) = (device.queue()?, random.usize(1..100));
            let (from, mut to) = (queue.upload(&vec![round; len])?, device.alloc::<u32>(len)?);
            affine(&queue, &kernel, &mut to, &from, (100, thread))?;
            drop(from);
            assert_eq!(queue.download(&to)?, vec![100 * round + thread; len]);
        }
        Ok(())
    })
}

fn many_threads_share_a_queue(t: &Subject) -> Result<()> {
    let (queue, bump) = (&t.queue, t.kernel("bump")?);
    on_threads(4, |thread| {
        let mut counter = queue.upload(&[1000 * thread])?;
        for round in 1..=4 {
            (0..25).try_for_each(|_| launch(queue, &bump, Grid::new(1, 1), (&mut counter,)))?;
            assert_eq!(queue.download(&counter)?, [1000 * thread + 25 * round]);
        }
        Ok(())
    })
}
