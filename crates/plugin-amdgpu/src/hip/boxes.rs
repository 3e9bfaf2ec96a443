//! Copies of boxes.

use super::api::Api;
use super::sys::*;
use offload_support::call;
use plugin_core::Result;
use plugin_core::backend::{BoxCopy, Pitched};

/// The most that one call takes. HIP's kernel has a group for every 8 rows and 4 planes, and from
/// gfx12 on a grid has only 65,536 groups along y and z.
const MAX_ROWS: usize = 8 << 16;
const MAX_PLANES: usize = 4 << 16;

pub fn can_copy(copy: &BoxCopy) -> bool {
    // HIP counts a plane's pitch in rows, and its kernel a row's bytes in 32 bits.
    let has_whole_rows = |end: Pitched| end.plane_pitch.is_multiple_of(end.row_pitch);
    has_whole_rows(copy.to)
        && has_whole_rows(copy.from)
        && i32::try_from(copy.size[0]).is_ok()
        && copy.size[2] <= MAX_PLANES
}

/// Adds `copy` to `stream`.
///
/// # Safety
/// [`can_copy`] agreed, the stream is live, and both boxes stay valid until the copy has finished.
pub unsafe fn copy(api: &Api, stream: hipStream_t, copy: &BoxCopy) -> Result<()> {
    let (to, from, [width, rows, planes]) = (copy.to, copy.from, copy.size);
    (0..rows).step_by(MAX_ROWS).try_for_each(|row| {
        // HIP finds the kind of memory by its address. Naming the host's would only make it block.
        let part = HIP_MEMCPY3D {
            srcMemoryType: hipMemoryTypeDevice,
            srcDevice: from.row(row, 0) as _,
            srcPitch: from.row_pitch,
            srcHeight: from.plane_pitch / from.row_pitch,
            dstMemoryType: hipMemoryTypeDevice,
            dstDevice: to.row(row, 0) as _,
            dstPitch: to.row_pitch,
            dstHeight: to.plane_pitch / to.row_pitch,
            WidthInBytes: width,
            Height: MAX_ROWS.min(rows - row),
            Depth: planes,
            // SAFETY: the other fields are integers and raw pointers.
            ..unsafe { std::mem::zeroed() }
        };
        // SAFETY: the stream is live, and the part lies in the caller's boxes.
        unsafe {
            let outcome = call!(api, hipDrvMemcpy3DAsync(&part, stream));
            // The caller may free the memory of a copy that has failed, so its first parts must be over.
            if outcome.is_err() && row > 0 {
                _ = call!(api, hipStreamSynchronize(stream));
            }
            outcome
        }
    })
}
