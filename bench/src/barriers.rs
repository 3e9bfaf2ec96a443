//! Kernels with barriers on the CPU, beside PoCL. Both build them from the same OpenCL C.

use crate::measure::{microseconds, random_floats};
use crate::pocl::{Launch, Pocl};
use anyhow::{Result, ensure};
use offload::{Device, Grid, Program, Queue};

const SOURCE: &str = include_str!("../kernels/barriers.cl");
const AHEAD_OF_TIME: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/barriers.so"));
const SPIRV: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/barriers.spv"));

/// The side of the matrices.
const SIDE: usize = 512;

pub fn run() -> Result<()> {
    let device = Device::select("cpu")?;
    let (queue, pocl) = (device.queue()?, Pocl::start(SOURCE));
    // SAFETY: the benchmark's kernels have no constructors.
    let programs = unsafe { [device.load(SPIRV)?, device.load(AHEAD_OF_TIME)?] };
    let compiler = std::env::var("OFFLOAD_CC").unwrap_or("cc".into());
    println!("| Row, in us | PoCL | SPIR-V through {compiler} | Ratio | Ahead of time | Ratio |");
    println!("|---|--:|--:|--:|--:|--:|");
    for (row, launch, expected) in [reduction(), matmul()] {
        let theirs = pocl.as_ref().map(|pocl| pocl.time(&launch, 4));
        ensure!(
            theirs.as_ref().is_none_or(|it| it.1 == expected),
            "PoCL's {row} is wrong"
        );
        let theirs = theirs.map_or(f64::NAN, |it| it.0);
        print!("| {row} | {theirs:.0} |");
        for program in &programs {
            let (ours, output) = time(&queue, program, &launch)?;
            ensure!(output == expected, "the {row} is wrong");
            print!(" {ours:.0} | {:.2} |", ours / theirs);
        }
        println!();
    }
    Ok(())
}

fn reduction() -> (&'static str, Launch, Vec<f32>) {
    let input = random_floats(1 << 22);
    let sums: Vec<f32> = input.chunks(256).map(|it| it.iter().sum()).collect();
    let launch = Launch {
        kernel: "reduce",
        items: [input.len(), 1],
        group: [256, 1],
        outputs: sums.len(),
        input,
    };
    ("reduction of 2^22 floats", launch, sums)
}

fn matmul() -> (&'static str, Launch, Vec<f32>) {
    let input: Vec<f32> = random_floats(2 * SIDE * SIDE)
        .iter()
        .map(|it| it % 16.0)
        .collect();
    let (a, b) = input.split_at(SIDE * SIDE);
    let element = |at: usize| {
        (0..SIDE)
            .map(|k| a[at / SIDE * SIDE + k] * b[k * SIDE + at % SIDE])
            .sum()
    };
    let product: Vec<f32> = (0..SIDE * SIDE).map(element).collect();
    let launch = Launch {
        kernel: "matmul",
        items: [SIDE; 2],
        group: [16; 2],
        outputs: product.len(),
        input,
    };
    ("tiled matmul of 512 by 512", launch, product)
}

/// Times launches, each with its wait, and returns their output too.
fn time(queue: &Queue, program: &Program, launch: &Launch) -> Result<(f64, Vec<f32>)> {
    let (kernel, input) = (program.kernel(launch.kernel)?, queue.upload(&launch.input)?);
    let mut output = queue.zeros::<f32>(launch.outputs)?;
    let grid = Grid::cover(launch.items, launch.group);
    let time = microseconds(4, |_| {
        // SAFETY: the launch has the sizes that its kernel describes.
        unsafe { queue.launch(&kernel, grid, (&input, &mut output)) }.unwrap();
        queue.synchronize().unwrap();
    });
    Ok((time, queue.download(&output)?))
}
