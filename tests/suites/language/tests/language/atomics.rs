//! Atomics with an order and a scope, fences, and the barrier across a grid, in C and C++.

use crate::harness::Subject;
use crate::subgroups::subgroup_size;
use bytemuck::Pod;
use offload::{Backend, ErrorKind, Grid, Result};
use offload_conformance::{assert_same, refused};
use std::fmt::Debug;

cases![
    each_operation_works_on_each_type,
    an_order_and_a_scope_may_be_variables,
    fences_publish_to_the_last_group,
    an_item_can_poll_for_another_of_its_group,
    grids_on_two_queues_each_meet_at_their_barriers,
    failed_items_and_groups_hold_up_no_grid,
    a_grid_barrier_is_refused_in_a_plain_launch,
];

const C: &str = "atomics";
const CPP: &str = "atomics_cpp";
const FILES: [&str; 2] = [C, CPP];

/// `number` converts to the type, wrapping around if that has no sign.
fn check_numbers<T: Pod + Debug + PartialOrd>(
    subject: &Subject,
    (file, kernel): (&str, &str),
    number: fn(i64) -> T,
) -> Result<()> {
    let wide: Vec<i64> = (0..150).map(|i| (i * 37 % 101 - 40) * 10).collect();
    let values: Vec<T> = wide.iter().map(|value| number(*value)).collect();
    let sum: i64 = wide.iter().sum();
    let mut sorted = values.clone();
    sorted.sort_by(|a, b| a.partial_cmp(b).unwrap());
    let queue = &subject.queue;
    let (input, mut totals) = (queue.upload(&values)?, queue.upload(&[number(50); 5])?);
    let mut cells = queue.upload(&[[T::zeroed(); 3]; 150])?;
    let mut seen = queue.upload(&[[T::zeroed(); 4]; 150])?;
    let arguments = (&input, &mut totals, &mut cells, &mut seen);
    subject.launch(file, kernel, Grid::new(3, 50), arguments)?;
    let (more, less) = (number(50 + sum), number(50 - sum));
    let expected = [more, more, less, sorted[0], sorted[149]];
    assert_same(&queue.download(&totals)?, &expected, (file, kernel));
    let expected: Vec<_> = values
        .iter()
        .map(|&it| [number(1), number(2), it])
        .collect();
    assert_same(&queue.download(&cells)?, &expected, (file, kernel));
    let expected: Vec<_> = values.iter().map(|&it| [it; 4]).collect();
    assert_same(&queue.download(&seen)?, &expected, (file, kernel));
    Ok(())
}

fn each_operation_works_on_each_type(subject: &Subject) -> Result<()> {
    check_numbers(subject, (C, "numbers_i32"), |n| n as i32)?;
    check_numbers(subject, (CPP, "numbers_u32"), |n| n as u32)?;
    check_numbers(subject, (CPP, "numbers_i64"), |n| n)?;
    check_numbers(subject, (C, "numbers_u64"), |n| n as u64)?;
    check_numbers(subject, (CPP, "numbers_f32"), |n| n as f32)?;
    check_numbers(subject, (C, "numbers_f64"), |n| n as f64)
}

fn an_order_and_a_scope_may_be_variables(subject: &Subject) -> Result<()> {
    let bits: Vec<u64> = (0..100).map(|i| 1 << (i * i % 61)).collect();
    let any = bits.iter().fold(0, |all, bit| all | bit);
    let expected = [!any, any, bits.iter().fold(0, |all, bit| all ^ bit)];
    let input = subject.queue.upload(&bits)?;
    // These are the values of the header's five orders and three scopes.
    for (order, scope) in [(0_i32, 2_i32), (2, 1), (3, 0), (4, 2), (5, 1)] {
        let (file, mut out) = (
            FILES[order as usize % 2],
            subject.queue.upload(&[0_u64; 3])?,
        );
        subject.launch(
            file,
            "bits",
            Grid::new(1, 100),
            (&input, &mut out, order, scope),
        )?;
        assert_same(&subject.queue.download(&out)?, &expected, (order, scope));
    }
    Ok(())
}

fn fences_publish_to_the_last_group(subject: &Subject) -> Result<()> {
    let queue = &subject.queue;
    for file in FILES {
        let (mut parts, mut out) = (queue.upload(&[0_u32; 40])?, queue.upload(&[0_u32; 2])?);
        subject.launch(file, "last_adds", Grid::new(40, 4), (&mut parts, &mut out))?;
        assert_eq!(
            queue.download(&out)?,
            [40, (0..40).map(|i| i * i + 1).sum()]
        );
    }
    Ok(())
}

fn an_item_can_poll_for_another_of_its_group(subject: &Subject) -> Result<()> {
    // SPIR-V promises no such progress, and the runtime behind the rig runs one subgroup at a time.
    // On an AMD GPU, two of its subgroups may be one wave.
    let backend = subject.device.backend();
    if backend == Backend::LevelZero
        || backend == Backend::Amdgpu && offload_conformance::is_spirv_alone()
    {
        return Ok(());
    }
    let size = subgroup_size(subject) as u32;
    let first = (0..192 / size).rfold(1_u32, |next, id| next.wrapping_mul(size) + id);
    let expected: Vec<u32> = (0..2 * 192).map(|i| first + i % 192).collect();
    for file in FILES {
        let mut out = subject.queue.upload(&[0_u32; 2 * 192])?;
        subject.launch(file, "chain", Grid::new(2, 192), (&mut out,))?;
        assert_same(&subject.queue.download(&out)?, &expected, file);
    }
    Ok(())
}

fn grids_on_two_queues_each_meet_at_their_barriers(subject: &Subject) -> Result<()> {
    if !subject.device.info().limits.has_cooperative_launch {
        return Ok(());
    }
    // A real GPU has many units, and so gets many groups and rounds.
    let units = subject.device.info().compute_units;
    let (queues, rounds) = (
        [&subject.queue, &subject.device.queue()?],
        units.clamp(3, 100),
    );
    for file in FILES {
        let kernel = subject.kernel(file, "circulate")?;
        let most = kernel.max_cooperative_groups(40, 0)?.min(units) as usize;
        // The first grid is flat, and the second, which is smaller, has two rows if they fit.
        let rows = most.min(2);
        let mut running = Vec::new();
        for (queue, groups) in queues
            .into_iter()
            .zip([[most, 1], [most.div_ceil(4), rows]])
        {
            let values: Vec<u32> = (0..groups[0] * groups[1] * 40).map(|i| i as u32).collect();
            running.push((queue, groups, queue.upload(&values)?, values));
        }
        for _ in 0..2 {
            for (queue, groups, buffer, _) in &mut running {
                let grid = Grid::new(*groups, [20, 2]).cooperative();
                // SAFETY: the buffer has a value for each item.
                unsafe { queue.launch(&kernel, grid, (buffer, rounds)) }?;
            }
        }
        for (queue, groups, buffer, mut values) in running {
            for round in (0..rounds).chain(0..rounds) {
                values.rotate_left(21);
                (values.iter_mut()).for_each(|it| *it = it.wrapping_mul(3).wrapping_add(round));
            }
            assert_same(&queue.download(&buffer)?, &values, (file, groups));
        }
    }
    Ok(())
}

fn failed_items_and_groups_hold_up_no_grid(subject: &Subject) -> Result<()> {
    if !subject.device.info().limits.has_cooperative_launch {
        return Ok(());
    }
    let (queue, rounds) = (&subject.queue, 4_u32);
    let limits: [fn(u32) -> u32; 4] = [
        // The first group fails at once, and the first item of each other group later.
        |item| if item < 40 { 0 } else { 2 + item % 40 },
        // The later groups fail one after the other.
        |item| if item < 40 { 9 } else { item / 40 },
        |_| 1,
        |_| 9,
    ];
    for file in FILES {
        let most = subject
            .kernel(file, "falter")?
            .max_cooperative_groups(40, 0)?;
        let groups = most.min(subject.device.info().compute_units);
        for limit in limits {
            let limits: Vec<u32> = (0..groups * 40).map(limit).collect();
            let (input, mut passed) = (
                queue.upload(&limits)?,
                queue.upload(&vec![0_u32; limits.len()])?,
            );
            let grid = Grid::new(groups, 40).cooperative();
            subject.launch(file, "falter", grid, (&input, &mut passed, rounds))?;
            let failure = queue.synchronize().err().map(|error| error.to_string());
            let is_reported = failure
                .as_ref()
                .is_some_and(|it| it.contains("round != limits[i]"));
            assert_eq!(
                is_reported,
                limits.iter().any(|it| *it < rounds),
                "{failure:?}"
            );
            let expected: Vec<u32> = limits.iter().map(|it| rounds.min(*it)).collect();
            assert_same(&queue.download(&passed)?, &expected, file);
        }
    }
    Ok(())
}

fn a_grid_barrier_is_refused_in_a_plain_launch(subject: &Subject) -> Result<()> {
    let (kind, words) = match subject.device.info().limits.has_cooperative_launch {
        true => (ErrorKind::InvalidArgument, "the launch is not cooperative"),
        false => (ErrorKind::Unsupported, "has no cooperative launches"),
    };
    let mut values = subject.queue.upload(&[7_u32; 16])?;
    for file in FILES {
        let launched = subject.launch(file, "circulate", Grid::new(2, 8), (&mut values, 1_u32));
        refused(
            launched,
            kind,
            &["circulate", "barrier across the grid", words],
        );
    }
    assert_eq!(subject.queue.download(&values)?, [7; 16]);
    Ok(())
}
