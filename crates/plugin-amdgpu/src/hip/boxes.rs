//! Boxes in the sizes and the form that HIP takes.

use super::sys::*;
use plugin_core::backend::{BoxCopy, Pitched};

/// The most that one call takes. HIP's kernel has a group for every 8 rows and 4 planes, and from
/// gfx12 on a grid has only 65,536 groups along y and z.
const MAX_ROWS: usize = 8 << 16;
const MAX_PLANES: usize = 4 << 16;
pub const LARGEST_PIECE: [usize; 3] = [usize::MAX, MAX_ROWS, MAX_PLANES];

pub fn can_copy(copy: &BoxCopy) -> bool {
    // HIP counts a plane's pitch in rows, and its kernel a row's bytes in 32 bits.
    let has_whole_rows = |end: Pitched| end.plane_pitch.is_multiple_of(end.row_pitch);
    has_whole_rows(copy.to)
        && has_whole_rows(copy.from)
        && i32::try_from(copy.size[0]).is_ok()
        && copy.size[2] <= MAX_PLANES
}

/// Cuts `copy` into boxes of at most the size `largest`.
pub fn pieces(copy: &BoxCopy, largest: [usize; 3]) -> impl Iterator<Item = BoxCopy> {
    let starts = move |axis: usize| (0..copy.size[axis]).step_by(largest[axis]);
    let piece = move |start: [usize; 3]| {
        let [column, row, plane] = start;
        let [to, from] = [copy.to, copy.from]
            .map(|end| Pitched::new(end.row(row, plane) + column, end.row_pitch, end.plane_pitch));
        let size = std::array::from_fn(|axis| largest[axis].min(copy.size[axis] - start[axis]));
        BoxCopy::new(to, from, size, copy.kind)
    };
    starts(2).flat_map(move |plane| {
        starts(1).flat_map(move |row| starts(0).map(move |column| piece([column, row, plane])))
    })
}

/// HIP's form of `copy`, whose planes are whole rows apart.
pub fn describe(copy: &BoxCopy) -> HIP_MEMCPY3D {
    let (to, from, [width, rows, planes]) = (copy.to, copy.from, copy.size);
    // HIP finds the kind of memory by its address. Naming the host's would only make it block.
    HIP_MEMCPY3D {
        srcMemoryType: hipMemoryTypeDevice,
        srcDevice: from.address as _,
        srcPitch: from.row_pitch,
        srcHeight: from.plane_pitch / from.row_pitch,
        dstMemoryType: hipMemoryTypeDevice,
        dstDevice: to.address as _,
        dstPitch: to.row_pitch,
        dstHeight: to.plane_pitch / to.row_pitch,
        WidthInBytes: width,
        Height: rows,
        Depth: planes,
        // SAFETY: the other fields are integers and raw pointers.
        ..unsafe { std::mem::zeroed() }
    }
}
