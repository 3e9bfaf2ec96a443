//! Many launches in a row, which some back ends get in batches. Only the speed may show that.

use crate::graphs::replay;
use crate::harness::{KERNELS, Subject, eventually, launch, load};
use offload::{Buffer, Grid, Kernel, Program, Queue, Result};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc;
use std::thread;

cases![
    bursts_of_any_length_keep_their_order,
    every_other_operation_comes_after_a_burst,
    a_burst_runs_without_a_further_call,
    a_burst_keeps_what_it_uses,
    bursts_go_on_after_a_program_is_unloaded,
    threads_add_bursts_to_one_queue_and_to_their_own,
];

/// Two words, and what launches of changing kernels, grids and arguments must make of them.
struct Words {
    buffer: Buffer<u32>,
    expected: [u32; 2],
    /// Which word was made last. The next is made of it, so that every launch shows in the result.
    is_first_latest: bool,
    kernels: [Kernel; 3],
    random: fastrand::Rng,
}

impl Words {
    fn new(queue: &Queue, program: &Program, seed: u64) -> Result<Self> {
        let [affine, bump, reverse] =
            ["affine", "bump", "reverse"].map(|name| program.kernel(name));
        Ok(Self {
            buffer: queue.upload(&[1, 2])?,
            expected: [1, 2],
            is_first_latest: true,
            kernels: [affine?, bump?, reverse?],
            random: fastrand::Rng::with_seed(seed),
        })
    }

    fn burst(&mut self, queue: &Queue, launches: usize) -> Result<()> {
        let ([affine, bump, reverse], [first, second]) = (&self.kernels, &mut self.expected);
        for _ in 0..launches {
            let (number, all) = (self.random.u32(..), self.buffer.slice_mut(..)?);
            match number % 8 {
                0 => {
                    launch(queue, bump, Grid::new(2, 1), (all,))?;
                    (*first, *second) = (first.wrapping_add(1), second.wrapping_add(1));
                }
                1 => {
                    let grid = Grid::new(1, 2).shared_bytes(8 + (number >> 8) as usize % 3 * 4096);
                    launch(queue, reverse, grid, (all, 1_u32))?;
                    std::mem::swap(first, second);
                    self.is_first_latest ^= true;
                }
                _ => {
                    let grid = Grid::new(1 + (number >> 8) % 2, 1 + (number >> 16) % 3);
                    let (low, high) = all.split_at(1)?;
                    let ((from, old), (to, new)) = match self.is_first_latest {
                        true => ((low, *first), (high, &mut *second)),
                        false => ((high, *second), (low, &mut *first)),
                    };
                    launch(queue, affine, grid, (to, from, number | 1, number, 1_u32))?;
                    *new = old.wrapping_mul(number | 1).wrapping_add(number);
                    self.is_first_latest ^= true;
                }
            }
        }
        Ok(())
    }

    fn check(&self, queue: &Queue) -> Result<()> {
        assert_eq!(queue.download(&self.buffer)?, self.expected);
        Ok(())
    }
}

fn bursts_of_any_length_keep_their_order(t: &Subject) -> Result<()> {
    let mut words = Words::new(&t.queue, t.program()?, 1)?;
    for launches in (1..40).chain([127, 128, 129, 255, 1100]) {
        words.burst(&t.queue, launches)?;
        words.check(&t.queue)?;
    }
    Ok(())
}

fn every_other_operation_comes_after_a_burst(t: &Subject) -> Result<()> {
    let (queue, other) = (&t.queue, &t.device.queue()?);
    let (mut words, mut copy) = (Words::new(queue, t.program()?, 2)?, queue.zeros::<u32>(2)?);
    let mut recording = t.device.record_graph()?;
    recording.copy(&mut copy, &words.buffer)?;
    let mut graph = recording.build()?;
    for round in 0..18 {
        words.burst(queue, 50)?;
        let expected = words.expected;
        match round % 6 {
            0 => queue.copy(&mut copy, &words.buffer)?,
            1 => other.copy(&mut copy, &words.buffer)?,
            2 => replay(&mut graph, queue)?,
            3 => replay(&mut graph, other)?,
            4 => {
                let (sender, receiver) = mpsc::channel();
                queue.call_host(move || _ = sender.send(()))?;
                queue.copy(&mut copy, &words.buffer)?;
                receiver.recv().expect("the callback runs");
            }
            _ => {
                queue.write(&mut words.buffer, &[round, 7])?;
                words.expected = [round, 7];
                queue.write(&mut copy, &expected)?;
            }
        }
        words.burst(queue, 20)?;
        assert_eq!(other.download(&copy)?, expected, "round {round}");
    }
    words.check(other)
}

fn a_burst_runs_without_a_further_call(t: &Subject) -> Result<()> {
    let (bump, mut counter) = (t.kernel("bump")?, t.device.alloc_pinned::<u32>(1)?);
    let word = counter.as_mut_slice()?.as_mut_ptr();
    // SAFETY: the buffer outlives the loop, in which the host uses it only through this.
    let word = unsafe { AtomicU32::from_ptr(word) };
    word.store(0, Ordering::Relaxed);
    for round in 1..=5 {
        (0..43).try_for_each(|_| launch(&t.queue, &bump, Grid::new(1, 1), (&mut counter,)))?;
        eventually("every launch runs", || {
            word.load(Ordering::Relaxed) == 43 * round
        });
    }
    Ok(())
}

fn a_burst_keeps_what_it_uses(t: &Subject) -> Result<()> {
    for seed in 0..3 {
        let queue = t.device.queue()?;
        let mut words = Words::new(&queue, &load(&t.device, &KERNELS)?, seed)?;
        words.burst(&queue, 200)?;
        let Words {
            buffer,
            expected,
            kernels,
            ..
        } = words;
        drop((kernels, queue));
        assert_eq!(t.queue.download(&buffer)?, expected);
    }
    let mut words = Words::new(&t.queue, t.program()?, 3)?;
    words.burst(&t.queue, 200)?;
    drop(words);
    let successor = t.device.queue()?.upload(&[5_u32, 6])?;
    t.queue.synchronize()?;
    assert_eq!(t.queue.download(&successor)?, [5, 6]);
    Ok(())
}

fn bursts_go_on_after_a_program_is_unloaded(t: &Subject) -> Result<()> {
    for _ in 0..3 {
        let program = load(&t.device, &KERNELS)?;
        let mut words = Words::new(&t.queue, &program, 4)?;
        for _ in 0..8 {
            words.burst(&t.queue, 40)?;
            words.check(&t.queue)?;
        }
        drop(words);
        program.unload()?;
    }
    Ok(())
}

fn threads_add_bursts_to_one_queue_and_to_their_own(t: &Subject) -> Result<()> {
    let (common, program) = (&t.queue, t.program()?);
    let work = |seed: u64| {
        let own = common.device().queue()?;
        let mut words = Words::new(&own, program, seed)?;
        for queue in [&own, common, &own, common] {
            words.burst(queue, 60)?;
        }
        words.check(&own)
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..6).map(|seed| scope.spawn(move || work(seed))).collect();
        (threads.into_iter()).try_for_each(|thread| thread.join().expect("it does not panic"))
    })
}
