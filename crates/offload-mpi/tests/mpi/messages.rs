//! Sends, receives and exchanges.

use crate::job::Setup;
use crate::rank::{LENGTHS, LONG, Rank, barrier, pattern, refused, run_cases};
use offload::ErrorKind::{Driver, InvalidArgument, Panicked};
use offload::{BoxLayout, Device, Result};
use offload_mpi::mpi::topology::SimpleCommunicator;
use offload_mpi::mpi::traits::{Communicator, Destination, Source};

#[test]
fn messages() {
    run_cases(
        3,
        &[
            slices_go_round_a_ring,
            boxes_go_round_a_ring,
            a_missing_neighbour_leaves_its_half_out,
            every_kind_of_memory_travels,
            data_is_staged_in_pieces_unless_mpi_takes_it,
            a_transfer_waits_for_other_queues,
            messages_keep_the_order_of_their_calls,
            a_wrong_length_fails_only_the_receiver,
            failed_work_fails_both_ranks,
            bad_input_starts_nothing,
            transfers_move_beside_the_applications_own_messages,
        ],
    );
}

fn slices_go_round_a_ring(rank: &Rank<'_>) -> Result<()> {
    let (world, queue, me, next, previous) = rank.parts();
    for len in LENGTHS {
        let (mine, expected) = (rank.upload(me, len)?, pattern(previous, len));
        let mut theirs = queue.zeros(len)?;
        if me == 0 {
            world.send(queue, &mine, next, 1)?;
        }
        world.receive(queue, &mut theirs, previous, 1)?;
        if me != 0 {
            world.start_send(queue, &mine, next, 1)?.wait()?;
        }
        rank.check(&theirs, &expected);

        queue.fill(&mut theirs, 0)?;
        match me {
            0 => (world.start_exchange(queue, &mine, next, previous, 1)?)
                .wait_into(queue, &mut theirs)?,
            _ => world.exchange(queue, &mine, next, &mut theirs, previous, 1)?,
        }
        rank.check(&theirs, &expected);
    }
    Ok(())
}

fn boxes_go_round_a_ring(rank: &Rank<'_>) -> Result<()> {
    let (world, queue, me, next, previous) = rank.parts();
    let whole = BoxLayout::new([4, 3, 2]);
    // The boxes differ in shape, and only the order of their elements counts.
    let (face, halo) = (
        whole.part([3, 0, 0], [1, 3, 2])?,
        whole.part([0, 1, 0], [3, 1, 2])?,
    );
    let (mut expected, theirs) = (pattern(me, 24), pattern(previous, 24));
    for (to, from) in [4, 5, 6, 16, 17, 18]
        .into_iter()
        .zip([3, 7, 11, 15, 19, 23])
    {
        expected[to] = theirs[from];
    }
    for way in 0..5 {
        let (mine, mut grid) = (rank.upload(me, 24)?, rank.upload(me, 24)?);
        match way {
            0 => world.exchange(queue, (&mine, face), next, (&mut grid, halo), previous, 0)?,
            1 => world.exchange_within(queue, &mut grid, face, next, halo, previous, 0)?,
            2 => (world.start_exchange(queue, (&grid, face), next, previous, 0)?)
                .wait_into(queue, (&mut grid, halo))?,
            3 => {
                let incoming = world.start_receive(queue, previous, 0)?;
                world.send(queue, (&grid, face), next, 0)?;
                incoming.wait_into(queue, (&mut grid, halo))?;
            }
            _ => {
                world.start_send(queue, (&grid, face), next, 0)?;
                world.receive(queue, (&mut grid, halo), previous, 0)?;
            }
        }
        rank.check(&grid, &expected);
    }
    Ok(())
}

fn a_missing_neighbour_leaves_its_half_out(rank: &Rank<'_>) -> Result<()> {
    let (world, queue, me, ..) = rank.parts();
    let (to, from) = ((me < 2).then_some(me + 1), (me > 0).then_some(me - 1));
    let (mine, mut theirs) = (rank.upload(me, 4)?, rank.upload(9, 4)?);
    world.exchange(queue, &mine, to, &mut theirs, from, 0)?;
    rank.check(&theirs, &pattern(from.unwrap_or(9), 4));
    let received = (world.start_exchange(queue, &mine, to, from, 0)?).into_buffer()?;
    let received = received.map(|it| queue.download(&it)).transpose()?;
    assert_eq!(received, from.map(|from| pattern(from, 4)));
    Ok(())
}

fn every_kind_of_memory_travels(rank: &Rank<'_>) -> Result<()> {
    let (world, queue, me, next, previous) = rank.parts();
    let device = queue.device();
    let (mut pinned, mut managed) = (device.alloc_pinned(9)?, device.alloc_managed(9)?);
    queue.write(&mut pinned, &pattern(me, 9))?;
    world.exchange(queue, &pinned, next, &mut managed, previous, 0)?;
    assert_eq!(managed.as_slice()?, pattern(previous, 9));

    // MPI must not get a GPU's address because the queue is the CPU's.
    let cpu = Device::select("cpu")?.queue()?;
    let (mine, mut theirs) = (rank.upload(me, 9)?, queue.zeros(9)?);
    let (part, place) = (mine.slice(2..5)?, theirs.slice_mut(6..)?);
    world.exchange(&cpu, part, next, place, previous, 0)?;
    rank.check(&theirs, &[&[0; 6], &pattern(previous, 9)[2..5]].concat());
    Ok(())
}

fn data_is_staged_in_pieces_unless_mpi_takes_it(rank: &Rank<'_>) -> Result<()> {
    let (world, queue, me, next, previous) = rank.parts();
    let (mine, mut theirs) = (rank.upload(me, LONG)?, queue.zeros(LONG)?);
    let copies =
        rank.count_copies(|| world.exchange(queue, &mine, next, &mut theirs, previous, 0))?;
    rank.check(&theirs, &pattern(previous, LONG));
    // The sender chooses the pieces.
    let expected = match (Setup::of_this_rank(), me) {
        (Some(Setup::Plain), _) => 5 + 5,
        (Some(Setup::Mixed), 1) => 5 + 2,
        _ => 0,
    };
    assert!(copies.is_none_or(|it| it == expected), "{copies:?}");
    Ok(())
}

fn a_transfer_waits_for_other_queues(rank: &Rank<'_>) -> Result<()> {
    let (world, queue, me, next, previous) = rank.parts();
    let [mut mine, mut theirs, mut old] = [9, 9, 0].map(|seed| rank.upload(seed, 64).unwrap());
    let (other, fresh) = (queue.device().queue()?, rank.upload(me, 64)?);
    other.call_host(|| std::thread::sleep(std::time::Duration::from_millis(50)))?;
    other.copy(&mut mine, &fresh)?;
    other.copy(&mut old, &theirs)?;
    world.exchange(queue, &mine, next, &mut theirs, previous, 0)?;
    rank.check(&theirs, &pattern(previous, 64));
    rank.check(&old, &pattern(9, 64));
    Ok(())
}

/// All have one tag, and the first one's data is the last to be ready.
fn messages_keep_the_order_of_their_calls(rank: &Rank<'_>) -> Result<()> {
    let (world, queue, _, next, previous) = rank.parts();
    let messages = || (0..).zip([300_000, 0, 7, 300_000, 7]);
    let incoming = messages().map(|_| world.start_receive::<u32>(queue, previous, 3));
    let incoming: Vec<_> = incoming.collect::<Result<_>>()?;
    let slow = queue.device().queue()?;
    let held = Rank::hold(&slow)?;
    for (seed, len) in messages() {
        let queue = if seed == 0 { &slow } else { queue };
        world.start_send(queue, &rank.upload(seed, len)?, next, 3)?;
    }
    let mut held = Some(held);
    for ((seed, len), incoming) in messages()
        .collect::<Vec<_>>()
        .into_iter()
        .zip(incoming)
        .rev()
    {
        if seed == 0 {
            assert!(!incoming.is_finished());
            barrier();
            held.take();
        }
        rank.check(&incoming.into_buffer()?.unwrap(), &pattern(seed, len));
    }
    Ok(())
}

fn a_wrong_length_fails_only_the_receiver(rank: &Rank<'_>) -> Result<()> {
    let (world, queue, me, next, previous) = rank.parts();
    let mut theirs = rank.upload(9, 6)?;
    for len in LENGTHS {
        let sent = world.start_send(queue, &rank.upload(me, len)?, next, 0)?;
        let text = format!(
            "rank {previous} with tag 0: the message has {len} elements and its destination 6"
        );
        refused(
            world.receive(queue, &mut theirs, previous, 0),
            InvalidArgument,
            &text,
        );
        sent.wait()?;
    }
    let incoming = world.start_exchange(queue, &rank.upload(me, 5)?, next, previous, 0)?;
    refused(
        incoming.wait_into(queue, &mut theirs),
        InvalidArgument,
        "has 5 elements",
    );
    rank.check(&theirs, &pattern(9, 6));
    rank.check(&incoming.into_buffer()?.unwrap(), &pattern(previous, 5));

    world.start_send(queue, &queue.zeros::<u8>(7)?, next, 0)?;
    let incoming = world.start_receive::<u32>(queue, previous, 0)?;
    refused(
        incoming.into_buffer(),
        InvalidArgument,
        "7 bytes, which are no whole number of u32",
    );
    Ok(())
}

fn failed_work_fails_both_ranks(rank: &Rank<'_>) -> Result<()> {
    let (world, queue, me, ..) = rank.parts();
    let mut data = rank.upload(me, LONG)?;
    if me == 0 {
        rank.fail()?;
        refused(
            world.send(queue, &data, 1, 0),
            Panicked,
            "this failure is meant",
        );
        refused(
            world.start_send(queue, &data, 1, 0)?.wait(),
            Panicked,
            "sending to rank 1",
        );
        refused(
            world.receive(queue, &mut data, 1, 0),
            Panicked,
            "receiving from rank 1",
        );
        refused(queue.synchronize(), Panicked, "this failure is meant");
    } else if me == 1 {
        for _ in 0..2 {
            refused(
                world.receive(queue, &mut data, 0, 0),
                Driver,
                "that rank has the error",
            );
        }
        world.send(queue, &data, 0, 0)?;
    }
    rank.check(&data, &pattern(me, LONG));
    Ok(())
}

fn bad_input_starts_nothing(rank: &Rank<'_>) -> Result<()> {
    let (world, queue, me, ..) = rank.parts();
    let (mut data, too_large) = (rank.upload(1, 4)?, BoxLayout::new([2, 3]));
    refused(
        world.send(queue, &data, 3, 0),
        InvalidArgument,
        "no rank 3; name one from 0 to 2",
    );
    refused(
        world.start_exchange(queue, &data, me, -1, 0),
        InvalidArgument,
        "no rank -1",
    );
    refused(
        world.start_send(queue, &data, me, -1),
        InvalidArgument,
        "the tag -1",
    );
    refused(
        world.send(queue, (&data, too_large), me, 0),
        InvalidArgument,
        "along y",
    );
    world.start_send(queue, &rank.upload(2, 4)?, me, 0)?;
    refused(
        world.receive(queue, (&mut data, too_large), me, 0),
        InvalidArgument,
        "along y",
    );
    world.receive(queue, &mut data, me, 0)?;
    rank.check(&data, &pattern(2, 4));
    Ok(())
}

/// Rank 0 waits in a call of MPI's own, which ends only once its transfer has.
fn transfers_move_beside_the_applications_own_messages(rank: &Rank<'_>) -> Result<()> {
    let (world, queue, me, ..) = rank.parts();
    let plain = SimpleCommunicator::world();
    let mut data = rank.upload(me, LONG)?;
    if me == 0 {
        world.start_send(queue, &data, 1, 5)?;
        assert_eq!(plain.any_process().receive::<u32>().0, 42);
        world.receive(queue, data.slice_mut(..1)?, 1, 5)?;
    } else if me == 1 {
        world.receive(queue, &mut data, 0, 5)?;
        rank.check(&data, &pattern(0, LONG));
        world.start_send(queue, data.slice(..1)?, 0, 5)?;
        plain.process_at_rank(0).send_with_tag(&42_u32, 5);
    }
    Ok(())
}
