use super::HipDevice;
use super::api::call;
use cubecl_hip_sys::*;
use plugin_core::Result;
use plugin_core::backend::{
    Callback, CopyKind, EventHandle, Events, FaultSink, Launch, QueueHandle, Queues,
};
use std::ffi::c_void;
use std::ptr;
use std::time::{Duration, Instant};

/// The keys of `hipModuleLaunchKernel`'s `extra` list, which are macros and so not in the bindings.
const BUFFER_POINTER: usize = 1;
const BUFFER_SIZE: usize = 2;
const END: usize = 3;

/// Between two looks at an event, a wait sleeps for this share of its length so far.
const SLEEP_DIVISOR: u32 = 32;
const SHORTEST_SLEEP: Duration = Duration::from_micros(10);
const LONGEST_SLEEP: Duration = Duration::from_millis(1);

struct Stream {
    raw: hipStream_t,
    is_ours: bool,
}

impl Stream {
    fn into_handle(self) -> QueueHandle {
        QueueHandle(Box::into_raw(Box::new(self)) as usize)
    }
}

/// # Safety
/// `queue` is live.
unsafe fn stream(queue: QueueHandle) -> hipStream_t {
    // SAFETY: a handle is a leaked box.
    unsafe { (*(queue.0 as *const Stream)).raw }
}

/// # Safety
/// `callback` is a leaked `Box<Callback>`, which this call takes.
unsafe extern "C" fn run_callback(callback: *mut c_void) {
    // SAFETY: the caller gives it up.
    let callback: Box<Callback> = unsafe { Box::from_raw(callback.cast()) };
    callback();
}

// SAFETY: HIP's streams are in order, start without a flush, and copy a launch's arguments.
unsafe impl Queues for HipDevice {
    fn create_queue(&self, _: FaultSink) -> Result<QueueHandle> {
        let mut raw: hipStream_t = ptr::null_mut();
        // SAFETY: the call writes one handle.
        self.enter(|api| unsafe {
            call!(
                api,
                hipStreamCreateWithFlags(&mut raw, hipStreamNonBlocking)
            )
        })?;
        Ok(Stream { raw, is_ours: true }.into_handle())
    }

    unsafe fn adopt_queue(&self, native: usize, _: FaultSink) -> Result<QueueHandle> {
        Ok(Stream {
            raw: native as _,
            is_ours: false,
        }
        .into_handle())
    }

    unsafe fn native_queue(&self, queue: QueueHandle) -> Option<usize> {
        // SAFETY: the queue is live.
        Some(unsafe { stream(queue) } as usize)
    }

    unsafe fn destroy_queue(&self, queue: QueueHandle) -> Result<()> {
        // SAFETY: the caller gives up the handle, and the stream is idle.
        unsafe {
            match *Box::from_raw(queue.0 as *mut Stream) {
                Stream { raw, is_ours: true } => call!(self.api, hipStreamDestroy(raw)),
                _ => Ok(()),
            }
        }
    }

    unsafe fn is_idle(&self, queue: QueueHandle) -> Result<bool> {
        self.enter(|api| {
            // SAFETY: the queue is live.
            let status = unsafe { (api.hipStreamQuery)(stream(queue)) };
            api.answer("hipStreamQuery", status, hipError_t_hipErrorNotReady)
        })
    }

    unsafe fn launch(&self, queue: QueueHandle, launch: &Launch<'_>) -> Result<()> {
        let (arguments, bytes) = (launch.arguments.as_ptr(), launch.arguments.len());
        let mut extra: [*mut c_void; 5] = [
            BUFFER_POINTER,
            arguments as usize,
            BUFFER_SIZE,
            &raw const bytes as usize,
            END,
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
        _: CopyKind,
    ) -> Result<()> {
        let by_address = hipMemcpyKind_hipMemcpyDefault;
        // SAFETY: the queue is live, and the caller vouches for the ranges.
        self.enter(|api| unsafe {
            call!(
                api,
                hipMemcpyAsync(to as _, from as _, bytes, by_address, stream(queue))
            )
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

    unsafe fn call_host(&self, queue: QueueHandle, callback: Callback) -> Result<()> {
        // SAFETY: the queue is live, and the box goes to HIP or, if that refuses it, is freed here.
        self.enter(|api| unsafe {
            let callback: *mut Callback = Box::into_raw(Box::new(callback));
            call!(
                api,
                hipLaunchHostFunc(stream(queue), Some(run_callback), callback.cast())
            )
            .inspect_err(|_| drop(Box::from_raw(callback)))
        })
    }
}

// SAFETY: HIP's events release at system scope unless a flag says otherwise.
unsafe impl Events for HipDevice {
    fn create_event(&self, timed: bool) -> Result<EventHandle> {
        let flags = if timed { 0 } else { hipEventDisableTiming };
        let mut event: hipEvent_t = ptr::null_mut();
        // SAFETY: the call writes one handle.
        self.enter(|api| unsafe { call!(api, hipEventCreateWithFlags(&mut event, flags)) })?;
        Ok(EventHandle(event as usize))
    }

    unsafe fn destroy_event(&self, event: EventHandle) -> Result<()> {
        // SAFETY: the event is live and unused.
        unsafe { call!(self.api, hipEventDestroy(event.0 as _)) }
    }

    unsafe fn record_event(&self, queue: QueueHandle, event: EventHandle) -> Result<()> {
        // SAFETY: both are live.
        self.enter(|api| unsafe { call!(api, hipEventRecord(event.0 as _, stream(queue))) })
    }

    unsafe fn queue_wait(&self, queue: QueueHandle, event: EventHandle) -> Result<()> {
        // SAFETY: both are live.
        self.enter(|api| unsafe { call!(api, hipStreamWaitEvent(stream(queue), event.0 as _, 0)) })
    }

    unsafe fn is_finished(&self, event: EventHandle) -> Result<bool> {
        // SAFETY: the event is live.
        let status = unsafe { (self.api.hipEventQuery)(event.0 as _) };
        self.api
            .answer("hipEventQuery", status, hipError_t_hipErrorNotReady)
    }

    /// `hipEventSynchronize` keeps the event locked, which would block whoever asks about it or
    /// makes a queue wait for it.
    unsafe fn wait_for_event(&self, event: EventHandle) -> Result<()> {
        let start = Instant::now();
        // SAFETY: the event is live.
        while !unsafe { self.is_finished(event) }? {
            std::thread::sleep(
                (start.elapsed() / SLEEP_DIVISOR).clamp(SHORTEST_SLEEP, LONGEST_SLEEP),
            );
        }
        Ok(())
    }

    unsafe fn elapsed(&self, start: EventHandle, end: EventHandle) -> Result<Duration> {
        let mut milliseconds: f32 = 0.0;
        // SAFETY: both are finished, timed events.
        unsafe {
            call!(
                self.api,
                hipEventElapsedTime(&mut milliseconds, start.0 as _, end.0 as _)
            )
        }?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}
