//! The slices and boxes that transfers take. A box travels as its elements in order, x fastest.

use offload::{BoxLayout, Buffer, Pod, Queue, Result, Slice, SliceMut};
use plugin_core::error;

/// Elements that a transfer reads: `&buffer`, a [`Slice`], or one of those with a [`BoxLayout`], as
/// in `(&buffer, face)`.
#[derive(Clone, Copy)]
pub struct Source<'a, T> {
    slice: Slice<'a, T>,
    layout: Option<BoxLayout>,
}

/// Elements that a transfer writes: `&mut buffer`, a [`SliceMut`], or one of those with a
/// [`BoxLayout`], as in `(&mut buffer, face)`.
pub struct Destination<'a, T> {
    slice: SliceMut<'a, T>,
    layout: Option<BoxLayout>,
}

/// Converts each `$from` to `$to`, alone and with a box.
macro_rules! conversions {
    ($to:ident: $(<$($parameter:ident)?> $from:ty),*) => {$(
        impl<'a, T: Pod, $($parameter)?> From<$from> for $to<'a, T> {
            fn from(elements: $from) -> Self {
                Self { slice: elements.into(), layout: None }
            }
        }

        impl<'a, T: Pod, $($parameter)?> From<($from, BoxLayout)> for $to<'a, T> {
            fn from((elements, layout): ($from, BoxLayout)) -> Self {
                Self { slice: elements.into(), layout: Some(layout) }
            }
        }
    )*};
}
conversions!(Source: <Place> &'a Buffer<T, Place>, <> Slice<'a, T>, <> &'a SliceMut<'_, T>);
conversions!(Destination: <Place> &'a mut Buffer<T, Place>, <> SliceMut<'a, T>, <> &'a mut SliceMut<'_, T>);

/// The layout of the same box with nothing between its elements.
fn dense(layout: BoxLayout) -> BoxLayout {
    BoxLayout::new(layout.size())
}

impl<T: Pod> Source<'_, T> {
    pub(crate) fn len(&self) -> usize {
        self.layout.map_or(self.slice.len(), |layout| layout.len())
    }

    /// Adds a copy of the elements to a new buffer.
    pub(crate) fn copy(self, queue: &Queue) -> Result<Buffer<T>> {
        let mut copy = queue.alloc(self.len())?;
        match self.layout {
            Some(layout) => queue.copy_box(&mut copy, dense(layout), self.slice, layout)?,
            None => queue.copy(&mut copy, self.slice)?,
        }
        Ok(copy)
    }

    /// Calls `read` with the elements as one slice, which for a box is a copy.
    pub(crate) fn read_with<R>(
        self,
        queue: &Queue,
        read: impl FnOnce(Slice<'_, T>) -> Result<R>,
    ) -> Result<R> {
        match self.layout {
            Some(_) => read((&self.copy(queue)?).into()),
            None => read(self.slice),
        }
    }
}

impl<T: Pod> Destination<'_, T> {
    pub(crate) fn as_source(&self) -> Source<'_, T> {
        Source {
            slice: (&self.slice).into(),
            layout: self.layout,
        }
    }

    /// Fails unless it has `len` elements.
    pub(crate) fn check_len(&self, len: usize) -> Result<()> {
        match self.as_source().len() {
            room if room == len => Ok(()),
            room => Err(error!(
                InvalidArgument,
                "the transfer has {len} elements and its destination {room}; give both the same length"
            )),
        }
    }

    /// Adds a copy of `elements` to it.
    pub(crate) fn copy_from(self, queue: &Queue, elements: &Buffer<T>) -> Result<()> {
        self.check_len(elements.len())?;
        match self.layout {
            Some(layout) => queue.copy_box(self.slice, layout, elements, dense(layout)),
            None => queue.copy(self.slice, elements),
        }
    }

    /// Has `write` fill the elements as one slice, which for a box is then copied into place.
    pub(crate) fn write_with(
        self,
        queue: &Queue,
        write: impl FnOnce(SliceMut<'_, T>) -> Result<()>,
    ) -> Result<()> {
        if self.layout.is_none() {
            return write(self.slice);
        }
        // Reading the box first refuses one that leaves its buffer, before a message is taken for it.
        let mut elements = self.as_source().copy(queue)?;
        write((&mut elements).into())?;
        self.copy_from(queue, &elements)
    }
}
