//! Recording the steps of a graph.

use super::{Graph, Node, RecordedLaunch, Use};
use crate::device::{Device, Started};
use crate::launch::{self, Argument, ArgumentBlock, Arguments};
use crate::memory::{Memory, Region, Route};
use crate::program::{Grid, Kernel};
use crate::timeline::Mode;
use crate::transfer::{FillPlan, needs_copy};
use plugin_core::backend::{Command, MemoryKind};
use plugin_core::support::CommandList;
use plugin_core::{Result, error};
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

/// Records the steps of a [`Graph`].
pub struct GraphBuilder {
    id: u64,
    device: Started,
    commands: CommandList,
    launches: Vec<RecordedLaunch>,
    /// By the allocation's identity.
    uses: HashMap<usize, Use>,
}

impl GraphBuilder {
    /// Starts recording a graph for `device`.
    pub fn new(device: &Device) -> Result<Self> {
        static IDS: AtomicU64 = AtomicU64::new(0);
        Ok(Self {
            device: device.start()?.clone(),
            id: IDS.fetch_add(1, Ordering::Relaxed),
            commands: CommandList::default(),
            launches: Vec::new(),
            uses: HashMap::new(),
        })
    }

    fn note_use(&mut self, region: Region<'_>, mode: Mode) {
        let Some(memory) = region.ordered_memory() else {
            return;
        };
        let (start, end) = (region.address, region.address + region.bytes);
        let first = || Use {
            memory: memory.clone(),
            start,
            end,
            writes: false,
        };
        let known = self.uses.entry(memory.identity()).or_insert_with(first);
        (known.start, known.end) = (known.start.min(start), known.end.max(end));
        known.writes |= mode.writes();
    }

    /// Records a launch.
    pub fn launch(
        &mut self,
        kernel: &Kernel,
        grid: &Grid,
        arguments: Arguments<'_>,
    ) -> Result<Node> {
        let mut block = ArgumentBlock::new();
        let launch = launch::prepare(&self.device, kernel, grid, arguments, &mut block);
        let launch = launch.map_err(|error| kernel.launch_error(error))?;
        let command = launch.is_some().then_some(self.commands.len());
        if let Some(launch) = launch {
            self.commands.push(&Command::Launch(launch));
        }
        for (region, mode) in arguments.list().iter().filter_map(Argument::region) {
            self.note_use(region, mode);
        }
        let kernel = kernel.clone();
        self.launches.push(RecordedLaunch { kernel, command });
        Ok(Node {
            graph: self.id,
            launch: self.launches.len() - 1,
        })
    }

    /// Records a copy between regions that the device reaches.
    pub fn copy(&mut self, to: Region<'_>, from: Region<'_>) -> Result<()> {
        if !needs_copy(&to, &from)? {
            return Ok(());
        }
        self.device.driver().check_process()?;
        let routes = Route::of_copy(&to, &from, &self.device);
        let command = Route::direct_copy(routes.0, routes.1, to.bytes).ok_or_else(|| {
            error!(
                InvalidArgument,
                "a graph on {} cannot copy memory that the device does not reach; use its own or its pinned buffers",
                self.device.device().label()
            )
        })?;
        self.commands.push(&command);
        self.note_use(to, Mode::Overwrite);
        self.note_use(from, Mode::Read);
        Ok(())
    }

    /// Records a fill.
    pub fn fill(&mut self, to: Region<'_>, pattern: &[u8]) -> Result<()> {
        Route::for_kernel(&to, &self.device)?;
        match FillPlan::new(&self.device, &to, pattern)? {
            FillPlan::Nothing => {}
            FillPlan::Native(command) => {
                self.commands.push(&command);
                self.note_use(to, Mode::Overwrite);
            }
            FillPlan::Doubling(seed) => {
                let kept = Memory::allocate(self.device.device(), MemoryKind::Pinned, seed.len())?;
                let place = std::ptr::with_exposed_provenance_mut::<u8>(kept.region().address);
                // SAFETY: it is fresh pinned memory of the seed's size, which no work uses.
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
        let uses = self.uses.into_values().collect();
        Graph::new(self.id, self.device, self.commands, self.launches, uses)
    }
}
