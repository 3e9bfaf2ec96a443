//! Subgroups in C and C++, against a model that takes one subgroup at a time.

use crate::harness::Subject;
use bytemuck::Pod;
use fastrand::Rng;
use offload::{Backend, ErrorKind, Grid, Result};
use offload_conformance::{assert_same, is_spirv_alone, refused};
use std::fmt::Debug;

cases![
    lanes_vote_together_after_polling_in_a_branch,
    items_fill_subgroups_in_order,
    reductions_and_scans_cover_the_lanes_that_are_left,
    nan_loses_against_any_number,
    shuffles_move_each_size_of_value,
    votes_count_the_lanes_that_are_left,
    one_subgroup_works_while_the_others_wait,
    the_barrier_orders_shared_memory,
    lanes_that_wait_for_each_other_fail_the_launch_on_the_cpu,
];

const C: &str = "subgroups";
const CPP: &str = "subgroups_cpp";
const FILES: [&str; 2] = [C, CPP];
const GROUPS: usize = 2;

/// The shapes of groups to try, of which most end in a partial subgroup.
fn shapes(subject: &Subject) -> Vec<[usize; 3]> {
    let mut shapes = vec![[128, 1, 1], [77, 1, 1], [1, 1, 1], [32, 3, 1]];
    // Intel's CPU runtime, which is behind the rig, begins a new subgroup in each row.
    if subject.device.backend() != Backend::LevelZero {
        shapes.extend([[10, 7, 1], [3, 5, 6]]);
    }
    shapes
}

pub fn subgroup_size(subject: &Subject) -> usize {
    match subject.device.backend() {
        Backend::Amdgpu if !is_spirv_alone() => subject.device.info().warp_size as usize,
        _ => 32,
    }
}

/// For each item of the grid, the items of its subgroup that stay.
fn neighbours(subject: &Subject, items: usize, stays: &[u32]) -> Vec<Vec<usize>> {
    let size = subgroup_size(subject);
    let subgroup = |item: usize| (item / items, item % items / size);
    let of = |item: usize| {
        let is_with = |other: &usize| subgroup(*other) == subgroup(item) && stays[*other] != 0;
        (0..stays.len()).filter(is_with).collect()
    };
    (0..stays.len()).map(of).collect()
}

/// All items of the first group stay, and in the second about a third return at once.
fn some_return(rng: &mut Rng, items: usize) -> Vec<u32> {
    let stays = |item| u32::from(item < items || rng.u8(..3) != 0);
    (0..GROUPS * items).map(stays).collect()
}

fn items_fill_subgroups_in_order(subject: &Subject) -> Result<()> {
    let size = subgroup_size(subject);
    for (file, shape) in FILES.into_iter().cycle().zip(shapes(subject)) {
        let items: usize = shape.iter().product();
        let mut out = subject.queue.upload(&vec![[0_u32; 4]; GROUPS * items])?;
        subject.launch(file, "places", Grid::new(GROUPS, shape), (&mut out,))?;
        let place = |i: usize| [size, i % size, i / size, items.div_ceil(size)].map(|n| n as u32);
        let expected: Vec<_> = (0..GROUPS * items).map(|i| place(i % items)).collect();
        assert_same(&subject.queue.download(&out)?, &expected, (file, shape));
    }
    Ok(())
}

fn check_folds<T: Pod + Debug + PartialOrd>(
    subject: &Subject,
    (file, kernel): (&str, &str),
    random: fn(&mut Rng) -> T,
    add: fn(T, T) -> T,
) -> Result<()> {
    let mut rng = Rng::with_seed(1);
    let min: fn(T, T) -> T = |a, b| if b < a { b } else { a };
    let max: fn(T, T) -> T = |a, b| if b > a { b } else { a };
    for shape in shapes(subject) {
        let items: usize = shape.iter().product();
        let stays = some_return(&mut rng, items);
        let values: Vec<T> = stays.iter().map(|_| random(&mut rng)).collect();
        let mut expected = vec![[T::zeroed(); 7]; stays.len()];
        let mut out = subject.queue.upload(&expected)?;
        for (item, lanes) in neighbours(subject, items, &stays).iter().enumerate() {
            let Some(rank) = lanes.iter().position(|lane| *lane == item) else {
                continue;
            };
            let fold = |count: usize, join| {
                let covered = lanes[..count].iter().map(|lane| values[*lane]);
                covered.reduce(join).unwrap_or(T::zeroed())
            };
            let [a, b, c] = [add, min, max].map(|join| fold(lanes.len(), join));
            let [d, e, f] = [add, min, max].map(|join| fold(rank + 1, join));
            expected[item] = [a, b, c, d, e, f, fold(rank, add)];
            if !["folds_f32", "folds_i64"].contains(&kernel) {
                expected[item][3..].fill(T::zeroed());
            }
        }
        let (stays, values) = (
            subject.queue.upload(&stays)?,
            subject.queue.upload(&values)?,
        );
        let grid = Grid::new(GROUPS, shape);
        subject.launch(file, kernel, grid, (&stays, &values, &mut out))?;
        assert_same(
            &subject.queue.download(&out)?,
            &expected,
            (file, kernel, shape),
        );
    }
    Ok(())
}

fn reductions_and_scans_cover_the_lanes_that_are_left(subject: &Subject) -> Result<()> {
    check_folds(
        subject,
        (C, "folds_i32"),
        |rng| rng.i32(..),
        i32::wrapping_add,
    )?;
    check_folds(
        subject,
        (CPP, "folds_u32"),
        |rng| rng.u32(..),
        u32::wrapping_add,
    )?;
    check_folds(
        subject,
        (CPP, "folds_i64"),
        |rng| rng.i64(..),
        i64::wrapping_add,
    )?;
    check_folds(
        subject,
        (C, "folds_u64"),
        |rng| rng.u64(..),
        u64::wrapping_add,
    )?;
    // These sums are exact in any order.
    check_folds(
        subject,
        (C, "folds_f32"),
        |rng| f32::from(rng.i16(..)) / 8.0,
        |a, b| a + b,
    )?;
    check_folds(
        subject,
        (CPP, "folds_f64"),
        |rng| f64::from(rng.i32(..)) / 8.0,
        |a, b| a + b,
    )
}

fn nan_loses_against_any_number(subject: &Subject) -> Result<()> {
    let value = |i: u8| {
        if i.is_multiple_of(3) {
            f32::NAN
        } else {
            f32::from(i)
        }
    };
    let values: Vec<f32> = (0..31).map(value).collect();
    let (stays, values) = (
        subject.queue.upload(&[1_u32; 31])?,
        subject.queue.upload(&values)?,
    );
    let mut out = subject.queue.upload(&[[0_f32; 7]; 31])?;
    subject.launch(
        C,
        "folds_f32",
        Grid::new(1, 31),
        (&stays, &values, &mut out),
    )?;
    for row in subject.queue.download(&out)? {
        assert!(row[0].is_nan() && row[1..3] == [1.0, 29.0], "{row:?}");
    }
    Ok(())
}

fn check_shuffles<T: Pod + Debug + PartialEq>(
    subject: &Subject,
    (file, kernel): (&str, &str),
    value: fn(u16) -> T,
) -> Result<()> {
    let size = subgroup_size(subject);
    let values: Vec<T> = (0..128).map(value).collect();
    let input = subject.queue.upload(&values)?;
    for n in [5, size - 3] {
        let mut out = subject.queue.upload(&[[T::zeroed(); 4]; 128])?;
        subject.launch(
            file,
            kernel,
            Grid::new(1, 128),
            (&input, &mut out, n as u32),
        )?;
        let row = |item: usize| {
            let lane = item % size;
            let up = lane.checked_sub(n).unwrap_or(lane);
            let down = if lane + n < size { lane + n } else { lane };
            [(7 * item + n) % size, lane ^ n, up, down].map(|from| values[item - lane + from])
        };
        let expected: Vec<_> = (0..128).map(row).collect();
        assert_same(&subject.queue.download(&out)?, &expected, (file, kernel));
    }
    Ok(())
}

fn shuffles_move_each_size_of_value(subject: &Subject) -> Result<()> {
    check_shuffles(subject, (CPP, "shuffles_i16"), |i| 0xff00 - 257 * i)?;
    check_shuffles(subject, (C, "shuffles_f16"), |i| 0x3c00 + 3 * i)?;
    check_shuffles(subject, (CPP, "shuffles_bf16"), |i| 0x3f80 + 3 * i)?;
    check_shuffles(subject, (C, "shuffles_f32"), |i| f32::from(i) / 7.0)?;
    check_shuffles(subject, (C, "shuffles_i64"), |i| {
        i64::from(i) * -0x1_2345_6789
    })?;
    check_shuffles(subject, (CPP, "shuffles_f64"), |i| f64::from(i) / 7.0)
}

fn votes_count_the_lanes_that_are_left(subject: &Subject) -> Result<()> {
    let (mut rng, size) = (Rng::with_seed(2), subgroup_size(subject));
    for (round, shape) in shapes(subject).repeat(3).into_iter().enumerate() {
        let items: usize = shape.iter().product();
        let stays = some_return(&mut rng, items);
        // Of 64 votes none, some or all are true. A true one need not have its lowest bit set.
        let share = [0, 20, 64][round / shapes(subject).len()];
        let votes: Vec<u32> = (stays.iter().map(|_| 2 * u32::from(rng.u8(..64) < share))).collect();
        let mut expected = vec![[0_u64; 3]; stays.len()];
        let mut out = subject.queue.upload(&expected)?;
        for (item, lanes) in neighbours(subject, items, &stays).iter().enumerate() {
            let yes = lanes.iter().filter(|lane| votes[**lane] != 0);
            let ballot: u64 = yes.map(|lane| 1 << (lane % items % size)).sum();
            let all = ballot.count_ones() as usize == lanes.len();
            if stays[item] != 0 {
                expected[item] = [ballot, (ballot != 0).into(), all.into()];
            }
        }
        let (stays, votes) = (subject.queue.upload(&stays)?, subject.queue.upload(&votes)?);
        let (file, grid) = (FILES[round % 2], Grid::new(GROUPS, shape));
        subject.launch(file, "votes", grid, (&stays, &votes, &mut out))?;
        assert_same(&subject.queue.download(&out)?, &expected, (file, shape));
    }
    Ok(())
}

fn one_subgroup_works_while_the_others_wait(subject: &Subject) -> Result<()> {
    for items in [256, 200] {
        let values: Vec<u32> = (0..3 * items as u32).map(|i| i * i % 1009).collect();
        let (input, mut out) = (
            subject.queue.upload(&values)?,
            subject.queue.upload(&values)?,
        );
        subject.launch(C, "sums", Grid::new(3, items), (&input, &mut out))?;
        let sums = |group: &[u32]| {
            let first: u32 = group.iter().sum();
            let second: u32 = group.iter().map(|value| first ^ value).sum();
            second..second + items as u32
        };
        let expected: Vec<u32> = values.chunks(items).flat_map(sums).collect();
        assert_same(&subject.queue.download(&out)?, &expected, items);
    }
    Ok(())
}

fn the_barrier_orders_shared_memory(subject: &Subject) -> Result<()> {
    let mut expected: Vec<u32> = (0..256).collect();
    let mut values = subject.queue.upload(&expected)?;
    subject.launch(C, "rotate", Grid::new(1, 256), (&mut values,))?;
    for (id, subgroup) in expected.chunks_mut(subgroup_size(subject)).enumerate() {
        subgroup.rotate_left(id + 1);
    }
    assert_same(&subject.queue.download(&values)?, &expected, "rotated");
    Ok(())
}

/// On a GPU the launch would hang or give any result.
fn lanes_that_wait_for_each_other_fail_the_launch_on_the_cpu(subject: &Subject) -> Result<()> {
    // Only the CPU's own image has the kernel.
    if subject.device.backend() != Backend::Host || is_spirv_alone() {
        return Ok(());
    }
    let mut out = subject.queue.upload(&[0_u32; 128])?;
    subject.launch(C, "stuck", Grid::new(2, 64), (&mut out,))?;
    let words = [
        "stuck",
        "subgroup 1 of group [1, 0, 0]",
        "lanes 0xffffff00",
        "barrier",
    ];
    refused(
        subject.queue.synchronize(),
        ErrorKind::InvalidArgument,
        &words,
    );
    subject.launch(C, "stuck", Grid::new(1, 64), (&mut out,))?;
    assert_eq!(subject.queue.download(&out)?[31..33], [496, 1520]);
    Ok(())
}

fn lanes_vote_together_after_polling_in_a_branch(subject: &Subject) -> Result<()> {
    let mut counter = subject.queue.upload(&[0_u32])?;
    let mut absent = subject.queue.upload(&[1_u32; 64])?;
    let arguments = (&mut counter, &mut absent);
    subject.launch(
        "subgroups",
        "vote_after_polling",
        Grid::new(1, 64),
        arguments,
    )?;
    assert_eq!(subject.queue.download(&counter)?, [64]);
    assert_same(&subject.queue.download(&absent)?, &[0; 64], "absent lanes");
    Ok(())
}
