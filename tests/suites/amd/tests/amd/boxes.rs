//! Copies of boxes, counted by the driver's calls that they take.

use crate::shim::Shim;
use crate::{gpu, restart_with};
use offload::{AmdgpuDriver, BoxLayout, Result};

/// The driver's calls for a box, and for a range.
fn copy_functions(driver: AmdgpuDriver) -> [&'static str; 2] {
    match driver {
        AmdgpuDriver::Hip => ["hipDrvMemcpy3DAsync", "hipMemcpyAsync"],
        _ => [
            "hsa_amd_memory_async_copy_rect",
            "hsa_amd_memory_async_copy",
        ],
    }
}

/// How often `work` calls each of the [`copy_functions`].
fn calls_in(
    shim: &Shim,
    driver: AmdgpuDriver,
    work: impl FnOnce() -> Result<()>,
) -> Result<[usize; 2]> {
    shim.fail_nothing();
    work()?;
    Ok(copy_functions(driver).map(|function| shim.calls(function)))
}

pub fn a_face_is_one_call(driver: AmdgpuDriver) -> Result<()> {
    let shim = Shim::install(driver, "");
    let device = gpu(driver);
    let (queue, grid) = (device.queue()?, BoxLayout::new([3, 256, 256]));
    let face = |x: usize| grid.part([x, 0, 0], [1, 256, 256]);
    let packed = BoxLayout::new([1, 256, 256]);
    let mut cells = queue.upload(&Vec::from_iter(0..grid.len() as u64))?;
    let mut pinned = device.alloc_pinned::<u64>(packed.len())?;
    let calls = calls_in(&shim, driver, || {
        queue.copy_box(&mut pinned, packed, &cells, face(0)?)?;
        queue.copy_box_within(&mut cells, face(0)?, face(1)?)?;
        queue.copy_box(&mut cells, face(2)?, &pinned, packed)?;
        queue.synchronize()
    })?;
    assert_eq!(calls, [3, 0]);
    let rows = (0..grid.len() as u64).step_by(3);
    let expected = Vec::from_iter(rows.flat_map(|first| [first + 1, first + 1, first]));
    assert!(queue.download(&cells)? == expected);
    Ok(())
}

/// Packs a box of `size` bytes that has these `pitches`, checks the result, and returns the calls
/// that it took. Both ends lie `start` bytes into their buffers.
fn pack(
    shim: &Shim,
    driver: AmdgpuDriver,
    start: usize,
    size: [usize; 3],
    pitches: [usize; 2],
) -> Result<[usize; 2]> {
    let ([width, rows, planes], [row_pitch, plane_pitch]) = (size, pitches);
    let device = gpu(driver);
    let (queue, packed) = (device.queue()?, BoxLayout::new(size));
    let starts =
        (0..rows * planes).map(|row| start + row % rows * row_pitch + row / rows * plane_pitch);
    let expected = Vec::from_iter((0..packed.len()).map(|index| (1 + index % 251) as u8));
    let mut from = device.alloc_pinned::<u8>(starts.clone().next_back().unwrap() + width)?;
    for (start, row) in starts.zip(expected.chunks(width)) {
        from.as_mut_slice()?[start..][..width].copy_from_slice(row);
    }
    let mut to = queue.zeros::<u8>(start + packed.len())?;
    let layout = BoxLayout::pitched(size, row_pitch, plane_pitch)?;
    let calls = calls_in(shim, driver, || {
        queue.copy_box(to.slice_mut(start..)?, packed, from.slice(start..)?, layout)?;
        queue.synchronize()
    })?;
    assert!(
        queue.download(&to)? == [vec![0; start], expected].concat(),
        "{size:?} with {pitches:?}"
    );
    Ok(calls)
}

pub fn odd_pitches_and_addresses_take_a_few_calls(driver: AmdgpuDriver) -> Result<()> {
    let shim = Shim::install(driver, "");
    assert_eq!(pack(&shim, driver, 4, [4, 9, 5], [8, 100])?, [1, 0]);
    assert_eq!(pack(&shim, driver, 3, [4, 9, 1], [8, 0])?, [4, 0]);
    assert_eq!(pack(&shim, driver, 0, [1, 65_536, 1], [3, 0])?, [4, 0]);
    assert_eq!(pack(&shim, driver, 1, [3, 101, 7], [5, 507])?, [16, 0]);
    assert_eq!(pack(&shim, driver, 2, [3, 2, 3], [5, 11])?, [6, 0]);
    Ok(())
}

pub fn pitches_beyond_a_packet_s_fields(driver: AmdgpuDriver) -> Result<()> {
    let shim = Shim::install(driver, "");
    // The first box still fits. The next goes plane by plane, and the last row by row.
    assert_eq!(
        pack(&shim, driver, 0, [4, 3, 2], [1 << 16, 1 << 18])?,
        [1, 0]
    );
    assert_eq!(
        pack(&shim, driver, 0, [4, 3, 2], [1 << 20, 1 << 22])?,
        [2, 0]
    );
    assert_eq!(
        pack(&shim, driver, 1, [3, 2, 1], [(1 << 26) + 1, 0])?,
        [0, 2]
    );
    Ok(())
}

pub fn hip_gets_whole_rows_and_no_more_than_its_grid_holds(driver: AmdgpuDriver) -> Result<()> {
    let shim = Shim::install(driver, "");
    assert_eq!(pack(&shim, driver, 0, [4, 3, 5], [8, 32])?, [1, 0]);
    assert_eq!(pack(&shim, driver, 0, [4, 3, 5], [8, 36])?, [5, 0]);
    assert_eq!(
        pack(&shim, driver, 0, [4, (8 << 16) + 2, 1], [8, 0])?,
        [2, 0]
    );
    Ok(())
}

pub fn without_copy_engines_rows_are_copied(driver: AmdgpuDriver) -> Result<()> {
    if restart_with(|child| child.env("HSA_ENABLE_SDMA", "0")).is_some() {
        return Ok(());
    }
    let shim = Shim::install(driver, "");
    assert_eq!(pack(&shim, driver, 4, [8, 3, 2], [12, 40])?, [1, 6]);
    Ok(())
}

pub fn before_gfx9_rows_are_copied(driver: AmdgpuDriver) -> Result<()> {
    let shim = Shim::install(driver, "");
    let queue = gpu(driver).queue()?;
    let (from, mut to) = (queue.upload(&[1_u32, 2, 3, 4])?, queue.zeros::<u32>(2)?);
    // This is ROCr's answer to every box on such a GPU.
    let refusal = hsa_sys::HSA_STATUS_ERROR_INVALID_AGENT as usize;
    shim.fail(copy_functions(driver)[0], 1, refusal);
    let column = BoxLayout::pitched([1, 2], 2, 0)?;
    queue.copy_box(&mut to, BoxLayout::new([1, 2]), &from, column)?;
    assert_eq!(queue.download(&to)?, [1, 3]);
    assert_eq!(shim.calls(copy_functions(driver)[0]), 1);
    Ok(())
}

pub fn a_copy_that_fails_halfway_leaves_nothing_running(driver: AmdgpuDriver) -> Result<()> {
    let shim = Shim::install(driver, "");
    let device = gpu(driver);
    let (queue, column) = (device.queue()?, BoxLayout::pitched([1, 4000], 3, 0)?);
    let (from, mut to) = (
        queue.filled(12_000, 1_u8)?,
        device.alloc_pinned::<u8>(4000)?,
    );
    to.as_mut_slice()?.fill(0);
    shim.fail(copy_functions(driver)[0], 3, 0x7777);
    let copied = queue.copy_box(&mut to, BoxLayout::new([1, 4000]), &from, column);
    assert_eq!(copied.unwrap_err().driver_status(), Some(0x7777));
    assert!(to.as_slice()? == [1, 1, 0, 0].repeat(1000));
    Ok(())
}
