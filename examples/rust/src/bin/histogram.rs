//! A histogram: atomics in shared and device memory, on a grid that is sized to the device.

use anyhow::{Result, ensure};
use clap::Parser;
use offload::{Device, Grid};

const KERNELS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/histogram.offload"));
const BINS: usize = 256;
const GROUP: u32 = 256;

/// Counts how often each byte occurs, and checks the counts.
#[derive(Parser)]
struct Options {
    #[arg(long, default_value_t = 1 << 24)]
    bytes: u32,
}

fn main() -> Result<()> {
    let n = Options::parse().bytes;
    // Roots of scattered numbers, so that the bins fill unevenly.
    let scatter = |i: u32| i.wrapping_mul(2_654_435_761) >> 16;
    let bytes: Vec<u8> = (0..n).map(|i| scatter(i).isqrt() as u8).collect();

    let device = Device::open()?;
    // SAFETY: the file is ours, and runs nothing when it loads.
    let histogram = unsafe { device.load(KERNELS)? }.kernel("histogram")?;
    let queue = device.queue()?;
    let device_bytes = queue.upload(&bytes)?;
    let mut counts = queue.zeros::<u32>(BINS)?;

    // The kernel strides over its input, so it needs no more groups than the device holds at once.
    let resident = device.info().compute_units * histogram.groups_per_unit(GROUP, 0)?;
    let grid = Grid::new(resident.min(n.div_ceil(GROUP)), GROUP);
    // SAFETY: there are `n` bytes, and a count for each value of one.
    unsafe { queue.launch(&histogram, grid, (&device_bytes, &mut counts, n))? };

    // The host counts too, while the device works.
    let mut expected = [0_u32; BINS];
    for byte in bytes {
        expected[usize::from(byte)] += 1;
    }
    let found = queue.download(&counts)?;
    ensure!(
        found == expected,
        "the counts are {found:?}, not {expected:?}"
    );
    println!("{device}: the counts of {n} bytes are correct");
    Ok(())
}
