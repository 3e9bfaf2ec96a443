//! A queue is a stream.

use crate::arguments::with_extra;
use crate::attributes::with_config;
use crate::boxes::{self, BoxPlan};
use crate::device::CudaDevice;
use crate::fill::Fill;
use crate::status::is_ready;
use crate::sys::*;
use offload_support::{Unfinished, call, handle};
use plugin_core::backend::{
    BoxCopy, BoxFill, Callback, CaptureHandle, Command, CopyKind, FaultSink, Launch, PrefetchTo,
    QueueHandle, Queues, Refused,
};
use plugin_core::support::catch_panic;
use plugin_core::{Result, error};
use std::ffi::c_void;
use std::ptr::{self, null_mut};

/// The bit that marks the handle of another library's stream. It is free, because a stream is an
/// aligned address or null.
const ADOPTED: usize = 1;

#[inline]
pub fn stream(queue: QueueHandle) -> CUstream {
    (queue.0 & !ADOPTED) as CUstream
}

/// What the driver holds for a callback until its stream reaches it.
struct QueuedCallback {
    callback: Callback,
    unfinished: Unfinished,
}

/// Runs a [`Callback`], or drops it if the work before it faulted.
///
/// # Safety
/// `data` is the handle of a [`QueuedCallback`], and is not used again.
unsafe extern "C" fn run_callback(_stream: CUstream, status: CUresult, data: *mut c_void) {
    // SAFETY: the driver calls back exactly once with what `call_host` gave it.
    let QueuedCallback {
        callback,
        unfinished,
    } = unsafe { handle::take(data.addr()) };
    // Dropping it runs the user's destructors, which could panic.
    _ = catch_panic("a host callback", move || {
        if status == CUDA_SUCCESS {
            callback();
        }
    });
    drop(unfinished);
}

// SAFETY: a stream runs its work in order without a flush, and the driver copies arguments.
unsafe impl Queues for CudaDevice {
    fn create_queue(&self, _faults: FaultSink) -> Result<QueueHandle> {
        let driver = self.enter()?;
        let mut stream: CUstream = null_mut();
        // SAFETY: a context is current.
        unsafe { call!(driver, cuStreamCreate(&mut stream, CU_STREAM_NON_BLOCKING)) }?;
        Ok(QueueHandle(stream as usize))
    }

    unsafe fn adopt_queue(&self, native: usize, _faults: FaultSink) -> Result<QueueHandle> {
        let native = match native {
            CU_STREAM_LEGACY => 0,
            CU_STREAM_PER_THREAD => {
                return Err(error!(
                    InvalidArgument,
                    "CU_STREAM_PER_THREAD names another stream on each thread; pass a stream of its own"
                ));
            }
            _ => native,
        };
        let driver = self.enter()?;
        let mut owner: CUcontext = null_mut();
        // SAFETY: the caller passes a live stream.
        unsafe { call!(driver, cuStreamGetCtx(native as CUstream, &mut owner)) }?;
        if owner != self.context() {
            return Err(error!(
                InvalidArgument,
                "the stream {native:#x} is of another CUDA context; create it in this device's primary context"
            ));
        }
        Ok(QueueHandle(native | ADOPTED))
    }

    unsafe fn native_queue(&self, queue: QueueHandle) -> Option<usize> {
        Some(stream(queue) as usize)
    }

    unsafe fn destroy_queue(&self, queue: QueueHandle) -> Result<()> {
        if queue.0 & ADOPTED == 0 {
            self.destroy_chains_of(queue);
            let driver = self.enter()?;
            // SAFETY: the stream is live and ours.
            unsafe { call!(driver, cuStreamDestroy_v2(stream(queue))) }?;
        }
        Ok(())
    }

    unsafe fn is_idle(&self, queue: QueueHandle) -> Result<bool> {
        let driver = self.enter_relaxed()?;
        // SAFETY: the stream is live.
        self.print_if(is_ready(unsafe {
            call!(driver, cuStreamQuery(stream(queue)))
        })?)
    }

    unsafe fn is_captured(&self, queue: QueueHandle) -> bool {
        let Ok(driver) = self.enter() else {
            return false;
        };
        let mut status = CU_STREAM_CAPTURE_STATUS_NONE;
        // SAFETY: the stream is live.
        match unsafe { call!(driver, cuStreamIsCapturing?(stream(queue), &mut status)) } {
            Ok(()) => status != CU_STREAM_CAPTURE_STATUS_NONE,
            // This is the legacy stream, and a stream that is ordered with it is capturing.
            Err(failure) => failure.status == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
        }
    }

    unsafe fn launch(&self, queue: QueueHandle, launch: &Launch<'_>) -> Result<()> {
        let driver = self.enter()?;
        let (function, stream) = (launch.kernel.0 as CUfunction, stream(queue));
        if !launch.is_plain() {
            std::hint::cold_path();
            return Ok(with_config(launch, stream, |config| {
                // SAFETY: the caller vouches for the launch, and the driver copies the arguments.
                self.signatures.with_lists(launch, |params, extra| unsafe {
                    call!(driver, cuLaunchKernelEx?(config, function, params, extra))
                })
            })?);
        }
        let ([gx, gy, gz], [x, y, z]) = (launch.groups, launch.group_size);
        let shared = launch.shared_bytes;
        // SAFETY: the caller vouches for the launch, and the driver copies the arguments.
        Ok(with_extra(launch.arguments, |extra| unsafe {
            call!(
                driver,
                cuLaunchKernel(
                    function,
                    gx,
                    gy,
                    gz,
                    x,
                    y,
                    z,
                    shared,
                    stream,
                    null_mut(),
                    extra
                )
            )
        })?)
    }

    unsafe fn run_capture(&self, queue: QueueHandle, capture: CaptureHandle) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.run_captured(queue, capture) }
    }

    unsafe fn submit_accepted(
        &self,
        queue: QueueHandle,
        run: &[Command<'_>],
    ) -> Result<(), Refused> {
        // SAFETY: the caller's promise.
        unsafe { self.submit_as_chains(queue, run) }
    }

    unsafe fn copy(
        &self,
        queue: QueueHandle,
        to: usize,
        from: usize,
        bytes: usize,
        kind: CopyKind,
    ) -> Result<()> {
        let (to, from) = self.system.mappings.ends(to, from, kind);
        if kind == CopyKind::HostToHost {
            // The driver's own host-to-host copy would block this thread until the stream reached it.
            // SAFETY: both ranges are disjoint host memory, valid until the operation has finished.
            return unsafe {
                let copy = move || ptr::copy_nonoverlapping(from as *const u8, to as _, bytes);
                self.call_host(queue, Box::new(copy))
            };
        }
        let (driver, stream) = (self.enter()?, stream(queue));
        let (to, from) = (to as CUdeviceptr, from as CUdeviceptr);
        // SAFETY: the caller keeps both ranges valid. Addresses are unique across GPUs, so the
        // general call finds a peer by itself.
        Ok(unsafe {
            match kind {
                CopyKind::HostToDevice => {
                    call!(
                        driver,
                        cuMemcpyHtoDAsync_v2(to, from as *const c_void, bytes, stream)
                    )
                }
                CopyKind::DeviceToHost => {
                    call!(
                        driver,
                        cuMemcpyDtoHAsync_v2(to as *mut c_void, from, bytes, stream)
                    )
                }
                CopyKind::DeviceToDevice => {
                    call!(driver, cuMemcpyDtoDAsync_v2(to, from, bytes, stream))
                }
                _ => call!(driver, cuMemcpyAsync(to, from, bytes, stream)),
            }
        }?)
    }

    fn can_fill(&self, address: usize, _bytes: usize, pattern_bytes: usize) -> bool {
        Fill::is_possible(self, address, pattern_bytes)
    }

    unsafe fn fill(
        &self,
        queue: QueueHandle,
        address: usize,
        bytes: usize,
        pattern: &[u8],
    ) -> Result<()> {
        let memset = match Fill::plan(self, address, bytes, pattern)? {
            // SAFETY: the kernel writes the caller's range and nothing else.
            Fill::Kernel(run) => return unsafe { self.launch(queue, &run.launch()) },
            Fill::Memset(memset) => memset,
        };
        let (driver, stream) = (self.enter()?, stream(queue));
        let (to, value, count) = (memset.dst, memset.value, memset.width);
        // SAFETY: the range is valid, and aligned to its elements.
        Ok(unsafe {
            match memset.elementSize {
                1 => call!(driver, cuMemsetD8Async(to, value as u8, count, stream)),
                2 => call!(driver, cuMemsetD16Async(to, value as u16, count, stream)),
                _ => call!(driver, cuMemsetD32Async(to, value, count, stream)),
            }
        }?)
    }

    fn can_copy_box(&self, copy: &BoxCopy) -> bool {
        BoxPlan::of(self, copy).is_some()
    }

    unsafe fn copy_box(&self, queue: QueueHandle, copy: &BoxCopy) -> Result<()> {
        // SAFETY: each way touches the caller's two boxes and nothing else.
        unsafe {
            match BoxPlan::of(self, copy).ok_or_else(boxes::refusal)? {
                BoxPlan::Kernel(run) => self.launch(queue, &run.launch()),
                BoxPlan::Driver(params) => {
                    let driver = self.enter()?;
                    Ok(call!(driver, cuMemcpy3DAsync_v2?(&params, stream(queue)))?)
                }
                BoxPlan::Host(copy) => {
                    self.call_host(queue, Box::new(move || copy.run_on_host(0..copy.bytes())))
                }
            }
        }
    }

    fn can_fill_box(&self, fill: &BoxFill<'_>) -> bool {
        boxes::fill_run(self, fill).is_some()
    }

    unsafe fn fill_box(&self, queue: QueueHandle, fill: &BoxFill<'_>) -> Result<()> {
        let run = boxes::fill_run(self, fill).ok_or_else(boxes::refusal)?;
        // SAFETY: the kernel writes the caller's box and nothing else.
        unsafe { self.launch(queue, &run.launch()) }
    }

    unsafe fn prefetch(
        &self,
        queue: QueueHandle,
        address: usize,
        bytes: usize,
        to: PrefetchTo,
    ) -> Result<()> {
        let (driver, address) = (self.enter()?, address as CUdeviceptr);
        let to = match to {
            PrefetchTo::Host => CU_DEVICE_CPU,
            _ => self.gpu().id,
        };
        // SAFETY: the range is managed memory, which this GPU has only if it can prefetch it.
        Ok(unsafe {
            call!(
                driver,
                cuMemPrefetchAsync?(address, bytes, to, stream(queue))
            )
        }?)
    }

    // Unlike `cuLaunchHostFunc`, this calls back after a fault too, so the closure is always dropped.
    unsafe fn call_host(&self, queue: QueueHandle, callback: Callback) -> Result<()> {
        let driver = self.enter()?;
        let unfinished = self.callbacks.begin();
        let unfinished = unfinished.ok_or_else(|| error!(DeviceLost, "the GPU has stopped"))?;
        let data = handle::new(QueuedCallback {
            callback,
            unfinished,
        });
        // SAFETY: the stream is live. The driver owns `data` only if the call succeeds.
        unsafe {
            let added = call!(
                driver,
                cuStreamAddCallback(stream(queue), run_callback, data as *mut c_void, 0)
            );
            Ok(added.inspect_err(|_| drop(handle::take::<QueuedCallback>(data)))?)
        }
    }

    // A fault stops the GPU's kernels and copies. It does not stop a callback, such as the one that
    // copies within the host, and the driver may yet start a callback that was ready before it.
    fn has_stopped(&self) -> bool {
        self.callbacks.stop()
    }
}
