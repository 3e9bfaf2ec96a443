//! What items do together or through memory: atomics, subgroups, collectives, copies and `printf`.

use crate::harness::Subject;
use crate::printf::printed;
use offload::{Arguments, Grid, Result};
use offload_conformance::{assert_same, fixture};

cases![
    atomics_of_every_width_lose_nothing,
    lanes_see_each_other,
    lanes_that_take_part_are_combined,
    a_group_reduces_scans_and_broadcasts,
    a_group_copies_with_a_stride,
    halves_and_second_results_are_stored,
    vectors_are_printed_lane_by_lane,
    functions_that_compilers_import_are_known,
    wide_vectors_are_passed_by_value,
];

fn launch(subject: &Subject, name: &str, grid: Grid, arguments: impl Arguments) -> Result<()> {
    let file = if name == "imports" { name } else { "builtins" };
    let module = fixture(&format!("language/{file}.spv"));
    // SAFETY: the module has no constructors, and each case sizes its buffers for its grid.
    unsafe {
        let kernel = subject.device.load(&module)?.kernel(name)?;
        subject.queue.launch(&kernel, grid, arguments)
    }
}

/// The value that the item with this number contributes.
fn value(item: usize) -> i64 {
    (item as i64 * 37 + 11) % 101 - 50
}

/// Runs one group of a kernel in which each item writes a row of `N` results.
fn rows<const N: usize>(subject: &Subject, name: &str, size: [u32; 2]) -> Result<Vec<[i64; N]>> {
    let items = (size[0] * size[1]) as usize;
    let values = subject
        .queue
        .upload(&Vec::from_iter((0..items).map(value)))?;
    let mut results = subject.queue.zeros::<[i64; N]>(items)?;
    launch(subject, name, Grid::new(1, size), (&values, &mut results))?;
    subject.queue.download(&results)
}

fn atomics_of_every_width_lose_nothing(subject: &Subject) -> Result<()> {
    let (queue, items) = (&subject.queue, 3 * 40);
    let (mut words, mut floats) = (queue.zeros::<i32>(8)?, queue.zeros::<f32>(3)?);
    let (mut bytes, mut shorts) = (queue.zeros::<u8>(4)?, queue.zeros::<i16>(2)?);
    let mut tickets = queue.zeros::<i32>(items)?;
    let values = queue.upload(&Vec::from_iter((0..items).map(value)))?;
    launch(
        subject,
        "atomics",
        Grid::new(3, 40),
        (
            &values,
            &mut words,
            &mut floats,
            &mut bytes,
            &mut shorts,
            &mut tickets,
        ),
    )?;

    let all = || (0..items).map(|item| value(item) as i32);
    let (sum, mixed) = (all().sum::<i32>(), all().fold(0, |all, one| all ^ one));
    let count = items as i32;
    assert_eq!(
        queue.download(&words)?,
        [count, -count, -sum, -50, -1, mixed, sum, 1]
    );
    assert_eq!(queue.download(&floats)?, [sum as f32, -50.0, 50.0]);
    let bytes_of = |lane| all().skip(lane).step_by(4).sum::<i32>() as u8;
    assert_eq!(queue.download(&bytes)?, [0, 1, 2, 3].map(bytes_of));
    assert_eq!(queue.download(&shorts)?, [-50, 50]);
    let mut tickets = queue.download(&tickets)?;
    tickets.sort_unstable();
    assert_same(&tickets, &Vec::from_iter(0..count), "tickets");
    Ok(())
}

/// Checks a kernel whose first result is the size of a subgroup. The last subgroup is not full.
/// `expected` takes the values of an item's subgroup, and its lane.
fn check_lanes<const N: usize>(
    subject: &Subject,
    name: &str,
    expected: impl Fn(&[i64], usize) -> Vec<i64>,
) -> Result<()> {
    let found = rows::<N>(subject, name, [76, 1])?;
    let (size, values) = (
        found[0][0] as usize,
        Vec::from_iter((0..found.len()).map(value)),
    );
    for (rows, values) in found.chunks(size).zip(values.chunks(size)) {
        for (lane, row) in rows.iter().enumerate() {
            assert_eq!(
                row[1..],
                expected(values, lane),
                "lane {lane} of {}",
                values.len()
            );
        }
    }
    Ok(())
}

fn lanes_see_each_other(subject: &Subject) -> Result<()> {
    check_lanes::<13>(subject, "whole_subgroup", |values, lane| {
        let negatives = |values: &[i64]| values.iter().filter(|value| **value < 0).count() as i64;
        vec![
            values.iter().sum(),
            values[..=lane].iter().copied().min().unwrap(),
            values[..lane].iter().sum(),
            values[3],
            values[lane ^ 1],
            values[lane.saturating_sub(2)],
            values[(lane + 1).min(values.len() - 1)],
            values.contains(&50).into(),
            (!values.contains(&-50)).into(),
            negatives(values),
            negatives(&values[..lane]),
            values.iter().rposition(|value| *value < 0).unwrap() as i64,
        ]
    })
}

fn lanes_that_take_part_are_combined(subject: &Subject) -> Result<()> {
    check_lanes::<9>(subject, "some_lanes", |values, lane| {
        let odd =
            |values: &[i64]| Vec::from_iter(values.iter().copied().filter(|value| value % 2 != 0));
        let (all, before) = (odd(values), odd(&values[..lane]));
        if values[lane] % 2 == 0 {
            return vec![0; 8];
        }
        vec![
            all.iter().sum(),
            before.iter().fold(values[lane], |all, one| all ^ one),
            before.iter().copied().max().unwrap_or(i32::MIN.into()),
            odd(&values[lane / 4 * 4..][..4]).iter().product(),
            all[0],
            before.is_empty().into(),
            1,
            all.iter().all(|value| *value == all[0]).into(),
        ]
    })
}

fn a_group_reduces_scans_and_broadcasts(subject: &Subject) -> Result<()> {
    // With subgroups of two, the totals of the subgroups take two rounds.
    for name in ["collectives", "collectives_in_pairs"] {
        let found = rows::<6>(subject, name, [15, 5])?;
        let values = Vec::from_iter((0..found.len()).map(value));
        let row = |item: usize| {
            let least = values[..=item].iter().copied().min().unwrap();
            [
                values.iter().sum(),
                least,
                values[..item].iter().sum(),
                values[2 * 15 + 4],
                1,
                0,
            ]
        };
        assert_same(&found, &Vec::from_iter((0..values.len()).map(row)), name);
    }
    Ok(())
}

fn a_group_copies_with_a_stride(subject: &Subject) -> Result<()> {
    let values = Vec::from_iter((0..60).map(|i| [i, -i]));
    let (from, mut to) = (
        subject.queue.upload(&values)?,
        subject.queue.zeros::<[i32; 2]>(40)?,
    );
    launch(subject, "copies", Grid::new(1, 8), (&from, &mut to))?;
    // Between the two copies, the items clear half of each of the last eight values.
    let expected = (0..40).map(|i| match values[i / 2 * 3] {
        _ if i % 2 == 1 => [0, 0],
        [x, _] if i / 2 >= 12 => [x, 0],
        both => both,
    });
    assert_same(
        &subject.queue.download(&to)?,
        &expected.collect::<Vec<_>>(),
        "copied",
    );
    Ok(())
}

fn halves_and_second_results_are_stored(subject: &Subject) -> Result<()> {
    let queue = &subject.queue;
    let x = queue.upload(&[9.0_f32, 9.0, 9.0, 1.0001, -2.5, 70000.0])?;
    let (mut halves, mut results) = (queue.zeros::<u16>(12)?, queue.zeros::<[f32; 2]>(11)?);
    launch(
        subject,
        "stores",
        Grid::new(1, 1),
        (&x, &mut halves, &mut results),
    )?;
    assert_eq!(
        queue.download(&halves)?,
        [
            0, 0, 0, 0x3c01, 0xc100, 0x7c00, 0, 0, 0x3c00, 0xc100, 0x7bff, 0
        ]
    );
    let expected = [
        [-2.5, 65504.0],
        [0.5, 0.0],
        [-3.0, 70000.0],
        [-0.5, 0.0],
        [-2.0, 70000.0],
        [-0.625, 70000.0 / 131072.0],
        [2.0, 17.0],
        [0.5, 1.0],
        [-1.0, (23333 % 128) as f32],
        [-1.0, 1.0],
        [1.0, 1.0],
    ];
    assert_eq!(queue.download(&results)?, expected);
    Ok(())
}

fn vectors_are_printed_lane_by_lane(subject: &Subject) -> Result<()> {
    let mut result = subject.queue.upload(&[7_i32])?;
    let output = printed(|| {
        launch(subject, "print", Grid::new(1, 1), (-3, &mut result))?;
        subject.queue.synchronize()
    })?;
    assert_eq!(output, "-3 text 100%\n[-1.50, 2.00] fd,1,2 -3,8589934592\n");
    assert_eq!(subject.queue.download(&result)?, [0]);
    Ok(())
}

fn functions_that_compilers_import_are_known(subject: &Subject) -> Result<()> {
    let queue = &subject.queue;
    let (mut words, mut longs) = (queue.upload(&[5_i32; 7])?, queue.upload(&[5_i64; 2])?);
    let mut floats = queue.upload(&[1.0_f32 + 3.0 / 256.0, -3.0, 0.0, 0.0])?;
    launch(
        subject,
        "imports",
        Grid::new(1, 1),
        (&mut words, &mut longs, &mut floats),
    )?;
    assert_eq!(
        queue.download(&words)?,
        [6, 4, -2, 5, 5, 0b100_010_001, 0x3f82]
    );
    assert_eq!(queue.download(&longs)?, [5, -2]);
    assert_eq!(
        queue.download(&floats)?,
        [1.0 + 4.0 / 256.0, -3.0, 3.0, -12.0]
    );
    Ok(())
}

fn wide_vectors_are_passed_by_value(subject: &Subject) -> Result<()> {
    let (ints, longs) = (
        [1, 2, 3, 4, 5, 6, 7, 8],
        [10_i64, 20, 30, 40, 50, 60, 70, 80],
    );
    let mut sums = subject.queue.zeros::<i64>(8)?;
    launch(
        subject,
        "wide",
        Grid::new(1, 1),
        (&mut sums, ints, 2_i8, longs),
    )?;
    assert_eq!(
        subject.queue.download(&sums)?,
        [12, 24, 36, 48, 60, 72, 84, 96]
    );
    Ok(())
}
