//! Leaked and dropped requests, threads, finalising, and ranks that fail.

use crate::job::{fails_with, on_ranks};
use crate::rank::{LONG, Rank, barrier, pattern, refused, run_cases};
use offload::ErrorKind::{NotFound, OutOfMemory, WrongContext};
use offload::Result;
use offload_mpi::mpi::topology::{Color, SimpleCommunicator};
use offload_mpi::mpi::traits::Communicator as _;
use offload_mpi::{Communicator, Reduction, mpi};

#[test]
fn lifetimes() {
    run_cases(
        2,
        &[
            a_leaked_send_keeps_its_data,
            a_leaked_receive_touches_no_buffer,
            threads_share_a_communicator,
            a_dropped_communicator_leaves_no_rank_waiting,
        ],
    );
}

/// The source is written only after the send has started, and is overwritten and freed before it is received.
fn a_leaked_send_keeps_its_data(rank: &Rank<'_>) -> Result<()> {
    let (world, queue, me, other, _) = rank.parts();
    let (fresh, mut data) = (rank.upload(me, LONG)?, queue.zeros(LONG)?);
    let held = Rank::hold(queue)?;
    queue.copy(&mut data, &fresh)?;
    std::mem::forget(world.start_send(queue, &data, other, 0)?);
    queue.fill(&mut data, 1)?;
    drop((data, fresh, held));
    let mut reused = [queue.filled(LONG, 2)?, queue.filled(LONG, 2)?];
    queue.synchronize()?;
    barrier();
    world.receive(queue, &mut reused[0], other, 0)?;
    rank.check(&reused[0], &pattern(other, LONG));
    Ok(())
}

fn a_leaked_receive_touches_no_buffer(rank: &Rank<'_>) -> Result<()> {
    let (world, queue, me, other, _) = rank.parts();
    let mut data = rank.upload(me, LONG)?;
    std::mem::forget(world.start_exchange(queue, &data, other, other, 0)?);
    drop(world.start_exchange(queue, &data, other, other, 0)?);
    std::mem::forget(world.start_all_reduce(queue, &data, Reduction::Sum)?);
    queue.fill(&mut data, 3)?;
    let later = queue.filled(LONG, 4)?;
    // Each of those has taken its own message, so these get theirs.
    let last = world.start_exchange(queue, &later, other, other, 0)?;
    rank.check(&last.into_buffer()?.unwrap(), &vec![4; LONG]);
    world.broadcast(queue, data.slice_mut(..0)?, 0)?;
    rank.check(&data, &vec![3; LONG]);
    rank.check(&later, &vec![4; LONG]);
    Ok(())
}

fn threads_share_a_communicator(rank: &Rank<'_>) -> Result<()> {
    let (world, queue, me, other, _) = rank.parts();
    let exchange_often = |tag: i32| -> Result<()> {
        let (queue, mut theirs) = (queue.device().queue()?, queue.zeros(100)?);
        for round in 0..10 {
            let mine = rank.upload(me + tag + round, 100)?;
            world.exchange(&queue, &mine, other, &mut theirs, other, tag)?;
            rank.check(&theirs, &pattern(other + tag + round, 100));
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads = [0, 100, 200].map(|tag| scope.spawn(move || exchange_often(tag)));
        threads.into_iter().try_for_each(|it| it.join().unwrap())
    })
}

fn a_dropped_communicator_leaves_no_rank_waiting(rank: &Rank<'_>) -> Result<()> {
    let (_, queue, me, ..) = rank.parts();
    let plain = SimpleCommunicator::world();
    let reversed = plain.split_by_color_with_key(Color::with_value(0), -me);
    let reversed = Communicator::new(&reversed.unwrap())?;
    assert_eq!(reversed.rank(), 1 - me);
    let data = rank.upload(me, LONG)?;
    let matched = reversed.start_exchange(queue, &data, me, me, 0)?;
    let never_received = reversed.start_send(queue, &data, me, 1)?;
    let never_sent = reversed.start_receive::<u32>(queue, me, 2)?;
    drop(reversed);
    rank.check(&matched.into_buffer()?.unwrap(), &pattern(1 - me, LONG));
    never_received.wait()?;
    refused(never_sent.into_buffer(), NotFound, "no message with tag 2");
    Ok(())
}

/// MPI allows no thread here, so only waits and finalising move the transfers.
#[test]
fn mpi_without_threads_can_be_finalised_first() {
    let rank = || -> Result<()> {
        let early = Communicator::new(&SimpleCommunicator::world());
        refused(early, WrongContext, "not initialised");
        let universe = mpi::initialize().unwrap();
        let world = Communicator::new(&universe.world())?;
        let rank = Rank::new(&world)?;
        let (_, queue, me, other, _) = rank.parts();
        let data = rank.upload(me, LONG)?;
        std::thread::scope(|scope| {
            let outcome = scope.spawn(|| world.send(queue, &data, other, 0)).join();
            refused(outcome.unwrap(), WrongContext, "Threading::Multiple");
        });
        // Each rank waits for a receive, which needs the other's send to move meanwhile.
        let sent = world.start_send(queue, &data, other, 0)?;
        let first = world.start_receive(queue, other, 0)?.into_buffer()?;
        let second = world.start_exchange(queue, &data, other, other, 0)?;
        drop(universe);
        sent.wait()?;
        for buffer in [first, second.into_buffer()?] {
            rank.check(&buffer.unwrap(), &pattern(other, LONG));
        }
        refused(
            world.send(queue, &data, other, 0),
            WrongContext,
            "finalised",
        );
        Ok(())
    };
    on_ranks(2, || rank().unwrap());
}

/// Rank 1 calls `fail` while the others wait for it.
fn fail_on_rank_1(world: &Communicator, fail: fn(&Rank<'_>) -> Result<()>) -> Result<()> {
    let rank = Rank::new(world)?;
    let (_, queue, me, ..) = rank.parts();
    let mut data = queue.zeros::<u32>(4)?;
    match me {
        0 => world.receive(queue, &mut data, 1, 0),
        1 => fail(&rank),
        _ => world.broadcast(queue, &mut data, 1),
    }
}

fn too_large(rank: &Rank<'_>) -> Result<()> {
    rank.parts().1.alloc::<u8>(1 << 60).map(drop)
}

#[test]
fn an_error_ends_the_job() {
    fails_with(
        &["rank 1 failed: allocating 1152921504606846976 bytes"],
        || {
            offload_mpi::run(|world| Ok(fail_on_rank_1(world, too_large)?));
        },
    );
}

/// The job ends only if the others' receive and broadcast both fail.
#[test]
fn an_error_ends_a_job_that_initialised_mpi_itself() {
    let rank = || {
        let universe = mpi::initialize().unwrap();
        let world = Communicator::new(&universe.world())?;
        fail_on_rank_1(&world, too_large)
    };
    on_ranks(3, || match rank() {
        Err(error) if error.kind() == OutOfMemory => {}
        outcome => refused(outcome, NotFound, "rank 1 has ended"),
    });
}

const PANIC: [&str; 2] = ["the reason", "rank 1 failed: it panicked"];

#[test]
fn a_panic_ends_the_job() {
    fails_with(&PANIC, || {
        offload_mpi::run(|world| Ok(fail_on_rank_1(world, |_| panic!("the reason"))?));
    });
}

#[test]
fn a_panic_ends_a_job_that_initialised_mpi_itself() {
    fails_with(&PANIC, || {
        let universe = mpi::initialize().unwrap();
        let world = Communicator::new(&universe.world()).unwrap();
        fail_on_rank_1(&world, |_| panic!("the reason")).unwrap();
    });
}
