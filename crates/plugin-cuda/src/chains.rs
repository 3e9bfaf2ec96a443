//! Sending a run of launches as graphs, which takes about a third of the time of plain launches.
//!
//! A *chain* is a graph of kernel nodes in a row. Building one is slow, but rewriting its nodes is
//! quick, and leaves the runs alone that the driver already has. So each stream keeps chains of a few
//! lengths. Streams share none, because the driver orders all runs of one graph.

use crate::device::CudaDevice;
use crate::graphs::Graph;
use offload_support::sync::Mutex;
use plugin_core::backend::{Command, Launch, QueueHandle, Refused};
use plugin_core::{ErrorKind, Result};
use std::collections::HashMap;
use std::sync::Arc;

/// Fewer launches than the last of these are quicker one by one.
const LENGTHS: [usize; 6] = [128, 64, 32, 16, 8, 4];
/// A chain is built when it is wanted for this many times. By then it would have paid for itself.
const WANTS_TO_BUILD: u32 = 4;

/// The chains of one device, by stream.
#[derive(Default)]
pub struct Chains(Mutex<HashMap<QueueHandle, Arc<Mutex<StreamChains>>>>);

/// One place for each of [`LENGTHS`].
#[derive(Default)]
struct StreamChains([Place; LENGTHS.len()]);

#[derive(Default)]
struct Place {
    wants: u32,
    chain: Option<Chain>,
}

struct Chain {
    graph: Graph,
    /// What each node holds, so that one that stays the same is not rewritten.
    nodes: Vec<Node>,
}

#[derive(Default)]
struct Node {
    /// It has no arguments here. It is `None` where the node's state is not known.
    launch: Option<Launch<'static>>,
    arguments: Vec<u8>,
}

impl Node {
    fn holds(&self, launch: &Launch<'_>) -> bool {
        let key = |it: &Launch<'_>| (it.kernel, it.groups, it.group_size, it.shared_bytes);
        self.launch.is_some_and(|held| key(&held) == key(launch))
            && self.arguments == launch.arguments
    }

    fn set(&mut self, launch: &Launch<'_>) {
        self.launch = Some(launch.with_arguments(&[]));
        launch.arguments.clone_into(&mut self.arguments);
    }
}

impl Place {
    /// Adds `run`, which has this place's length, as one graph. It returns `false` if there is no
    /// chain yet. Unless it returns `true`, it has added nothing.
    ///
    /// # Safety
    /// As for `Queues::submit`, and the place belongs to `queue`.
    unsafe fn add(
        &mut self,
        device: &CudaDevice,
        queue: QueueHandle,
        run: &[Command<'_>],
    ) -> Result<bool> {
        let driver = device.enter()?;
        if self.chain.is_none() {
            self.wants += 1;
            if self.wants < WANTS_TO_BUILD {
                return Ok(false);
            }
            self.wants = 0;
            // SAFETY: the caller's promise, and a chain is destroyed before any kernel is unloaded.
            let graph = unsafe { Graph::build(device, run) }?;
            let nodes = run.iter().map(|_| Node::default()).collect();
            self.chain = graph.map(|graph| Chain { graph, nodes });
        }
        let Some(Chain { graph, nodes }) = &mut self.chain else {
            return Ok(false);
        };
        for (index, (node, command)) in nodes.iter_mut().zip(run).enumerate() {
            let Command::Launch(launch) = command else {
                return Ok(false);
            };
            if !node.holds(launch) {
                node.launch = None;
                // SAFETY: the context is current, and the caller vouches for the launch.
                unsafe { graph.set_launch(&driver, index, launch) }?;
                node.set(launch);
            }
        }
        // SAFETY: as above, for every node.
        unsafe { graph.run(&driver, queue) }.map(|()| true)
    }
}

impl StreamChains {
    fn destroy(&mut self, device: &CudaDevice) {
        for chain in std::mem::take(self).0.into_iter().filter_map(|it| it.chain) {
            // This fails only on a lost GPU, which the caller's next call reports.
            _ = chain.graph.destroy(device);
        }
    }
}

impl CudaDevice {
    /// # Safety
    /// As for `Queues::submit_accepted`.
    pub unsafe fn submit_as_chains(
        &self,
        queue: QueueHandle,
        run: &[Command<'_>],
    ) -> Result<(), Refused> {
        let chains = Arc::clone(self.chains.0.lock().entry(queue).or_default());
        let mut chains = chains.lock();
        let mut added = 0;
        for (place, length) in chains.0.iter_mut().zip(LENGTHS) {
            while let Some(part) = run.get(added..added + length) {
                // SAFETY: the caller's promise.
                match unsafe { place.add(self, queue, part) } {
                    Ok(true) => added += length,
                    Err(error) if error.kind() == ErrorKind::DeviceLost => {
                        return Err(Refused::new(added, error));
                    }
                    // A graph can refuse what a plain launch takes, such as a kernel that launches others.
                    Ok(false) | Err(_) => break,
                }
            }
        }
        for (index, command) in run.iter().enumerate().skip(added) {
            // SAFETY: the caller's promise.
            unsafe { command.add_to(self, queue) }.map_err(|error| Refused::new(index, error))?;
        }
        Ok(())
    }

    /// Destroys the chains of a stream that is about to be destroyed.
    pub fn destroy_chains_of(&self, queue: QueueHandle) {
        let chains = self.chains.0.lock().remove(&queue);
        chains.inspect(|chains| chains.lock().destroy(self));
    }

    /// Destroys every stream's chains, which may name kernels of a module that is about to be unloaded.
    pub fn destroy_all_chains(&self) {
        let streams: Vec<_> = self.chains.0.lock().values().cloned().collect();
        for chains in streams {
            chains.lock().destroy(self);
        }
    }
}
