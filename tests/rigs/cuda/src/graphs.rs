//! Graphs. Only a chain is accepted, since any other shape would leave the order open.

use crate::copies::{self, Side};
use crate::devices;
use crate::modules::Launch;
use crate::objects::{self, Handle};
use crate::status::Result;
use crate::streams::{self, Work};
use std::sync::{Arc, Mutex};

const RELAXED: u32 = 2;
const AUTO_FREE: u64 = 1;

#[derive(Clone)]
struct Step {
    node: Handle,
    function: Option<Handle>,
    work: Work,
}

struct Graph(Mutex<Vec<Step>>);
struct Runnable(Mutex<Vec<Step>>);
struct Node;

/// One end of `CUDA_MEMCPY3D`.
#[repr(C)]
struct CopyEnd {
    origin: [usize; 4],
    memory_type: u32,
    host: usize,
    device: usize,
    array_and_reserved: [usize; 2],
    _pitch_and_height: [usize; 2],
}

#[repr(C)]
struct CopyParams {
    from: CopyEnd,
    to: CopyEnd,
    extent: [usize; 3],
}

#[repr(C)]
struct MemsetParams {
    to: usize,
    _pitch: usize,
    value: u32,
    element_bytes: u32,
    width: usize,
    height: usize,
}

impl CopyEnd {
    fn place(&self) -> Result<(usize, Side)> {
        let is_plain = self.origin == [0; 4] && self.array_and_reserved == [0; 2];
        require!(
            is_plain && matches!(self.memory_type, 1 | 2),
            INVALID_VALUE,
            "the copy is not a plain one"
        );
        let (address, side) = match self.memory_type {
            1 => (self.host, Side::Host),
            _ => (self.device, Side::Device),
        };
        require!(
            crate::memory::find(address, 1).is_some(),
            INVALID_VALUE,
            "{address:#x} is ordinary host memory"
        );
        Ok((address, side))
    }
}

fn append(
    graph: Handle,
    after: Option<&Handle>,
    count: usize,
    function: Option<Handle>,
    work: Work,
) -> Result<Handle> {
    let device = devices::current()?;
    let steps = objects::get::<Graph>(graph)?;
    let mut steps = steps.0.lock().unwrap();
    let last = steps.last().map(|step| step.node);
    let is_chain = count == usize::from(last.is_some()) && after.copied() == last;
    require!(
        is_chain,
        INVALID_VALUE,
        "the node does not follow the last one"
    );
    let node = objects::add(device, Some(graph), Node);
    steps.push(Step {
        node,
        function,
        work,
    });
    Ok(node)
}

fn check_context(context: Handle) -> Result {
    let is_current = context == devices::context_of(devices::current()?);
    require!(
        is_current,
        INVALID_CONTEXT,
        "the node is for another context"
    );
    Ok(())
}

export! {
    fn cuGraphCreate(graph: &mut Handle, flags: u32) {
        require!(flags == 0, INVALID_VALUE, "the flags are {flags}");
        *graph = objects::add(devices::current()?, None, Graph(Mutex::default()));
    }

    fn cuGraphDestroy(graph: Handle) {
        objects::remove::<Graph>(graph)?;
    }

    fn cuGraphAddKernelNode(node: &mut Handle, graph: Handle, after: Option<&Handle>, count: usize, launch: &Launch) {
        // SAFETY: the lists are the caller's.
        *node = append(graph, after, count, Some(launch.function), unsafe { launch.work() }?)?;
    }

    fn cuGraphAddMemcpyNode(
        node: &mut Handle, graph: Handle, after: Option<&Handle>, count: usize, copy: &CopyParams, context: Handle,
    ) {
        check_context(context)?;
        require!(copy.extent[1..] == [1, 1], INVALID_VALUE, "the copy is not one row");
        let ((to, to_side), (from, from_side)) = (copy.to.place()?, copy.from.place()?);
        let (work, _) = copies::copy(to, from, copy.extent[0], [to_side, from_side])?;
        *node = append(graph, after, count, None, work)?;
    }

    fn cuGraphAddMemsetNode(
        node: &mut Handle, graph: Handle, after: Option<&Handle>, count: usize, fill: &MemsetParams, context: Handle,
    ) {
        check_context(context)?;
        require!(fill.height == 1, INVALID_VALUE, "the memset is not one row");
        let work = copies::memset(fill.to, fill.value, fill.element_bytes as usize, fill.width)?;
        *node = append(graph, after, count, None, work)?;
    }

    fn cuGraphAddChildGraphNode(node: &mut Handle, graph: Handle, after: Option<&Handle>, count: usize, child: Handle) {
        let steps: Vec<Step> = objects::get::<Graph>(child)?.0.lock().unwrap().clone();
        let work: Work = Arc::new(move || steps.iter().try_for_each(|step| (step.work)()));
        *node = append(graph, after, count, None, work)?;
    }

    fn cuStreamBeginCapture_v2(stream: Handle, mode: u32) {
        let earlier = streams::get(stream)?.capture.lock().unwrap().replace(Ok(Vec::new()));
        require!(earlier.is_none() && mode == RELAXED, INVALID_VALUE, "it is capturing, or the mode is strict");
    }

    fn cuStreamEndCapture(stream: Handle, graph: &mut Handle) {
        let capture = streams::get(stream)?.capture.lock().unwrap().take();
        require!(capture.is_some(), INVALID_VALUE, "the stream is not capturing");
        let steps = capture.unwrap()?.into_iter().map(|work| Step { node: 0, function: None, work });
        *graph = objects::add(devices::current()?, None, Graph(Mutex::new(steps.collect())));
    }

    fn cuGraphInstantiateWithFlags(runnable: &mut Handle, graph: Handle, flags: u64) {
        require!(flags <= AUTO_FREE, INVALID_VALUE, "the flags are {flags}");
        let steps: Vec<Step> = objects::get::<Graph>(graph)?.0.lock().unwrap().clone();
        *runnable = objects::add(devices::current()?, None, Runnable(steps.into()));
    }

    fn cuGraphExecKernelNodeSetParams(runnable: Handle, node: Handle, launch: &Launch) {
        objects::get::<Node>(node)?;
        // SAFETY: the lists are the caller's.
        let work = unsafe { launch.work() }?;
        let runnable = objects::get::<Runnable>(runnable)?;
        let mut steps = runnable.0.lock().unwrap();
        let step = steps.iter_mut().find(|step| step.node == node);
        let is_launch = step.as_ref().is_some_and(|step| step.function.is_some_and(objects::is_live));
        require!(is_launch, INVALID_VALUE, "the node is no launch of a loaded function in this graph");
        *step.unwrap() = Step { node, function: Some(launch.function), work };
    }

    fn cuGraphLaunch(runnable: Handle, stream: Handle) {
        let stream = streams::get(stream)?;
        for step in objects::get::<Runnable>(runnable)?.0.lock().unwrap().iter() {
            stream.add(step.work.clone());
        }
    }

    fn cuGraphExecDestroy(runnable: Handle) {
        objects::remove::<Runnable>(runnable)?;
    }
}
