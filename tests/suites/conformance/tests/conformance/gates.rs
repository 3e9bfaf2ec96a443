//! A callback that waits for the caller holds up only its own queue and what depends on it.

use crate::harness::{
    Gate, KERNELS, KINDS, Subject, assert_same, launch, load, random_bytes, while_held,
};
use crate::pool_limit::PoolLimit;
use offload::{Device, Grid, Result, Runtime};
use std::sync::mpsc;

cases![
    a_gate_holds_up_no_other_callback,
    a_gate_holds_up_no_load_or_first_launch,
    a_gate_holds_up_no_free,
    a_gate_holds_up_no_unload,
    a_held_queue_takes_twenty_thousand_operations,
    a_held_queue_takes_hundreds_of_small_writes,
    a_held_queue_takes_a_large_write,
    a_held_queue_takes_replays_with_their_own_arguments,
    a_held_queue_is_waited_for_on_other_devices,
    a_held_queue_takes_copies_between_devices,
];

/// Every other device, and one that shares nothing with this one, as another vendor's would.
fn other_devices(t: &Subject) -> Result<Vec<Device>> {
    Ok(t.others().chain([Runtime::new().select("cpu")?]).collect())
}

fn a_gate_holds_up_no_other_callback(t: &Subject) -> Result<()> {
    let held: Vec<_> = (0..8).map(|_| t.device.queue()).collect::<Result<_>>()?;
    let gates: Vec<Gate> = held.iter().map(Gate::close).collect::<Result<_>>()?;
    let (sender, steps) = mpsc::channel();
    for step in 0..3 {
        let sender = sender.clone();
        t.queue.call_host(move || _ = sender.send(step))?;
    }
    t.queue.synchronize()?;
    assert_eq!(Vec::from_iter(steps.try_iter()), [0, 1, 2]);
    drop(gates);
    held.iter().try_for_each(|queue| queue.synchronize())
}

fn a_gate_holds_up_no_load_or_first_launch(t: &Subject) -> Result<()> {
    // Loading and the first launch both happen in `assert_usable`.
    while_held(&t.device.queue()?, || t.assert_usable())
}

fn a_gate_holds_up_no_free(t: &Subject) -> Result<()> {
    let _limits: Vec<PoolLimit> = (KINDS.iter())
        .map(|&kind| PoolLimit::set(&t.device, kind, 0))
        .collect::<Result<_>>()?;
    while_held(&t.device.queue()?, || {
        for round in 0..3_u32 {
            let mut pinned = t.device.alloc_pinned::<u32>(8)?;
            let mut managed = t.device.alloc_managed::<u32>(8)?;
            let mut registered = t.device.register(vec![0; 8])?;
            t.queue.copy(&mut pinned, &t.queue.filled(8, round + 1)?)?;
            t.queue.copy(&mut managed, &pinned)?;
            t.queue.copy(&mut registered, &managed)?;
            assert_eq!(registered.into_vec()?, [round + 1; 8]);
        }
        t.device.empty_pools()?;
        t.assert_usable()
    })
}

fn a_gate_holds_up_no_unload(t: &Subject) -> Result<()> {
    let (program, mut counter) = (load(&t.device, &KERNELS)?, t.queue.upload(&[1_u32])?);
    let bump = program.kernel("bump")?;
    launch(&t.queue, &bump, Grid::new(1, 1), (&mut counter,))?;
    drop(bump);
    while_held(&t.device.queue()?, || program.unload())?;
    assert_eq!(t.queue.download(&counter)?, [2]);
    Ok(())
}

fn a_held_queue_takes_twenty_thousand_operations(t: &Subject) -> Result<()> {
    let (bump, mut counter) = (t.kernel("bump")?, t.queue.zeros::<u32>(1)?);
    let mut history = t.device.alloc::<u32>(200)?;
    while_held(&t.queue, || {
        for round in 0..200 {
            for _ in 0..99 {
                launch(&t.queue, &bump, Grid::new(1, 1), (&mut counter,))?;
            }
            t.queue.copy(history.slice_mut(round..=round)?, &counter)?;
        }
        Ok(())
    })?;
    let expected = Vec::from_iter((1..=200).map(|round| 99 * round));
    assert_same(&t.queue.download(&history)?, &expected, "each count");
    Ok(())
}

fn a_held_queue_takes_hundreds_of_small_writes(t: &Subject) -> Result<()> {
    // Each write but the last is partly overwritten by the next.
    let sizes = [4, 100, 5000, 70_000].into_iter().cycle().take(400);
    let mut expected = random_bytes(0, 71_000);
    let mut buffer = t.queue.upload(&expected)?;
    while_held(&t.queue, || {
        for (start, size) in sizes.enumerate() {
            let (range, bytes) = (start..start + size, random_bytes(start as u64, size));
            t.queue.write(buffer.slice_mut(range.clone())?, &bytes)?;
            expected[range].copy_from_slice(&bytes);
        }
        Ok(())
    })?;
    assert_same(&t.queue.download(&buffer)?, &expected, "the writes");
    Ok(())
}

fn a_held_queue_takes_a_large_write(t: &Subject) -> Result<()> {
    const BYTES: usize = 40 << 20;
    let (mut buffer, mut source) = (t.device.alloc::<u8>(BYTES)?, random_bytes(1, BYTES));
    while_held(&t.queue, || {
        t.queue.write(&mut buffer, &source)?;
        source.fill(0);
        Ok(())
    })?;
    let found = t.queue.download(&buffer)?;
    assert_same(&found, &random_bytes(1, BYTES), "the write");
    Ok(())
}

fn a_held_queue_takes_replays_with_their_own_arguments(t: &Subject) -> Result<()> {
    let (mut state, mut next) = (t.queue.zeros::<u32>(1)?, t.device.alloc::<u32>(1)?);
    let mut recording = t.device.record_graph()?;
    let arguments = (&mut next, &state, 31_u32, 0_u32, 1_u32);
    let fold = recording.launch(&t.kernel("affine")?, Grid::new(1, 1), arguments)?;
    recording.copy(&mut state, &next)?;
    let mut graph = recording.build()?;
    while_held(&t.queue, || {
        for plus in 1..=100_u32 {
            graph.set_argument(fold, 3, plus)?;
            // SAFETY: both buffers have the one element, and the host holds no slice.
            unsafe { graph.replay(&t.queue) }?;
        }
        graph.set_argument(fold, 3, 0_u32)?;
        drop(graph);
        Ok(())
    })?;
    let expected = (1..=100).fold(0_u32, |sum, plus| sum.wrapping_mul(31).wrapping_add(plus));
    assert_eq!(t.queue.download(&state)?, [expected]);
    Ok(())
}

fn a_held_queue_is_waited_for_on_other_devices(t: &Subject) -> Result<()> {
    for device in other_devices(t)? {
        let (theirs, (sender, steps)) = (device.queue()?, mpsc::channel());
        while_held(&t.queue, || {
            for step in 0..4 {
                let (ahead, behind) = match step % 2 {
                    0 => (&t.queue, &theirs),
                    _ => (&theirs, &t.queue),
                };
                let sender = sender.clone();
                behind.wait_for(&ahead.record()?)?;
                behind.call_host(move || _ = sender.send(step))?;
            }
            assert_eq!(steps.try_recv().ok(), None, "{device} did not wait");
            Ok(())
        })?;
        assert_eq!(Vec::from_iter(steps.try_iter()), [0, 1, 2, 3], "{device}");
    }
    Ok(())
}

fn a_held_queue_takes_copies_between_devices(t: &Subject) -> Result<()> {
    for device in other_devices(t)? {
        let (theirs, bytes) = (device.queue()?, random_bytes(2, 300_000));
        let mut local = t.device.alloc::<u8>(bytes.len())?;
        let mut remote = device.alloc::<u8>(bytes.len())?;
        let mut expected = bytes.clone();
        while_held(&t.queue, || {
            t.queue.write(&mut local, &bytes)?;
            // Each queue copies once in each direction, and each copy gains one changed byte.
            for (round, queue) in [&t.queue, &theirs].into_iter().enumerate() {
                let (first, second) = (2 * round, 2 * round + 1);
                queue.copy(&mut remote, &local)?;
                theirs.write(remote.slice_mut(first..=first)?, &[!bytes[first]])?;
                queue.copy(&mut local, &remote)?;
                t.queue
                    .write(local.slice_mut(second..=second)?, &[!bytes[second]])?;
                (expected[first], expected[second]) = (!bytes[first], !bytes[second]);
            }
            Ok(())
        })?;
        assert_same(&t.queue.download(&local)?, &expected, &device);
    }
    Ok(())
}
