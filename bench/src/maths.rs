//! The maths library's speed beside nvcc's, and its error for every float.

use crate::rivals::{Rivals, load};
use anyhow::Result;
use offload::{Device, Grid};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Speed {
    /// `kernels/maths.cu`, from `offload build`.
    ours: PathBuf,
    /// The same source, from `nvcc -cubin`.
    theirs: PathBuf,
}

#[derive(clap::Args)]
pub struct EveryFloat {
    /// `kernels/every_float.c`, from `offload build`.
    image: PathBuf,
    /// Tries only these functions, such as `log1p`.
    names: Vec<String>,
}

const LOOPS: &str = "four_floats expf_ sinf_ logf_ powf_ tanhf_ erff_ four_doubles";
const FUNCTIONS: &str = "exp exp2 exp10 expm1 log log2 log10 log1p sin cos tan sinpi cospi tanpi \
    asin acos atan asinpi acospi atanpi sinh cosh tanh asinh acosh atanh rsqrt cbrt erf erfc tgamma";
const ITEMS: u32 = 1 << 22;
const GROUP: u32 = 256;

/// Prints the median time of each loop from both compilers, which run in turns.
pub fn speed(options: &Speed) -> Result<()> {
    let device = Device::open()?;
    println!(
        "{}: ms for ours, ms for nvcc's, and the ratio",
        device.info().name
    );
    compare_loops(&Rivals::load(&device, &options.ours, &options.theirs)?)
}

pub fn compare_loops(rivals: &Rivals) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    let inputs: Vec<f32> = (0..ITEMS).map(|_| 0.1 + 2.0 * rng.f32()).collect();
    let inputs = rivals.queue.upload(&inputs)?;
    let grid = Grid::new(ITEMS / GROUP, GROUP);
    for name in LOOPS.split(' ') {
        rivals.compare(name, ITEMS as usize, |kernel, sums| {
            // SAFETY: each buffer has a value for each item.
            unsafe { rivals.queue.launch(kernel, grid, (&inputs, sums, 1000_i32)) }
        })?;
    }
    Ok(())
}

/// Prints each function's worst error over all 2^32 floats.
pub fn every_float(options: &EveryFloat) -> Result<()> {
    let device = Device::open()?;
    let (queue, program) = (device.queue()?, load(&device, &options.image)?);
    println!("{}: the worst error in ulp", device.info().name);
    let is_asked =
        |name: &&str| options.names.is_empty() || options.names.iter().any(|one| one == name);
    for name in FUNCTIONS.split(' ').filter(is_asked) {
        let kernel = program.kernel(&format!("every_{name}"))?;
        let mut worst = queue.upload(&vec![0_f32; ITEMS as usize])?;
        for first in (0..=u32::MAX).step_by(ITEMS as usize) {
            // SAFETY: the buffer has a value for each item.
            unsafe {
                queue.launch(
                    &kernel,
                    Grid::new(ITEMS / GROUP, GROUP),
                    (&mut worst, first),
                )
            }?;
        }
        let worst = queue.download(&worst)?.into_iter().fold(0.0, f32::max);
        println!("{name:8}{worst:6.2}");
    }
    Ok(())
}
