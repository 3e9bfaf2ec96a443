//! Copies of 2-D and 3-D regions.

use crate::commands::Work;
use crate::lists::{Links, List};
use crate::{Status, objects, require};
use level_zero_sys::*;
use std::ffi::c_void;

const INVALID: ze_result_t = ZE_RESULT_ERROR_INVALID_ARGUMENT;

/// The address of each row of `region`, in rising order.
fn rows(
    base: usize,
    region: &ze_copy_region_t,
    pitch: u32,
    slice_pitch: u32,
) -> Status<Vec<usize>> {
    let (pitch, slice_pitch) = (pitch as usize, slice_pitch as usize);
    let [x, y, z] = [region.originX, region.originY, region.originZ].map(|it| it as usize);
    // A depth of 0 means a 2-D copy.
    let size = [region.width, region.height, region.depth.max(1)];
    let [width, height, depth] = size.map(|it| it as usize);
    let is_box =
        (1..=pitch).contains(&width) && height > 0 && (depth == 1 || slice_pitch >= height * pitch);
    require(
        is_box,
        INVALID,
        "a region is empty, or its rows run into each other",
    )?;
    let offset = |row: usize, plane: usize| x + (y + row) * pitch + (z + plane) * slice_pitch;
    // Intel's driver would copy the wrong bytes.
    require(
        u32::try_from(offset(height - 1, depth - 1) + width).is_ok(),
        INVALID,
        "a region's offsets need over 32 bits",
    )?;
    let starts = (0..depth * height).map(|row| base + offset(row % height, row / height));
    Ok(starts.collect())
}

pub unsafe fn zeCommandListAppendMemoryCopyRegion(
    list: ze_command_list_handle_t,
    to: *mut c_void,
    to_region: *const ze_copy_region_t,
    to_pitch: u32,
    to_slice_pitch: u32,
    from: *const c_void,
    from_region: *const ze_copy_region_t,
    from_pitch: u32,
    from_slice_pitch: u32,
    signal: ze_event_handle_t,
    wait_count: u32,
    waits: *mut ze_event_handle_t,
) -> Status {
    let (list, to_region, from_region) =
        (objects::get::<List>(list.0)?, &*to_region, &*from_region);
    let size = |region: &ze_copy_region_t| [region.width, region.height, region.depth];
    require(
        size(to_region) == size(from_region),
        INVALID,
        "the regions differ in size",
    )?;
    let to = rows(to as usize, to_region, to_pitch, to_slice_pitch)?;
    let from = rows(from as usize, from_region, from_pitch, from_slice_pitch)?;
    let bytes = to_region.width as usize;
    let meets_source = |&start: &usize| {
        let next = from.partition_point(|&other| other + bytes <= start);
        from.get(next).is_some_and(|&other| other < start + bytes)
    };
    require(
        !to.iter().any(meets_source),
        ZE_RESULT_ERROR_OVERLAPPING_REGIONS,
        "a copy's regions overlap",
    )?;
    let access = |rows: &[usize]| list.access(rows[0], rows[rows.len() - 1] + bytes - rows[0]);
    let regions = [access(&to)?, access(&from)?];
    let rows = to.into_iter().zip(from).collect();
    list.append(
        Work::CopyRows { rows, bytes },
        regions,
        Links(signal, wait_count, waits),
    )
}
