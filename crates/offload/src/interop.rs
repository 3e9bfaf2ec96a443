//! Sharing memory and streams with other libraries. On NVIDIA GPUs they must use the primary
//! context, as the CUDA runtime, cuBLAS and cudarc do.

use crate::buffer::bytes_of;
use crate::{Arguments, Buffer, Device, MemoryKind, Pod, Queue, Result, Slice, SliceMut};
use std::ffi::c_void;

impl<T: Pod, Place> Buffer<T, Place> {
    /// Its address on the device, for another library or for a struct that a kernel takes.
    ///
    /// Work through this address is not ordered against other queues, unless it is added inside
    /// [`Queue::with_native`]. Once the buffer is dropped, its memory waits for every queue's work so far.
    /// Until then, launches are [batched](Queue::set_batching) only on queues that ask for it.
    pub fn device_address(&self) -> u64 {
        self.memory.expose_address() as u64
    }
}

impl<T: Pod> Slice<'_, T> {
    /// Its address on the device; see [`Buffer::device_address`].
    pub fn device_address(&self) -> u64 {
        self.region.expose_address() as u64
    }
}

impl Device {
    /// Wraps `len` elements of device memory that another library allocated. `owner` is dropped once
    /// the buffer has been, and its queued work has finished.
    ///
    /// # Safety
    /// - The range is memory of this device, aligned for `T`, until `owner` is dropped.
    /// - The other library's work on it is ordered against ours, by a shared stream or by waiting.
    pub unsafe fn adopt_buffer<T: Pod>(
        &self,
        address: u64,
        len: usize,
        owner: impl Send + Sync + 'static,
    ) -> Result<Buffer<T>> {
        // SAFETY: the caller's promise.
        unsafe {
            offload_engine::Memory::adopt(
                &self.0,
                MemoryKind::Device,
                address as usize,
                bytes_of::<T>(len)?,
                Box::new(owner),
            )
        }
        .map(Buffer::new)
    }

    /// Makes a queue of another library's stream; see [`Queue::native`] for its type.
    ///
    /// # Safety
    /// `native` is a stream of this device and its driver, and outlives the queue. The queue is not
    /// dropped inside a host callback, where it could not let go of the stream at once.
    ///
    /// Under HIP 6, another library's stream lives as long as the device. That driver uses the stream
    /// whenever it is asked about an event that was recorded on it.
    pub unsafe fn adopt_queue(&self, native: *mut c_void) -> Result<Queue> {
        // SAFETY: the caller's promise.
        unsafe { offload_engine::Queue::adopt(&self.0, native.expose_provenance()) }.map(Queue)
    }
}

impl Queue {
    /// The driver's own stream: a `CUstream`, a `hipStream_t` or a `ze_command_list_handle_t`.
    /// The CPU and AMD's HSA driver have none. It is valid while this queue is alive, and every wait on
    /// this queue covers what others add to it.
    ///
    /// From now on its [host callbacks](Self::call_host) are the driver's own, with the driver's
    /// limits: CUDA and HIP run one at a time, and several of their calls wait for it.
    pub fn native(&self) -> Result<*mut c_void> {
        self.0.native().map(std::ptr::with_exposed_provenance_mut)
    }

    /// Runs `add`, in which another library adds work to the [native](Self::native) stream. `uses` lists
    /// the buffers of that work as a launch would, so that it is ordered against other queues.
    ///
    /// ```no_run
    /// # fn cublas_axpy(stream: *mut std::ffi::c_void, x: u64, y: u64) {}
    /// # fn main() -> offload::Result<()> {
    /// # let queue = offload::Device::select("cuda")?.queue()?;
    /// let (x, mut y) = (queue.upload(&[1.0_f32; 8])?, queue.zeros::<f32>(8)?);
    /// let (from, to) = (x.device_address(), y.device_address());
    /// queue.with_native((&x, &mut y), |stream| cublas_axpy(stream, from, to))?;
    /// # Ok(()) }
    /// ```
    pub fn with_native<R>(
        &self,
        uses: impl Arguments,
        add: impl FnOnce(*mut c_void) -> R,
    ) -> Result<R> {
        let add = |native: usize| add(std::ptr::with_exposed_provenance_mut(native));
        uses.with_list(|list| self.0.with_native(list, add))
    }

    /// The address of `from`, for a library that has no stream, such as MPI. This queue waits for the
    /// other queues that write it, so the library may read it once this queue's work so far has
    /// finished, and for as long as you keep it borrowed.
    ///
    /// It is the host's address, if the host reaches the memory. Otherwise it is the address on this
    /// queue's device, but only with `on_device` and for that device's memory. Unlike
    /// [`Buffer::device_address`], it has no effect on batching or on reuse.
    pub fn lend<'a, T: Pod>(
        &self,
        from: impl Into<Slice<'a, T>>,
        on_device: bool,
    ) -> Result<Option<*const T>> {
        let address = self.0.lend(from.into().region, false, on_device)?;
        Ok(address.map(std::ptr::with_exposed_provenance))
    }

    /// Like [`lend`](Self::lend), for a library that overwrites `to`. This queue waits for its readers too.
    pub fn lend_mut<'a, T: Pod>(
        &self,
        to: impl Into<SliceMut<'a, T>>,
        on_device: bool,
    ) -> Result<Option<*mut T>> {
        let address = self.0.lend(to.into().0.region, true, on_device)?;
        Ok(address.map(std::ptr::with_exposed_provenance_mut))
    }
}
