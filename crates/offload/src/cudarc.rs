//! Conversions between cudarc's slices and streams and our buffers and queues.

use crate::{Backend, Buffer, Device, Error, ErrorKind, Pod, Queue, Result, Slice, SliceMut};
use ::cudarc::driver::sys::CUdeviceptr;
use ::cudarc::driver::{
    CudaContext, CudaSlice, CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, DriverError,
    LaunchArgs, PushKernelArg, SyncOnDrop,
};
use std::marker::PhantomData;
use std::sync::Arc;

impl Device {
    /// Makes a queue of one of cudarc's streams. The work of both libraries runs on it in the order
    /// in which it is added. It fails unless the stream is of this device's primary context.
    ///
    /// # Safety
    /// - A device of [`Backend::Cuda`] is driven by CUDA, as those of our own plugin are.
    /// - `stream` outlives the queue, and the queue is not dropped inside a host callback.
    pub unsafe fn adopt_cudarc_stream(&self, stream: &CudaStream) -> Result<Queue> {
        check_context(self, stream.context())?;
        // SAFETY: the stream is of this device, and the caller keeps it alive.
        unsafe { self.adopt_queue(stream.cu_stream().cast()) }
    }
}

impl Queue {
    /// This queue's stream, as cudarc's type. It fails unless `context` is the device's primary one.
    ///
    /// # Safety
    /// - A device of [`Backend::Cuda`] is driven by CUDA, as those of our own plugin are.
    /// - This queue outlives the result, and everything of cudarc's that is made on the result.
    /// - cudarc orders its own slices across streams only while a stream from `new_stream` exists.
    ///   Without one, their work on other streams has finished before they are used on this one.
    pub unsafe fn as_cudarc_stream(&self, context: &Arc<CudaContext>) -> Result<Arc<CudaStream>> {
        check_context(&self.device(), context)?;
        let native = self.native()?;
        // SAFETY: the stream is of this context, and the caller keeps the queue alive.
        Ok(unsafe { context.wrap_borrowed_stream(native.cast()) })
    }

    /// Makes a buffer of one of cudarc's slices, without a copy and without waiting.
    ///
    /// Work on the buffer, on any queue, runs after cudarc's unfinished work on the slice. The slice
    /// is dropped once the buffer has been, and its work has finished.
    ///
    /// # Safety
    /// - A device of [`Backend::Cuda`] is driven by CUDA, as those of our own plugin are.
    /// - All unfinished work on `slice` is on its own stream, or is known to cudarc's event tracking.
    /// - If its stream is borrowed, that stream lives until the slice is dropped.
    pub unsafe fn adopt_cudarc_slice<T: Pod>(&self, mut slice: CudaSlice<T>) -> Result<Buffer<T>> {
        let theirs = Arc::clone(slice.stream());
        // SAFETY: the stream is used only in this call.
        let ours = unsafe { self.as_cudarc_stream(theirs.context()) }?;
        // Asking for the address makes the slice's stream wait for its uses on other streams.
        let address = slice.device_ptr_mut(&theirs).0;
        // SAFETY: the buffer owns the slice, and is ordered after cudarc's work before anyone has it.
        let mut buffer = unsafe { self.device().adopt_buffer(address, slice.len(), slice) }?;
        self.with_native((&mut buffer,), |_| ours.join(&theirs))?
            .map_err(driver_error)?;
        Ok(buffer)
    }

    /// Runs `add`, in which cudarc adds work that reads `memory` to `stream`. That work is ordered
    /// against every queue as ours would be. Nest the calls to lend several buffers.
    ///
    /// It fails unless `stream` is this queue's, by [`as_cudarc_stream`](Self::as_cudarc_stream) or
    /// [`Device::adopt_cudarc_stream`].
    ///
    /// ```no_run
    /// # fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let queue = offload::Device::select("cuda")?.queue()?;
    /// let context = cudarc::driver::CudaContext::new(queue.device().index())?;
    /// let (x, mut y) = (queue.upload(&[1.0_f32; 8])?, queue.zeros::<f32>(8)?);
    /// // SAFETY: the queue outlives the stream, and the copy is added to that stream.
    /// unsafe {
    ///     let stream = queue.as_cudarc_stream(&context)?;
    ///     queue.lend_to_cudarc(&stream, &x, |x| {
    ///         queue.lend_to_cudarc_mut(&stream, &mut y, |y| stream.memcpy_dtod(x, y))
    ///     })???;
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Safety
    /// All work on the lent memory is added to `stream` before `add` returns, and only reads it.
    pub unsafe fn lend_to_cudarc<'a, T: Pod, R>(
        &self,
        stream: &Arc<CudaStream>,
        memory: impl Into<Slice<'a, T>>,
        add: impl FnOnce(&CudarcSlice<T>) -> R,
    ) -> Result<R> {
        let memory = memory.into();
        let lent = CudarcSlice::new(self, stream, &memory)?;
        self.with_native((memory,), |_| add(&lent))
    }

    /// Like [`lend_to_cudarc`](Self::lend_to_cudarc), for work that writes `memory`.
    ///
    /// # Safety
    /// All work on the lent memory is added to `stream` before `add` returns.
    pub unsafe fn lend_to_cudarc_mut<'a, T: Pod, R>(
        &self,
        stream: &Arc<CudaStream>,
        memory: impl Into<SliceMut<'a, T>>,
        add: impl FnOnce(&mut CudarcSlice<T>) -> R,
    ) -> Result<R> {
        let mut memory = memory.into();
        let mut lent = CudarcSlice::new(self, stream, &Slice::from(&memory))?;
        self.with_native((&mut memory,), |_| add(&mut lent))
    }
}

/// Our memory, while [`Queue::lend_to_cudarc`] lends it. cudarc's copies, launches and libraries
/// take it as they take a slice of their own.
#[derive(Debug)]
pub struct CudarcSlice<T> {
    address: CUdeviceptr,
    len: usize,
    stream: Arc<CudaStream>,
    element: PhantomData<T>,
}

impl<T: Pod> CudarcSlice<T> {
    fn new(queue: &Queue, stream: &Arc<CudaStream>, memory: &Slice<'_, T>) -> Result<Self> {
        check_context(&queue.device(), stream.context())?;
        if queue.native()? != stream.cu_stream().cast() {
            return Err(Error::new(
                ErrorKind::InvalidArgument,
                "cudarc's stream is not this queue's; \
                 use Queue::as_cudarc_stream or Device::adopt_cudarc_stream",
            ));
        }
        Ok(Self {
            address: memory.device_address(),
            len: memory.len(),
            stream: Arc::clone(stream),
            element: PhantomData,
        })
    }
}

impl<T> DeviceSlice<T> for CudarcSlice<T> {
    fn len(&self) -> usize {
        self.len
    }

    fn stream(&self) -> &Arc<CudaStream> {
        &self.stream
    }
}

// The queue orders the work on lent memory, so these two give cudarc no event to record.
impl<T> DevicePtr<T> for CudarcSlice<T> {
    fn device_ptr<'a>(&'a self, _: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
        (self.address, SyncOnDrop::Record(None))
    }
}

impl<T> DevicePtrMut<T> for CudarcSlice<T> {
    fn device_ptr_mut<'a>(&'a mut self, _: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
        (self.address, SyncOnDrop::Record(None))
    }
}

// SAFETY: it passes the address as an ordinary value, which is borrowed until the launch.
unsafe impl<'a, 'b: 'a, T> PushKernelArg<&'b CudarcSlice<T>> for LaunchArgs<'a> {
    fn arg(&mut self, slice: &'b CudarcSlice<T>) -> &mut Self {
        self.arg(&slice.address)
    }
}

// SAFETY: it passes the address as an ordinary value, which is borrowed until the launch.
unsafe impl<'a, 'b: 'a, T> PushKernelArg<&'b mut CudarcSlice<T>> for LaunchArgs<'a> {
    fn arg(&mut self, slice: &'b mut CudarcSlice<T>) -> &mut Self {
        self.arg(&slice.address)
    }
}

fn check_context(device: &Device, context: &CudaContext) -> Result<()> {
    let is_same_gpu = device.backend() == Backend::Cuda && device.index() == context.ordinal();
    if is_same_gpu && context.is_primary() {
        return Ok(());
    }
    let message = format!(
        "cudarc's context, on CUDA device {}, is not the primary context of {device}; \
         make it with CudaContext::new and the index of a CUDA device",
        context.ordinal()
    );
    Err(Error::new(ErrorKind::InvalidArgument, message))
}

fn driver_error(cause: DriverError) -> Error {
    let status = cause.0 as u32;
    let message = format!("waiting for cudarc's work on the slice failed with status {status}");
    Error::new(ErrorKind::Driver, message)
        .with_driver_status(status)
        .with_source(cause)
}
