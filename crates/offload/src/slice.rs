use crate::{Buffer, Pod, Result};
use offload_engine::Region;
use plugin_core::error;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

/// Elements of a [`Buffer`] for work that reads them. `&buffer` converts into one.
#[derive(Clone, Copy)]
pub struct Slice<'a, T> {
    pub(crate) region: Region<'a>,
    marker: PhantomData<&'a [T]>,
}

/// Elements of a [`Buffer`] for work that writes them. `&mut buffer` converts into one.
///
/// ```compile_fail,E0502
/// # fn main() -> offload::Result<()> {
/// # let queue = offload::Device::select("cpu")?.queue()?;
/// let mut buffer = queue.zeros::<u8>(8)?;
/// queue.copy(buffer.slice_mut(0..6)?, buffer.slice(2..8)?)?; // they overlap
/// # Ok(()) }
/// ```
pub struct SliceMut<'a, T>(pub(crate) Slice<'a, T>);

impl<'a, T: Pod> Slice<'a, T> {
    /// The same bytes as elements of another type, if they are aligned for it and a whole number of them.
    pub fn cast<U: Pod>(self) -> Result<Slice<'a, U>> {
        const { assert!(size_of::<U>() > 0, "a buffer's elements must have a size") };
        let (bytes, name) = (self.region.bytes(), std::any::type_name::<U>());
        if !bytes.is_multiple_of(size_of::<U>()) || !self.region.is_aligned_to(align_of::<U>()) {
            return Err(error!(
                InvalidArgument,
                "these {bytes} bytes are no whole, aligned number of {name}; choose another range"
            ));
        }
        Ok(Slice {
            region: self.region,
            marker: PhantomData,
        })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.region.bytes() / size_of::<T>()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The elements in `range` of this slice.
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let (start, end): (u128, u128) = (
            match range.start_bound() {
                Bound::Included(&start) => start as u128,
                Bound::Excluded(&before) => before as u128 + 1,
                Bound::Unbounded => 0,
            },
            match range.end_bound() {
                Bound::Included(&last) => last as u128 + 1,
                Bound::Excluded(&end) => end as u128,
                Bound::Unbounded => self.len() as u128,
            },
        );
        if start > end || end > self.len() as u128 {
            return Err(error!(
                InvalidArgument,
                "the range {start}..{end} is not within the buffer's {} elements",
                self.len()
            ));
        }
        let region = self.region.part(
            start as usize * size_of::<T>(),
            (end - start) as usize * size_of::<T>(),
        )?;
        Ok(Self { region, ..self })
    }
}

impl<'a, T: Pod> SliceMut<'a, T> {
    /// The same bytes as elements of another type; see [`Slice::cast`].
    pub fn cast<U: Pod>(self) -> Result<SliceMut<'a, U>> {
        self.0.cast().map(SliceMut)
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The elements in `range` of this slice.
    pub fn slice_mut(self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.0.slice(range).map(Self)
    }

    /// The elements before `middle`, and those from it on.
    pub fn split_at(self, middle: usize) -> Result<(Self, Self)> {
        Ok((Self(self.0.slice(..middle)?), Self(self.0.slice(middle..)?)))
    }
}

impl<'a, T, Place> From<&'a Buffer<T, Place>> for Slice<'a, T> {
    fn from(buffer: &'a Buffer<T, Place>) -> Self {
        Self {
            region: buffer.memory.region(),
            marker: PhantomData,
        }
    }
}

impl<'a, T: Pod> From<&'a SliceMut<'_, T>> for Slice<'a, T> {
    fn from(slice: &'a SliceMut<'_, T>) -> Self {
        slice.0
    }
}

impl<'a, T, Place> From<&'a mut Buffer<T, Place>> for SliceMut<'a, T> {
    fn from(buffer: &'a mut Buffer<T, Place>) -> Self {
        Self(Slice::from(&*buffer))
    }
}

impl<'a, T: Pod> From<&'a mut SliceMut<'_, T>> for SliceMut<'a, T> {
    fn from(slice: &'a mut SliceMut<'_, T>) -> Self {
        Self(slice.0)
    }
}

impl<T: Pod> fmt::Debug for Slice<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Slice([{}; {}])", std::any::type_name::<T>(), self.len())
    }
}

impl<T: Pod> fmt::Debug for SliceMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "SliceMut([{}; {}])",
            std::any::type_name::<T>(),
            self.len()
        )
    }
}
