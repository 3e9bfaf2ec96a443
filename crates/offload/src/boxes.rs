//! Copies and fills of 2-D and 3-D boxes, on queues and in graphs.

use crate::queue::ordinary;
use crate::{BoxLayout, GraphBuilder, Pod, Queue, Result, Slice, SliceMut};
use offload_engine::{BoxRegion, Region};

/// The box of `T`s that `layout` describes in `region`. An error calls it `role`.
#[inline]
fn boxed<'a, T>(role: &str, region: Region<'a>, layout: &BoxLayout) -> Result<BoxRegion<'a>> {
    const { assert!(size_of::<T>() > 0, "a box's elements must have a size") };
    (region.boxed(layout, size_of::<T>())).map_err(|error| error.context(role))
}

#[inline]
fn destination<'a, T>(region: Region<'a>, layout: BoxLayout) -> Result<BoxRegion<'a>> {
    boxed::<T>("the destination", region, &layout)
}

#[inline]
fn source<'a, T>(region: Region<'a>, layout: BoxLayout) -> Result<BoxRegion<'a>> {
    boxed::<T>("the source", region, &layout)
}

impl Queue {
    /// Adds a copy between boxes of the same size, in buffers of any kind and on any devices.
    /// It waits only where [`copy`](Self::copy) would.
    ///
    /// Against other queues, a box is ordered as the slice from its first element to its last is.
    ///
    /// ```
    /// use offload::BoxLayout;
    ///
    /// # fn main() -> offload::Result<()> {
    /// # let queue = offload::Device::select("cpu")?.queue()?;
    /// let cube = queue.upload(&[0_u32, 1, 2, 3, 4, 5, 6, 7])?;
    /// let right_face = BoxLayout::new([2, 2, 2]).part([1, 0, 0], [1, 2, 2])?;
    /// let mut packed = queue.alloc(right_face.len())?;
    /// queue.copy_box(&mut packed, BoxLayout::new(right_face.size()), &cube, right_face)?;
    /// assert_eq!(queue.download(&packed)?, [1, 3, 5, 7]);
    /// # Ok(()) }
    /// ```
    pub fn copy_box<'a, T: Pod>(
        &self,
        to: impl Into<SliceMut<'a, T>>,
        to_box: BoxLayout,
        from: impl Into<Slice<'a, T>>,
        from_box: BoxLayout,
    ) -> Result<()> {
        // SAFETY: both are tracked, and the borrows keep the host out until they are stamped.
        unsafe { self.copy_regions::<T>(to.into().0.region, to_box, from.into().region, from_box) }
    }

    /// Like [`copy_box`](Self::copy_box), between two boxes of one buffer that share no element,
    /// such as the opposite faces of a periodic grid.
    pub fn copy_box_within<'a, T: Pod>(
        &self,
        buffer: impl Into<SliceMut<'a, T>>,
        to_box: BoxLayout,
        from_box: BoxLayout,
    ) -> Result<()> {
        let region = buffer.into().0.region;
        // SAFETY: it is tracked, and the borrow keeps the host out until it is stamped.
        unsafe { self.copy_regions::<T>(region, to_box, region, from_box) }
    }

    /// Like [`write`](Self::write), from a box of `data` to a box of `to`.
    pub fn write_box<'a, T: Pod>(
        &self,
        to: impl Into<SliceMut<'a, T>>,
        to_box: BoxLayout,
        data: &[T],
        data_box: BoxLayout,
    ) -> Result<()> {
        // SAFETY: a copy is done with ordinary memory when it returns.
        unsafe { self.copy_regions::<T>(to.into().0.region, to_box, ordinary(data), data_box) }
    }

    /// Like [`read`](Self::read), from a box of `from` to a box of `data`. The rest of `data` stays as it is.
    pub fn read_box<'a, T: Pod>(
        &self,
        from: impl Into<Slice<'a, T>>,
        from_box: BoxLayout,
        data: &mut [T],
        data_box: BoxLayout,
    ) -> Result<()> {
        let data = ordinary(std::ptr::from_mut(data));
        // SAFETY: a copy is done with ordinary memory when it returns.
        unsafe { self.copy_regions::<T>(data, data_box, from.into().region, from_box) }
    }

    /// # Safety
    /// As for the engine's `copy_box`.
    #[inline]
    unsafe fn copy_regions<T>(
        &self,
        to: Region<'_>,
        to_box: BoxLayout,
        from: Region<'_>,
        from_box: BoxLayout,
    ) -> Result<()> {
        let (to, from) = (destination::<T>(to, to_box)?, source::<T>(from, from_box)?);
        // SAFETY: the caller's promise.
        unsafe { self.0.copy_box(to, from) }
    }

    /// Adds a fill of every element of a box with `value`, which may be of any size.
    pub fn fill_box<'a, T: Pod>(
        &self,
        to: impl Into<SliceMut<'a, T>>,
        to_box: BoxLayout,
        value: T,
    ) -> Result<()> {
        let to = destination::<T>(to.into().0.region, to_box)?;
        // SAFETY: the region is tracked, and the borrow keeps the host out until it is stamped.
        unsafe { self.0.fill_box(to, bytemuck::bytes_of(&value)) }
    }
}

impl GraphBuilder {
    /// Records a [copy of a box](Queue::copy_box) between buffers that the device reaches.
    /// A vector becomes such a buffer by being [registered](crate::Device::register).
    pub fn copy_box<'a, T: Pod>(
        &mut self,
        to: impl Into<SliceMut<'a, T>>,
        to_box: BoxLayout,
        from: impl Into<Slice<'a, T>>,
        from_box: BoxLayout,
    ) -> Result<()> {
        let to = destination::<T>(to.into().0.region, to_box)?;
        (self.0).copy_box(to, source::<T>(from.into().region, from_box)?)
    }

    /// Records a [copy of a box within one buffer](Queue::copy_box_within).
    pub fn copy_box_within<'a, T: Pod>(
        &mut self,
        buffer: impl Into<SliceMut<'a, T>>,
        to_box: BoxLayout,
        from_box: BoxLayout,
    ) -> Result<()> {
        let SliceMut(all) = buffer.into();
        self.copy_box(SliceMut(all), to_box, all, from_box)
    }

    /// Records a [fill of a box](Queue::fill_box).
    pub fn fill_box<'a, T: Pod>(
        &mut self,
        to: impl Into<SliceMut<'a, T>>,
        to_box: BoxLayout,
        value: T,
    ) -> Result<()> {
        let to = destination::<T>(to.into().0.region, to_box)?;
        self.0.fill_box(to, bytemuck::bytes_of(&value))
    }
}
