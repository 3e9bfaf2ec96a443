//! What boxes, prefetches and cooperative launches cost in driver calls.

use crate::stand_in::{calls_in, configure};
use anyhow::Result;
use offload::{BoxLayout, Grid, PrefetchTo};
use offload_suite_cuda::{Case, case, gpu};

pub fn cases() -> Vec<Case> {
    vec![
        case!(a_face_is_one_call_by_the_faster_way),
        case!(without_a_compiler_the_driver_copies_boxes, |process, _| {
            configure(process, &[("REFUSES", "cuModuleLoadDataEx")])
        }),
        case!(only_managed_memory_is_prefetched),
        case!(
            cooperative_launches_are_never_batched,
            offload_suite_cuda::slow_launches
        ),
    ]
}

const CALLS: [&str; 3] = ["cuLaunchKernel", "cuMemcpy3D", "cuMemcpyDto"];
const EDGE: usize = 32;

fn a_face_is_one_call_by_the_faster_way() -> Result<()> {
    let (device, queue, _) = gpu()?;
    let (whole, mut cube) = (BoxLayout::new([EDGE; 3]), queue.zeros::<f64>(EDGE.pow(3))?);
    let (mut packed, mut pinned) = (
        device.alloc(EDGE * EDGE)?,
        device.alloc_pinned(EDGE * EDGE)?,
    );
    for (size, within_device, to_host) in [
        ([1, EDGE, EDGE], [1, 0, 0], [1, 0, 0]),
        ([EDGE, 1, EDGE], [1, 0, 0], [0, 1, 0]),
        ([EDGE, EDGE, 1], [1, 0, 0], [0, 0, 1]),
    ] {
        let (face, flat) = (whole.part([0; 3], size)?, BoxLayout::new(size));
        let copied = calls_in(CALLS, || {
            Ok(queue.copy_box(&mut packed, flat, &cube, face)?)
        })?;
        let fetched = calls_in(CALLS, || {
            Ok(queue.copy_box(&mut pinned, flat, &cube, face)?)
        })?;
        let filled = calls_in(CALLS, || Ok(queue.fill_box(&mut cube, face, 0.1)?))?;
        assert_eq!(
            [copied, fetched, filled],
            [within_device, to_host, [1, 0, 0]],
            "{size:?}"
        );
    }
    // The kernel would move these long rows byte by byte.
    let (mut bytes, odd) = (queue.zeros::<u8>(4002)?, BoxLayout::new([2001, 2]));
    let [left, right] = [odd.part([0, 0], [999, 2])?, odd.part([1001, 0], [999, 2])?];
    let copied = calls_in(
        CALLS,
        || Ok(queue.copy_box_within(&mut bytes, left, right)?),
    )?;
    assert_eq!(copied, [0, 1, 0]);
    Ok(queue.synchronize()?)
}

fn without_a_compiler_the_driver_copies_boxes() -> Result<()> {
    let queue = offload::Device::select("cuda")?.queue()?;
    let numbers: Vec<u32> = (0..23).collect();
    let (source, mut packed) = (queue.upload(&numbers)?, queue.zeros::<u32>(8)?);
    // The driver cannot state a plane pitch that is no whole number of rows, so each plane is a call.
    let (skewed, flat) = (BoxLayout::pitched([2; 3], 5, 16)?, BoxLayout::new([2; 3]));
    let calls = calls_in(CALLS, || {
        Ok(queue.copy_box(&mut packed, flat, &source, skewed)?)
    })?;
    assert_eq!(calls, [0, 2, 0]);
    assert_eq!(queue.download(&packed)?, [0, 1, 5, 6, 16, 17, 21, 22]);
    queue.fill_box(&mut packed, flat.part([1, 0, 0], [1, 2, 2])?, 9)?;
    assert_eq!(queue.download(&packed)?, [0, 9, 5, 9, 16, 9, 21, 9]);
    Ok(())
}

fn only_managed_memory_is_prefetched() -> Result<()> {
    let (device, queue, _) = gpu()?;
    let (managed, pinned) = (
        device.alloc_managed::<u8>(64)?,
        device.alloc_pinned::<u8>(64)?,
    );
    let calls = calls_in(["cuMemPrefetchAsync"], || {
        queue.prefetch(&managed, PrefetchTo::Device)?;
        queue.prefetch(&pinned, PrefetchTo::Device)?;
        queue.prefetch(managed.slice(1..)?, PrefetchTo::Host)?;
        Ok(queue.synchronize()?)
    })?;
    assert_eq!(calls, [2]);
    Ok(())
}

fn cooperative_launches_are_never_batched() -> Result<()> {
    let (_, queue, program) = gpu()?;
    let (bump, mut counter) = (program.kernel("bump")?, queue.zeros::<u32>(1)?);
    let calls = calls_in(["cuLaunchKernelEx"], || {
        for grid in [
            Grid::new(1, 1).cooperative(),
            Grid::new(1, 1).cluster_size(1),
        ] {
            offload_suite_cuda::bump_often(&queue, &bump, &mut counter, 100)?;
            // SAFETY: there is a counter for the one item.
            (0..50).try_for_each(|_| unsafe { queue.launch(&bump, grid, (&mut counter,)) })?;
        }
        Ok(())
    })?;
    assert_eq!((calls, queue.download(&counter)?), ([100], vec![300]));
    Ok(())
}
