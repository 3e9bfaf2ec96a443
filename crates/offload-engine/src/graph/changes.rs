//! Changing a recorded launch between runs. A change that fails leaves the graph as it was.

use super::{Code, Graph, Node};
use crate::launch::{Argument, ArgumentBlock};
use crate::program::{Grid, Kernel};
use plugin_core::backend::{Command, Launch};
use plugin_core::support::CommandList;
use plugin_core::{ErrorKind, Result, error};
use std::sync::Arc;

impl Graph {
    /// Replaces an argument of a recorded launch, for later runs.
    pub fn set_argument(&mut self, node: Node, index: usize, argument: Argument<'_>) -> Result<()> {
        let kernel = self.kernel_of(node)?;
        let param = kernel.params().get(index).ok_or_else(|| {
            error!(
                InvalidArgument,
                "`{}` has no argument {index}: it takes {}, counted from 0",
                kernel.name().escape_debug(),
                kernel.params().len()
            )
        })?;
        let mut changed = ArgumentBlock::from_slice(self.arguments_of(node));
        let placed = argument.place(index, param, &self.code.device, &mut changed);
        placed.map_err(|error| kernel.launch_error(error))?;
        match self.command_of(node) {
            Some((place, launch)) => {
                let launch = launch.with_arguments(&changed);
                if let Some(native) = self.code.native {
                    // SAFETY: `&mut self` keeps other calls out, and only the arguments differ.
                    (self.code.device.queues).call_with_memory(|backend| unsafe {
                        backend.update_graph(native, place, &launch)
                    })?;
                }
                self.commands.replace(place, &Command::Launch(launch));
            }
            None => self.launches[node.launch].idle_arguments = Some(changed[..].into()),
        }
        if let Some(claim) = self.launches[node.launch].claims.get_mut(index) {
            claim.inspect(|old| self.uses.remove(*old));
            *claim = (argument.region()).and_then(|(region, mode)| self.uses.add(region, mode));
        }
        Ok(())
    }

    /// Replaces the grid of a recorded launch, for later runs.
    pub fn set_grid(&mut self, node: Node, grid: &Grid) -> Result<()> {
        let kernel = self.kernel_of(node)?;
        let mut arguments = ArgumentBlock::from_slice(self.arguments_of(node));
        if kernel.has_shared_blocks() {
            kernel.place_shared_distance(grid, &mut arguments);
        }
        let launch = kernel.check_grid(grid, &arguments);
        let launch = launch.map_err(|error| kernel.launch_error(error))?;
        match (self.command_of(node), launch) {
            (None, None) => return Ok(()),
            (Some((place, old)), Some(launch)) if self.update_grid(place, &old, &launch)? => {
                self.commands.replace(place, &Command::Launch(launch));
                return Ok(());
            }
            _ => {}
        }
        self.rebuild_with(node, launch)?;
        self.launches[node.launch].idle_arguments = launch.is_none().then(|| arguments[..].into());
        Ok(())
    }

    /// Tells the driver's graph of the new grid, and says whether it could take that.
    fn update_grid(&self, place: usize, old: &Launch<'_>, launch: &Launch<'_>) -> Result<bool> {
        let Some(native) = self.code.native else {
            return Ok(true);
        };
        if (old.is_cooperative, old.cluster_size) != (launch.is_cooperative, launch.cluster_size) {
            return Ok(false);
        }
        // SAFETY: the caller has the graph to itself, and the launch is checked and of that kernel.
        let updated = (self.code.device.queues)
            .call_with_memory(|backend| unsafe { backend.update_grid(native, place, launch) });
        match updated {
            Err(error) if error.kind() == ErrorKind::Unsupported => Ok(false),
            updated => updated.map(|()| true),
        }
    }

    /// Builds the graph again, with `launch` or with no command for `node`.
    fn rebuild_with(&mut self, node: Node, launch: Option<Launch<'_>>) -> Result<()> {
        let place = self.launches[node.launch].place;
        let (removed, added) = (self.command_of(node).is_some(), launch.is_some());
        let before = self.commands.iter().take(place);
        let after = self.commands.iter().skip(place + usize::from(removed));
        let mut commands = CommandList::default();
        for command in before.chain(launch.map(Command::Launch)).chain(after) {
            commands.push(&command);
        }
        let Code { device, parts, .. } = &*self.code;
        // SAFETY: the commands are checked, and the graph keeps what they name.
        self.code = unsafe { Code::new(device, &commands, Arc::clone(parts)) }?;
        self.commands = commands;
        for later in &mut self.launches[node.launch + 1..] {
            later.place = later.place + usize::from(added) - usize::from(removed);
        }
        Ok(())
    }

    /// Checks that `node` is of this graph, and that the graph may be changed here and now.
    fn kernel_of(&self, node: Node) -> Result<&Kernel> {
        self.code.device.driver().check()?;
        let kernel = self.code.parts.kernels.get(node.launch);
        kernel.filter(|_| node.graph == self.id).ok_or_else(|| {
            error!(
                InvalidArgument,
                "the launch is of another graph; use one that this graph's recording returned"
            )
        })
    }

    /// The command of a launch whose grid is not empty, and its place.
    fn command_of(&self, node: Node) -> Option<(usize, Launch<'_>)> {
        let recorded = &self.launches[node.launch];
        match (&recorded.idle_arguments, self.commands.get(recorded.place)) {
            (None, Some(Command::Launch(launch))) => Some((recorded.place, launch)),
            _ => None,
        }
    }

    fn arguments_of(&self, node: Node) -> &[u8] {
        let idle = self.launches[node.launch].idle_arguments.as_deref();
        let in_command = self.command_of(node).map(|(_, launch)| launch.arguments);
        idle.or(in_command).unwrap_or_default()
    }
}
