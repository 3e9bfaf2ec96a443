//! Running a target region: its data goes in, its code runs, and its data comes back.

mod code;
mod cpu;
mod launch;
mod nowait;
mod running;

pub use code::{Code, Region};
pub use cpu::CpuFunction;
pub use nowait::end_tasks;

use crate::abi::KernelArguments;
use crate::mapping::DataEnvironment;
use crate::source::Location;
use plugin_core::Result;
use running::Running;
use std::sync::Arc;

/// Runs `region`. With `nowait` it may still run on return, and libomp's task then ends later.
///
/// # Safety
/// `arguments` are as a compiler writes them for this region.
#[inline]
pub unsafe fn run(
    environment: &'static DataEnvironment,
    region: Arc<Region>,
    location: Location,
    arguments: &KernelArguments,
) -> Result<()> {
    // SAFETY: the caller's promise.
    let running = unsafe { Running::start(environment, region, location, arguments) }?;
    match arguments.flags & KernelArguments::NOWAIT {
        0 => running.finish(),
        _ => nowait::finish_later(running),
    }
}
