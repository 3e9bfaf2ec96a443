//! Solves the heat equation on a 3-D grid that wraps around, with one block of it on each rank.
//!
//! ```sh
//! cargo build --release -p offload-mpi --example heat
//! mpirun -n 4 target/release/examples/heat
//! ```

mod block;
mod kernel;
mod sequential;
mod solver;

use block::Block;
use clap::Parser;
use offload::{Device, Result};
use offload_mpi::{Communicator, Reduction};
use solver::Solver;
use std::error::Error;
use std::time::Instant;

/// Solves the heat equation in 3-D, checks the result, and prints its checksum.
///
/// Each rank takes its own GPU, or the CPU if there is none. OFFLOAD_DEVICE overrides that.
#[derive(Parser)]
struct Options {
    /// The grid's cells along every axis, or along each.
    #[arg(long, value_name = "N|X,Y,Z", default_value = "128", value_parser = parse_size)]
    size: [usize; 3],
    /// The number of time steps.
    #[arg(long, default_value_t = 200)]
    steps: u32,
    /// Skips the sequential solver, for a grid that is too large for one core.
    #[arg(long)]
    no_check: bool,
    /// Also times a step and its two parts on rank 0, and prints that to standard error.
    #[arg(long)]
    timings: bool,
}

fn parse_size(text: &str) -> Result<[usize; 3], &'static str> {
    let cells = |part: &str| (part.parse().ok()).filter(|cells| (1..=1 << 20).contains(cells));
    let parts: Option<Vec<usize>> = text.split(',').map(cells).collect();
    match parts.as_deref() {
        Some(&[cells]) => Ok([cells; 3]),
        Some(&[x, y, z]) => Ok([x, y, z]),
        _ => Err("give one or three numbers from 1 to 1048576, such as 128 or 256,128,64"),
    }
}

fn main() {
    let options = Options::parse();
    offload_mpi::run(|world| solve(world, &options));
}

fn solve(world: &Communicator, options: &Options) -> Result<(), Box<dyn Error>> {
    let device = match std::env::var_os("OFFLOAD_DEVICE") {
        Some(selector) if !selector.is_empty() => Device::open()?,
        _ => Device::select("rank")?,
    };
    let (grid, is_first) = (options.size, world.rank() == 0);
    let blocks = block::blocks_along(grid, world.size() as usize);
    let mut checksum = 0;
    if let Some(block) = Block::of(grid, blocks, world.rank() as usize) {
        let mut solver = Solver::new(world, &device, &block)?;
        solver.write(&sequential::start(grid, block.cells))?;
        for _ in 0..options.steps {
            solver.step()?;
        }
        checksum = sequential::checksum(grid, block.cells, &solver.read()?);
        if options.timings {
            let step = microseconds(&mut solver, Solver::step)?;
            let compute = microseconds(&mut solver, Solver::compute_all)?;
            let exchange = microseconds(&mut solver, Solver::exchange)?;
            if is_first {
                let (name, size) = (&device.info().name, block.cells.size);
                let in_place = offload_mpi::takes_device_pointers(&device);
                eprintln!(
                    "{blocks:?} blocks of {size:?} cells; {name}; MPI takes its pointers: {in_place}"
                );
                eprintln!(
                    "step {step:.0} us, compute alone {compute:.0} us, exchange alone {exchange:.0} us"
                );
            }
        }
    }

    let queue = device.queue()?;
    let (ours, mut total) = (queue.upload(&[checksum])?, queue.zeros(1)?);
    world.reduce(&queue, &ours, &mut total, Reduction::Sum, 0)?;
    if is_first {
        let checksum = queue.download(&total)?[0];
        let expected = (!options.no_check).then(|| sequential::solve(grid, options.steps));
        if let Some(expected) = expected.filter(|expected| *expected != checksum) {
            Err(format!(
                "the checksum is {checksum}, but the sequential solver's is {expected}"
            ))?;
        }
        println!("checksum {checksum}");
    }
    Ok(())
}

/// The time of one call of `work`: the median of 9 rounds, each of 20 calls and a wait for the device.
fn microseconds<'a>(
    solver: &mut Solver<'a>,
    work: fn(&mut Solver<'a>) -> Result<()>,
) -> Result<f64> {
    const CALLS: u32 = 20;
    let mut rounds = [0.0; 9];
    for round in &mut rounds {
        let start = Instant::now();
        (0..CALLS).try_for_each(|_| work(solver))?;
        solver.queue.synchronize()?;
        *round = (start.elapsed() / CALLS).as_secs_f64() * 1e6;
    }
    rounds.sort_by(f64::total_cmp);
    Ok(rounds[rounds.len() / 2])
}
