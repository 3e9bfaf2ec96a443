//! CUDA graphs, built as a chain of nodes.

use crate::device::CudaDevice;
use crate::driver::Driver;
use crate::fill::Fill;
use crate::queues::{KernelCall, stream, with_extra};
use cudarc::driver::sys::CUmemorytype::{CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST};
use cudarc::driver::sys::*;
use plugin_core::backend::{Command, CopyKind, GraphHandle, Graphs, Launch, QueueHandle};
use plugin_core::{ErrorKind, Result, error};
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering;

struct Graph {
    /// Updates name its nodes, so it lives as long as `runnable`.
    source: CUgraph,
    runnable: CUgraphExec,
    /// One for each command.
    nodes: Vec<CUgraphNode>,
}

impl Graph {
    /// # Safety
    /// `handle` is live.
    unsafe fn of<'a>(handle: GraphHandle) -> &'a Self {
        // SAFETY: a live handle is the address of a boxed graph.
        unsafe { &*(handle.0 as *const Self) }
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
            let mut add_kernel = |call: &KernelCall<'_>| {
                with_kernel_params(call, |params| {
                    driver.cuGraphAddKernelNode(&mut node, graph, after, count, params)
                })
            };
            match *command {
                Command::Launch(ref launch) => add_kernel(&launch.into()),
                Command::Fill {
                    address,
                    bytes,
                    pattern,
                } => match Fill::plan(device, address, bytes, pattern)? {
                    Fill::Kernel(run) => add_kernel(&run.call()),
                    Fill::Memset(fill) => {
                        driver.cuGraphAddMemsetNode(&mut node, graph, after, count, &fill, context)
                    }
                },
                Command::Copy {
                    to,
                    from,
                    bytes,
                    kind,
                } if !device.system.infers_directions.load(Ordering::Relaxed) => {
                    let copy = copy_params(to, from, bytes, kind)?;
                    driver.cuGraphAddMemcpyNode(&mut node, graph, after, count, &copy, context)
                }
                _ => return Err(error!(Unsupported, "no graph node does this")),
            }
        }?;
        self.nodes.push(node);
        Ok(())
    }
}

fn with_kernel_params<T>(
    call: &KernelCall<'_>,
    submit: impl FnOnce(&CUDA_KERNEL_NODE_PARAMS_v1) -> T,
) -> T {
    with_extra(call.arguments, |extra| {
        submit(&CUDA_KERNEL_NODE_PARAMS_v1 {
            func: call.function,
            gridDimX: call.groups[0],
            gridDimY: call.groups[1],
            gridDimZ: call.groups[2],
            blockDimX: call.group_size[0],
            blockDimY: call.group_size[1],
            blockDimZ: call.group_size[2],
            sharedMemBytes: call.shared_bytes,
            kernelParams: null_mut(),
            extra,
        })
    })
}

/// A copy of one row. The driver reads whichever address field the memory type names.
fn copy_params(to: usize, from: usize, bytes: usize, kind: CopyKind) -> Result<CUDA_MEMCPY3D> {
    let (from_type, to_type) = match kind {
        CopyKind::HostToDevice => (CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_DEVICE),
        CopyKind::DeviceToHost => (CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST),
        CopyKind::DeviceToDevice => (CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_DEVICE),
        _ => return Err(error!(Unsupported, "no graph node copies {kind:?}")),
    };
    Ok(CUDA_MEMCPY3D {
        srcXInBytes: 0,
        srcY: 0,
        srcZ: 0,
        srcLOD: 0,
        srcMemoryType: from_type,
        srcHost: from as *const c_void,
        srcDevice: from as CUdeviceptr,
        srcArray: null_mut(),
        reserved0: null_mut(),
        srcPitch: 0,
        srcHeight: 0,
        dstXInBytes: 0,
        dstY: 0,
        dstZ: 0,
        dstLOD: 0,
        dstMemoryType: to_type,
        dstHost: to as *mut c_void,
        dstDevice: to as CUdeviceptr,
        dstArray: null_mut(),
        reserved1: null_mut(),
        dstPitch: 0,
        dstHeight: 0,
        WidthInBytes: bytes,
        Height: 1,
        Depth: 1,
    })
}

// SAFETY: each node depends on the one before it, and a graph's run is ordered in its stream.
unsafe impl Graphs for CudaDevice {
    unsafe fn create_graph(&self, commands: &[Command<'_>]) -> Result<Option<GraphHandle>> {
        if !self.system.driver.has_graphs() {
            return Ok(None);
        }
        let driver = self.enter()?;
        let mut graph = Box::new(Graph {
            source: null_mut(),
            runnable: null_mut(),
            nodes: Vec::with_capacity(commands.len()),
        });
        let mut build = || -> Result<()> {
            // SAFETY: the context is current, and the caller vouches for the commands.
            unsafe {
                driver.cuGraphCreate(&mut graph.source, 0)?;
                for command in commands {
                    graph.append(self, &driver, command)?;
                }
                Ok(driver.cuGraphInstantiateWithFlags(&mut graph.runnable, graph.source, 0)?)
            }
        };
        let Err(error) = build() else {
            return Ok(Some(GraphHandle(Box::into_raw(graph) as usize)));
        };
        if !graph.source.is_null() {
            // SAFETY: it is live, and no one else has it.
            _ = unsafe { driver.cuGraphDestroy(graph.source) };
        }
        match error.kind() {
            ErrorKind::Unsupported => Ok(None),
            _ => Err(error),
        }
    }

    unsafe fn update_graph(
        &self,
        graph: GraphHandle,
        index: usize,
        launch: &Launch<'_>,
    ) -> Result<()> {
        let driver = self.enter()?;
        // SAFETY: the graph is live and in no other call, and that node is a launch of this kernel.
        Ok(with_kernel_params(&launch.into(), |params| unsafe {
            let graph = Graph::of(graph);
            driver.cuGraphExecKernelNodeSetParams(graph.runnable, graph.nodes[index], params)
        })?)
    }

    unsafe fn run_graph(&self, queue: QueueHandle, graph: GraphHandle) -> Result<()> {
        let driver = self.enter()?;
        // SAFETY: the graph and the stream are live.
        Ok(unsafe { driver.cuGraphLaunch(Graph::of(graph).runnable, stream(queue)) }?)
    }

    unsafe fn destroy_graph(&self, graph: GraphHandle) -> Result<()> {
        // SAFETY: the handle is a boxed graph whose runs have finished, and it is not used again.
        unsafe {
            let graph = Box::from_raw(graph.0 as *mut Graph);
            let driver = self.enter()?;
            let runnable = driver.cuGraphExecDestroy(graph.runnable);
            Ok(runnable.and(driver.cuGraphDestroy(graph.source))?)
        }
    }
}
