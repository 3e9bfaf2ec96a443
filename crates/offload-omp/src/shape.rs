//! Copies of a part of an array with any number of dimensions.

use offload_engine::{BoxLayout, Queue, Region};
use plugin_core::Result;
use smallvec::SmallVec;

/// The two sides of a copy, as indices of the pairs in this module.
pub const TO: usize = 0;
pub const FROM: usize = 1;

/// One dimension of what is copied.
#[derive(Clone, Copy)]
pub struct Axis {
    pub count: usize,
    /// The bytes from one neighbour to the next, on each side.
    pub pitches: [usize; 2],
}

/// Rows of equal length, which are repeated along each axis. No two share a byte.
pub struct Shape {
    row_bytes: usize,
    /// The innermost comes first, and each has a count of at least 2.
    axes: SmallVec<[Axis; 4]>,
    /// On each side, the bytes from its first to its last.
    spans: [usize; 2],
}

impl Shape {
    /// One row, which may be empty.
    pub fn row(bytes: usize) -> Self {
        Self {
            row_bytes: bytes,
            axes: SmallVec::new(),
            spans: [bytes; 2],
        }
    }

    /// This shape, repeated along a further axis. It is `None` if the repeats would overlap, or
    /// would not fit into the address space.
    pub fn repeat(mut self, axis: Axis) -> Option<Self> {
        if axis.count == 0 || self.row_bytes == 0 {
            return Some(Self::row(0));
        }
        if axis.count == 1 {
            return Some(self);
        }
        for (span, pitch) in self.spans.iter_mut().zip(axis.pitches) {
            let further = pitch.checked_mul(axis.count - 1).filter(|_| pitch >= *span);
            *span = (further?.checked_add(*span)).filter(|span| *span <= isize::MAX as usize)?;
        }
        match self.axes.last_mut() {
            None if axis.pitches == [self.row_bytes; 2] => self.row_bytes *= axis.count,
            Some(last) if axis.pitches == last.pitches.map(|it| it * last.count) => {
                last.count *= axis.count;
            }
            _ => self.axes.push(axis),
        }
        Some(self)
    }

    pub fn row_bytes(&self) -> usize {
        self.row_bytes
    }

    /// The bytes of all rows.
    pub fn bytes(&self) -> usize {
        (self.axes.iter()).fold(self.row_bytes, |bytes, axis| bytes * axis.count)
    }

    /// The bytes from its first to its last on one side.
    pub fn span(&self, side: usize) -> usize {
        self.spans[side]
    }

    /// The same shape without gaps on one side.
    pub fn packed(&self, side: usize) -> Self {
        let (mut axes, mut spans) = (self.axes.clone(), self.spans);
        spans[side] = self.row_bytes;
        for axis in &mut axes {
            axis.pitches[side] = spans[side];
            spans[side] *= axis.count;
        }
        Self {
            row_bytes: self.row_bytes,
            axes,
            spans,
        }
    }

    /// The offset of each row on both sides, in rising order.
    pub fn rows(&self) -> impl Iterator<Item = [usize; 2]> {
        offsets(&self.axes)
    }

    /// Adds its copy to `queue`, in as few boxes as it can. Both regions start at its first byte.
    ///
    /// # Safety
    /// As for [`Queue::copy`].
    pub unsafe fn copy(&self, queue: &Queue, to: Region<'_>, from: Region<'_>) -> Result<()> {
        // A box has two axes besides its rows. It takes the longest, and the others repeat it.
        let mut others = self.axes.clone();
        let mut take_longest = || {
            let index = (0..others.len()).max_by_key(|index| others[*index].count)?;
            Some(others.remove(index))
        };
        let (rows, planes) = match (take_longest(), take_longest()) {
            // SAFETY: the caller's promise.
            (None, _) => return unsafe { queue.copy(to, from) },
            (Some(rows), None) => (rows, Axis { count: 1, ..rows }),
            (Some(one), Some(other)) if one.pitches < other.pitches => (one, other),
            (Some(one), Some(other)) => (other, one),
        };
        // A box's plane has room for a whole pitch behind its last row, which `a[0:n][0:3:2]` of
        // five columns lacks. The last rows then form a box of their own.
        let has_room = |side: usize| rows.pitches[side] * rows.count <= planes.pitches[side];
        let together = match planes.count == 1 || has_room(TO) && has_room(FROM) {
            true => rows.count,
            false => rows.count - 1,
        };
        for offsets in offsets(&others) {
            for part in [0..together, together..rows.count] {
                let boxed = |side: usize| {
                    let (region, row_pitch) = ([to, from][side], rows.pitches[side]);
                    let size = [self.row_bytes, part.len(), planes.count];
                    let layout = BoxLayout::pitched(size, row_pitch, planes.pitches[side])?;
                    let start = offsets[side] + part.start * row_pitch;
                    (region.part(start, region.bytes() - start)?).boxed(&layout, 1)
                };
                if !part.is_empty() {
                    // SAFETY: the caller's promise.
                    unsafe { queue.copy_box(boxed(TO)?, boxed(FROM)?) }?;
                }
            }
        }
        Ok(())
    }
}

/// The offset on both sides of every place along `axes`.
fn offsets(axes: &[Axis]) -> impl Iterator<Item = [usize; 2]> {
    (0..axes.iter().map(|axis| axis.count).product()).map(move |mut place: usize| {
        let mut offsets = [0; 2];
        for axis in axes {
            offsets =
                [TO, FROM].map(|side| offsets[side] + place % axis.count * axis.pitches[side]);
            place /= axis.count;
        }
        offsets
    })
}
