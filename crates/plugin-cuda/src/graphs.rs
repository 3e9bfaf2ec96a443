//! CUDA graphs, built as a chain of nodes.

use crate::attributes::attributes_of;
use crate::boxes::{self, BoxPlan};
use crate::captures;
use crate::device::CudaDevice;
use crate::driver::Driver;
use crate::fill::Fill;
use crate::queues::stream;
use crate::sys::*;
use offload_support::{call, handle};
use plugin_core::backend::{
    BoxCopy, CaptureHandle, Command, CopyKind, GraphHandle, Graphs, Launch, Pitched, QueueHandle,
};
use plugin_core::{ErrorKind, Result, error};
use std::ptr::{null, null_mut};

pub struct Graph {
    /// An update names a node of this graph, so it is kept for as long as `runnable`.
    source: CUgraph,
    runnable: CUgraphExec,
    /// One for each command.
    nodes: Vec<CUgraphNode>,
}

// SAFETY: any thread may use a graph, one at a time.
unsafe impl Send for Graph {}

impl Graph {
    /// A graph of `commands`, or `None` if the driver has no node for one of them.
    ///
    /// # Safety
    /// As for `Graphs::create_graph`.
    pub unsafe fn build(device: &CudaDevice, commands: &[Command<'_>]) -> Result<Option<Self>> {
        if !device.system.driver.has_graphs() {
            return Ok(None);
        }
        let driver = device.enter()?;
        let mut graph = Self {
            source: null_mut(),
            runnable: null_mut(),
            nodes: Vec::with_capacity(commands.len()),
        };
        let mut build = || -> Result<()> {
            // SAFETY: the context is current, and the caller vouches for the commands.
            unsafe {
                call!(driver, cuGraphCreate?(&mut graph.source, 0))?;
                for command in commands {
                    graph.append(device, &driver, command)?;
                }
                Ok(call!(
                    driver,
                    cuGraphInstantiateWithFlags?(&mut graph.runnable, graph.source, 0)
                )?)
            }
        };
        let Err(error) = build() else {
            return Ok(Some(graph));
        };
        if !graph.source.is_null() {
            // SAFETY: it is live, and no one else has it.
            _ = unsafe { call!(driver, cuGraphDestroy?(graph.source)) };
        }
        match error.kind() {
            ErrorKind::Unsupported => Ok(None),
            _ => Err(error),
        }
    }

    /// Puts `launch` in the place of the one at `index`, for later runs.
    ///
    /// # Safety
    /// The device's context is current, no other thread uses the graph, and the launch is valid.
    pub unsafe fn set_launch(
        &self,
        device: &CudaDevice,
        index: usize,
        launch: &Launch<'_>,
    ) -> Result<()> {
        let driver = &device.system.driver;
        let (runnable, node) = (self.runnable, self.nodes[index]);
        // SAFETY: the caller's promise, and the driver copies the parameters.
        Ok(with_kernel_params(device, launch, |params| unsafe {
            call!(
                driver,
                cuGraphExecKernelNodeSetParams?(runnable, node, params)
            )
        })?)
    }

    /// Adds one run to `queue`.
    ///
    /// # Safety
    /// The device's context is current, and the rest is as for `Graphs::run_graph`.
    pub unsafe fn run(&self, driver: &Driver, queue: QueueHandle) -> Result<()> {
        // SAFETY: the caller's promise.
        Ok(unsafe { call!(driver, cuGraphLaunch?(self.runnable, stream(queue))) }?)
    }

    /// Destroys it. The driver lets the runs finish that it already has.
    pub fn destroy(self, device: &CudaDevice) -> Result<()> {
        // SAFETY: both are live, and are not used again.
        unsafe { device.enter()?.destroy_graph(self.source, self.runnable) }
    }

    /// # Safety
    /// The device's context is current, and the command is valid.
    unsafe fn append(
        &mut self,
        device: &CudaDevice,
        driver: &Driver,
        command: &Command<'_>,
    ) -> Result<()> {
        let (graph, context) = (self.source, device.context());
        let (after, count): (*const CUgraphNode, usize) = match self.nodes.last() {
            Some(last) => (last, 1),
            None => (null(), 0),
        };
        let mut node: CUgraphNode = null_mut();
        // SAFETY: the graph and its last node are live, and the driver copies all parameters.
        unsafe {
            let add_kernel = |node: &mut CUgraphNode, launch: &Launch<'_>| {
                with_kernel_params(device, launch, |params| {
                    call!(
                        driver,
                        cuGraphAddKernelNode?(node, graph, after, count, params)
                    )
                })?;
                attributes_of(launch).try_for_each(|it| {
                    call!(
                        driver,
                        cuGraphKernelNodeSetAttribute?(*node, it.id, &it.value)
                    )
                })
            };
            let add_copy = |node: &mut CUgraphNode, copy: CUDA_MEMCPY3D| {
                call!(
                    driver,
                    cuGraphAddMemcpyNode?(node, graph, after, count, &copy, context)
                )
            };
            match *command {
                Command::Launch(ref launch) => add_kernel(&mut node, launch),
                Command::Fill {
                    address,
                    bytes,
                    pattern,
                } => match Fill::plan(device, address, bytes, pattern)? {
                    Fill::Kernel(run) => add_kernel(&mut node, &run.launch()),
                    Fill::Memset(fill) => {
                        call!(
                            driver,
                            cuGraphAddMemsetNode?(&mut node, graph, after, count, &fill, context)
                        )
                    }
                },
                Command::Copy {
                    to,
                    from,
                    bytes,
                    kind,
                } => {
                    let (to, from) = device.system.mappings.ends(to, from, kind);
                    add_copy(&mut node, copy_params(to, from, bytes, kind)?)
                }
                Command::CopyBox(ref copy) => match BoxPlan::of(device, copy) {
                    Some(BoxPlan::Kernel(run)) => add_kernel(&mut node, &run.launch()),
                    Some(BoxPlan::Driver(params)) => {
                        check_kind(copy.kind)?;
                        add_copy(&mut node, params)
                    }
                    _ => return Err(boxes::refusal()),
                },
                Command::FillBox(ref fill) => {
                    let run = boxes::fill_run(device, fill).ok_or_else(boxes::refusal)?;
                    add_kernel(&mut node, &run.launch())
                }
                Command::Captured(capture) => {
                    captures::add_as_child(capture, |child| {
                        Ok(call!(
                            driver,
                            cuGraphAddChildGraphNode?(&mut node, graph, after, count, child)
                        )?)
                    })?;
                    Ok(())
                }
                _ => return Err(error!(Unsupported, "no graph node does this")),
            }
        }?;
        self.nodes.push(node);
        Ok(())
    }
}

fn with_kernel_params<T>(
    device: &CudaDevice,
    launch: &Launch<'_>,
    submit: impl FnOnce(&CUDA_KERNEL_NODE_PARAMS_v1) -> T,
) -> T {
    device.signatures.with_lists(launch, |params, extra| {
        submit(&CUDA_KERNEL_NODE_PARAMS_v1 {
            func: launch.kernel.0 as CUfunction,
            gridDimX: launch.groups[0],
            gridDimY: launch.groups[1],
            gridDimZ: launch.groups[2],
            blockDimX: launch.group_size[0],
            blockDimY: launch.group_size[1],
            blockDimZ: launch.group_size[2],
            sharedMemBytes: launch.shared_bytes,
            kernelParams: params,
            extra,
        })
    })
}

/// A copy of one row.
fn copy_params(to: usize, from: usize, bytes: usize, kind: CopyKind) -> Result<CUDA_MEMCPY3D> {
    let [to, from] = [to, from].map(|address| Pitched::new(address, 0, 0));
    check_kind(kind)?;
    Ok(boxes::params(&BoxCopy::new(to, from, [bytes, 1, 1], kind)))
}

/// Fails unless a graph's node can make this kind of copy.
fn check_kind(kind: CopyKind) -> Result<()> {
    match kind {
        CopyKind::HostToDevice | CopyKind::DeviceToHost | CopyKind::DeviceToDevice => Ok(()),
        _ => Err(error!(Unsupported, "no graph node copies {kind:?}")),
    }
}

// SAFETY: each node depends on the one before it, and a graph's run is ordered in its stream.
unsafe impl Graphs for CudaDevice {
    unsafe fn create_graph(&self, commands: &[Command<'_>]) -> Result<Option<GraphHandle>> {
        // SAFETY: the caller's promise.
        let graph = unsafe { Graph::build(self, commands) }?;
        Ok(graph.map(|graph| GraphHandle(handle::new(graph))))
    }

    unsafe fn update_graph(
        &self,
        graph: GraphHandle,
        index: usize,
        launch: &Launch<'_>,
    ) -> Result<()> {
        let _entered = self.enter()?;
        // SAFETY: the graph is live and in no other call, and that node is a launch.
        unsafe { handle::borrow::<Graph>(graph.0).set_launch(self, index, launch) }
    }

    unsafe fn update_grid(
        &self,
        graph: GraphHandle,
        index: usize,
        launch: &Launch<'_>,
    ) -> Result<()> {
        // SAFETY: the caller's promise, and the driver takes all of a node's parameters at once.
        unsafe { self.update_graph(graph, index, launch) }
    }

    fn capture(&self, add: &mut dyn FnMut(usize)) -> Result<CaptureHandle> {
        self.capture_stream(add)
    }

    unsafe fn destroy_capture(&self, capture: CaptureHandle) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.destroy_captured(capture) }
    }

    unsafe fn run_graph(&self, queue: QueueHandle, graph: GraphHandle) -> Result<()> {
        let driver = self.enter()?;
        // SAFETY: the graph and the stream are live.
        unsafe { handle::borrow::<Graph>(graph.0).run(&driver, queue) }
    }

    unsafe fn destroy_graph(&self, graph: GraphHandle) -> Result<()> {
        // SAFETY: the handle is a boxed graph, and it is not used again.
        unsafe { handle::take::<Graph>(graph.0) }.destroy(self)
    }
}
