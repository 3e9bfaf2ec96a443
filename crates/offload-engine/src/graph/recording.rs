//! Recording the steps of a graph.

use super::code::{Capture, Code, Parts};
use super::{Graph, Node, RecordedLaunch, Uses};
use crate::device::{Device, Started};
use crate::launch::{self, Argument, ArgumentBlock, Arguments};
use crate::memory::{BoxRegion, Memory, Region, Route};
use crate::program::{Grid, Kernel};
use crate::timeline::Mode;
use crate::transfer::{
    BoxFillPlan, FillPlan, add_box_commands, check_box_copy, direct_box_copy, needs_copy,
};
use plugin_core::backend::{Command, MemoryKind};
use plugin_core::support::CommandList;
use plugin_core::{Error, Result, error};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// Records the steps of a [`Graph`].
pub struct GraphBuilder {
    id: u64,
    device: Started,
    commands: CommandList,
    launches: Vec<RecordedLaunch>,
    parts: Parts,
    uses: Uses,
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
            parts: Parts::default(),
            uses: Uses::default(),
        })
    }

    /// Records a launch.
    pub fn launch(
        &mut self,
        kernel: &Kernel,
        grid: &Grid,
        arguments: Arguments<'_>,
    ) -> Result<Node> {
        let mut block = ArgumentBlock::new();
        let refused = |error| kernel.launch_error(error);
        let laid_out =
            launch::lay_out(&self.device, kernel, grid, arguments, &mut block).map_err(refused)?;
        let launch = kernel.check_grid(grid, laid_out).map_err(refused)?;
        let claim = |argument: &Argument<'_>| {
            let (region, mode) = argument.region()?;
            self.uses.add(region, mode)
        };
        self.launches.push(RecordedLaunch {
            place: self.commands.len(),
            idle_arguments: launch.is_none().then(|| laid_out.into()),
            claims: arguments.list().iter().map(claim).collect(),
        });
        if let Some(place) = kernel.meeting_place() {
            self.uses.add(place, Mode::ReadWrite);
        }
        self.parts.kernels.push(kernel.clone());
        if let Some(launch) = launch {
            self.commands.push(&Command::Launch(launch));
        }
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
        let command = Route::direct_copy(routes.0, routes.1, to.bytes);
        let command = command.ok_or_else(|| self.unreachable())?;
        self.commands.push(&command);
        self.uses.add(to, Mode::Overwrite);
        self.uses.add(from, Mode::Read);
        Ok(())
    }

    fn unreachable(&self) -> Error {
        error!(
            InvalidArgument,
            "a graph on {} cannot copy memory that the device does not reach; use its own or its pinned buffers",
            self.device.device().label()
        )
    }

    /// Records a copy between boxes that the device reaches.
    pub fn copy_box(&mut self, to: BoxRegion<'_>, from: BoxRegion<'_>) -> Result<()> {
        let Some([to, from]) = check_box_copy(to, from)? else {
            return Ok(());
        };
        let driver = self.device.driver();
        driver.check()?;
        let copy = direct_box_copy(&self.device, &to, &from).ok_or_else(|| self.unreachable())?;
        add_box_commands(driver.backend(), &copy, &mut |command| {
            self.commands.push(command);
            Ok(())
        })?;
        self.uses.add(to.span, to.write_mode());
        self.uses.add(from.span, Mode::Read);
        Ok(())
    }

    /// Records a fill of a box.
    pub fn fill_box(&mut self, to: BoxRegion<'_>, pattern: &[u8]) -> Result<()> {
        Route::of(&to.span, &self.device).for_kernel(&to.span, &self.device)?;
        match BoxFillPlan::new(&self.device, to, pattern)? {
            BoxFillPlan::Nothing => Ok(()),
            BoxFillPlan::Native(command) => {
                self.commands.push(&command);
                self.uses.add(to.span, to.write_mode());
                Ok(())
            }
            BoxFillPlan::Doubling(to) => {
                self.fill(to.span.part(0, to.size[0])?, pattern)?;
                BoxFillPlan::doublings(to, |to, from| self.copy_box(to, from))
            }
        }
    }

    /// Records a fill.
    pub fn fill(&mut self, to: Region<'_>, pattern: &[u8]) -> Result<()> {
        Route::of(&to, &self.device).for_kernel(&to, &self.device)?;
        match FillPlan::new(&self.device, &to, pattern)? {
            FillPlan::Nothing => {}
            FillPlan::Native(command) => {
                self.commands.push(&command);
                self.uses.add(to, Mode::Overwrite);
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

    /// Records the work on `uses` that another library adds to a native stream within `add`.
    pub fn with_native<T>(
        &mut self,
        uses: &[Argument<'_>],
        add: impl FnOnce(usize) -> T,
    ) -> Result<T> {
        self.device.driver().check()?;
        let regions = || uses.iter().filter_map(Argument::region);
        regions().try_for_each(|(region, _)| region.check_process())?;
        let (mut add, mut added) = (Some(add), None);
        // A panic must not pass through the back end, which has a capture to end.
        let mut call_add = |native: usize| {
            if let Some(add) = add.take() {
                added = Some(panic::catch_unwind(AssertUnwindSafe(|| add(native))));
            }
        };
        let captured = (self.device.queues).call(|backend| backend.capture(&mut call_add));
        let device = self.device.clone();
        let capture = captured.map(|handle| Capture { device, handle });
        let added = added
            .transpose()
            .unwrap_or_else(|panic| panic::resume_unwind(panic));
        let capture =
            capture.map_err(|error| error.context("recording another library's calls"))?;
        let added =
            added.ok_or_else(|| error!(Driver, "the back end gave no stream to record on"))?;
        self.commands.push(&Command::Captured(capture.handle));
        self.parts.captures.push(capture);
        regions().for_each(|(region, mode)| _ = self.uses.add(region, mode));
        Ok(added)
    }

    /// Ends the recording.
    pub fn build(self) -> Result<Graph> {
        // SAFETY: the commands are checked, and the graph keeps what they name.
        let code = unsafe { Code::new(&self.device, &self.commands, Arc::new(self.parts)) }?;
        Ok(Graph {
            id: self.id,
            commands: self.commands,
            launches: self.launches,
            code,
            uses: self.uses,
        })
    }
}
