//! A queue is a stream.

use crate::device::CudaDevice;
use crate::fill::Fill;
use crate::status::{self, Status, is_ready};
use cudarc::driver::sys::CUstream_flags::CU_STREAM_NON_BLOCKING;
use cudarc::driver::sys::{CUcontext, CUdeviceptr, CUfunction, CUstream};
use plugin_core::backend::{Callback, CopyKind, FaultSink, Launch, QueueHandle, Queues};
use plugin_core::support::catch_panic;
use plugin_core::{Result, error};
use std::ffi::c_void;
use std::ptr::{self, null_mut};
use std::sync::atomic::Ordering;

/// Set in the handle of another library's stream. A stream is an aligned address, or null.
const ADOPTED: usize = 1;

// cudarc lacks these under some or all of its version features.
const CU_STREAM_LEGACY: usize = 1;
const CU_STREAM_PER_THREAD: usize = 2;
const CU_LAUNCH_PARAM_END: usize = 0;
const CU_LAUNCH_PARAM_BUFFER_POINTER: usize = 1;
const CU_LAUNCH_PARAM_BUFFER_SIZE: usize = 2;

#[inline]
pub fn stream(queue: QueueHandle) -> CUstream {
    (queue.0 & !ADOPTED) as CUstream
}

/// Calls `submit` with the `extra` list that passes `arguments` as one block.
#[inline]
pub fn with_extra<T>(arguments: &[u8], submit: impl FnOnce(*mut *mut c_void) -> T) -> T {
    let mut bytes: usize = arguments.len();
    let mut extra: [*mut c_void; 5] = [
        CU_LAUNCH_PARAM_BUFFER_POINTER as *mut c_void,
        arguments.as_ptr().cast_mut().cast(),
        CU_LAUNCH_PARAM_BUFFER_SIZE as *mut c_void,
        (&raw mut bytes).cast(),
        CU_LAUNCH_PARAM_END as *mut c_void,
    ];
    submit(match arguments {
        [] => null_mut(),
        _ => extra.as_mut_ptr(),
    })
}

/// What the driver needs to run a kernel, in a stream or in a graph.
pub struct KernelCall<'a> {
    pub function: CUfunction,
    pub groups: [u32; 3],
    pub group_size: [u32; 3],
    pub shared_bytes: u32,
    pub arguments: &'a [u8],
}

impl<'a> From<&Launch<'a>> for KernelCall<'a> {
    #[inline]
    fn from(launch: &Launch<'a>) -> Self {
        Self {
            function: launch.kernel.0 as CUfunction,
            groups: launch.groups,
            group_size: launch.group_size,
            shared_bytes: launch.shared_bytes,
            arguments: launch.arguments,
        }
    }
}

impl CudaDevice {
    /// # Safety
    /// As for [`Queues::launch`].
    #[inline(always)]
    pub unsafe fn submit(&self, queue: QueueHandle, call: &KernelCall<'_>) -> Result<()> {
        let driver = self.enter()?;
        let (function, shared, stream) = (call.function, call.shared_bytes, stream(queue));
        let ([gx, gy, gz], [x, y, z]) = (call.groups, call.group_size);
        // SAFETY: the caller vouches for the launch, and the driver copies the arguments.
        Ok(with_extra(call.arguments, |extra| unsafe {
            driver.cuLaunchKernel(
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
                extra,
            )
        })?)
    }
}

/// Runs a [`Callback`], or drops it if the work before it faulted.
///
/// # Safety
/// `data` is a boxed callback that nothing else owns.
unsafe extern "C" fn run_callback(_stream: CUstream, status: Status, data: *mut c_void) {
    // SAFETY: the driver calls back exactly once with what `call_host` gave it.
    let callback: Box<Callback> = unsafe { Box::from_raw(data.cast()) };
    // Dropping it runs the user's destructors, which could panic.
    _ = catch_panic("a host callback", move || {
        if status == status::SUCCESS {
            callback();
        }
    });
}

// SAFETY: a stream runs its work in order without a flush, and the driver copies arguments.
unsafe impl Queues for CudaDevice {
    fn create_queue(&self, _faults: FaultSink) -> Result<QueueHandle> {
        let driver = self.enter()?;
        let mut stream: CUstream = null_mut();
        // SAFETY: a context is current.
        unsafe { driver.cuStreamCreate(&mut stream, CU_STREAM_NON_BLOCKING as u32) }?;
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
        unsafe { driver.cuStreamGetCtx(native as CUstream, &mut owner) }?;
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
            let driver = self.enter()?;
            // SAFETY: the stream is live and ours.
            unsafe { driver.cuStreamDestroy_v2(stream(queue)) }?;
        }
        Ok(())
    }

    unsafe fn is_idle(&self, queue: QueueHandle) -> Result<bool> {
        let driver = self.enter()?;
        // SAFETY: the stream is live.
        is_ready(unsafe { driver.cuStreamQuery(stream(queue)) })
    }

    unsafe fn launch(&self, queue: QueueHandle, launch: &Launch<'_>) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe { self.submit(queue, &launch.into()) }
    }

    unsafe fn copy(
        &self,
        queue: QueueHandle,
        to: usize,
        from: usize,
        bytes: usize,
        kind: CopyKind,
    ) -> Result<()> {
        let is_as_named = !self.system.infers_directions.load(Ordering::Relaxed);
        if is_as_named && kind == CopyKind::HostToHost {
            // The driver would block this thread until the stream has reached such a copy.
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
            match is_as_named.then_some(kind) {
                Some(CopyKind::HostToDevice) => {
                    driver.cuMemcpyHtoDAsync_v2(to, from as *const c_void, bytes, stream)
                }
                Some(CopyKind::DeviceToHost) => {
                    driver.cuMemcpyDtoHAsync_v2(to as *mut c_void, from, bytes, stream)
                }
                Some(CopyKind::DeviceToDevice) => {
                    driver.cuMemcpyDtoDAsync_v2(to, from, bytes, stream)
                }
                _ => driver.cuMemcpyAsync(to, from, bytes, stream),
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
            Fill::Kernel(run) => return unsafe { self.submit(queue, &run.call()) },
            Fill::Memset(memset) => memset,
        };
        let (driver, stream) = (self.enter()?, stream(queue));
        let (to, value, count) = (memset.dst, memset.value, memset.width);
        // SAFETY: the range is valid, and aligned to its elements.
        Ok(unsafe {
            match memset.elementSize {
                1 => driver.cuMemsetD8Async(to, value as u8, count, stream),
                2 => driver.cuMemsetD16Async(to, value as u16, count, stream),
                _ => driver.cuMemsetD32Async(to, value, count, stream),
            }
        }?)
    }

    // Unlike `cuLaunchHostFunc`, this calls back after a fault too, so the closure is always dropped.
    unsafe fn call_host(&self, queue: QueueHandle, callback: Callback) -> Result<()> {
        let driver = self.enter()?;
        let data: *mut Callback = Box::into_raw(Box::new(callback));
        // SAFETY: the stream is live. The driver owns `data` only if the call succeeds.
        unsafe {
            let added = driver.cuStreamAddCallback(stream(queue), run_callback, data.cast(), 0);
            Ok(added.inspect_err(|_| drop(Box::from_raw(data)))?)
        }
    }
}
