//! Kernels that are translated from SPIR-V when they load, beside clang's own code for the GPU.

use crate::maths;
use crate::measure::random_floats;
use crate::rivals::Rivals;
use anyhow::{Result, ensure};
use offload::{Device, Grid};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Options {
    /// The folder in which `cargo xtask bench` has put an image for each source and target.
    images: PathBuf,
}

pub fn run(options: &Options) -> Result<()> {
    let device = Device::open()?;
    let image = |source: &str, target: &str| options.images.join(format!("{source}.{target}"));
    let rivals = |ours: &str, theirs: &str| {
        Rivals::load(&device, &image(ours, "spirv64"), &image(theirs, "sm_80"))
    };
    let name = &device.info().name;
    println!("{name}: ms from SPIR-V, ms from clang's PTX, and the ratio");
    reduction(&rivals("cpu.c", "cpu.c")?)?;
    matmul(&rivals("matmul.c", "matmul.c")?)?;
    println!("Maths in CUDA");
    maths::compare_loops(&rivals("maths.cu", "maths.cu")?)?;
    println!("Maths in OpenCL C, beside the same loops in CUDA");
    maths::compare_loops(&rivals("maths.cl", "maths.cu")?)
}

fn reduction(rivals: &Rivals) -> Result<()> {
    const GROUP: usize = 256;
    const GROUPS: usize = 1 << 19;
    let values = random_floats(GROUPS * GROUP);
    let input = rivals.queue.upload(&values)?;
    let grid = Grid::new(GROUPS as u32, GROUP as u32);
    let sums = rivals.compare("reduce", GROUPS, |kernel, sums| {
        // SAFETY: there is a value for each item, and a sum for each group.
        unsafe { rivals.queue.launch(kernel, grid, (&input, sums)) }
    })?;
    let expected = values.chunks(GROUP).map(|group| group.iter().sum::<f32>());
    ensure!(expected.eq(sums), "the sums are wrong");
    Ok(())
}

fn matmul(rivals: &Rivals) -> Result<()> {
    const TILE: u32 = 16;
    const SIDE: u32 = 2048;
    let side = SIDE as usize;
    // With factors under 10, every sum of products is exact.
    let values: Vec<f32> = (random_floats(side * side).iter().map(|it| it % 10.0)).collect();
    let matrix = rivals.queue.upload(&values)?;
    let grid = Grid::new([SIDE / TILE; 2], [TILE; 2]);
    let square = rivals.compare("matmul", side * side, |kernel, square| {
        let arguments = (&matrix, &matrix, square, SIDE, SIDE, SIDE);
        // SAFETY: each buffer holds a whole matrix.
        unsafe { rivals.queue.launch(kernel, grid, arguments) }
    })?;
    let is_right = |i: usize| {
        let products = (0..side).map(|k| values[i * side + k] * values[k * side + i]);
        square[i * side + i] == products.sum::<f32>()
    };
    ensure!((0..side).all(is_right), "the product's diagonal is wrong");
    Ok(())
}
