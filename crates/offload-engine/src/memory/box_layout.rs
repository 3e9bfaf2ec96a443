//! Where a box lies in a flat buffer, as the application gives it.

use plugin_core::{Result, error};

/// The names of the axes, for errors.
pub(crate) const AXES: [char; 3] = ['x', 'y', 'z'];

/// Where a 2-D or 3-D box of elements lies in a flat buffer.
///
/// Neighbours along x lie next to each other, as those along the last index of a C array do. Sizes,
/// origins and pitches count elements. A 2-D box is a 3-D one with one plane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BoxLayout {
    /// The place of its first element in the array that it was cut from.
    pub(super) origin: [usize; 3],
    size: [usize; 3],
    /// The distance between neighbours along each axis. One that is too large to store saturates,
    /// so that no buffer holds a box which depends on it.
    pub(super) pitches: [usize; 3],
}

/// The one, two or three `given` numbers, with `missing` for the further axes.
fn three_axes<const N: usize>(given: [usize; N], missing: usize) -> [usize; 3] {
    const { assert!(1 <= N && N <= 3, "a box has one, two or three axes") };
    std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(missing))
}

impl BoxLayout {
    /// A whole array of `[nx, ny]` or `[nx, ny, nz]` elements without gaps, at the buffer's start.
    pub fn new<const N: usize>(size: [usize; N]) -> Self {
        let size = three_axes(size, 1);
        Self {
            origin: [0; 3],
            size,
            pitches: [1, size[0], size[0].saturating_mul(size[1])],
        }
    }

    /// Like [`new`](Self::new), where rows start `row_pitch` elements apart, and planes `plane_pitch`.
    /// The latter is ignored if there is one plane. It fails if rows or planes would overlap.
    pub fn pitched<const N: usize>(
        size: [usize; N],
        row_pitch: usize,
        plane_pitch: usize,
    ) -> Result<Self> {
        let layout = Self {
            pitches: [1, row_pitch, plane_pitch],
            ..Self::new(size)
        };
        for (axis, part) in [(1, "row"), (2, "plane")] {
            let least = layout.pitches[axis - 1].saturating_mul(layout.size[axis - 1]);
            let pitch = layout.pitches[axis];
            if pitch < least && (axis == 1 || layout.size[2] > 1) {
                return Err(error!(
                    InvalidArgument,
                    "the pitch along {} is {pitch} elements, but a {part} takes {least}; give the distance from one {part}'s start to the next",
                    AXES[axis]
                ));
            }
        }
        Ok(layout)
    }

    /// The box of `size` whose first element is at `origin` in this one. It fails unless it lies within.
    pub fn part<const N: usize>(self, origin: [usize; N], size: [usize; N]) -> Result<Self> {
        let (origin, size) = (three_axes(origin, 0), three_axes(size, 1));
        for (axis, name) in AXES.into_iter().enumerate() {
            let (start, whole) = (origin[axis], self.size[axis]);
            let end = start as u128 + size[axis] as u128;
            if end > whole as u128 {
                return Err(error!(
                    InvalidArgument,
                    "the range {start}..{end} along {name} is not within the box's {whole} elements"
                ));
            }
        }
        Ok(Self {
            origin: std::array::from_fn(|axis| self.origin[axis] + origin[axis]),
            size,
            ..self
        })
    }

    /// Its elements along x, y and z.
    pub fn size(&self) -> [usize; 3] {
        self.size
    }

    /// The number of its elements.
    pub fn len(&self) -> usize {
        self.size.into_iter().fold(1, usize::saturating_mul)
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.size.contains(&0)
    }
}
