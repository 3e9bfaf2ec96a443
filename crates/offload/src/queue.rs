use crate::buffer::bytes_of;
use crate::{
    Arguments, Buffer, Device, Event, Grid, HostBuffer, Kernel, Pending, Pod, PrefetchTo, Result,
    Slice, SliceMut,
};
use offload_engine::{self as engine, Region};
use plugin_core::error;
use std::fmt;

/// Work that runs in order on one device, while the caller goes on.
///
/// Queues run beside each other, except where they use the same memory and one of them writes it.
/// A call that fails on bad input has queued nothing. Dropping a queue lets its work finish.
///
/// Queued work can fail and leave the device usable, as when a Rust kernel panics. The next wait on
/// its queue returns that failure, once. Until then, reading what the queue wrote from that work on
/// fails too, on the host and on other queues.
///
/// ```
/// # fn main() -> offload::Result<()> {
/// let device = offload::Device::select("cpu")?;
/// let (first, second) = (device.queue()?, device.queue()?);
/// let mut buffer = first.upload(&[1_u32, 2, 3, 4])?;
/// second.fill(buffer.slice_mut(2..)?, 9)?; // waits for the upload by itself
/// assert_eq!(first.download(&buffer)?, [1, 2, 9, 9]);
/// # Ok(()) }
/// ```
pub struct Queue(pub(crate) engine::Queue);

pub(crate) fn ordinary<T>(data: *const [T]) -> Region<'static> {
    Region::ordinary(data.expose_provenance(), data.len() * size_of::<T>())
}

impl Queue {
    /// The device that it runs on.
    pub fn device(&self) -> Device {
        Device(self.0.device().clone())
    }

    /// Adds a launch. The arguments are checked against the kernel's signature, and the grid against
    /// its limits. See [`AsArgument`](crate::AsArgument) for what can be passed.
    ///
    /// # Safety
    /// With this grid and these arguments, the kernel
    /// - stays within the buffers and slices that it is given, and writes only to the `&mut` ones;
    /// - uses any other address only while that memory is alive, and not in use elsewhere.
    ///
    /// An [`Argument`](crate::Argument) that writes must not be shared with another launch, or with
    /// a slice on the host, during the call. Borrows see to that, unless the argument came from
    /// [`as_argument`](crate::AsArgument::as_argument) or one list is used on two threads.
    #[inline]
    pub unsafe fn launch(
        &self,
        kernel: &Kernel,
        grid: Grid,
        arguments: impl Arguments,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        arguments.with_list(|list| unsafe {
            self.0
                .launch(&kernel.0, &grid, engine::Arguments::List(list))
        })
    }

    /// Overrides the runtime's choice of whether this queue batches its launches.
    ///
    /// Launches that come close together reach the driver a moment later, in runs that cost far less.
    /// Only another library could tell, by waiting for the whole device. So by default nothing is batched
    /// while a buffer exists that is adopted or whose [address](Buffer::device_address) has been given
    /// out, and no launch is batched that is passed an address.
    ///
    /// With `true` they are batched even then, and you wait for this queue before another library
    /// uses its results. With `false` every launch goes straight to the driver. A [shared](Self::native)
    /// stream never batches, and `OFFLOAD_BATCH=0` forbids it everywhere.
    pub fn set_batching(&self, is_on: bool) {
        self.0.set_batching(is_on);
    }

    /// Adds a copy between buffers of the same length, of any kind and on any devices.
    ///
    /// If this queue's device cannot reach one of them, as between vendors, the copy goes through the
    /// host. The call then waits for it, unless the copy lies behind a host callback.
    pub fn copy<'a, T: Pod>(
        &self,
        to: impl Into<SliceMut<'a, T>>,
        from: impl Into<Slice<'a, T>>,
    ) -> Result<()> {
        // SAFETY: both are tracked, and the borrows keep the host out until they are stamped.
        unsafe { self.0.copy(to.into().0.region, from.into().region) }
    }

    /// Adds a copy from `data`, which may be reused as soon as this returns.
    /// One of more than 1 MiB may wait for this queue's earlier work, but not for a host callback
    /// that is slow to return.
    pub fn write<'a, T: Pod>(&self, to: impl Into<SliceMut<'a, T>>, data: &[T]) -> Result<()> {
        // SAFETY: a copy is done with ordinary memory when it returns.
        unsafe { self.0.copy(to.into().0.region, ordinary(data)) }
    }

    /// Copies into `data`, after the work so far, and waits for that.
    pub fn read<'a, T: Pod>(&self, from: impl Into<Slice<'a, T>>, data: &mut [T]) -> Result<()> {
        // SAFETY: a copy is done with ordinary memory when it returns.
        unsafe {
            self.0
                .copy(ordinary(std::ptr::from_mut(data)), from.into().region)
        }
    }

    /// Adds a fill of every element with `value`, which may be of any size.
    pub fn fill<'a, T: Pod>(&self, to: impl Into<SliceMut<'a, T>>, value: T) -> Result<()> {
        // SAFETY: the region is tracked, and the borrow keeps the host out until it is stamped.
        unsafe { self.0.fill(to.into().0.region, bytemuck::bytes_of(&value)) }
    }

    /// Adds a hint to move [managed](Device::alloc_managed) memory ahead of its use, which is much
    /// faster than letting each page move when it is first touched. It changes no contents, and does
    /// nothing for other memory or on a device whose memory does not move.
    pub fn prefetch<'a, T: Pod>(
        &self,
        memory: impl Into<Slice<'a, T>>,
        to: PrefetchTo,
    ) -> Result<()> {
        // SAFETY: the region is tracked.
        unsafe { self.0.prefetch(memory.into().region, to) }
    }

    /// Allocates `len` elements of device memory, which hold leftovers until they are written.
    ///
    /// Unlike [`Device::alloc`], it can take the memory of a dropped buffer that earlier work of this
    /// queue still uses, since all later work on the new buffer is ordered behind that. So a loop that
    /// allocates, launches and drops needs only a few blocks, however far it runs ahead of the device.
    pub fn alloc<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        Ok(Buffer::new(self.0.allocate(bytes_of::<T>(len)?)?))
    }

    /// Makes a device buffer that holds `data`.
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.alloc(data.len())?;
        self.write(&mut buffer, data)?;
        Ok(buffer)
    }

    /// Makes a device buffer of `len` copies of `value`.
    pub fn filled<T: Pod>(&self, len: usize, value: T) -> Result<Buffer<T>> {
        let mut buffer = self.alloc(len)?;
        self.fill(&mut buffer, value)?;
        Ok(buffer)
    }

    /// Makes a device buffer of `len` zeros.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        self.filled(len, T::zeroed())
    }

    /// Waits for the work so far, and returns the elements of `from`.
    pub fn download<'a, T: Pod>(&self, from: impl Into<Slice<'a, T>>) -> Result<Vec<T>> {
        let from: Slice<'_, T> = from.into();
        // Zeroed pages are free, and are first touched by the threads that copy.
        let mut data: Vec<T> = bytemuck::allocation::try_zeroed_vec(from.len()).map_err(|()| {
            error!(
                OutOfMemory,
                "the host has no room for {} bytes; read a part at a time",
                from.region.bytes()
            )
        })?;
        self.read(from, &mut data)?;
        Ok(data)
    }

    /// Like [`upload`](Self::upload), but never waits for the queue: `data` is copied to pinned memory first.
    pub fn upload_async<T: Pod>(&self, data: &[T]) -> Result<Pending<Buffer<T>>> {
        let mut pinned = self.device().alloc_pinned(data.len())?;
        let mut buffer = self.alloc(data.len())?;
        pinned.as_mut_slice()?.copy_from_slice(data);
        self.copy(&mut buffer, &pinned)?;
        self.pending(buffer)
    }

    /// Like [`download`](Self::download), but does not wait: the result arrives in pinned memory.
    pub fn download_async<'a, T: Pod>(
        &self,
        from: impl Into<Slice<'a, T>>,
    ) -> Result<Pending<HostBuffer<T>>> {
        let from: Slice<'_, T> = from.into();
        let mut pinned = self.device().alloc_pinned(from.len())?;
        self.copy(&mut pinned, from)?;
        self.pending(pinned)
    }

    fn pending<T>(&self, value: T) -> Result<Pending<T>> {
        Ok(Pending::new(self.record()?, value))
    }

    /// Waits for the work so far, and reports its first failure. It polls at first, for up to 10 ms on
    /// CUDA, and then sleeps.
    #[inline]
    pub fn synchronize(&self) -> Result<()> {
        self.0.synchronize()
    }

    /// The point after the work so far.
    pub fn record(&self) -> Result<Event> {
        self.0.record().map(Event)
    }

    /// Like [`record`](Self::record), and notes the device's time for [`Event::elapsed_since`].
    pub fn record_timed(&self) -> Result<Event> {
        self.0.record_timed().map(Event)
    }

    /// Makes later work wait for `event`, which may be of any queue on any device.
    /// A [shared](Self::native) stream cannot wait for another vendor's event, so there the call itself does.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        self.0.wait_for(&event.0)
    }

    /// Adds host work, which runs on another thread and holds up later work until it returns.
    ///
    /// It may drop anything, and read a [`HostBuffer`] that earlier work has filled. Other calls on a
    /// device fail inside it. It may wait for the caller or for another queue's callback, and holds up
    /// only what depends on it. Its panic becomes a failure of this queue.
    ///
    /// Later work reaches the driver only when it has returned, so a driver's refusal of that work
    /// is reported by the next wait.
    pub fn call_host(&self, callback: impl FnOnce() + Send + 'static) -> Result<()> {
        self.0.call_host(Box::new(callback))
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Queue({})", self.device())
    }
}
