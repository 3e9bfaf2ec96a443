//! Each refusal names its cause, queues nothing, and leaves the queue usable.

use crate::harness::{KERNELS, Subject, assert_same, launch, load, refused};
use offload::ErrorKind::InvalidArgument;
use offload::{Grid, Result};

cases![
    wrong_arguments,
    an_empty_grid_does_nothing,
    groups_at_and_past_their_limit,
    group_sizes_at_and_past_their_limit,
    shared_memory_past_its_limit,
    ranges_and_lengths_that_do_not_match,
    things_of_another_device,
];

const AXES: [&str; 3] = ["along x", "along y", "along z"];

fn along(axis: usize, value: u64) -> [u64; 3] {
    std::array::from_fn(|index| if index == axis { value } else { 1 })
}

fn wrong_arguments(t: &Subject) -> Result<()> {
    let (x, mut y) = (t.queue.upload(&[1.0_f32])?, t.queue.upload(&[2.0_f32])?);
    let one = Grid::new(1, 1);
    for (outcome, words) in [
        (
            t.launch("saxpy", one, (3.0_f32, &x, &mut y)),
            ["3 arguments", "takes 4"],
        ),
        (
            t.launch("saxpy", one, (3.0_f32, &x, &mut y, 1_u32, 1_u32)),
            ["5 arguments", "takes 4"],
        ),
        (
            t.launch("saxpy", one, (3.0_f64, &x, &mut y, 1_u32)),
            ["8 bytes", "4 bytes"],
        ),
        (
            t.launch("saxpy", one, (3.0_f32, &x, &mut y, 1_usize)),
            ["argument 3", "4 bytes"],
        ),
        (
            t.launch("saxpy", one, (3.0_f32, 0_u64, &mut y, 1_u32)),
            ["argument 1", "takes a pointer"],
        ),
        (
            t.launch("saxpy", one, (&x, &x, &mut y, 1_u32)),
            ["argument 0", "a buffer"],
        ),
    ] {
        refused(outcome, InvalidArgument, &["`saxpy`", words[0], words[1]]);
    }
    refused(
        t.launch("empty", one, (1_u32,)),
        InvalidArgument,
        &["takes 0"],
    );
    assert_eq!(t.queue.download(&y)?, [2.0]);
    t.assert_usable()
}

fn an_empty_grid_does_nothing(t: &Subject) -> Result<()> {
    let mut counter = t.queue.upload(&[5_u32])?;
    for grid in [
        Grid::cover(0, 64),
        Grid::new([1, 0], 1),
        Grid::new([1, 1, 0], 1),
    ] {
        t.launch("bump", grid, (&mut counter,))?;
    }
    let (x, mut y) = (t.device.alloc::<f32>(0)?, t.device.alloc::<f32>(0)?);
    t.launch("saxpy", Grid::new(1, 1), (1.0_f32, &x, &mut y, 0_u32))?;
    t.launch("empty", Grid::new(1, 1), ())?;
    assert_eq!(t.queue.download(&counter)?, [5]);
    Ok(())
}

fn groups_at_and_past_their_limit(t: &Subject) -> Result<()> {
    let limits = &t.device.info().limits;
    for (axis, name) in AXES.into_iter().enumerate() {
        let limit = limits.grid_items[axis].min(limits.groups[axis].into());
        let mut groups = along(axis, limit);
        // Billions of groups take too long. With another axis empty they are checked, and not run.
        groups[(axis + 1) % 3] = u64::from(limit <= 65_535);
        t.launch("empty", Grid::new(groups, 1), ())?;
        let outcome = t.launch("empty", Grid::new(along(axis, limit + 1), 1), ());
        refused(
            outcome,
            InvalidArgument,
            &[name, &(limit + 1).to_string(), &limit.to_string()],
        );
    }
    refused(
        t.launch("empty", Grid::new(-1, 1), ()),
        InvalidArgument,
        &["along x", "-1"],
    );
    refused(
        t.launch("empty", Grid::cover(u64::MAX, 2), ()),
        InvalidArgument,
        &["along x"],
    );
    t.assert_usable()
}

fn group_sizes_at_and_past_their_limit(t: &Subject) -> Result<()> {
    let most_items = u64::from(t.kernel("ids")?.max_group_items());
    for (axis, name) in AXES.into_iter().enumerate() {
        let limit = u64::from(t.device.info().limits.group_size[axis]);
        let items = limit.min(most_items);
        let mut out = t.queue.zeros::<[u32; 12]>(items as usize)?;
        t.launch("ids", Grid::new(1, along(axis, items)), (&mut out,))?;
        let local_ids: Vec<u32> = t
            .queue
            .download(&out)?
            .iter()
            .map(|ids| ids[axis])
            .collect();
        assert_same(&local_ids, &Vec::from_iter(0..items as u32), name);

        let outcome = t.launch("ids", Grid::new(1, along(axis, limit + 1)), (&mut out,));
        refused(
            outcome,
            InvalidArgument,
            &[name, &(limit + 1).to_string(), &limit.to_string()],
        );
        refused(
            t.launch("ids", Grid::new(1, along(axis, 0)), (&mut out,)),
            InvalidArgument,
            &[name, "is 0"],
        );
    }
    let limit = t.kernel("empty")?.max_group_items();
    let outcome = t.launch("empty", Grid::new(1, [limit / 2 + 1, 2]), ());
    refused(
        outcome,
        InvalidArgument,
        &[&(limit / 2 * 2 + 2).to_string(), &limit.to_string()],
    );
    t.assert_usable()
}

fn shared_memory_past_its_limit(t: &Subject) -> Result<()> {
    let (limit, mut data) = (
        t.kernel("reverse")?.max_shared_bytes(),
        t.queue.zeros::<u32>(1)?,
    );
    for bytes in [limit + 1, (1 << 32) + 4, usize::MAX] {
        let outcome = t.launch(
            "reverse",
            Grid::new(1, 1).shared_bytes(bytes),
            (&mut data, 1_u32),
        );
        refused(
            outcome,
            InvalidArgument,
            &["shared memory", &bytes.to_string(), &limit.to_string()],
        );
    }
    t.assert_usable()
}

fn ranges_and_lengths_that_do_not_match(t: &Subject) -> Result<()> {
    let (mut four, three) = (t.queue.upload(&[1_u32, 2, 3, 4])?, t.queue.zeros::<u32>(3)?);
    refused(four.slice(2..5), InvalidArgument, &["2..5", "4 elements"]);
    refused(four.slice_mut(5..), InvalidArgument, &["4 elements"]);
    refused(four.slice(..=usize::MAX), InvalidArgument, &["4 elements"]);
    refused(
        t.queue.copy(&mut four, &three),
        InvalidArgument,
        &["12", "16"],
    );
    refused(
        t.queue.write(&mut four, &[0; 5]),
        InvalidArgument,
        &["20", "16"],
    );
    let mut short = [9; 3];
    refused(
        t.queue.read(&four, &mut short),
        InvalidArgument,
        &["16", "12"],
    );
    assert_eq!(
        (short, t.queue.download(&four)?),
        ([9; 3], vec![1, 2, 3, 4])
    );
    Ok(())
}

fn things_of_another_device(t: &Subject) -> Result<()> {
    let (ours, one) = (t.device.to_string(), Grid::new(1, 1));
    for other in t.others() {
        let (theirs, kernel) = (other.to_string(), load(&other, &KERNELS)?.kernel("empty")?);
        refused(
            launch(&t.queue, &kernel, one, ()),
            InvalidArgument,
            &[&ours, &theirs],
        );
        let mut buffer = other.alloc::<u32>(1)?;
        refused(
            t.launch("bump", one, (&mut buffer,)),
            InvalidArgument,
            &[&ours, &theirs],
        );
        let (start, end) = (other.queue()?.record_timed()?, t.queue.record_timed()?);
        refused(
            end.elapsed_since(&start),
            InvalidArgument,
            &[&ours, &theirs],
        );
    }
    t.assert_usable()
}
