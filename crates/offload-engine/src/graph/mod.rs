//! Work that is checked once and run many times.

mod changes;
mod code;
mod recording;
mod uses;

pub use recording::GraphBuilder;

use crate::queue::Queue;
use crate::timeline::Operation;
use code::Code;
use plugin_core::support::CommandList;
use plugin_core::{Result, error};
use std::sync::Arc;
use uses::{Claim, Uses};

/// A launch in a graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node {
    graph: u64,
    launch: usize,
}

struct RecordedLaunch {
    /// The number of commands before it.
    place: usize,
    /// Its argument block, while its grid is empty. It has no command then.
    idle_arguments: Option<Box<[u8]>>,
    /// For each argument, the claim on its memory.
    claims: Box<[Option<Claim>]>,
}

/// Recorded launches, copies and fills. It keeps their kernels and memory alive.
pub struct Graph {
    id: u64,
    commands: CommandList,
    launches: Vec<RecordedLaunch>,
    code: Arc<Code>,
    uses: Uses,
}

impl Graph {
    /// Adds one run to `queue`.
    ///
    /// # Safety
    /// Each step is sound, and the host uses no memory that the graph writes, nor writes any that
    /// it reads, without waiting for this run first.
    pub unsafe fn replay(&mut self, queue: &Queue) -> Result<()> {
        let _span = tracing::trace_span!("replay", steps = self.commands.len()).entered();
        let Code { device, native, .. } = &*self.code;
        if queue.device != *device {
            return Err(error!(
                InvalidArgument,
                "the graph was recorded for {}, but the queue is of {}",
                device.device().label(),
                queue.device().label()
            ));
        }
        let operation = Operation::Graph(*native, &self.commands);
        // SAFETY: the commands are checked, their kernels kept alive and their memory stamped.
        unsafe {
            (queue.timeline).submit_keeping(Some(&self.code), operation, self.uses.accesses())
        }
        .map(drop)
    }
}
