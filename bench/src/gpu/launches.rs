//! The rows about launches, for any side.

use crate::measure::{median, microseconds, once, report};
use crate::sides::{Bump, Side};
use std::time::Duration;

const THREADS: usize = 8;

/// A queue, and a counter that knows how often it has been bumped.
pub struct Lane<'a, S: Side> {
    side: &'a S,
    counter: S::Buffer,
    pub queue: S::Queue,
    expected: f32,
}

impl<'a, S: Side> Lane<'a, S> {
    pub fn new(side: &'a S) -> Self {
        let queue = side.queue();
        let counter = zeroed_counter(side, &queue);
        Self {
            side,
            counter,
            queue,
            expected: 0.0,
        }
    }

    pub fn bump(&mut self, kernel: &S::Kernel, n: u32) {
        self.side.bump(
            &self.queue,
            kernel,
            &mut self.counter,
            Bump { n, ..Bump::ONE },
        );
        self.expected += 1.0;
    }

    pub fn run(&mut self, kernel: &S::Kernel, launches: usize) {
        (0..launches).for_each(|_| self.bump(kernel, 1));
        self.finish();
    }

    pub fn finish(&self) {
        self.side.finish(&self.queue);
    }

    pub fn check(&self) {
        assert_eq!(self.read(&self.counter), self.expected);
    }

    fn read(&self, counter: &S::Buffer) -> f32 {
        let mut word = [0.0];
        self.side.read(&self.queue, counter, &mut word);
        self.finish();
        word[0]
    }
}

fn zeroed_counter<S: Side>(side: &S, queue: &S::Queue) -> S::Buffer {
    let mut counter = side.alloc(1);
    side.write(queue, &mut counter, &[0.0]);
    side.finish(queue);
    counter
}

/// The rows in which every launch is the same.
pub fn alike<S: Side>(lane: &mut Lane<'_, S>, bump: &S::Kernel) {
    report(
        "launch",
        microseconds(1, |_| lane.run(bump, 20_000)) / 20_000.0,
    );
    let without_the_wait = |_| {
        let time = once(500, |_| lane.bump(bump, 1));
        lane.finish();
        time
    };
    report(
        "launch_time_in_the_call",
        median((0..41).map(without_the_wait).collect()),
    );
    report("launch_wait", microseconds(3000, |_| lane.run(bump, 1)));
    let launch_and_read = |_| {
        lane.bump(bump, 1);
        lane.check();
    };
    report("launch_read_word", microseconds(2000, launch_and_read));
    graph("launch_in_graph_of_100", lane, bump);
    let mut lanes: Vec<Lane<'_, S>> = (0..THREADS).map(|_| Lane::new(lane.side)).collect();
    let all_threads = |_| {
        std::thread::scope(|scope| {
            for lane in &mut lanes {
                scope.spawn(|| {
                    lane.side.enter();
                    lane.run(bump, 5000);
                });
            }
        });
    };
    report(
        "launch_8_threads",
        microseconds(1, all_threads) / (5000 * THREADS) as f64,
    );
    lanes.iter().for_each(Lane::check);
    // The driver's graphs slow down once a process has used a second stream.
    graph("the_same_after_8_streams", lane, bump);
}

/// The rows in which the kernel, its grid and its arguments change with each launch.
pub fn mixed<S: Side>(side: &S, kernels: &[S::Kernel; 2]) {
    let lane = Lane::new(side);
    let mut words: Vec<(S::Buffer, u32)> = (0..16)
        .map(|_| (zeroed_counter(side, &lane.queue), 0))
        .collect();
    let mut random = fastrand::Rng::with_seed(1);
    // It adds `launches` on the first `buffers` words, and waits for them. Their kernels and grids
    // are random, unless they repeat with a `period`.
    let mut burst = |launches: usize, buffers: usize, period: Option<usize>| {
        for index in 0..launches {
            let step = random.u32(..);
            let choice = period.map_or_else(|| random.u32(..), |period| (index % period) as u32);
            let (word, expected) = &mut words[(choice >> 8) as usize % buffers];
            let is_fold = choice & 1 == 1;
            *expected = expected
                .wrapping_mul(if is_fold { 31 } else { 1 })
                .wrapping_add(step);
            let bump = Bump {
                groups: 1 + (choice >> 1 & 1),
                size: 32 << (choice >> 2 & 1),
                step: f32::from_bits(step),
                n: 1,
            };
            side.bump(&lane.queue, &kernels[usize::from(is_fold)], word, bump);
        }
        lane.finish();
    };
    for (row, launches, buffers, period) in [
        ("launch_loop_of_7", 20_000, 1, Some(7)),
        ("launch_mixed", 20_000, 1, None),
        ("launch_mixed_wait_each_100", 100, 1, None),
        ("launch_mixed_wait_each_10", 10, 1, None),
        ("the_same_100_on_16_buffers", 100, 16, None),
    ] {
        let time = microseconds(20_000 / launches, |_| burst(launches, buffers, period));
        report(row, time / launches as f64);
    }
    let after_a_sleep = |_| {
        std::thread::sleep(Duration::from_millis(2));
        once(1, |_| burst(10, 1, None)) / 10.0
    };
    report(
        "the_same_10_after_a_sleep",
        median((0..101).map(after_a_sleep).collect()),
    );
    for (word, expected) in &words {
        assert_eq!(lane.read(word).to_bits(), *expected);
    }
}

/// The rows in which a kernel takes longer than its launch.
pub fn long<S: Side>(lane: &mut Lane<'_, S>, spin: &S::Kernel) {
    for (row, kernel_time, launches) in [
        ("launch_20us_kernel", 20, 1000),
        ("launch_1ms_kernel", 1000, 40),
    ] {
        let all = |_| {
            (0..launches).for_each(|_| lane.bump(spin, kernel_time));
            lane.finish();
        };
        report(row, microseconds(1, all) / f64::from(launches));
    }
    lane.check();
}

fn graph<S: Side>(row: &str, lane: &mut Lane<'_, S>, bump: &S::Kernel) {
    const KERNELS: usize = 100;
    const REPLAYS: usize = 200;
    let Some(mut replay) = lane
        .side
        .bump_graph(&lane.queue, bump, &mut lane.counter, KERNELS)
    else {
        return;
    };
    let replays = |_| {
        (0..REPLAYS).for_each(|_| replay(&lane.queue));
        lane.expected += (KERNELS * REPLAYS) as f32;
        lane.side.finish(&lane.queue);
    };
    report(row, microseconds(1, replays) / (KERNELS * REPLAYS) as f64);
    lane.check();
}
