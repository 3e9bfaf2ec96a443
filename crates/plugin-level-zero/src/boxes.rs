//! Copies of boxes, in parts that the driver can address.

use crate::list::{List, NO_EVENT};
use crate::registration::Registrations;
use crate::status::Loader;
use level_zero_sys::ze_copy_region_t;
use offload_support::call;
use plugin_core::Result;
use plugin_core::backend::{BoxCopy, Pitched};
use std::ptr::null_mut;

/// The most bytes that one call may span. The driver's kernels work out offsets in 32 bits.
const MAX_SPAN: usize = i32::MAX as usize;

pub fn can_copy(copy: &BoxCopy) -> bool {
    copy.to.row_pitch.max(copy.from.row_pitch) <= MAX_SPAN
}

/// Whether an end of `copy` lies partly in a mapping, so that it must go in ranges that can be cut there.
pub fn crosses_mapping(copy: &BoxCopy, registrations: &Registrations) -> bool {
    let [width, rows, planes] = copy.size;
    let imports = registrations.imports_among([copy.to.address, copy.from.address]);
    imports.is_some_and(|imports| {
        [copy.to, copy.from].iter().any(|end| {
            let span = end.row(rows - 1, planes - 1) + width - end.address;
            imports.cuts(end.address, span).next().is_some()
        })
    })
}

/// Cuts `copy` into runs of whole planes, or of one plane's rows, that span at most [`MAX_SPAN`].
fn parts(copy: &BoxCopy) -> impl Iterator<Item = BoxCopy> {
    let [width, rows, planes] = copy.size;
    let most_rows = MAX_SPAN / copy.to.row_pitch.max(copy.from.row_pitch);
    let most_planes = (MAX_SPAN / copy.to.plane_pitch.max(copy.from.plane_pitch)).max(1);
    (0..planes).step_by(most_planes).flat_map(move |plane| {
        (0..rows).step_by(most_rows).map(move |row| {
            let size = [
                width,
                most_rows.min(rows - row),
                most_planes.min(planes - plane),
            ];
            let [to, from] = [copy.to, copy.from].map(|end| {
                let plane_pitch = match size[2] {
                    1 => size[1] * end.row_pitch,
                    _ => end.plane_pitch,
                };
                Pitched::new(end.row(row, plane), end.row_pitch, plane_pitch)
            });
            BoxCopy::new(to, from, size, copy.kind)
        })
    })
}

/// Adds `copy` to `list`.
///
/// # Safety
/// [`can_copy`] agreed, and both boxes stay valid until the copy has finished.
pub unsafe fn append(api: &Loader, list: &mut List, copy: &BoxCopy) -> Result<()> {
    list.add_parts(api, parts(copy), |list, BoxCopy { to, from, size, .. }| {
        let [width, height, depth] = size.map(|extent| extent as u32);
        let region = ze_copy_region_t {
            width,
            height,
            depth,
            ..Default::default()
        };
        // SAFETY: the part lies in the caller's boxes, and its numbers fit 32 bits.
        list.add(api, |list| unsafe {
            call!(
                api,
                zeCommandListAppendMemoryCopyRegion(
                    list,
                    to.address as _,
                    &region,
                    to.row_pitch as u32,
                    to.plane_pitch as u32,
                    from.address as _,
                    &region,
                    from.row_pitch as u32,
                    from.plane_pitch as u32,
                    NO_EVENT,
                    0,
                    null_mut()
                )
            )
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use plugin_core::backend::CopyKind;

    const MIB: usize = 1 << 20;

    /// The two addresses and the size of each part, when `from` is packed to address 0.
    fn packing(from: Pitched, size: [usize; 3]) -> Vec<(usize, usize, [usize; 3])> {
        let to = Pitched::new(0, size[0], size[0] * size[1]);
        let copy = BoxCopy::new(to, from, size, CopyKind::DeviceToDevice);
        assert!(can_copy(&copy));
        let parts = parts(&copy).inspect(|part| assert!(part.from.plane_pitch <= MAX_SPAN));
        Vec::from_iter(parts.map(|part| (part.to.address, part.from.address, part.size)))
    }

    #[test]
    fn a_box_that_spans_over_2_gib_is_cut_between_planes() {
        assert_eq!(
            packing(Pitched::new(5, 1024, MIB), [8, 10, 3000]),
            [
                (0, 5, [8, 10, 2047]),
                (2047 * 80, 5 + 2047 * MIB, [8, 10, 953])
            ]
        );
    }

    #[test]
    fn a_plane_that_spans_over_2_gib_is_cut_between_rows() {
        assert_eq!(
            packing(Pitched::new(0, MIB, 5000 * MIB), [8, 3000, 2]),
            [
                (0, 0, [8, 2047, 1]),
                (2047 * 8, 2047 * MIB, [8, 953, 1]),
                (3000 * 8, 5000 * MIB, [8, 2047, 1]),
                (5047 * 8, 7047 * MIB, [8, 953, 1]),
            ]
        );
    }
}
