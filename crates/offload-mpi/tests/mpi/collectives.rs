//! Broadcasts and reductions.

use crate::job::Setup;
use crate::rank::{LENGTHS, Rank, pattern, refused, run_cases};
use offload::ErrorKind::{Driver, InvalidArgument, Panicked};
use offload::{BoxLayout, Result};
use offload_mpi::Number;
use offload_mpi::Reduction::{Max, Min, Product, Sum};
use std::fmt::Debug;

#[test]
fn collectives() {
    run_cases(
        3,
        &[
            slices_are_broadcast_and_reduced,
            boxes_are_broadcast_and_reduced,
            each_reduction_computes::<f32>,
            each_reduction_computes::<f64>,
            each_reduction_computes::<i16>,
            each_reduction_computes::<i64>,
            device_pointers_go_to_collectives_that_block,
            collectives_keep_the_order_of_their_calls,
            a_mistake_on_one_rank_fails_all,
        ],
    );
}

/// The sum of the three ranks' patterns.
fn sums(len: usize) -> Vec<u32> {
    let first = pattern(3, 1)[0];
    (0..len as u32).map(|place| first + 3 * place).collect()
}

/// In each call, one rank does not block where the others do, or the other way round.
fn slices_are_broadcast_and_reduced(rank: &Rank<'_>) -> Result<()> {
    let (world, queue, me, ..) = rank.parts();
    for (root, len) in (0..).zip(LENGTHS) {
        let sums = sums(len);
        let (mine, mut data) = (rank.upload(me, len)?, rank.upload(me, len)?);
        match me {
            0 => (world.start_broadcast(queue, &data, root)?).wait_into(queue, &mut data)?,
            _ => world.broadcast(queue, &mut data, root)?,
        }
        rank.check(&data, &pattern(root, len));

        match me {
            0 => world.reduce(queue, &mine, &mut data, Sum, root)?,
            _ => (world.start_reduce(queue, &mine, Sum, root)?).wait_into(queue, &mut data)?,
        }
        match me == root {
            true => rank.check(&data, &sums),
            false => rank.check(&data, &pattern(root, len)),
        }

        queue.copy(&mut data, &mine)?;
        match me {
            1 => (world.start_all_reduce(queue, &data, Sum)?).wait_into(queue, &mut data)?,
            _ => world.all_reduce(queue, &mine, &mut data, Sum)?,
        }
        rank.check(&data, &sums);
    }
    Ok(())
}

fn boxes_are_broadcast_and_reduced(rank: &Rank<'_>) -> Result<()> {
    let (world, queue, me, ..) = rank.parts();
    let column = BoxLayout::new([3, 2]).part([1, 0], [1, 2])?;
    let mine = rank.upload(me, 6)?;
    for way in 0..6 {
        let mut grid = rank.upload(me, 6)?;
        let (from, to) = ((&mine, column), (&mut grid, column));
        match way {
            0 => world.broadcast(queue, to, 1)?,
            1 => (world.start_broadcast(queue, from, 1)?).wait_into(queue, to)?,
            2 => world.all_reduce(queue, from, to, Sum)?,
            3 => (world.start_all_reduce(queue, from, Sum)?).wait_into(queue, to)?,
            4 => world.reduce(queue, from, to, Sum, 2)?,
            _ => (world.start_reduce(queue, from, Sum, 2)?).wait_into(queue, to)?,
        }
        let (mut expected, result) = match (way, me) {
            (0 | 1, _) => (pattern(me, 6), pattern(1, 6)),
            (2 | 3, _) | (_, 2) => (pattern(me, 6), sums(6)),
            _ => (pattern(me, 6), pattern(me, 6)),
        };
        (expected[1], expected[4]) = (result[1], result[4]);
        rank.check(&grid, &expected);
    }
    Ok(())
}

fn each_reduction_computes<T: Number + From<i8> + PartialEq + Debug>(
    rank: &Rank<'_>,
) -> Result<()> {
    let (world, queue, me, ..) = rank.parts();
    let mine = queue.upload(&[T::from([-2, 5, 3][me as usize])])?;
    let mut result = queue.zeros(1)?;
    for (reduction, expected) in [(Sum, 6), (Product, -30), (Min, -2), (Max, 5)] {
        world.all_reduce(queue, &mine, &mut result, reduction)?;
        assert_eq!(queue.download(&result)?, [T::from(expected)]);
    }
    Ok(())
}

fn device_pointers_go_to_collectives_that_block(rank: &Rank<'_>) -> Result<()> {
    let (world, queue, me, ..) = rank.parts();
    let (mine, mut all, mut one) = (rank.upload(me, 8)?, queue.zeros(8)?, queue.zeros(8)?);
    let copies = rank.count_copies(|| {
        world.all_reduce(queue, &mine, &mut all, Sum)?;
        world.reduce(queue, &mine, &mut one, Sum, 1)?;
        world.broadcast(queue, &mut one, 1)
    })?;
    rank.check(&all, &sums(8));
    rank.check(&one, &sums(8));
    let is_aware = Setup::of_this_rank() == Some(Setup::GpuAware);
    assert!(copies.is_none_or(|copies| (copies == 0) == is_aware));
    Ok(())
}

/// On rank 0 the second is ready before the first. The ranks wait for them in different orders.
fn collectives_keep_the_order_of_their_calls(rank: &Rank<'_>) -> Result<()> {
    let (world, queue, me, ..) = rank.parts();
    let (mine, slow) = (rank.upload(me, 8)?, queue.device().queue()?);
    let held = (me == 0).then(|| Rank::hold(&slow)).transpose()?;
    let first = world.start_all_reduce(&slow, &mine, Sum)?;
    let second = world.start_all_reduce(queue, &mine, Max)?;
    queue.synchronize()?;
    assert!(me != 0 || !second.is_finished() && !first.is_finished());
    drop(held);
    let mut results = [(first, sums(8)), (second, pattern(2, 8))];
    results.rotate_left(me as usize % 2);
    for (incoming, expected) in results {
        rank.check(&incoming.into_buffer()?.unwrap(), &expected);
    }
    Ok(())
}

fn a_mistake_on_one_rank_fails_all(rank: &Rank<'_>) -> Result<()> {
    let (world, queue, me, ..) = rank.parts();
    let (mine, mut data) = (rank.upload(me, 4)?, rank.upload(me, 4)?);
    let odd = me % 2;
    let outcome = world.broadcast(queue, data.slice_mut(odd as usize..)?, 0);
    refused(outcome, InvalidArgument, "from 12 to 16 bytes");
    refused(
        world.broadcast(queue, &mut data, odd),
        InvalidArgument,
        "different roots",
    );
    let outcome = world.all_reduce(queue, &mine, &mut data, [Sum, Max][odd as usize]);
    refused(outcome, InvalidArgument, "different operations");
    let outcome = match odd {
        0 => world.all_reduce(queue, &mine, &mut data, Sum),
        _ => world.all_reduce(queue, &queue.zeros::<f32>(4)?, &mut queue.zeros(4)?, Sum),
    };
    refused(outcome, InvalidArgument, "different types");
    let outcome = world.all_reduce(queue, &mine, data.slice_mut(1..)?, Sum);
    refused(outcome, InvalidArgument, "4 elements and its destination 3");
    refused(
        world.broadcast(queue, &mut data, 3),
        InvalidArgument,
        "no rank 3",
    );

    if me == 1 {
        rank.fail()?;
    }
    let outcome = world.all_reduce(queue, &mine, &mut data, Sum);
    match me {
        1 => [outcome, queue.synchronize()]
            .into_iter()
            .for_each(|it| refused(it, Panicked, "is meant")),
        _ => refused(outcome, Driver, "failed on rank 1"),
    }
    rank.check(&data, &pattern(me, 4));
    world.all_reduce(queue, &mine, &mut data, Sum)?;
    rank.check(&data, &sums(4));
    Ok(())
}
