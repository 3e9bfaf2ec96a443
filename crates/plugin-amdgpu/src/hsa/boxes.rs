//! Copies of boxes, which ROCr gives to a copy engine.

use super::gpu::WORD;
use super::lane::Lane;
use hsa_sys::{HSA_STATUS_ERROR_INVALID_AGENT, HSA_STATUS_ERROR_OUT_OF_RESOURCES};
use plugin_core::backend::{BoxCopy, Pitched};
use plugin_core::{Error, Result};

/// The largest pitches that fit the engines' packets on every GPU, whatever the alignment.
const MAX_ROW_PITCH: usize = 1 << 16;
const MAX_PLANE_PITCH: usize = 1 << 28;

/// How many rows and planes apart those of one part lie.
///
/// Four times any pitch is aligned, and leaves room for an offset behind a row. So a box that the
/// engine cannot take whole is copied in parts, each of every fourth row in every fourth plane.
fn stride(copy: &BoxCopy) -> usize {
    let is_taken_whole = |end: Pitched| {
        (end.row_pitch | end.plane_pitch).is_multiple_of(WORD)
            && end.address % WORD + copy.size[0] <= end.row_pitch
    };
    match is_taken_whole(copy.to) && is_taken_whole(copy.from) {
        true => 1,
        false => WORD,
    }
}

/// The 1 to 16 parts that make up `copy`.
fn parts(copy: &BoxCopy) -> impl Iterator<Item = BoxCopy> {
    let ([width, rows, planes], stride) = (copy.size, stride(copy));
    let starts = grid(rows.min(stride), planes.min(stride));
    starts.map(move |(row, plane)| {
        let [to, from] = [copy.to, copy.from].map(|end| {
            let address = end.row(row, plane);
            Pitched::new(address, end.row_pitch * stride, end.plane_pitch * stride)
        });
        let [rows, planes] = [rows - row, planes - plane].map(|left| left.div_ceil(stride));
        BoxCopy::new(to, from, [width, rows, planes], copy.kind)
    })
}

/// Each row of each plane.
fn grid(rows: usize, planes: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..planes).flat_map(move |plane| (0..rows).map(move |row| (row, plane)))
}

pub fn can_copy(copy: &BoxCopy) -> bool {
    let most = |pitch: usize| pitch / stride(copy);
    let fits = |end: Pitched| match copy.size[2] {
        // ROCr copies the rows of a single plane as planes if they lie too far apart.
        1 => end.row_pitch <= most(MAX_PLANE_PITCH),
        _ => end.row_pitch <= most(MAX_ROW_PITCH) && end.plane_pitch <= most(MAX_PLANE_PITCH),
    };
    fits(copy.to) && fits(copy.from) && copy.size.iter().all(|&it| u32::try_from(it).is_ok())
}

/// Whether ROCr has refused a box because no engine can copy it. It runs only plain copies as kernels.
fn means_no_engine(error: &Error) -> bool {
    // The first comes with `HSA_ENABLE_SDMA=0` and on some APUs, and the second before gfx9.
    let statuses = [
        HSA_STATUS_ERROR_OUT_OF_RESOURCES,
        HSA_STATUS_ERROR_INVALID_AGENT,
    ];
    (statuses.iter()).any(|&status| error.driver_status() == Some(status.into()))
}

/// Adds `copy` to `lane`.
///
/// # Safety
/// [`can_copy`] agreed, and both boxes stay valid until the copy has finished.
pub unsafe fn copy(lane: &Lane, copy: &BoxCopy) -> Result<()> {
    let outcome = parts(copy).try_for_each(|part| {
        // SAFETY: the part lies in the caller's boxes, and keeps ROCr's rules.
        match unsafe { lane.copy_box(&part) } {
            Err(error) if means_no_engine(&error) => {
                let [width, rows, planes] = part.size;
                grid(rows, planes).try_for_each(|(row, plane)| {
                    let (to, from) = (part.to.row(row, plane), part.from.row(row, plane));
                    // SAFETY: as above.
                    unsafe { lane.copy(to, from, width, part.kind) }
                })
            }
            outcome => outcome,
        }
    });
    // The caller may free the memory of a copy that has failed, so its first parts must be over.
    outcome.inspect_err(|_| _ = lane.finish())
}
