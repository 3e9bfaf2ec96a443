//! What is particular to Level Zero about launches, fills, events and memory.

use crate::OLD_DRIVER;
use offload::{BoxLayout, ErrorKind, Grid, Pod, PrefetchTo, RawPointer, Result, Zeroable};
use offload_suite_intel::{gpu, gpus, image, isolated, load, rig};
use std::thread;
use std::time::{Duration, Instant};

on_both_drivers!(
    work_keeps_its_order,
    spans_are_timed_across_the_timers_wrap,
    gpus_exchange_memory,
    a_face_is_one_call
);

fn work_keeps_its_order() -> Result<()> {
    let gpu = gpu();
    let add = load(&gpu, &image("basic.spv"))?.kernel("add_optional")?;
    let (first, second) = (gpu.queue()?, gpu.queue()?);
    let (mut a, mut b) = (first.zeros::<u32>(64)?, first.zeros::<u32>(64)?);
    let mut expected: u32 = 0;
    for round in 0..200 {
        let queue = if round % 3 == 0 { &second } else { &first };
        queue.fill(&mut b, round)?;
        unsafe { queue.launch(&add, Grid::cover(64, 32), (&mut b, &a, 1_u32))? };
        queue.copy(&mut a, &b)?;
        if round % 7 == 0 {
            queue.call_host(|| ())?;
        }
        expected += round + 1;
    }
    assert_eq!(second.download(&a)?, [expected; 64]);
    Ok(())
}

fn spans_are_timed_across_the_timers_wrap() -> Result<()> {
    let queue = gpu().queue()?;
    let (pause, began) = (Duration::from_millis(1100), Instant::now());
    let start = queue.record_timed()?;
    queue.call_host(move || thread::sleep(pause))?;
    let end = queue.record_timed()?;
    let span = end.elapsed_since(&start)?;
    assert!((pause..=began.elapsed()).contains(&span), "{span:?}");
    assert_eq!(start.elapsed_since(&end)?, Duration::ZERO);
    Ok(())
}

fn gpus_exchange_memory() -> Result<()> {
    let gpus = gpus();
    let (first, second) = (gpus[0].queue()?, gpus[1].queue()?);
    let data: Vec<u32> = (0..5000).collect();
    let (from, mut to) = (first.upload(&data)?, second.zeros::<u32>(5000)?);
    first.copy(&mut to, &from)?;
    assert_eq!(second.download(&to)?, data);
    assert_eq!(rig::calls("zeContextCreate"), 1);
    Ok(())
}

#[test]
fn threads_that_launch_one_kernel_keep_their_arguments() {
    isolated(&[], || {
        let gpu = gpu();
        let add = load(&gpu, &image("basic.spv"))?.kernel("add_optional")?;
        let work = |plus: u32| -> Result<()> {
            let queue = gpu.queue()?;
            let mut sums = queue.zeros::<u32>(64)?;
            for _ in 0..500 {
                let grid = Grid::cover(64, 1 << plus);
                unsafe { queue.launch(&add, grid, (&mut sums, RawPointer(0), plus))? };
            }
            assert_eq!(queue.download(&sums)?, [500 * plus; 64]);
            Ok(())
        };
        thread::scope(|scope| {
            (1..=4).for_each(|plus| _ = scope.spawn(move || work(plus).unwrap()))
        });
        Ok(())
    });
}

#[test]
fn a_kernel_reaches_an_address_inside_a_struct() {
    #[repr(C)]
    #[derive(Clone, Copy, Pod, Zeroable)]
    struct Order {
        to: u64,
        value: u32,
        index: u32,
    }
    isolated(&[], || {
        let gpu = gpu();
        let (queue, deliver) = (
            gpu.queue()?,
            load(&gpu, &image("basic.spv"))?.kernel("deliver")?,
        );
        let (own, pinned, managed) = (
            gpu.alloc::<u32>(4)?,
            gpu.alloc_pinned(4)?,
            gpu.alloc_managed(4)?,
        );
        for (value, slice) in (7..).zip([own.slice(..)?, pinned.slice(..)?, managed.slice(..)?]) {
            let (to, index) = (slice.device_address(), 2);
            unsafe { queue.launch(&deliver, Grid::cover(1, 1), (Order { to, value, index },))? };
            assert_eq!(queue.download(slice)?[2], value);
        }
        Ok(())
    });
}

/// A host callback changes managed memory after the kernel that reads it was queued.
fn expect_shared_allocations(count: u64) -> Result<()> {
    let gpu = gpu();
    let add = load(&gpu, &image("basic.spv"))?.kernel("add_optional")?;
    let (queue, mut managed) = (gpu.queue()?, gpu.alloc_managed::<u32>(1)?);
    queue.fill(&mut managed, 1)?;
    let address = managed.slice(..)?.device_address();
    queue.call_host(move || unsafe { *(address as *mut u32) += 10 })?;
    let arguments = (&mut managed, RawPointer(0), 100_u32);
    unsafe { queue.launch(&add, Grid::cover(1, 1), arguments)? };
    assert_eq!(queue.download(&managed)?, [111]);
    assert_eq!(rig::calls("zeMemAllocShared"), count);
    Ok(())
}

#[test]
fn managed_memory_is_shared_where_access_may_be_concurrent() {
    isolated(&[], || expect_shared_allocations(1));
}

#[test]
fn managed_memory_is_shared_on_an_integrated_gpu() {
    let integrated = [OLD_DRIVER[0], ("ZE_RIG_INTEGRATED", "1")];
    isolated(&integrated, || expect_shared_allocations(1));
}

#[test]
fn managed_memory_is_pinned_where_a_move_would_lose_writes() {
    isolated(OLD_DRIVER, || expect_shared_allocations(0));
}

#[test]
fn a_launch_is_one_append_and_callbacks_reuse_their_events() {
    isolated(&[], || {
        let gpu = gpu();
        let (queue, count) = (
            gpu.queue()?,
            load(&gpu, &image("basic.spv"))?.kernel("count")?,
        );
        let mut out = gpu.alloc::<u32>(1)?;
        for _ in 0..50 {
            unsafe { queue.launch(&count, Grid::cover(1, 1), (&mut out,))? };
        }
        let calls = [
            "zeCommandListAppendLaunchKernel",
            "zeKernelSetGroupSize",
            "zeCommandListAppendBarrier",
        ];
        assert_eq!(calls.map(rig::calls), [50, 1, 0]);
        for _ in 0..100 {
            queue.call_host(|| ())?;
            queue.synchronize()?;
        }
        assert!(rig::calls("zeEventCreate") < 20);
        Ok(())
    });
}

#[test]
fn memory_runs_out_and_comes_back() {
    isolated(&[], || {
        let gpu = gpu();
        let error = gpu.alloc::<u8>((1 << 30) + 1).unwrap_err();
        assert!(
            error.to_string().contains("at most 1073741824 bytes"),
            "{error}"
        );
        let all = [gpu.alloc::<u8>(1 << 30)?, gpu.alloc::<u8>(1 << 30)?];
        assert_eq!(
            gpu.alloc::<u8>(1 << 20).unwrap_err().kind(),
            ErrorKind::OutOfMemory
        );
        drop(all);
        gpu.alloc::<u8>(1 << 20).map(drop)
    });
}

fn a_face_is_one_call() -> Result<()> {
    let gpu = gpu();
    // A gap between the planes keeps the engine from joining them.
    let (queue, grid) = (gpu.queue()?, BoxLayout::pitched([3, 256, 256], 3, 769)?);
    let face = |x: usize| grid.part([x, 0, 0], [1, 256, 256]);
    let packed = BoxLayout::new([1, 256, 256]);
    let mut expected = Vec::from_iter(0..769 * 256_u64);
    let (mut cells, mut pinned) = (queue.upload(&expected)?, gpu.alloc_pinned(packed.len())?);
    queue.copy_box(&mut pinned, packed, &cells, face(0)?)?;
    queue.copy_box_within(&mut cells, face(0)?, face(1)?)?;
    queue.copy_box(&mut cells, face(2)?, &pinned, packed)?;
    for row in (expected.chunks_mut(769)).flat_map(|plane| plane.chunks_exact_mut(3)) {
        row.copy_from_slice(&[row[1], row[1], row[0]]);
    }
    assert!(queue.download(&cells)? == expected);
    assert_eq!(rig::calls("zeCommandListAppendMemoryCopyRegion"), 3);
    Ok(())
}

fn expect_prefetches(count: u64) -> Result<()> {
    let gpu = gpu();
    let (queue, mut managed) = (gpu.queue()?, gpu.alloc_managed::<u32>(2000)?);
    queue.prefetch(managed.slice(3..)?, PrefetchTo::Device)?;
    queue.fill(&mut managed, 7)?;
    queue.prefetch(&managed, PrefetchTo::Host)?;
    assert_eq!(managed.as_slice()?, [7; 2000]);
    assert_eq!(rig::calls("zeCommandListAppendMemoryPrefetch"), count);
    Ok(())
}

#[test]
fn the_driver_is_asked_to_prefetch_to_the_gpu() {
    isolated(&[], || expect_prefetches(1));
}

#[test]
fn a_driver_that_would_repeat_a_prefetch_for_ever_gets_none() {
    let release_25_40 = [("ZE_RIG_BUILD", "35563")];
    isolated(&release_25_40, || expect_prefetches(0));
}
