//! Launches on a stream that another library is capturing into a graph of its own.

use super::{ArgumentBlock, Arguments, lay_out};
use crate::program::{Grid, Kernel};
use plugin_core::Result;
use plugin_core::backend::FaultSink;

impl Kernel {
    /// Checks a launch and gives it to the stream `native`, with no other call on that stream: a
    /// marker or a poll would end the capture. The runtime knows nothing of the launch afterwards.
    ///
    /// # Safety
    /// `native` is a stream of its device, and the kernel is sound with these arguments. The caller
    /// keeps the kernel and the memory alive, and orders their use, for as long as the graph may run.
    pub unsafe fn launch_captured(
        &self,
        native: usize,
        grid: &Grid,
        arguments: Arguments<'_>,
    ) -> Result<()> {
        let device = self.program().device().start()?;
        let mut block = ArgumentBlock::new();
        let refused = |error| self.launch_error(error);
        let laid_out = lay_out(device, self, grid, arguments, &mut block).map_err(refused)?;
        let Some(launch) = self.check_grid(grid, laid_out).map_err(refused)? else {
            return Ok(());
        };
        // SAFETY: the caller's promise. A captured launch does not run, so the queue has no work.
        let added = device.queues.call(|backend| unsafe {
            let queue = backend.adopt_queue(native, FaultSink::default())?;
            let added = backend.launch(queue, &launch);
            added.and(backend.destroy_queue(queue))
        });
        added.map_err(refused)
    }
}
