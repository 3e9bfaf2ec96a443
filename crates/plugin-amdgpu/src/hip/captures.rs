//! Another library's work, recorded by capturing a stream. It is the only use of HIP's graphs: the
//! engine replays a graph's other commands one by one.

use super::HipDevice;
use super::streams::Stream;
use super::sys::*;
use offload_support::{call, handle};
use parking_lot::Mutex;
use plugin_core::Result;
use plugin_core::backend::{CaptureHandle, Graphs, QueueHandle};
use std::ptr;

/// A capture's handle is that of a `Mutex<Capture>`, since a graph is for one thread at a time.
struct Capture {
    source: hipGraph_t,
    runnable: hipGraphExec_t,
}

// SAFETY: any thread may use a graph.
unsafe impl Send for Capture {}

impl HipDevice {
    /// # Safety
    /// As for `Queues::run_capture`.
    pub(super) unsafe fn run_captured(
        &self,
        queue: QueueHandle,
        capture: CaptureHandle,
    ) -> Result<()> {
        // SAFETY: the capture and the stream are live, and the lock keeps other threads out.
        self.enter(|api| unsafe {
            let capture = handle::borrow::<Mutex<Capture>>(capture.0).lock();
            call!(
                api,
                hipGraphLaunch(capture.runnable, Stream::of(queue).raw())
            )
        })
    }

    /// Captures what `add` adds to `stream`, which no one else uses.
    fn capture_on(&self, stream: &Stream, add: &mut dyn FnMut(usize)) -> Result<Capture> {
        let (mut source, mut runnable) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the stream is live, and each call writes one handle.
        self.enter(|api| unsafe {
            // The stricter modes would make the library's allocations fail, and those of other threads too.
            call!(
                api,
                hipStreamBeginCapture(stream.raw(), hipStreamCaptureModeRelaxed)
            )?;
            add(stream.raw() as usize);
            call!(api, hipStreamEndCapture(stream.raw(), &mut source))?;
            call!(api, hipGraphInstantiateWithFlags(&mut runnable, source, 0))
                .inspect_err(|_| _ = call!(api, hipGraphDestroy(source)))
        })?;
        Ok(Capture { source, runnable })
    }
}

// SAFETY: a captured graph's run is ordered in its stream.
unsafe impl Graphs for HipDevice {
    fn capture(&self, add: &mut dyn FnMut(usize)) -> Result<CaptureHandle> {
        let capture = self.with_idle_stream(|stream| self.capture_on(stream, add))?;
        Ok(CaptureHandle(handle::new(Mutex::new(capture))))
    }

    unsafe fn destroy_capture(&self, capture: CaptureHandle) -> Result<()> {
        // SAFETY: the caller gives up the handle.
        let capture = unsafe { handle::take::<Mutex<Capture>>(capture.0) }.into_inner();
        // SAFETY: both are live, and their runs have finished.
        self.enter(|api| unsafe {
            let runnable = call!(api, hipGraphExecDestroy(capture.runnable));
            runnable.and(call!(api, hipGraphDestroy(capture.source)))
        })
    }
}
