//! Graphs. Only a chain is accepted, since any other shape would leave the order open.

use crate::boxes::CopyParams;
use crate::copies;
use crate::devices;
use crate::modules::{CheckedLaunch, Launch};
use crate::objects::{self, Handle};
use crate::status::{Result, Status};
use crate::streams::{self, Work};
use std::cell::Cell;
use std::sync::{Arc, Mutex};

const RELAXED: u32 = 2;
const AUTO_FREE: u64 = 1;

#[derive(Clone)]
struct Step {
    node: Handle,
    launch: Option<CheckedLaunch>,
    work: Work,
}

struct Graph(Mutex<Vec<Step>>);
struct Runnable(Mutex<Vec<Step>>);
/// It knows its graph.
struct Node(Handle);

#[repr(C)]
struct MemsetParams {
    to: usize,
    _pitch: usize,
    value: u32,
    element_bytes: u32,
    width: usize,
    height: usize,
}

fn append(
    graph: Handle,
    after: Option<&Handle>,
    count: usize,
    launch: Option<CheckedLaunch>,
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
    let node = objects::add(device, Some(graph), Node(graph));
    steps.push(Step { node, launch, work });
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
        let launch = unsafe { launch.check() }?;
        *node = append(graph, after, count, Some(launch.clone()), launch.work()?)?;
    }

    fn cuGraphKernelNodeSetAttribute(node: Handle, which: u32, value: &[u32; 3]) {
        let graph = objects::get::<Graph>(objects::get::<Node>(node)?.0)?;
        let mut steps = graph.0.lock().unwrap();
        let Step { launch, work, .. } = steps.iter_mut().find(|step| step.node == node).unwrap();
        require!(launch.is_some(), INVALID_VALUE, "the node is no launch");
        let launch = launch.as_mut().unwrap();
        launch.attributes.set(which, *value)?;
        *work = launch.work()?;
    }

    fn cuGraphAddMemcpyNode(
        node: &mut Handle, graph: Handle, after: Option<&Handle>, count: usize, copy: &CopyParams, context: Handle,
    ) {
        check_context(context)?;
        *node = append(graph, after, count, None, copy.work()?)?;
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
        let steps = capture.unwrap()?.into_iter().map(|work| Step { node: 0, launch: None, work });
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
        let mut launch = unsafe { launch.check() }?;
        let runnable = objects::get::<Runnable>(runnable)?;
        let mut steps = runnable.0.lock().unwrap();
        let step = steps.iter_mut().find(|step| step.node == node);
        let old = step.as_ref().and_then(|step| step.launch.as_ref()).filter(|old| objects::is_live(old.function));
        require!(old.is_some(), INVALID_VALUE, "the node is no launch of a loaded function in this graph");
        launch.attributes = old.unwrap().attributes;
        *step.unwrap() = Step { node, work: launch.work()?, launch: Some(launch) };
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

/// It cannot fail, and surrounds each query. So it is no call that a test counts or fails.
#[unsafe(no_mangle)]
extern "C" fn cuThreadExchangeStreamCaptureMode(mode: &mut u32) -> Status {
    thread_local!(static MODE: Cell<u32> = const { Cell::new(0) });
    *mode = MODE.replace(*mode);
    0
}

/// The plugin ignores its failure, so it is not counted either.
#[unsafe(no_mangle)]
extern "C" fn cuStreamIsCapturing(stream: Handle, status: &mut u32) -> Status {
    let is_capturing = streams::get(stream).map(|it| it.capture.lock().unwrap().is_some());
    is_capturing
        .map(|it| *status = it.into())
        .err()
        .unwrap_or(0)
}
