use super::streams::Stream;
use super::sys::*;
use super::{HipDevice, boxes};
use offload_support::{HostWork, call, handle};
use plugin_core::Result;
use plugin_core::backend::{
    BoxCopy, Callback, CaptureHandle, CopyKind, FaultSink, Launch, Pitched, PrefetchTo,
    QueueHandle, Queues,
};
use plugin_core::support::catch_panic;
use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

/// # Safety
/// `queue` is live.
unsafe fn stream(queue: QueueHandle) -> hipStream_t {
    // SAFETY: the caller's promise.
    unsafe { Stream::of(queue) }.raw()
}

/// What HIP holds for a callback until its stream reaches it.
struct QueuedCallback {
    callback: Callback,
    running: HostWork,
}

/// Runs a callback, or drops it if the device has been found to have stopped.
///
/// # Safety
/// `data` is the handle of a [`QueuedCallback`], and is not used again.
unsafe extern "C" fn run_callback(data: *mut c_void) {
    // SAFETY: the caller's promise.
    let QueuedCallback { callback, running } = unsafe { handle::take(data.addr()) };
    // Dropping it runs the user's destructors, which could panic.
    _ = catch_panic("a host callback", move || {
        if let Some(_unfinished) = running.begin() {
            callback();
        }
    });
}

impl HipDevice {
    pub(super) fn create_stream(&self) -> Result<Arc<Stream>> {
        let mut raw: hipStream_t = ptr::null_mut();
        // SAFETY: the call writes one handle.
        self.enter(|api| unsafe {
            call!(
                api,
                hipStreamCreateWithFlags(&mut raw, hipStreamNonBlocking)
            )
        })?;
        Ok(Stream::own(raw, &self.api))
    }

    /// Lends `work` a stream that has no other work and no other user.
    pub(super) fn with_idle_stream<T>(&self, work: impl FnOnce(&Stream) -> Result<T>) -> Result<T> {
        let spare = self.idle_streams.lock().pop();
        let stream = spare.map_or_else(|| self.create_stream(), Ok)?;
        // A stream whose capture has failed may stay in that state, so it is not used again.
        let result = work(&stream)?;
        self.idle_streams.lock().push(stream);
        Ok(result)
    }
}

// SAFETY: HIP's streams are in order, start without a flush, and copy a launch's arguments.
unsafe impl Queues for HipDevice {
    fn create_queue(&self, _: FaultSink) -> Result<QueueHandle> {
        Ok(QueueHandle(handle::new(self.create_stream()?)))
    }

    unsafe fn adopt_queue(&self, native: usize, _: FaultSink) -> Result<QueueHandle> {
        let stream = Stream::adopt(native, self.ordinal);
        Ok(QueueHandle(handle::new(stream)))
    }

    unsafe fn native_queue(&self, queue: QueueHandle) -> Option<usize> {
        // SAFETY: the queue is live.
        Some(unsafe { stream(queue) } as usize)
    }

    unsafe fn destroy_queue(&self, queue: QueueHandle) -> Result<()> {
        // SAFETY: the caller gives up the handle.
        drop(unsafe { handle::take::<Arc<Stream>>(queue.0) });
        Ok(())
    }

    unsafe fn is_idle(&self, queue: QueueHandle) -> Result<bool> {
        self.enter(|api| {
            // SAFETY: the queue is live.
            let status = api.relaxed(|| unsafe { (api.hipStreamQuery)(stream(queue)) });
            api.answer("hipStreamQuery", status, hipErrorNotReady)
        })
    }

    unsafe fn is_captured(&self, queue: QueueHandle) -> bool {
        // SAFETY: the queue is live.
        let stream = unsafe { Stream::of(queue) };
        self.enter(|api| Ok(stream.is_captured(api)))
            .unwrap_or(false)
    }

    unsafe fn launch(&self, queue: QueueHandle, launch: &Launch<'_>) -> Result<()> {
        let (arguments, bytes) = (launch.arguments.as_ptr(), launch.arguments.len());
        let mut extra: [*mut c_void; 5] = [
            HIP_LAUNCH_PARAM_BUFFER_POINTER,
            arguments as usize,
            HIP_LAUNCH_PARAM_BUFFER_SIZE,
            &raw const bytes as usize,
            HIP_LAUNCH_PARAM_END,
        ]
        .map(|word| word as _);
        let ([x, y, z], [width, height, depth]) = (launch.groups, launch.group_size);
        // SAFETY: the handles are live, and the block is laid out as the kernel's metadata says.
        self.enter(|api| unsafe {
            call!(
                api,
                hipModuleLaunchKernel(
                    launch.kernel.0 as _,
                    x,
                    y,
                    z,
                    width,
                    height,
                    depth,
                    launch.shared_bytes,
                    stream(queue),
                    ptr::null_mut(),
                    extra.as_mut_ptr(),
                )
            )
        })
    }

    unsafe fn copy(
        &self,
        queue: QueueHandle,
        to: usize,
        from: usize,
        bytes: usize,
        kind: CopyKind,
    ) -> Result<()> {
        let [to, from] = [to, from].map(|address| Pitched::new(address, bytes, bytes));
        // SAFETY: the queue is live, and the caller vouches for the ranges.
        unsafe {
            self.add_copy(
                Stream::of(queue),
                &BoxCopy::new(to, from, [bytes, 1, 1], kind),
            )
        }
    }

    fn can_copy_box(&self, copy: &BoxCopy) -> bool {
        !copy.is_range() && boxes::can_copy(copy)
    }

    unsafe fn copy_box(&self, queue: QueueHandle, copy: &BoxCopy) -> Result<()> {
        // SAFETY: the queue is live, and the caller vouches for the boxes.
        unsafe { self.add_copy(Stream::of(queue), copy) }
    }

    unsafe fn prefetch(
        &self,
        queue: QueueHandle,
        address: usize,
        bytes: usize,
        to: PrefetchTo,
    ) -> Result<()> {
        // HIP would make the caller wait for the queue's earlier work. A hint needs no order, so it
        // goes to an idle stream. But pages are not taken away from a GPU that may be using them.
        let device = match to {
            // SAFETY: the queue is live.
            PrefetchTo::Host if unsafe { self.is_captured(queue) || !self.is_idle(queue)? } => {
                return Ok(());
            }
            PrefetchTo::Host => hipCpuDeviceId,
            _ => self.ordinal,
        };
        self.with_idle_stream(|idle| {
            // SAFETY: the stream is live, and the caller vouches for the range. HIP has moved the
            // pages when it returns, and a free would wait for every stream in any case.
            self.enter_relaxed(|api| unsafe {
                call!(
                    api,
                    hipMemPrefetchAsync(address as _, bytes, device, idle.raw())
                )
            })
        })
    }

    fn can_fill(&self, address: usize, _: usize, pattern_bytes: usize) -> bool {
        matches!(pattern_bytes, 1 | 2 | 4) && address.is_multiple_of(pattern_bytes)
    }

    unsafe fn fill(
        &self,
        queue: QueueHandle,
        address: usize,
        bytes: usize,
        pattern: &[u8],
    ) -> Result<()> {
        // SAFETY: the queue is live, and the caller vouches for the range.
        self.enter(|api| unsafe {
            let (start, count, stream) = (address as _, bytes / pattern.len(), stream(queue));
            match pattern.len() {
                1 => call!(api, hipMemsetD8Async(start, pattern[0], count, stream)),
                2 => call!(
                    api,
                    hipMemsetD16Async(start, bytemuck::pod_read_unaligned(pattern), count, stream)
                ),
                _ => call!(
                    api,
                    hipMemsetD32Async(start, bytemuck::pod_read_unaligned(pattern), count, stream)
                ),
            }
        })
    }

    unsafe fn run_capture(&self, queue: QueueHandle, capture: CaptureHandle) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.run_captured(queue, capture) }
    }

    unsafe fn call_host(&self, queue: QueueHandle, callback: Callback) -> Result<()> {
        let running = self.running_callbacks.clone();
        // SAFETY: the queue is live. HIP owns `data` only if the call succeeds.
        self.enter(|api| unsafe {
            let data = handle::new(QueuedCallback { callback, running });
            call!(
                api,
                hipLaunchHostFunc(stream(queue), run_callback, data as *mut c_void)
            )
            .inspect_err(|_| drop(handle::take::<QueuedCallback>(data)))
        })
    }

    // HIP may never call back after a fault, so only callbacks that are running count.
    // One that HIP starts after this call is dropped without running.
    fn has_stopped(&self) -> bool {
        self.running_callbacks.stop()
    }
}
