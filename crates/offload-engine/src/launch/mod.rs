//! Checking, laying out and adding a launch.

mod addresses;
mod arguments;
mod captured;

pub(crate) use arguments::ArgumentBlock;
pub use arguments::{Argument, Arguments};

use crate::device::Started;
use crate::memory::Region;
use crate::program::{Grid, Kernel};
use crate::queue::Queue;
use crate::timeline::{Candidate, Operation};
use addresses::may_name_foreign_memory;
use plugin_core::{Result, error};

/// Checks `arguments` for `kernel` on `device`, and returns their block, which it builds in `block` if need be.
#[inline(always)]
pub(crate) fn lay_out<'a>(
    device: &Started,
    kernel: &Kernel,
    grid: &Grid,
    arguments: Arguments<'a>,
    block: &'a mut ArgumentBlock,
) -> Result<&'a [u8]> {
    let loaded_on = kernel.program().device();
    if loaded_on != device.device() {
        return Err(error!(
            InvalidArgument,
            "it is loaded on {}, not {}; load the program on each device",
            loaded_on.label(),
            device.device().label()
        ));
    }
    if kernel.has_shared_blocks() {
        return lay_out_with_distance(device, kernel, grid, arguments, block);
    }
    arguments.lay_out(kernel.params(), kernel.argument_bytes(), device, block)
}

#[cold]
#[inline(never)]
fn lay_out_with_distance<'a>(
    device: &Started,
    kernel: &Kernel,
    grid: &Grid,
    arguments: Arguments<'_>,
    block: &'a mut ArgumentBlock,
) -> Result<&'a [u8]> {
    let mut given = ArgumentBlock::new();
    let (params, bytes) = (kernel.params(), kernel.argument_bytes());
    block.extend_from_slice(arguments.lay_out(params, bytes, device, &mut given)?);
    kernel.place_shared_distance(grid, block);
    Ok(block)
}

impl Queue {
    /// Adds a launch.
    ///
    /// # Safety
    /// The kernel is sound with these arguments, and writes no memory that they give it to read.
    #[inline]
    pub unsafe fn launch(
        &self,
        kernel: &Kernel,
        grid: &Grid,
        arguments: Arguments<'_>,
    ) -> Result<()> {
        // Even a span that no one records would cost a twentieth of what we add to a launch.
        let _span = tracing::level_enabled!(tracing::Level::TRACE).then(|| launch_span(kernel));
        let mut block = ArgumentBlock::new();
        let refused = |error| kernel.launch_error(error);
        let laid_out =
            lay_out(&self.device, kernel, grid, arguments, &mut block).map_err(refused)?;
        let Some(launch) = kernel.check_grid(grid, laid_out).map_err(refused)? else {
            return self.timeline.driver().check();
        };
        let batching = self.batching();
        // A caller who lays out the block passes all memory by its address.
        let may_batch = batching.unwrap_or_else(|| {
            !matches!(arguments, Arguments::Block(_)) && !self.timeline.has_exposed_memory()
        });
        let is_foreign =
            || may_name_foreign_memory(arguments.list(), self.timeline.driver().backend());
        let candidate = kernel
            .accepted_shapes()
            .filter(|_| may_batch & launch.is_plain())
            .map(|shapes| Candidate {
                shapes,
                names_foreign_memory: batching.is_none().then_some(&is_foreign),
            });
        let operation = Operation::Launch(&launch, kernel.label(), candidate);
        let with_place =
            (kernel.meeting_place()).map(|place| with_written(arguments.list(), place));
        let uses = with_place.as_deref().unwrap_or(arguments.list());
        let accesses = uses.iter().filter_map(Argument::access);
        // SAFETY: the launch is checked, the kernel kept and the memory stamped. The rest is the caller's promise.
        let submitted = unsafe {
            self.timeline
                .submit_keeping(Some(kernel.kept_alive()), operation, accesses)
        };
        submitted.map(drop).map_err(refused)
    }

    /// Runs `add`, in which another library adds work on `uses` to the native stream, and orders
    /// that work as a launch with these arguments would be.
    pub fn with_native<T>(&self, uses: &[Argument<'_>], add: impl FnOnce(usize) -> T) -> Result<T> {
        for (region, _) in uses.iter().filter_map(Argument::region) {
            region.check_process()?;
        }
        self.add_foreign_work(uses.iter().filter_map(Argument::access), add)
    }
}

#[cold]
fn with_written<'a>(list: &[Argument<'a>], region: Region<'a>) -> Vec<Argument<'a>> {
    [list, &[Argument::Write(region)]].concat()
}

#[cold]
fn launch_span(kernel: &Kernel) -> Box<tracing::span::EnteredSpan> {
    Box::new(tracing::trace_span!("launch", kernel = kernel.label()).entered())
}
