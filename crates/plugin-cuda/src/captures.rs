//! Another library's work, recorded by capturing a stream.

use crate::device::CudaDevice;
use crate::driver::Driver;
use crate::queues::stream;
use crate::sys::*;
use offload_support::sync::Mutex;
use offload_support::{call, handle};
use plugin_core::backend::{CaptureHandle, FaultSink, QueueHandle, Queues};
use plugin_core::{ErrorKind, Result, error};
use std::ptr::null_mut;

/// A capture's handle is that of a `Mutex<Capture>`, since a graph is for one thread at a time.
struct Capture {
    source: CUgraph,
    /// It is null until the capture is first run outside a larger graph.
    runnable: CUgraphExec,
}

// SAFETY: any thread may use a graph.
unsafe impl Send for Capture {}

/// Adds `capture` to a graph as one node, through `add`.
///
/// # Safety
/// `capture` is live.
pub unsafe fn add_as_child(
    capture: CaptureHandle,
    add: impl FnOnce(CUgraph) -> Result<()>,
) -> Result<()> {
    // SAFETY: the caller's promise.
    let capture = unsafe { handle::borrow::<Mutex<Capture>>(capture.0) }.lock();
    add(capture.source).map_err(|error| match error.kind() {
        ErrorKind::DeviceLost | ErrorKind::OutOfMemory => error,
        // Work that allocates memory cannot be part of another graph, but can run by itself.
        _ => error!(Unsupported, "{error}"),
    })
}

impl CudaDevice {
    /// Does what `Graphs::capture` says.
    pub fn capture_stream(&self, add: &mut dyn FnMut(usize)) -> Result<CaptureHandle> {
        let driver = self.enter()?;
        if !driver.has_graphs() {
            return Err(error!(
                Unsupported,
                "this driver has no graphs; install one for CUDA 11.4 or later"
            ));
        }
        let spare = self.capture_streams.lock().pop();
        let queue = spare.map_or_else(|| self.create_queue(FaultSink::default()), Ok)?;
        // SAFETY: the context is current, and no one else has the stream.
        let source = unsafe { capture_on(&driver, queue, add) };
        self.capture_streams.lock().push(queue);
        let (source, runnable) = (source?, null_mut());
        Ok(CaptureHandle(handle::new(Mutex::new(Capture {
            source,
            runnable,
        }))))
    }

    /// # Safety
    /// As for `Queues::run_capture`.
    pub unsafe fn run_captured(&self, queue: QueueHandle, capture: CaptureHandle) -> Result<()> {
        let driver = self.enter()?;
        // SAFETY: the capture and the stream are live, and the lock keeps other threads out.
        unsafe {
            let Capture { source, runnable } =
                &mut *handle::borrow::<Mutex<Capture>>(capture.0).lock();
            if runnable.is_null() {
                // A capture may allocate memory that it does not free, and must still run again.
                let flags = CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH.into();
                let mut made: CUgraphExec = null_mut();
                call!(
                    driver,
                    cuGraphInstantiateWithFlags?(&mut made, *source, flags)
                )?;
                *runnable = made;
            }
            Ok(call!(driver, cuGraphLaunch?(*runnable, stream(queue)))?)
        }
    }

    /// # Safety
    /// As for `Graphs::destroy_capture`.
    pub unsafe fn destroy_captured(&self, capture: CaptureHandle) -> Result<()> {
        // SAFETY: the handle is not used again, and its graphs are live.
        unsafe {
            let mut capture = handle::take::<Mutex<Capture>>(capture.0);
            let Capture { source, runnable } = *capture.get_mut();
            self.enter()?.destroy_graph(source, runnable)
        }
    }
}

/// # Safety
/// The device's context is current, and `queue` is an idle stream that no one else uses.
unsafe fn capture_on(
    driver: &Driver,
    queue: QueueHandle,
    add: &mut dyn FnMut(usize),
) -> Result<CUgraph> {
    // The stricter modes would make the library's allocations fail, and those of other threads too.
    let mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    let mut source: CUgraph = null_mut();
    // SAFETY: the caller's promise.
    unsafe {
        call!(driver, cuStreamBeginCapture_v2?(stream(queue), mode))?;
        add(stream(queue) as usize);
        call!(driver, cuStreamEndCapture?(stream(queue), &mut source))?;
    }
    Ok(source)
}
