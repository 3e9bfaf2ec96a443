use crate::{Device, Pod, Result, Slice, SliceMut};
use offload_engine::Memory;
use plugin_core::backend::ALIGNMENT;
use plugin_core::error;
use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;

/// The place of a [`Buffer`] that only queues can read and write.
#[derive(Debug)]
pub enum OnDevice {}

/// The place of a [`Buffer`] that the host can use directly: pinned, managed or registered memory.
#[derive(Debug)]
pub enum HostVisible {}

/// Elements in memory that a device can use.
///
/// Queued work takes it as `&` to read or `&mut` to write, for the call alone. The runtime remembers
/// that work: it orders other queues behind it, and keeps the memory if the buffer is dropped.
pub struct Buffer<T, Place = OnDevice> {
    pub(crate) memory: Memory,
    marker: PhantomData<(T, Place)>,
}

/// A [`Buffer`] of pinned, managed or registered memory, which the host can use directly.
///
/// While the host holds a slice of it, no work that conflicts can be queued:
///
/// ```compile_fail,E0502
/// # fn main() -> offload::Result<()> {
/// # let device = offload::Device::select("cpu")?;
/// # let queue = device.queue()?;
/// let mut pinned = device.alloc_pinned::<u32>(4)?;
/// let seen = pinned.as_slice()?;
/// queue.fill(&mut pinned, 7)?;
/// println!("{seen:?}");
/// # Ok(()) }
/// ```
///
/// ```compile_fail,E0502
/// # fn main() -> offload::Result<()> {
/// # let device = offload::Device::select("cpu")?;
/// # let queue = device.queue()?;
/// # let mut on_device = device.alloc::<u32>(4)?;
/// let mut pinned = device.alloc_pinned::<u32>(4)?;
/// let changing = pinned.as_mut_slice()?;
/// queue.copy(&mut on_device, &pinned)?;
/// changing[0] = 1;
/// # Ok(()) }
/// ```
pub type HostBuffer<T> = Buffer<T, HostVisible>;

/// The size of `len` elements.
pub(crate) fn bytes_of<T>(len: usize) -> Result<usize> {
    len.checked_mul(size_of::<T>()).ok_or_else(|| {
        error!(
            OutOfMemory,
            "{len} elements of {} bytes are more than an address space holds",
            size_of::<T>()
        )
    })
}

impl<T: Pod, Place> Buffer<T, Place> {
    pub(crate) fn new(memory: Memory) -> Self {
        const { assert!(size_of::<T>() > 0, "a buffer's elements must have a size") };
        const {
            assert!(
                align_of::<T>() <= ALIGNMENT,
                "a buffer's elements are aligned to at most 256"
            )
        };
        Self {
            memory,
            marker: PhantomData,
        }
    }

    /// Wraps memory whose size someone else chose. An error calls it `what`.
    pub(crate) fn of_whole_elements(memory: Memory, what: impl fmt::Display) -> Result<Self> {
        if !memory.bytes().is_multiple_of(size_of::<T>()) {
            return Err(error!(
                InvalidArgument,
                "{what} has {} bytes, which are no whole number of {} of {} bytes; name its own type",
                memory.bytes(),
                std::any::type_name::<T>(),
                size_of::<T>()
            ));
        }
        Ok(Self::new(memory))
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.memory.bytes() / size_of::<T>()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The device that it belongs to.
    pub fn device(&self) -> Device {
        Device(self.memory.device().clone())
    }

    /// The elements in `range`, for work that reads them.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Slice<'_, T>> {
        Slice::from(self).slice(range)
    }

    /// The elements in `range`, for work that writes them. Queues that use ranges apart from each
    /// other can run at the same time.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<SliceMut<'_, T>> {
        SliceMut::from(self).slice_mut(range)
    }
}

impl<T: Pod> HostBuffer<T> {
    fn host_slice(&self, writes: bool) -> Result<*mut [T]> {
        let region = self.memory.region();
        region.wait_for_host(writes)?;
        let address = region
            .host_address()
            .ok_or_else(|| error!(InvalidArgument, "the host cannot reach this buffer"))?;
        Ok(std::ptr::slice_from_raw_parts_mut(
            std::ptr::with_exposed_provenance_mut(address),
            self.len(),
        ))
    }

    /// Waits for the work that writes it, and returns its elements. It fails if that work failed.
    /// A host callback can use it once that work has finished, as the earlier work of its queue has.
    pub fn as_slice(&self) -> Result<&[T]> {
        // SAFETY: the memory is aligned, any bytes are a `T`, and new writes need `&mut self`.
        self.host_slice(false).map(|slice| unsafe { &*slice })
    }

    /// Waits for all work that uses it, and returns its elements.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        // SAFETY: the memory is aligned, any bytes are a `T`, and new work needs a borrow of `self`.
        self.host_slice(true).map(|slice| unsafe { &mut *slice })
    }

    /// Waits for the work that writes it, and returns its elements.
    ///
    /// A [registered](Device::register) vector comes back as it went in, and other memory is copied.
    /// CUDA and HIP unregister memory only on an idle device, so a vector is copied too if unrelated
    /// work keeps that busy for longer than the copy takes.
    pub fn into_vec(mut self) -> Result<Vec<T>> {
        let Some(owner) = self.memory.try_unregister()? else {
            return self.as_slice().map(<[T]>::to_vec);
        };
        let owner = owner
            .downcast::<Option<Vec<T>>>()
            .ok()
            .and_then(|vector| *vector);
        owner.ok_or_else(|| error!(InvalidArgument, "the registered memory is not a vector"))
    }
}

impl<T: Pod, Place> fmt::Debug for Buffer<T, Place> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (element, kind) = (std::any::type_name::<T>(), self.memory.kind());
        write!(
            f,
            "Buffer([{element}; {}], {kind:?}, {})",
            self.len(),
            self.device()
        )
    }
}
