//! What a graph's runs need until they have finished: its kernels, and the driver's objects.

use crate::device::Started;
use crate::program::Kernel;
use crate::timeline::{KeptAlive, Operation, Points, Timeline};
use plugin_core::Result;
use plugin_core::backend::{self, CaptureHandle, Command, GraphHandle};
use plugin_core::support::CommandList;
use std::collections::HashSet;
use std::sync::Arc;

/// Calls `destroy` where that is allowed, and drops `after` afterwards.
fn retire(
    device: &Started,
    destroy: impl FnOnce(&dyn backend::Device) -> Result<()> + Send + 'static,
    after: impl Send + 'static,
) {
    let Some(cleanup) = device.queues.cleanup() else {
        return;
    };
    let device = device.clone();
    cleanup.retire(Points::new(), move || {
        if let Err(error) = device.queues.call(destroy) {
            tracing::warn!(%error, "destroying a graph failed");
        }
        drop(after);
    });
}

/// Another library's recorded work.
pub(super) struct Capture {
    pub(super) device: Started,
    pub(super) handle: CaptureHandle,
}

impl Drop for Capture {
    fn drop(&mut self) {
        let handle = self.handle;
        // SAFETY: every graph and every run that holds the capture keeps it alive.
        retire(
            &self.device,
            move |backend| unsafe { backend.destroy_capture(handle) },
            (),
        );
    }
}

/// What a graph's commands name, apart from memory.
#[derive(Default)]
pub(super) struct Parts {
    /// One for each recorded launch.
    pub(super) kernels: Vec<Kernel>,
    pub(super) captures: Vec<Capture>,
}

pub(super) struct Code {
    pub(super) device: Started,
    /// The driver's own graph, if it can make one.
    pub(super) native: Option<GraphHandle>,
    pub(super) parts: Arc<Parts>,
    /// Those of its kernels whose images have `printf` or `assert`, each once.
    with_messages: Vec<Kernel>,
}

impl Code {
    /// # Safety
    /// Each command is checked. It names only `parts`, and memory that outlives the last run or change.
    pub(super) unsafe fn new(
        device: &Started,
        commands: &CommandList,
        parts: Arc<Parts>,
    ) -> Result<Arc<Self>> {
        let mut native = None;
        if !commands.is_empty() {
            device.driver().check()?;
            let all: Vec<Command<'_>> = commands.iter().collect();
            // SAFETY: the caller's promise.
            native = (device.queues)
                .call_with_memory(|backend| unsafe { backend.create_graph(&all) })?;
        }
        let mut seen = HashSet::new();
        let is_new = |kernel: &&Kernel| kernel.messages().is_some_and(|(it, _)| seen.insert(it.0));
        Ok(Arc::new(Self {
            device: device.clone(),
            native,
            with_messages: parts.kernels.iter().filter(is_new).cloned().collect(),
            parts,
        }))
    }
}

impl KeptAlive for Code {
    fn visit_kernels(&self, visit: &mut dyn FnMut(&str, usize)) {
        for kernel in &self.parts.kernels {
            visit(kernel.label(), kernel.program().identity());
        }
    }

    fn note_run(&self, timeline: &Arc<Timeline>, number: u64, operation: Operation<'_>) {
        let (false, Operation::Graph(_, commands)) = (self.with_messages.is_empty(), operation)
        else {
            return;
        };
        for command in commands.iter() {
            let mut kernels = self.with_messages.iter().filter_map(Kernel::messages);
            if let Command::Launch(launch) = command
                && let Some((_, messages)) = kernels.find(|(it, _)| *it == launch.kernel)
            {
                messages.note_launch(timeline, number, launch.arguments);
            }
        }
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        if let Some(native) = self.native {
            // SAFETY: every run keeps this code alive, so all have finished.
            let destroy =
                move |backend: &dyn backend::Device| unsafe { backend.destroy_graph(native) };
            // The parts must outlive the driver's graph.
            retire(&self.device, destroy, std::mem::take(&mut self.parts));
        }
    }
}
