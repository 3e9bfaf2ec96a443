//! Work that is checked once and run many times.

mod recording;

pub use recording::GraphBuilder;

use crate::device::Started;
use crate::launch::{Argument, ArgumentBlock};
use crate::memory::Memory;
use crate::program::Kernel;
use crate::queue::Queue;
use crate::timeline::{Access, KeptAlive, Mode, Operation, Points};
use plugin_core::backend::{Command, GraphHandle};
use plugin_core::support::CommandList;
use plugin_core::{Result, error};
use std::sync::Arc;

/// A launch in a graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node {
    graph: u64,
    launch: usize,
}

struct RecordedLaunch {
    kernel: Kernel,
    /// Its place among the graph's commands. A launch with an empty grid has none.
    command: Option<usize>,
}

/// All that a graph does with one allocation: the addresses that it spans, and whether it writes.
struct Use {
    memory: Memory,
    start: usize,
    end: usize,
    writes: bool,
}

impl Use {
    fn access(&self) -> Option<Access<'_>> {
        let mode = if self.writes {
            Mode::ReadWrite
        } else {
            Mode::Read
        };
        let whole = self.memory.region().access(mode)?;
        Some(Access {
            start: self.start,
            end: self.end,
            ..whole
        })
    }
}

/// What a graph's runs need until they have finished.
struct Code {
    device: Started,
    /// The driver's own graph, if it can make one.
    native: Option<GraphHandle>,
    launches: Vec<RecordedLaunch>,
}

impl KeptAlive for Code {
    fn visit_kernels(&self, visit: &mut dyn FnMut(&str, usize)) {
        for RecordedLaunch { kernel, .. } in &self.launches {
            visit(kernel.name(), kernel.program().identity());
        }
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        let (Some(native), Some(cleanup)) = (self.native, self.device.queues.cleanup()) else {
            return;
        };
        let device = self.device.clone();
        let launches = std::mem::take(&mut self.launches);
        cleanup.retire(Points::new(), move || {
            if let Err(error) =
                // SAFETY: every run keeps this code alive, so all have finished.
                (device.queues).call(|backend| unsafe { backend.destroy_graph(native) })
            {
                tracing::warn!(%error, "destroying a graph failed");
            }
            // The kernels must outlive the driver's graph.
            drop(launches);
        });
    }
}

/// Recorded launches, copies and fills. It keeps their kernels and memory alive.
pub struct Graph {
    id: u64,
    commands: CommandList,
    code: Arc<Code>,
    /// A run stamps this memory and does not keep it alive, so it goes back to its pool with the graph.
    uses: Vec<Use>,
}

impl Graph {
    fn new(
        id: u64,
        device: Started,
        commands: CommandList,
        launches: Vec<RecordedLaunch>,
        uses: Vec<Use>,
    ) -> Result<Self> {
        let mut native = None;
        if !commands.is_empty() {
            device.driver().check()?;
            let all: Vec<Command<'_>> = commands.iter().collect();
            // SAFETY: each command is checked, and the graph keeps what it names.
            native = (device.queues)
                .call_with_memory(|backend| unsafe { backend.create_graph(&all) })?;
        }
        let code = Arc::new(Code {
            device,
            native,
            launches,
        });
        Ok(Self {
            id,
            commands,
            code,
            uses,
        })
    }

    /// Replaces a by-value argument of a recorded launch, for later runs.
    pub fn set_argument(&mut self, node: Node, index: usize, value: &[u8]) -> Result<()> {
        let Code {
            device,
            native,
            launches,
        } = &*self.code;
        device.driver().check()?;
        let recorded = launches.get(node.launch).filter(|_| node.graph == self.id);
        let RecordedLaunch { kernel, command } = recorded.ok_or_else(|| {
            error!(
                InvalidArgument,
                "the launch is of another graph; use one that this graph's recording returned"
            )
        })?;
        let param = kernel.params().get(index).ok_or_else(|| {
            error!(
                InvalidArgument,
                "`{}` has no argument {index}: it takes {}, counted from 0",
                kernel.name().escape_debug(),
                kernel.params().len()
            )
        })?;
        let Some((place, Command::Launch(launch))) =
            command.and_then(|at| Some((at, self.commands.get(at)?)))
        else {
            return Ok(());
        };
        let mut changed = ArgumentBlock::from_slice(launch.arguments);
        let placed = Argument::Value(value).place(index, param, device, &mut changed);
        placed.map_err(|error| kernel.launch_error(error))?;
        if let Some(native) = *native {
            let launch = launch.with_arguments(&changed);
            // SAFETY: `&mut self` keeps other calls out, and only the arguments differ.
            (device.queues).call_with_memory(|backend| unsafe {
                backend.update_graph(native, place, &launch)
            })?;
        }
        if let Some(arguments) = self.commands.data_mut(place) {
            arguments.copy_from_slice(&changed);
        }
        Ok(())
    }

    /// Adds one run to `queue`.
    ///
    /// # Safety
    /// Each launch is sound, and the host uses no memory that the graph writes, nor writes any that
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
        let accesses = self.uses.iter().filter_map(Use::access);
        // SAFETY: the commands are checked, their kernels kept alive and their memory stamped.
        unsafe {
            queue
                .timeline
                .submit_keeping(Some(&self.code), operation, accesses)
        }
        .map(drop)
    }
}
