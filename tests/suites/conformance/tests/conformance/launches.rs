//! Grids, arguments, shared memory and atomics.

use crate::allocator::allocations;
use crate::harness::{Subject, assert_same, launch, random_words};
use bytemuck::{Pod, Zeroable};
use offload::{Argument, Backend, Grid, Result};

cases![
    saxpy_stops_at_its_length,
    ids_and_sizes_in_one_to_three_dimensions,
    a_struct_by_value,
    arguments_keep_their_alignment,
    twenty_arguments,
    arguments_built_at_run_time,
    each_launch_keeps_its_own_arguments,
    a_barrier_reduction,
    dynamic_shared_memory_up_to_its_limit,
    atomics_on_shared_memory,
    occupancy_follows_the_limits,
    a_launch_allocates_nothing,
];

fn saxpy_stops_at_its_length(t: &Subject) -> Result<()> {
    let values: Vec<f32> = (0..1100).map(|i| i as f32).collect();
    let x = t.queue.upload(&values)?;
    for (n, group) in [(1000_u32, 256), (1, 64), (67, 1), (515, 100)] {
        let mut y = t.queue.upload(&[1.0_f32; 1100])?;
        t.launch("saxpy", Grid::cover(n, group), (2.0_f32, &x, &mut y, n))?;
        let expected: Vec<f32> = values
            .iter()
            .map(|&x| if x < n as f32 { 2.0 * x + 1.0 } else { 1.0 })
            .collect();
        assert_same(&t.queue.download(&y)?, &expected, (n, group));
    }
    Ok(())
}

fn ids_and_sizes_in_one_to_three_dimensions(t: &Subject) -> Result<()> {
    let shapes: [([u32; 3], [u32; 3]); 5] = [
        ([3, 1, 1], [70, 1, 1]),
        ([2, 3, 1], [8, 5, 1]),
        ([2, 3, 4], [4, 3, 2]),
        ([1, 1, 3], [1, 1, 2]),
        ([1, 1, 1], [1, 1, 1]),
    ];
    for (groups, size) in shapes {
        let [width, height, depth] = [0, 1, 2].map(|axis| groups[axis] * size[axis]);
        let ids = |item: u32| {
            let place = [item % width, item / width % height, item / width / height];
            let local = [0, 1, 2].map(|axis| place[axis] % size[axis]);
            [
                local,
                [0, 1, 2].map(|axis| place[axis] / size[axis]),
                size,
                groups,
            ]
        };
        let expected: Vec<[[u32; 3]; 4]> = (0..width * height * depth).map(ids).collect();
        let mut out = t.queue.zeros::<[[u32; 3]; 4]>(expected.len())?;
        t.launch("ids", Grid::new(groups, size), (&mut out,))?;
        assert_same(&t.queue.download(&out)?, &expected, (groups, size));
    }
    Ok(())
}

fn a_struct_by_value(t: &Subject) -> Result<()> {
    #[derive(Clone, Copy, Pod, Zeroable)]
    #[repr(C)]
    struct Record(u32, u16, u8, u8, [u64; 3]);

    let record = Record(0xdead_beef, 0xfeed, 0x81, 7, [1 << 40, u64::MAX, 3]);
    let mut out = t.queue.zeros::<u64>(7)?;
    t.launch("by_value", Grid::new(1, 1), (record, &mut out))?;
    assert_eq!(
        t.queue.download(&out)?,
        [0xdead_beef, 0xfeed, 0x81, 7, 1 << 40, u64::MAX, 3]
    );
    Ok(())
}

fn arguments_keep_their_alignment(t: &Subject) -> Result<()> {
    let mut out = t.queue.zeros::<u64>(9)?;
    let arguments = (
        0xf1_u8,
        u64::MAX - 2,
        [3_u32, 4, 5, 6],
        7_u8,
        [8_u32, 0, 0, 9],
        &mut out,
    );
    t.launch("aligned", Grid::new(1, 1), arguments)?;
    assert_eq!(
        t.queue.download(&out)?,
        [0xf1, u64::MAX - 2, 3, 4, 5, 6, 7, 8, 9]
    );
    Ok(())
}

#[rustfmt::skip]
fn twenty_arguments(t: &Subject) -> Result<()> {
    let mut out = t.queue.zeros::<u64>(19)?;
    let arguments = (
        &mut out, 1_u8, 2_u16, 3_u32, 4_u64, 5_u8, 6_u32, 7_u16, 8_u64, 9_u32, 10_u32, 11_u32,
        12_u64, 13_u16, 14_u8, 15_u8, 16_u64, 17_u32, 18_u64, 19_u16,
    );
    t.launch("many", Grid::new(1, 1), arguments)?;
    assert_eq!(t.queue.download(&out)?, Vec::from_iter(1..=19));
    Ok(())
}

fn arguments_built_at_run_time(t: &Subject) -> Result<()> {
    let (from, mut to) = (t.queue.upload(&[1_u32, 2, 3, 4])?, t.queue.zeros::<u32>(4)?);
    let scalars = [10_u32, 5, 2].map(u32::to_ne_bytes);
    let mut arguments = vec![
        Argument::write(to.slice_mut(1..)?),
        Argument::read(from.slice(2..)?),
    ];
    arguments.extend(scalars.iter().map(|bytes| Argument::bytes(bytes)));
    t.launch("affine", Grid::new(1, 4), &arguments[..])?;
    assert_eq!(t.queue.download(&to)?, [0, 35, 45, 0]);
    Ok(())
}

/// More launches than a driver's ring or an argument pool holds.
fn each_launch_keeps_its_own_arguments(t: &Subject) -> Result<()> {
    const LAUNCHES: u32 = 2500;
    let (kernel, one) = (t.kernel("affine")?, t.queue.upload(&[1_u32])?);
    let mut out = t.queue.zeros::<u32>(LAUNCHES as usize)?;
    for index in 0..LAUNCHES {
        let to = out.slice_mut(index as usize..)?;
        launch(
            &t.queue,
            &kernel,
            Grid::new(1, 1),
            (to, &one, index, 1_u32, 1_u32),
        )?;
    }
    assert_same(
        &t.queue.download(&out)?,
        &Vec::from_iter(1..=LAUNCHES),
        "each launch's result",
    );
    Ok(())
}

fn wrapping_sum(values: &[u32]) -> u32 {
    values.iter().copied().fold(0, u32::wrapping_add)
}

fn a_barrier_reduction(t: &Subject) -> Result<()> {
    for (groups, size) in [(5, 256), (3, 64), (7, 2), (2, 1)] {
        let values = random_words(1, groups * size);
        let (input, mut sums) = (t.queue.upload(&values)?, t.queue.zeros::<u32>(groups)?);
        t.launch("reduce", Grid::new(groups, size), (&input, &mut sums))?;
        let expected: Vec<u32> = values.chunks(size).map(wrapping_sum).collect();
        assert_eq!(t.queue.download(&sums)?, expected, "groups of {size}");
    }
    Ok(())
}

fn dynamic_shared_memory_up_to_its_limit(t: &Subject) -> Result<()> {
    const SIZE: usize = 96;
    let limit = t.kernel("reverse")?.max_shared_bytes();
    if t.device.backend() != Backend::LevelZero {
        assert!(limit > 48 << 10, "a kernel may have only {limit} bytes");
    }
    for bytes in [4 * SIZE, limit.min(50 << 10), limit, 4 * SIZE] {
        let (values, stride) = (random_words(2, 3 * SIZE), (bytes / 4 - 1) / (SIZE - 1));
        let mut data = t.queue.upload(&values)?;
        t.launch(
            "reverse",
            Grid::new(3, SIZE).shared_bytes(bytes),
            (&mut data, stride as u32),
        )?;
        let expected: Vec<u32> = (0..)
            .zip(values.chunks(SIZE))
            .flat_map(|(group, values)| {
                values
                    .iter()
                    .rev()
                    .map(move |value| value.wrapping_add(group))
            })
            .collect();
        assert_same(&t.queue.download(&data)?, &expected, bytes);
    }
    Ok(())
}

fn atomics_on_shared_memory(t: &Subject) -> Result<()> {
    let values = random_words(3, 8 * 128);
    let (input, mut bins) = (t.queue.upload(&values)?, t.queue.zeros::<u32>(16)?);
    t.launch("histogram", Grid::new(8, 128), (&input, &mut bins))?;
    let mut expected = [0; 16];
    values
        .iter()
        .for_each(|value| expected[*value as usize & 15] += 1);
    assert_eq!(t.queue.download(&bins)?, expected);
    Ok(())
}

fn occupancy_follows_the_limits(t: &Subject) -> Result<()> {
    let (reverse, bump) = (t.kernel("reverse")?, t.kernel("bump")?);
    let (light, heavy) = (
        reverse.groups_per_unit(64, 0)?,
        reverse.groups_per_unit(64, reverse.max_shared_bytes())?,
    );
    assert!(
        1 <= heavy && heavy <= light,
        "{light} groups fit with no shared memory, and {heavy} with all"
    );
    if t.device.backend() != Backend::Host {
        assert!(t.kernel("reduce")?.static_shared_bytes() >= 1024);
    }
    let best = bump.best_group_items(0)? as usize;
    let mut counters = t.queue.zeros::<u32>(best)?;
    t.launch("bump", Grid::new(1, best), (&mut counters,))?;
    assert_same(&t.queue.download(&counters)?, &vec![1; best], best);
    Ok(())
}

fn a_launch_allocates_nothing(t: &Subject) -> Result<()> {
    let (bump, mut counter) = (t.kernel("bump")?, t.queue.zeros::<u32>(1)?);
    let mut allocations_in_100 = |is_batching: bool| {
        t.queue.set_batching(is_batching);
        let before = allocations();
        (0..100).try_for_each(|_| launch(&t.queue, &bump, Grid::new(1, 1), (&mut counter,)))?;
        let count = allocations() - before;
        t.queue.synchronize().map(|()| count)
    };
    let direct: Vec<u64> = (0..3)
        .map(|_| allocations_in_100(false))
        .collect::<Result<_>>()?;
    assert_eq!(
        direct[1..],
        [0, 0],
        "allocations in 100 launches, after the first 100"
    );
    // The first batch makes the queue's lists, and one may have to start a sender.
    let batched: Vec<u64> = (0..10)
        .map(|_| allocations_in_100(true))
        .collect::<Result<_>>()?;
    assert!(
        batched.iter().filter(|count| **count > 0).count() <= 2,
        "{batched:?}"
    );
    assert_eq!(t.queue.download(&counter)?, [1300]);
    Ok(())
}
