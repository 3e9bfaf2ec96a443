//! Copies and fills of boxes: rows of equal length, in planes of equally many rows.
//!
//! A `size` is the bytes of a row, the rows of a plane and the number of planes, none of them 0.
//! The engine has joined the rows and planes that touch, so a box of one row in a plane has one plane.
//! Only a copy can be such a single row.

use super::CopyKind;
use std::ops::Range;
use std::ptr;

/// Where a box lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pitched {
    /// The address of its first byte, at any alignment.
    pub address: usize,
    /// The bytes from one row's start to the next one's. It is at least a row's length.
    pub row_pitch: usize,
    /// The bytes from one plane's start to the next one's. It is at least the rows of a plane times
    /// `row_pitch`, exactly that if there is one plane, and need not be a multiple of `row_pitch`.
    pub plane_pitch: usize,
}

impl Pitched {
    /// The box that starts at `address`.
    #[inline]
    pub fn new(address: usize, row_pitch: usize, plane_pitch: usize) -> Self {
        Self {
            address,
            row_pitch,
            plane_pitch,
        }
    }

    /// The address of the first byte of `row` in `plane`.
    #[inline]
    pub fn row(&self, row: usize, plane: usize) -> usize {
        let offset = row * self.row_pitch + plane * self.plane_pitch;
        // The engine describes a part of a box by an address from before that part, which may wrap.
        self.address.wrapping_add(offset)
    }
}

/// A copy between two boxes that share no byte.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct BoxCopy {
    /// The destination.
    pub to: Pitched,
    /// The source.
    pub from: Pitched,
    /// The bytes of a row, the rows of a plane, and the planes.
    pub size: [usize; 3],
    /// What memory the two are in.
    pub kind: CopyKind,
}

/// A fill of a box in device or managed memory.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct BoxFill<'a> {
    /// The destination.
    pub to: Pitched,
    /// The bytes of a row, the rows of a plane, and the planes.
    pub size: [usize; 3],
    /// What each row repeats from its start, a whole number of times.
    pub pattern: &'a [u8],
}

impl<'a> BoxFill<'a> {
    /// Fills the box of `size` at `to`.
    #[inline]
    pub fn new(to: Pitched, size: [usize; 3], pattern: &'a [u8]) -> Self {
        Self { to, size, pattern }
    }

    /// The number of bytes that it writes.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.size.iter().product()
    }
}

impl BoxCopy {
    /// Copies a box of `size`.
    #[inline]
    pub fn new(to: Pitched, from: Pitched, size: [usize; 3], kind: CopyKind) -> Self {
        Self {
            to,
            from,
            size,
            kind,
        }
    }

    /// The number of bytes that it copies.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.size.iter().product()
    }

    /// Whether it is a single row, which a plain copy can make too.
    #[inline]
    pub fn is_range(&self) -> bool {
        self.size[1..] == [1, 1]
    }

    /// Makes a part of the copy on this thread. `part` counts bytes as if the rows lay end to end.
    ///
    /// # Safety
    /// `part` ends within [`bytes`](Self::bytes). Those bytes of both boxes are host memory, which
    /// no other thread writes, or reads in the destination.
    pub unsafe fn run_on_host(&self, part: Range<usize>) {
        let [width, rows, _] = self.size;
        let mut next = part.start;
        while next < part.end {
            let (column, row, plane) = (next % width, next / width % rows, next / width / rows);
            let left = part.end - next;
            // A step is what is left of one row, or else whole rows of one plane.
            let (bytes, count) = match column > 0 || left < width {
                true => (left.min(width - column), 1),
                false => (width, (left / width).min(rows - row)),
            };
            let [to, from] = [self.to, self.from].map(|end| Pitched {
                address: end.row(row, plane).wrapping_add(column),
                ..end
            });
            // SAFETY: the rows lie in `part`. With a constant length, a row is copied without a call.
            unsafe {
                match bytes {
                    4 => copy_rows(to, from, 4, count),
                    8 => copy_rows(to, from, 8, count),
                    16 => copy_rows(to, from, 16, count),
                    _ => copy_rows(to, from, bytes, count),
                }
            }
            next += bytes * count;
        }
    }
}

/// # Safety
/// The first `bytes` of the first `count` rows are valid host memory in both, and do not overlap.
#[inline(always)]
unsafe fn copy_rows(to: Pitched, from: Pitched, bytes: usize, count: usize) {
    for row in 0..count {
        let to = ptr::with_exposed_provenance_mut::<u8>(to.row(row, 0));
        // SAFETY: the caller's promise.
        unsafe {
            to.copy_from_nonoverlapping(ptr::with_exposed_provenance(from.row(row, 0)), bytes)
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_that_end_anywhere_make_up_the_whole_copy() {
        let source: Vec<u8> = (1..=250).collect();
        for (width, step) in [(3, 1), (4, 7), (8, 16), (8, 50), (16, 96), (5, 1000)] {
            let mut target = vec![0_u8; 250];
            let to = Pitched::new(target.as_mut_ptr().expose_provenance() + 2, 19, 70);
            let from = Pitched::new(source.as_ptr().expose_provenance() + 1, 17, 60);
            let copy = BoxCopy::new(to, from, [width, 3, 2], CopyKind::HostToHost);
            for start in (0..copy.bytes()).step_by(step) {
                // SAFETY: both boxes lie in their vectors.
                unsafe { copy.run_on_host(start..copy.bytes().min(start + step)) };
            }
            let mut expected = vec![0_u8; 250];
            for (y, z) in [(0, 0), (1, 0), (2, 0), (0, 1), (1, 1), (2, 1)] {
                let row = &source[1 + 17 * y + 60 * z..][..width];
                expected[2 + 19 * y + 70 * z..][..width].copy_from_slice(row);
            }
            assert_eq!(target, expected, "rows of {width} in steps of {step}");
        }
    }
}
