//! Starting a region's code, once its data is on the way.

use super::code::{Code, Region};
use crate::abi::KernelArguments;
use crate::mapping::Construct;
use crate::report;
use offload_engine::{Grid, Kernel, Loop, Memory};
use offload_image::ExecutionMode;
use plugin_core::Result;
use smallvec::SmallVec;

/// Kernels have a pointer to their launch environment from this version of the arguments on.
const FIRST_WITH_ENVIRONMENT: u32 = 3;
/// From this version on the compiler lists that pointer itself, as the last argument.
const FIRST_WITH_ENVIRONMENT_LAST: u32 = 4;

/// Compilers pass 0 or -1 for a number that they leave to the runtime.
fn requested(number: u32) -> u32 {
    (number as i32).max(0) as u32
}

fn grid_of(kernel: &Kernel, arguments: &KernelArguments) -> Result<Grid> {
    let [teams, threads] = [arguments.teams, arguments.threads].map(|axes| axes.map(requested));
    let is_exact = arguments.flags & KernelArguments::EXACT_GRID != 0;
    let grid = if is_exact || kernel.mode() == ExecutionMode::Bare {
        Grid::new(teams.map(|it| it.max(1)), threads.map(|it| it.max(1)))
    } else {
        kernel.region_grid(
            Loop::new(arguments.trip_count)
                .teams(teams[0])
                .threads(threads[0]),
        )?
    };
    Ok(grid.shared_bytes(arguments.shared_bytes as usize))
}

/// Starts `region` on device `number`, and returns what must be kept until it has finished. The
/// profile and the engine's errors call it by its `label`.
///
/// # Safety
/// `construct` was made of `arguments`, which are those of `region`, and has been entered.
#[inline]
pub unsafe fn launch(
    construct: &Construct,
    number: usize,
    region: &Region,
    label: impl Fn() -> String,
    arguments: &KernelArguments,
) -> Result<Option<Memory>> {
    let mut words: SmallVec<[u64; 32]> = SmallVec::new();
    if arguments.version == FIRST_WITH_ENVIRONMENT {
        words.push(0);
    }
    words.extend(construct.parameters());
    let environment_at = match arguments.version {
        ..FIRST_WITH_ENVIRONMENT => None,
        FIRST_WITH_ENVIRONMENT => Some(0),
        FIRST_WITH_ENVIRONMENT_LAST.. => words.len().checked_sub(1),
    };
    let symbol = region.symbol.escape_debug();
    match &region.code {
        Code::Gpu(kernel) => {
            kernel.label_once(label);
            let grid = grid_of(kernel, arguments)?;
            report::info!(
                Launches,
                number,
                "Launching kernel {symbol} with {grid} in {} mode",
                kernel.mode()
            );
            // SAFETY: the caller's promise.
            unsafe { (construct.queue()).launch_region(kernel, &grid, &mut words, environment_at) }
        }
        Code::Cpu(function) => {
            function.label_once(label);
            report::info!(
                Launches,
                number,
                "Launching kernel {symbol} on the calling thread"
            );
            // SAFETY: the caller's promise.
            unsafe { function.call(construct.queue(), &words, arguments.version) }.map(|()| None)
        }
    }
}
