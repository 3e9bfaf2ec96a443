//! Boxes of bytes that an operation reads or writes.

use super::box_layout::AXES;
use super::{BoxLayout, Region};
use plugin_core::backend::Pitched;
use plugin_core::{Result, error};

/// A box that is known to lie within its memory.
#[derive(Clone, Copy)]
pub struct BoxRegion<'a> {
    /// From its first byte to its last, with the gaps between its rows.
    pub(crate) span: Region<'a>,
    /// The bytes of a row, the rows of a plane, and the planes.
    pub(crate) size: [usize; 3],
    /// In bytes. Along an axis with one row or one plane, it is that of a box without gaps.
    pitches: [usize; 3],
    pub(crate) element_bytes: usize,
}

impl<'a> Region<'a> {
    /// The box that `layout` describes, where this range is an array of elements of `element_bytes`,
    /// which is not 0.
    #[inline]
    pub fn boxed(self, layout: &BoxLayout, element_bytes: usize) -> Result<BoxRegion<'a>> {
        let (len, size) = (self.bytes / element_bytes, layout.size());
        let size_in_bytes = [size[0].saturating_mul(element_bytes), size[1], size[2]];
        if layout.is_empty() {
            return Ok(BoxRegion {
                span: self.part(0, 0)?,
                size: size_in_bytes,
                pitches: [0; 3],
                element_bytes,
            });
        }
        let (mut first, mut last) = (0, 0_usize);
        for (axis, name) in AXES.into_iter().enumerate() {
            let (start, pitch) = (layout.origin[axis], layout.pitches[axis]);
            let end = start + size[axis];
            last = last.saturating_add((end - 1).saturating_mul(pitch));
            if last >= len {
                return Err(error!(
                    InvalidArgument,
                    "the box's range {start}..{end} along {name}, with a pitch of {pitch}, reaches element {last}, but the buffer has {len}; match the layout to the buffer"
                ));
            }
            first += start * pitch;
        }
        let pitches = [1, 2].map(|axis| layout.pitches[axis].saturating_mul(element_bytes));
        BoxRegion::new(
            self,
            first * element_bytes,
            size_in_bytes,
            pitches,
            element_bytes,
        )
    }
}

impl<'a> BoxRegion<'a> {
    /// The box of `size`, which is not empty, that starts `offset` bytes into `memory`.
    #[inline]
    fn new(
        memory: Region<'a>,
        offset: usize,
        size: [usize; 3],
        [row_pitch, plane_pitch]: [usize; 2],
        element_bytes: usize,
    ) -> Result<Self> {
        let [width, rows, planes] = size;
        let row_pitch = if rows > 1 { row_pitch } else { width };
        let plane_pitch = match planes > 1 {
            true => plane_pitch,
            false => rows * row_pitch,
        };
        let to_last_row = (rows - 1) * row_pitch + (planes - 1) * plane_pitch;
        Ok(Self {
            span: memory.part(offset, to_last_row + width)?,
            size,
            pitches: [1, row_pitch, plane_pitch],
            element_bytes,
        })
    }

    /// A box of this one's size that fills `memory` without gaps.
    pub(crate) fn packed_in<'b>(&self, memory: Region<'b>) -> Result<BoxRegion<'b>> {
        let [width, rows, _] = self.size;
        let pitches = [width, width * rows];
        BoxRegion::new(memory, 0, self.size, pitches, self.element_bytes)
    }

    /// The number of its own bytes.
    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        // Only an empty box has numbers whose product can wrap, and that product is 0.
        self.size.into_iter().fold(1, usize::wrapping_mul)
    }

    /// Whether it has no gaps, and so is the same as its span.
    #[inline]
    pub(crate) fn is_packed(&self) -> bool {
        self.bytes() == self.span.bytes
    }

    /// The form that a back end takes, for one that reaches its first byte at `address`.
    #[inline]
    pub(crate) fn at(&self, address: usize) -> Pitched {
        Pitched::new(address, self.pitches[1], self.pitches[2])
    }

    /// Its `count` rows or planes from `start` on, where `axis` is 1 for rows and 2 for planes.
    pub(crate) fn cut(&self, axis: usize, start: usize, count: usize) -> Result<Self> {
        let (mut size, [_, pitches @ ..]) = (self.size, self.pitches);
        size[axis] = count;
        let offset = start * self.pitches[axis];
        Self::new(self.span, offset, size, pitches, self.element_bytes)
    }

    /// Joins the planes, and then the rows, that touch in all of `boxes`, which are of one size and
    /// not empty. Afterwards a box of one row in a plane has one plane.
    #[inline]
    pub(crate) fn join<const N: usize>(mut boxes: [Self; N]) -> [Self; N] {
        let [mut width, mut rows, mut planes] = boxes[0].size;
        if boxes.iter().all(|it| it.pitches[2] == rows * it.pitches[1]) {
            (rows, planes) = (rows * planes, 1);
        }
        let rows_touch = boxes.iter().all(|it| it.pitches[1] == width);
        if rows_touch {
            (width, rows, planes) = (width * rows, planes, 1);
        }
        for it in &mut boxes {
            let row_pitch = match (rows, rows_touch) {
                (1, _) => width,
                (_, true) => it.pitches[2],
                (_, false) => it.pitches[1],
            };
            let plane_pitch = match planes {
                1 => rows * row_pitch,
                _ => it.pitches[2],
            };
            (it.size, it.pitches) = ([width, rows, planes], [1, row_pitch, plane_pitch]);
        }
        boxes
    }
}
