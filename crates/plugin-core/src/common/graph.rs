//! Work that is checked once and run many times.

use super::queue::{FillPlan, Route};
use super::timeline::{Access, Held, Work};
use super::{Argument, Arguments, Device, Grid, Kernel, Memory, Queue, Region};
use crate::backend::{self, Command, CopyKind, GraphHandle, Launch, MemoryKind, QueueHandle};
use crate::{Result, error};
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// A launch in a graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node {
    graph: u64,
    step: usize,
}

enum Step {
    /// An empty launch has no `shape`, and is kept only so that its arguments can be set.
    Launch {
        kernel: Kernel,
        shape: Option<Launch<'static>>,
        arguments: Vec<u8>,
    },
    Copy {
        to: usize,
        from: usize,
        bytes: usize,
        kind: CopyKind,
    },
    Fill {
        address: usize,
        bytes: usize,
        pattern: Vec<u8>,
    },
}

impl Step {
    fn command(&self) -> Option<Command<'_>> {
        Some(match *self {
            Self::Launch {
                shape,
                ref arguments,
                ..
            } => Command::Launch(Launch {
                arguments,
                ..shape?
            }),
            Self::Copy {
                to,
                from,
                bytes,
                kind,
            } => Command::Copy {
                to,
                from,
                bytes,
                kind,
            },
            Self::Fill {
                address,
                bytes,
                ref pattern,
            } => Command::Fill {
                address,
                bytes,
                pattern,
            },
        })
    }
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
        let whole = self.memory.region().access(self.writes)?;
        Some(Access {
            start: self.start,
            end: self.end,
            ..whole
        })
    }
}

/// Records the steps of a [`Graph`].
pub struct GraphBuilder {
    id: u64,
    device: Device,
    steps: Vec<Step>,
    /// By the allocation's identity.
    uses: HashMap<usize, Use>,
}

impl Device {
    /// Starts recording a graph.
    pub fn record_graph(&self) -> Result<GraphBuilder> {
        static IDS: AtomicU64 = AtomicU64::new(0);
        self.start()?;
        let id = IDS.fetch_add(1, Ordering::Relaxed);
        Ok(GraphBuilder {
            id,
            device: self.clone(),
            steps: Vec::new(),
            uses: HashMap::new(),
        })
    }
}

impl GraphBuilder {
    fn note(&mut self, region: Region<'_>, writes: bool) {
        let Some(memory) = region.memory() else {
            return;
        };
        let (start, end) = (region.address, region.address + region.bytes);
        let first = || Use {
            memory: memory.clone(),
            start,
            end,
            writes,
        };
        let known = self
            .uses
            .entry(Arc::as_ptr(&memory.0).addr())
            .or_insert_with(first);
        (known.start, known.end) = (known.start.min(start), known.end.max(end));
        known.writes |= writes;
    }

    /// Records a launch.
    pub fn launch(
        &mut self,
        kernel: &Kernel,
        grid: &Grid,
        arguments: Arguments<'_>,
    ) -> Result<Node> {
        let step = kernel.prepare(&self.device, grid, arguments, |launch| {
            Ok(Step::Launch {
                kernel: kernel.clone(),
                shape: launch.map(|launch| Launch {
                    arguments: &[],
                    ..*launch
                }),
                arguments: launch.map_or_else(Vec::new, |launch| launch.arguments.to_vec()),
            })
        })?;
        self.steps.push(step);
        for (region, writes) in arguments.list().iter().filter_map(Argument::region) {
            self.note(region, writes);
        }
        Ok(Node {
            graph: self.id,
            step: self.steps.len() - 1,
        })
    }

    /// Records a copy between regions that the device reaches.
    pub fn copy(&mut self, to: Region<'_>, from: Region<'_>) -> Result<()> {
        if !to.takes_copy_of(&from)? {
            return Ok(());
        }
        let way = Route::direct(Route::of(&to, &self.device), Route::of(&from, &self.device));
        let (target, source, kind) = way.ok_or_else(|| {
            error!(InvalidArgument, "a graph on {} cannot copy memory that the device does not reach; use its own or its pinned buffers", self.device.label())
        })?;
        self.steps.push(Step::Copy {
            to: target,
            from: source,
            bytes: to.bytes,
            kind,
        });
        self.note(to, true);
        self.note(from, false);
        Ok(())
    }

    /// Records a fill.
    pub fn fill(&mut self, to: Region<'_>, pattern: &[u8]) -> Result<()> {
        Route::for_kernel(&to, &self.device)?;
        match FillPlan::new(&self.device, &to, pattern)? {
            FillPlan::Nothing => {}
            FillPlan::Native(address, pattern) => {
                self.steps.push(Step::Fill {
                    address,
                    bytes: to.bytes,
                    pattern: pattern.to_vec(),
                });
                self.note(to, true);
            }
            FillPlan::Doubling(seed) => {
                let kept = self.device.allocate(MemoryKind::Pinned, seed.len())?;
                let place = std::ptr::with_exposed_provenance_mut::<u8>(kept.region().address);
                // SAFETY: fresh pinned memory of the seed's size, which no work uses.
                unsafe { place.copy_from_nonoverlapping(seed.as_ptr(), seed.len()) };
                self.copy(to.part(0, seed.len())?, kept.region())?;
                FillPlan::doublings(to, seed.len())
                    .try_for_each(|(to, from)| self.copy(to, from))?;
            }
        }
        Ok(())
    }

    /// Ends the recording.
    pub fn build(self) -> Result<Graph> {
        let Self {
            id,
            device,
            steps,
            uses,
        } = self;
        let commands: Vec<Command<'_>> = steps.iter().filter_map(Step::command).collect();
        // SAFETY: each command is checked, and the graph keeps what it names.
        let create = |backend: &dyn backend::Device| unsafe { backend.create_graph(&commands) };
        let native = if commands.is_empty() {
            None
        } else {
            device.start()?.driver.call(create)?
        };
        let kernels = steps.iter().filter_map(|step| match step {
            Step::Launch { kernel, .. } => Some(kernel.clone()),
            _ => None,
        });
        let resources = Resources {
            device,
            native,
            kernels: kernels.collect(),
        };
        let has_gaps = commands.len() < steps.len();
        Ok(Graph {
            id,
            steps,
            has_gaps,
            uses: uses.into_values().collect(),
            resources: Arc::new(resources),
        })
    }
}

/// What a graph's runs need until they have finished.
struct Resources {
    device: Device,
    native: Option<GraphHandle>,
    kernels: Vec<Kernel>,
}

impl Held for Resources {
    fn kernel_names(&self) -> Vec<&str> {
        self.kernels.iter().map(Kernel::name).collect()
    }
}

impl Drop for Resources {
    fn drop(&mut self) {
        if let (Some(native), Some(started)) = (self.native, self.device.if_started()) {
            let kept = std::mem::take(&mut self.kernels);
            started.driver.dispose(move |backend| {
                let _kept = kept;
                // SAFETY: every run holds the resources, so all have finished.
                unsafe { backend.destroy_graph(native) }
            });
        }
    }
}

/// Recorded launches, copies and fills. It keeps their kernels and memory alive.
pub struct Graph {
    id: u64,
    steps: Vec<Step>,
    /// Some steps are no commands, so the two are numbered differently.
    has_gaps: bool,
    resources: Arc<Resources>,
    /// Runs stamp this memory and do not hold it, so that it goes back to its pool with the graph.
    uses: Vec<Use>,
}

impl Graph {
    /// Replaces a by-value argument of a recorded launch, for later runs.
    pub fn set_argument(&mut self, node: Node, index: usize, value: &[u8]) -> Result<()> {
        let Resources { device, native, .. } = &*self.resources;
        let driver = &device.start()?.driver;
        let place = match self.steps.get(..node.step) {
            Some(earlier) if self.has_gaps => earlier.iter().filter_map(Step::command).count(),
            _ => node.step,
        };
        let step = self
            .steps
            .get_mut(node.step)
            .filter(|_| node.graph == self.id);
        let Some(Step::Launch {
            kernel,
            shape,
            arguments,
        }) = step
        else {
            return Err(error!(
                InvalidArgument,
                "the launch is of another graph; use one that this graph's recording returned"
            ));
        };
        let param = kernel.params().get(index).ok_or_else(|| {
            error!(
                InvalidArgument,
                "`{}` has no argument {index}: it takes {}, counted from 0",
                kernel.name().escape_debug(),
                kernel.params().len()
            )
        })?;
        let Some(shape) = shape else {
            return Ok(());
        };
        let mut changed = arguments.clone();
        Argument::Value(value)
            .place(index, param, device, &mut changed)
            .map_err(|error| kernel.launch_error(error))?;
        if let Some(native) = *native {
            let launch = Launch {
                arguments: &changed,
                ..*shape
            };
            // SAFETY: `&mut self` keeps other calls out, and only the arguments differ.
            driver.call(|backend| unsafe { backend.update_graph(native, place, &launch) })?;
        }
        *arguments = changed;
        Ok(())
    }

    /// Adds one run to `queue`.
    ///
    /// # Safety
    /// Each launch is sound, and the host uses no memory that the graph writes, nor writes any that
    /// it reads, without waiting for this run first.
    pub unsafe fn replay(&mut self, queue: &Queue) -> Result<()> {
        let _span = tracing::trace_span!("replay", steps = self.steps.len()).entered();
        let Resources { device, native, .. } = &*self.resources;
        if queue.device() != device {
            return Err(error!(
                InvalidArgument,
                "the graph was recorded for {}, but the queue is of {}",
                device.label(),
                queue.device().label()
            ));
        }
        // SAFETY: the commands are checked, their kernels held and their memory stamped.
        let add = |backend: &dyn backend::Device, queue| unsafe {
            match *native {
                Some(native) => backend.run_graph(queue, native),
                None => self
                    .steps
                    .iter()
                    .filter_map(Step::command)
                    .try_for_each(|command| add_command(backend, queue, command)),
            }
        };
        let accesses = self.uses.iter().filter_map(Use::access);
        queue
            .timeline
            .submit_holding(Some(&self.resources), Work::Graph, accesses, add)
            .map(drop)
    }
}

/// # Safety
/// The contract of the back end's method for that command.
unsafe fn add_command(
    backend: &dyn backend::Device,
    queue: QueueHandle,
    command: Command<'_>,
) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        match command {
            Command::Launch(launch) => backend.launch(queue, &launch),
            Command::Copy {
                to,
                from,
                bytes,
                kind,
            } => backend.copy(queue, to, from, bytes, kind),
            Command::Fill {
                address,
                bytes,
                pattern,
            } => backend.fill(queue, address, bytes, pattern),
        }
    }
}
