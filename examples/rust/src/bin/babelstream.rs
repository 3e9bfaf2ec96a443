//! BabelStream's five kernels, which measure the speed of a device's memory.
//! `cuda/babelstream.cu` is the same program in CUDA C++.

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum, value_parser};
use offload::{Arguments, Device, Grid, Kernel, Queue};
use std::time::{Duration, Instant};

const KERNELS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/babelstream.offload"));
/// Each kernel, and the arrays that it reads or writes.
const ROWS: [(&str, u32); 5] = [
    ("copy", 2),
    ("mul", 2),
    ("add", 3),
    ("triad", 3),
    ("dot", 2),
];
/// `DOT_GROUP` in `kernels/babelstream.c`.
const GROUP: u32 = 256;
const DOT_GROUPS_PER_UNIT: u32 = 8;
const START: [f64; 3] = [0.1, 0.2, 0.0];
const SCALAR: f64 = 0.4;

/// Prints the best speed of each kernel, and checks the arrays.
#[derive(Parser)]
struct Options {
    /// Doubles in each of the three arrays.
    #[arg(long, default_value_t = 1 << 25, value_parser = value_parser!(u32).range(1..))]
    elements: u32,
    /// Runs of each kernel. The values shrink, and would underflow after many more than 5,000.
    #[arg(long, default_value_t = 100, value_parser = value_parser!(u32).range(1..=5000))]
    repeats: u32,
    #[arg(long, value_enum, default_value_t = Clock::Host)]
    clock: Clock,
}

#[derive(Clone, Copy, ValueEnum)]
enum Clock {
    /// From before the launch until the wait returns, as BabelStream measures.
    Host,
    /// Between two events on the device.
    Device,
}

impl Clock {
    /// Launches `kernel` and waits for it.
    ///
    /// # Safety
    /// As for [`Queue::launch`].
    unsafe fn time(
        self,
        queue: &Queue,
        kernel: &Kernel,
        grid: Grid,
        arguments: impl Arguments,
    ) -> offload::Result<Duration> {
        // SAFETY: the caller's promise.
        let launch = || unsafe { queue.launch(kernel, grid, arguments) };
        match self {
            Self::Host => {
                let start = Instant::now();
                launch()?;
                queue.synchronize()?;
                Ok(start.elapsed())
            }
            Self::Device => {
                let start = queue.record_timed()?;
                launch()?;
                queue.record_timed()?.elapsed_since(&start)
            }
        }
    }
}

fn check(name: &str, values: &[f64], expected: f64) -> Result<()> {
    for (i, found) in values.iter().enumerate() {
        let close = (found - expected).abs() <= 1e-8 * expected;
        ensure!(close, "{name}[{i}] is {found}, not {expected}");
    }
    Ok(())
}

fn main() -> Result<()> {
    let Options {
        elements: n,
        repeats,
        clock,
    } = Options::parse();
    let device = Device::open()?;
    // SAFETY: the file is ours, and runs nothing when it loads.
    let program = unsafe { device.load(KERNELS)? };
    let [copy, mul, add, triad, dot] =
        ROWS.map(|(name, _)| program.kernel(&format!("stream_{name}")));
    let (copy, mul, add, triad, dot) = (copy?, mul?, add?, triad?, dot?);

    let queue = device.queue()?;
    let [a, b, c] = START.map(|value| queue.filled(n as usize, value));
    let (mut a, mut b, mut c) = (a?, b?, c?);
    let dot_groups = (device.info().compute_units * DOT_GROUPS_PER_UNIT).min(n.div_ceil(GROUP));
    let mut sums = device.alloc_pinned::<f64>(dot_groups as usize)?;
    let (grid, dot_grid) = (Grid::cover(n, GROUP), Grid::new(dot_groups, GROUP));
    queue.synchronize()?;

    let mut best = [Duration::MAX; ROWS.len()];
    let [mut expected_a, mut expected_b, mut expected_c] = START;
    for _ in 0..repeats {
        // SAFETY: each array has `n` elements, and there is a sum for each of `dot`'s groups.
        let times = unsafe {
            [
                clock.time(&queue, &copy, grid, (&a, &mut c, n))?,
                clock.time(&queue, &mul, grid, (&mut b, &c, SCALAR, n))?,
                clock.time(&queue, &add, grid, (&a, &b, &mut c, n))?,
                clock.time(&queue, &triad, grid, (&mut a, &b, &c, SCALAR, n))?,
                clock.time(&queue, &dot, dot_grid, (&a, &b, &mut sums, n))?,
            ]
        };
        best = std::array::from_fn(|row| best[row].min(times[row]));
        expected_b = SCALAR * expected_a;
        expected_c = expected_a + expected_b;
        expected_a = expected_b + SCALAR * expected_c;
    }

    check("a", &queue.download(&a)?, expected_a)?;
    check("b", &queue.download(&b)?, expected_b)?;
    check("c", &queue.download(&c)?, expected_c)?;
    let product: f64 = sums.as_slice()?.iter().sum();
    check("dot", &[product], expected_a * expected_b * f64::from(n))?;

    println!("{device}: {n} doubles are correct after {repeats} repeats");
    for ((name, arrays), time) in ROWS.into_iter().zip(best) {
        let gigabytes = f64::from(arrays) * f64::from(n) * size_of::<f64>() as f64 / 1e9;
        println!("{name:<6}{:>9.1} GB/s", gigabytes / time.as_secs_f64());
    }
    Ok(())
}
