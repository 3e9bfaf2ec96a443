//! What each operation costs in driver calls.

use crate::stand_in::{calls_in, configure, count, falls_to};
use anyhow::Result;
use offload::{ErrorKind, Grid, MemoryKind, Runtime};
use offload_suite_cuda::{Case, assert_error, case, gpu, hold_in_driver};

const MIB: usize = 1 << 20;

pub fn cases() -> Vec<Case> {
    vec![
        case!(a_launch_is_one_call),
        case!(a_change_of_a_graph_is_one_call),
        case!(
            a_graph_holds_another_library_s_calls_as_separate_runs,
            |process, _| { configure(process, &[("REFUSES", "cuGraphAddChildGraphNode")]) }
        ),
        case!(a_replay_is_one_call),
        case!(a_fill_is_one_call),
        case!(only_crossing_queues_takes_an_event),
        case!(a_shared_stream_reuses_its_events),
        case!(a_long_wait_sleeps_in_the_driver),
        case!(a_wait_lets_the_driver_print_only_if_an_image_has_its_printf),
        case!(warm_pools_make_no_call),
        case!(the_pool_is_bounded),
        case!(the_pool_is_emptied_before_memory_runs_out, |process, _| {
            configure(process, &[("MEMORY_MIB", "64")])
        }),
        case!(listing_starts_no_device),
        case!(
            managed_memory_is_pinned_where_the_host_could_not_touch_it,
            |process, _| { configure(process, &[("CONCURRENT_MANAGED", "0")]) }
        ),
    ]
}

fn a_launch_is_one_call() -> Result<()> {
    let (_, queue, program) = gpu()?;
    let (mut data, reverse) = (queue.upload(&[1_u32, 2])?, program.kernel("reverse")?);
    let grid = Grid::new(1, 2).shared_bytes(64 << 10);
    queue.set_batching(false);
    let calls = calls_in(["cuLaunchKernel", "cuCtxGetCurrent", "cu"], || {
        // SAFETY: there is one word for each item.
        Ok((0..1001)
            .try_for_each(|_| unsafe { queue.launch(&reverse, grid, (&mut data, 1_u32)) })?)
    })?;
    assert_eq!(calls, [1001, 1001, 2002]);
    assert_eq!(queue.download(&data)?, [2, 1]);
    Ok(())
}

fn a_replay_is_one_call() -> Result<()> {
    let (device, queue, program) = gpu()?;
    let mut counter = queue.zeros::<u32>(1)?;
    let mut recording = device.record_graph()?;
    for _ in 0..100 {
        recording.launch(&program.kernel("bump")?, Grid::new(1, 1), (&mut counter,))?;
    }
    let mut graph = recording.build()?;
    let calls = calls_in(["cuGraphLaunch", "cuCtxGetCurrent", "cu"], || {
        // SAFETY: there is one counter for the one item.
        Ok(unsafe { graph.replay(&queue) }?)
    })?;
    assert_eq!(calls, [1, 1, 2]);
    assert_eq!(queue.download(&counter)?, [100]);
    Ok(())
}

fn a_change_of_a_graph_is_one_call() -> Result<()> {
    let (device, queue, program) = gpu()?;
    let (mut first, mut second) = (queue.zeros::<u32>(2)?, queue.zeros::<u32>(2)?);
    let mut recording = device.record_graph()?;
    let node = recording.launch(&program.kernel("bump")?, Grid::new(1, 1), (&mut first,))?;
    recording.with_native((), |_| ())?;
    let mut graph = recording.build()?;
    let calls = calls_in(
        ["cuGraphExecKernelNodeSetParams", "cuGraphLaunch", "cuGraph"],
        || {
            graph.set_buffer(node, 0, &mut second)?;
            graph.set_grid(node, Grid::new(2, 1))?;
            // SAFETY: there is one counter for each item.
            Ok(unsafe { graph.replay(&queue) }?)
        },
    )?;
    assert_eq!(calls, [2, 1, 3]);
    assert_eq!(
        [queue.download(&first)?, queue.download(&second)?],
        [[0, 0], [1, 1]]
    );
    Ok(())
}

/// The driver refuses to nest a capture that allocates memory.
fn a_graph_holds_another_library_s_calls_as_separate_runs() -> Result<()> {
    offload_suite_cuda::a_graph_holds_another_library_s_calls()?;
    assert_eq!(
        [count("cuGraphInstantiate"), count("cuGraphLaunch")],
        [1, 3]
    );
    Ok(())
}

fn a_fill_is_one_call() -> Result<()> {
    let (device, queue, _) = gpu()?;
    let (mut words, mut vectors) = (device.alloc::<u32>(1000)?, device.alloc::<[u32; 4]>(1000)?);
    let names = ["cuMemsetD32", "cuLaunchKernel", "cuModuleLoad", "cuMemcpy"];
    assert_eq!(
        calls_in(names, || Ok(queue.fill(&mut words, 0x0102_0304)?))?,
        [1, 0, 0, 0]
    );
    assert_eq!(
        calls_in(names, || Ok(queue.fill(&mut vectors, [1, 2, 3, 4])?))?,
        [0, 1, 1, 0]
    );
    assert_eq!(
        calls_in(names, || Ok(queue.fill(&mut vectors, [5, 6, 7, 8])?))?,
        [0, 1, 0, 0]
    );
    assert_eq!(queue.download(&vectors)?, [[5, 6, 7, 8]; 1000]);
    Ok(())
}

fn only_crossing_queues_takes_an_event() -> Result<()> {
    let (device, first, program) = gpu()?;
    let (second, bump) = (device.queue()?, program.kernel("bump")?);
    let mut counter = first.zeros::<u32>(1)?;
    let gate = hold_in_driver(&first)?;
    for (queue, events) in [(&first, 0), (&second, 1), (&second, 0)] {
        // SAFETY: there is one counter for the one item.
        let launch = || Ok(unsafe { queue.launch(&bump, Grid::new(1, 1), (&mut counter,)) }?);
        assert_eq!(
            calls_in(["cuEventRecord", "cuStreamWaitEvent"], launch)?,
            [events; 2]
        );
    }
    drop(gate);
    assert_eq!(second.download(&counter)?, [3]);
    Ok(())
}

fn a_shared_stream_reuses_its_events() -> Result<()> {
    let (_, queue, _) = gpu()?;
    queue.native()?;
    let [made, recorded] = calls_in(["cuEventCreate", "cuEventRecord"], || {
        for _ in 0..500 {
            let event = queue.record()?;
            while !event.is_finished()? {
                std::thread::yield_now();
            }
        }
        Ok(())
    })?;
    assert!(made < 100 && recorded >= 250, "{made} of {recorded}");
    Ok(())
}

fn a_long_wait_sleeps_in_the_driver() -> Result<()> {
    let (_, queue, _) = gpu()?;
    // The callback of a shared stream runs in the driver, and so stands for a long kernel.
    queue.native()?;
    queue.call_host(|| {
        while count("cuEventSynchronize") == 0 {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
    })?;
    queue.synchronize()?;
    assert_eq!(
        [count("cuEventSynchronize"), count("spinning waits")],
        [1, 0]
    );
    Ok(())
}

fn a_wait_lets_the_driver_print_only_if_an_image_has_its_printf() -> Result<()> {
    let (device, queue, _) = gpu()?;
    let mut buffer = device.alloc::<u32>(4)?;
    let mut waits = || {
        calls_in(["cuEventSynchronize"], || {
            queue.fill(&mut buffer, 1)?;
            let event = queue.record()?;
            while !event.is_finished()? {
                std::thread::yield_now();
            }
            queue.fill(&mut buffer, 2)?;
            Ok(queue.synchronize()?)
        })
    };
    // On a busy machine the second wait may sleep on an event.
    assert!(waits()?[0] <= 1);
    let ptx = ".version 8.0\n.target sm_80\n.address_size 64\n\
        .extern .func (.param .b32 result) vprintf(.param .b64 format, .param .b64 values);\n\
        .visible .entry empty() { ret; }";
    // SAFETY: the image has no constructor.
    let _program = unsafe { device.load(ptx.as_bytes()) }?;
    assert!(waits()?[0] >= 2);
    Ok(())
}

fn warm_pools_make_no_call() -> Result<()> {
    let (device, _queue, _program) = gpu()?;
    let round = || -> Result<()> {
        drop((device.alloc::<u8>(64 * MIB)?, device.alloc::<u8>(4096)?));
        drop((device.alloc_pinned::<u8>(MIB)?, device.queue()?));
        Ok(())
    };
    assert_eq!(
        calls_in(["cuMemAlloc", "cuMemHostAlloc", "cuStreamCreate"], round)?,
        [2, 1, 1]
    );
    assert_eq!(
        calls_in(["cu"], || (0..100).try_for_each(|_| round()))?,
        [0]
    );
    Ok(())
}

fn the_pool_is_bounded() -> Result<()> {
    let device = offload::Device::select("cuda")?;
    device.set_pool_limit(MemoryKind::Device, 8 * MIB)?;
    let blocks = (0..32)
        .map(|_| device.alloc::<u8>(MIB))
        .collect::<Result<Vec<_>, _>>()?;
    assert_eq!(count("device bytes"), 32 * MIB as u64);
    drop(blocks);
    assert!(falls_to("device bytes", 8 * MIB as u64));
    assert_eq!(device.pool_stats(MemoryKind::Device)?.cached_bytes, 8 * MIB);
    drop(device.alloc_pinned::<u8>(MIB)?);
    device.empty_pools()?;
    assert_eq!([count("device bytes"), count("pinned bytes")], [0, 0]);
    Ok(())
}

fn the_pool_is_emptied_before_memory_runs_out() -> Result<()> {
    let (device, queue, _) = gpu()?;
    // The block is cached while a fill still uses it.
    queue.call_host(|| std::thread::sleep(std::time::Duration::from_millis(50)))?;
    drop(queue.zeros::<u8>(16 * MIB)?);
    let large = device.alloc::<u8>(56 * MIB)?;
    assert_eq!([count("cuMemAlloc"), count("cuMemFree_v2")], [3, 1]);
    let error = device.alloc::<u8>(16 * MIB).unwrap_err();
    assert_error(
        &error,
        ErrorKind::OutOfMemory,
        &["cuMemAlloc_v2", "CUDA_ERROR_OUT_OF_MEMORY"],
    );
    drop(large);
    assert_eq!(
        queue.download(queue.zeros::<u8>(16 * MIB)?.slice(..2)?)?,
        [0, 0]
    );
    Ok(())
}

fn listing_starts_no_device() -> Result<()> {
    let runtime = Runtime::new();
    let device = runtime.select("cuda:1")?;
    let info = device.info();
    assert_eq!(
        (info.name.as_str(), info.target.processor()),
        ("Stand-in GPU 1", "sm_90")
    );
    assert_eq!(info.uid, "GPU-b1b1b1b1-b1b1-b1b1-b1b1-b1b1b1b1b1b1");
    assert_eq!(
        (info.driver_version.as_str(), info.memory_bytes),
        ("13.0", 4 << 30)
    );
    assert_eq!(info.limits.groups, [i32::MAX as u32, 65535, 65535]);
    assert_eq!(
        (info.limits.group_size, info.limits.shared_bytes),
        ([1024, 1024, 64], 227 << 10)
    );
    assert!(device.fits(&offload_conformance::fixture("conformance.offload")));
    assert_eq!(
        [
            count("cuInit"),
            count("cuDevicePrimaryCtx"),
            count("cuModule")
        ],
        [1, 0, 0]
    );
    Ok(())
}

fn managed_memory_is_pinned_where_the_host_could_not_touch_it() -> Result<()> {
    let (device, queue, _) = gpu()?;
    let (mut managed, mut copy) = (device.alloc_managed::<u64>(3)?, device.alloc::<u64>(3)?);
    queue.fill(&mut managed, 9)?;
    queue.write(managed.slice_mut(..1)?, &[8])?;
    queue.copy(&mut copy, &managed)?;
    assert_eq!(managed.as_slice()?, [8, 9, 9]);
    assert_eq!(queue.download(&copy)?, [8, 9, 9]);
    assert_eq!(count("cuMemAllocManaged"), 0);
    Ok(())
}
