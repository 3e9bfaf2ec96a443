//! What only the CPU device does.

use crate::harness::{Gate, INTENDED, PATIENCE, Subject, assert_same, launch, load, refused};
use offload::{ErrorKind, Grid, Program, Result};
use offload_conformance::{fixture, kernels};
use std::panic;
use std::sync::{Arc, Condvar, Mutex};

cases![
    a_rust_kernel_sees_every_group_once,
    a_rust_kernel_s_panic_is_an_error,
    a_launch_uses_every_core,
    a_held_queue_holds_up_no_other,
    a_held_queue_takes_any_amount_of_work,
    the_system_s_compiler_builds_the_same_kernels,
    barriers_in_the_largest_group,
    items_may_end_before_a_barrier,
    atomics_on_floats,
    constants_can_be_written,
];

fn a_rust_kernel_sees_every_group_once(t: &Subject) -> Result<()> {
    let kernel = t
        .device
        .rust_kernel("visit", |group, (step, out): (u8, *mut u32)| {
            assert_eq!((group.size, group.shared.len()), ([4, 2, 1], 100));
            assert_eq!(group.shared.as_ptr() as usize % 64, 0);
            let ([x, y, z], [width, height, _]) = (group.id, group.groups);
            let index = (z * height + y) * width + x;
            // SAFETY: `out` has an element for each group.
            unsafe { *out.add(index as usize) += index * u32::from(step) + 1 };
        })?;
    let mut out = t.queue.zeros::<u32>(37 * 11 * 5)?;
    launch(
        &t.queue,
        &kernel,
        Grid::new([37, 11, 5], [4, 2]).shared_bytes(100),
        (3_u8, &mut out),
    )?;
    let expected: Vec<u32> = (0..37 * 11 * 5).map(|index| 3 * index + 1).collect();
    assert_same(&t.queue.download(&out)?, &expected, "each group's element");
    refused(
        launch(&t.queue, &kernel, Grid::new(1, 1), (3_u8, 0_u64)),
        ErrorKind::InvalidArgument,
        &["takes a pointer"],
    );
    for gpu in t.others() {
        refused(
            gpu.rust_kernel("nothing", |_, ()| {}),
            ErrorKind::Unsupported,
            &["CPU"],
        );
    }
    Ok(())
}

fn a_rust_kernel_s_panic_is_an_error(t: &Subject) -> Result<()> {
    let kernel = t.device.rust_kernel("fragile", |group, (fatal,): (u32,)| {
        if group.id[0] == fatal {
            panic::panic_any(INTENDED);
        }
    })?;
    for fatal in [0_u32, 999] {
        launch(&t.queue, &kernel, Grid::new(1000, 1), (fatal,))?;
        refused(
            t.queue.synchronize(),
            ErrorKind::Panicked,
            &["fragile", INTENDED],
        );
    }
    launch(&t.queue, &kernel, Grid::new(1000, 1), (1000_u32,))?;
    t.assert_usable()
}

fn a_launch_uses_every_core(t: &Subject) -> Result<()> {
    let cores = t.device.info().compute_units;
    let meeting = Arc::new((Mutex::new(0), Condvar::new()));
    let kernel = t.device.rust_kernel("meet", move |_, ()| {
        let (arrived, changed) = &*meeting;
        let mut arrived = arrived.lock().expect("no group panicked");
        *arrived += 1;
        changed.notify_all();
        let waited = changed.wait_timeout_while(arrived, PATIENCE, |arrived| *arrived < cores);
        assert!(
            waited.is_ok_and(|(arrived, _)| *arrived == cores),
            "the groups did not run at once"
        );
    })?;
    launch(&t.queue, &kernel, Grid::new(cores, 1), ())?;
    t.queue.synchronize()
}

fn a_held_queue_holds_up_no_other(t: &Subject) -> Result<()> {
    let held: Vec<_> = (0..2 * t.device.info().compute_units)
        .map(|_| t.device.queue())
        .collect::<Result<_>>()?;
    let gates: Vec<Gate> = held.iter().map(Gate::close).collect::<Result<_>>()?;
    t.assert_usable()?;
    drop(gates);
    held.iter().try_for_each(|queue| queue.synchronize())
}

fn a_held_queue_takes_any_amount_of_work(t: &Subject) -> Result<()> {
    let (bump, mut counter) = (t.kernel("bump")?, t.queue.zeros::<u32>(1)?);
    let gate = Gate::close(&t.queue)?;
    (0..3000).try_for_each(|_| launch(&t.queue, &bump, Grid::new(1, 1), (&mut counter,)))?;
    drop(gate);
    assert_eq!(t.queue.download(&counter)?, [3000]);
    Ok(())
}

fn the_system_s_compiler_builds_the_same_kernels(t: &Subject) -> Result<()> {
    let program = load(&t.device, &fixture("conformance.cc.so"))?;
    let clangs = load(&t.device, &fixture("conformance.so"))?;
    for name in clangs.kernel_names() {
        assert_eq!(
            program.kernel(name)?.params(),
            clangs.kernel(name)?.params(),
            "{name}"
        );
    }
    let (input, mut scaled) = (
        t.queue.upload(&Vec::from_iter(0..1000_u32))?,
        t.queue.zeros::<u32>(1024)?,
    );
    let (mut sums, mut bins) = (t.queue.zeros::<u32>(4)?, t.queue.zeros::<u32>(16)?);
    launch(
        &t.queue,
        &program.kernel("affine")?,
        Grid::new(4, 256),
        (&mut scaled, &input, 2_u32, 1_u32, 1000_u32),
    )?;
    launch(
        &t.queue,
        &program.kernel("reduce")?,
        Grid::new(4, 256),
        (&scaled, &mut sums),
    )?;
    launch(
        &t.queue,
        &program.kernel("histogram")?,
        Grid::new(10, 16),
        (&input, &mut bins),
    )?;
    // The first n odd numbers add up to n squared.
    let expected = [(0, 256), (256, 512), (512, 768), (768, 1000)]
        .map(|(start, end)| end * end - start * start);
    assert_eq!(t.queue.download(&sums)?, expected);
    assert_eq!(t.queue.download(&bins)?, [10; 16]);
    Ok(())
}

fn barriers_in_the_largest_group(t: &Subject) -> Result<()> {
    let size = t.kernel("reverse")?.max_group_items();
    let mut data = t.queue.upload(&Vec::from_iter(0..40 * size))?;
    t.launch(
        "reverse",
        Grid::new(40, size).shared_bytes(4 * size as usize),
        (&mut data, 1_u32),
    )?;
    let mirrored = |index: u32| index / size * size + (size - 1 - index % size) + index / size;
    assert_same(
        &t.queue.download(&data)?,
        &Vec::from_iter((0..40 * size).map(mirrored)),
        "each group",
    );
    Ok(())
}

fn corners(t: &Subject) -> Result<Program> {
    load(&t.device, &kernels("corners.offload"))
}

fn items_may_end_before_a_barrier(t: &Subject) -> Result<()> {
    let mut data = t.queue.upload(&[1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
    launch(
        &t.queue,
        &corners(t)?.kernel("rotate")?,
        Grid::new(1, [3, 4]),
        (&mut data, 5_u32),
    )?;
    assert_eq!(t.queue.download(&data)?, [2.0, 3.0, 4.0, 5.0, 1.0, 6.0]);
    Ok(())
}

fn atomics_on_floats(t: &Subject) -> Result<()> {
    let mut out = t.queue.zeros::<f32>(3)?;
    launch(
        &t.queue,
        &corners(t)?.kernel("float_atomics")?,
        Grid::new(1000, 70),
        (&mut out,),
    )?;
    assert_eq!(t.queue.download(&out)?, [210_000.0, -35_000.0, 6.0]);
    Ok(())
}

fn constants_can_be_written(t: &Subject) -> Result<()> {
    let program = corners(t)?;
    let (mut constant, mut relocated) = (
        program.global::<u32>("constant")?,
        program.global::<u64>("relocated")?,
    );
    t.queue.fill(&mut constant, 30)?;
    t.queue.write(relocated.slice_mut(..1)?, &[40])?;
    assert_eq!(t.queue.download(&constant)?, [30]);
    assert_eq!(
        t.queue.download(&relocated)?,
        [40, constant.device_address()]
    );
    // The loader would find this one in the C library.
    refused(
        program.global::<u8>("environ"),
        ErrorKind::NotFound,
        &["environ"],
    );
    Ok(())
}
