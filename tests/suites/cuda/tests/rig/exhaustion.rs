//! Whatever the driver lacks memory for empties the pools and tries again.

use crate::stand_in::{configure, count};
use anyhow::Result;
use offload::{Device, ErrorKind, Grid, Kernel, MemoryKind, Queue};
use offload_suite_cuda::{Case, assert_error, case, gpu, hold};
use std::process::Command;

pub fn cases() -> Vec<Case> {
    vec![
        case!(a_load_empties_the_pools, |process, _| small_gpu(process)),
        case!(a_load_that_cannot_fit_is_out_of_memory, |process, _| {
            small_gpu(process)
        }),
        case!(a_kernel_lookup_empties_the_pools, |process, _| needs_room(
            process,
            "cuModuleGetFunction"
        )),
        case!(a_launch_empties_the_pools, |process, _| needs_room(
            process,
            "cuLaunchKernel"
        )),
        case!(
            a_launch_behind_a_callback_empties_the_pools,
            |process, _| needs_room(process, "cuLaunchKernel")
        ),
        case!(building_a_graph_empties_the_pools, |process, _| needs_room(
            process,
            "cuGraphInstantiate"
        )),
        case!(staging_empties_the_pools, |process, _| needs_room(
            process,
            "cuMemHostAlloc"
        )),
        case!(registering_empties_the_pools, |process, _| needs_room(
            process,
            "cuMemHostRegister"
        )),
        case!(making_a_queue_empties_the_pools, |process, _| needs_room(
            process,
            "cuStreamCreate"
        )),
    ]
}

/// More than half of the small GPU's memory.
const CACHED_BYTES: usize = 40 << 20;

fn small_gpu(process: &mut Command) -> Result<()> {
    configure(process, &[("MEMORY_MIB", "64")])
}

fn needs_room(process: &mut Command, call: &str) -> Result<()> {
    small_gpu(process)?;
    configure(process, &[("NEEDS_ROOM", call)])
}

/// Runs `action` while the pool holds most of the GPU's memory, and checks that this was given back.
fn with_a_full_pool<T>(device: &Device, action: impl FnOnce() -> Result<T>) -> Result<T> {
    device.set_pool_limit(MemoryKind::Device, 2 * CACHED_BYTES)?;
    drop(device.alloc::<u8>(CACHED_BYTES)?);
    assert!(count("device bytes") >= CACHED_BYTES as u64);
    let value = action()?;
    assert!(count("device bytes") < CACHED_BYTES as u64);
    Ok(value)
}

/// Checks that `bump` runs on `queue`, and runs once. `before_the_wait` follows the launch.
fn check_bump(queue: &Queue, bump: &Kernel, before_the_wait: impl FnOnce()) -> Result<()> {
    let mut counter = queue.filled(1, 41_u32)?;
    // SAFETY: there is one counter for the one item.
    unsafe { queue.launch(bump, Grid::new(1, 1), (&mut counter,)) }?;
    before_the_wait();
    assert_eq!(queue.download(&counter)?, [42]);
    Ok(())
}

/// Loads a module with a variable, `large`, that starts with a 7.
fn load_variable(device: &Device, bytes: usize) -> offload::Result<offload::Program> {
    let ptx = format!(
        ".version 6.0\n.target sm_60\n.address_size 64\n\
         .visible .global .align 4 .b8 large[{bytes}] = {{7}};\n\
         .visible .entry nothing()\n{{\nret;\n}}\n"
    );
    // SAFETY: it has no constructors.
    unsafe { device.load(ptx.as_bytes()) }
}

fn a_load_empties_the_pools() -> Result<()> {
    let (device, queue, _) = gpu()?;
    let program = with_a_full_pool(&device, || Ok(load_variable(&device, 32 << 20)?))?;
    assert_eq!(
        queue.download(program.global::<u8>("large")?.slice(..2)?)?,
        [7, 0]
    );
    Ok(())
}

fn a_load_that_cannot_fit_is_out_of_memory() -> Result<()> {
    let (device, queue, program) = gpu()?;
    let error = with_a_full_pool(
        &device,
        || Ok(load_variable(&device, 80 << 20).unwrap_err()),
    )?;
    assert_error(
        &error,
        ErrorKind::OutOfMemory,
        &["CUDA_ERROR_OUT_OF_MEMORY"],
    );
    check_bump(&queue, &program.kernel("bump")?, || ())
}

fn a_kernel_lookup_empties_the_pools() -> Result<()> {
    let (device, queue, program) = gpu()?;
    let bump = with_a_full_pool(&device, || Ok(program.kernel("bump")?))?;
    check_bump(&queue, &bump, || ())
}

fn a_launch_empties_the_pools() -> Result<()> {
    let (device, queue, program) = gpu()?;
    let bump = program.kernel("bump")?;
    with_a_full_pool(&device, || check_bump(&queue, &bump, || ()))
}

fn a_launch_behind_a_callback_empties_the_pools() -> Result<()> {
    let (device, queue, program) = gpu()?;
    let bump = program.kernel("bump")?;
    with_a_full_pool(&device, || {
        let gate = hold(&queue)?;
        check_bump(&queue, &bump, || gate.send(()).expect("no call waited"))
    })
}

fn building_a_graph_empties_the_pools() -> Result<()> {
    let (device, queue, program) = gpu()?;
    let (mut counter, mut recording) = (queue.filled(1, 41_u32)?, device.record_graph()?);
    recording.launch(&program.kernel("bump")?, Grid::new(1, 1), (&mut counter,))?;
    with_a_full_pool(&device, || {
        // SAFETY: there is one counter for the one item.
        unsafe { recording.build()?.replay(&queue) }?;
        assert_eq!(queue.download(&counter)?, [42]);
        Ok(())
    })
}

fn staging_empties_the_pools() -> Result<()> {
    let (device, queue, _) = gpu()?;
    let words = Vec::from_iter(0..1_u32 << 20);
    let found = with_a_full_pool(&device, || Ok(queue.download(&queue.upload(&words)?)?))?;
    assert!(found == words);
    Ok(())
}

fn registering_empties_the_pools() -> Result<()> {
    let (device, queue, _) = gpu()?;
    let registered = with_a_full_pool(&device, || Ok(device.register(vec![5_u32; 4])?))?;
    let mut copy = device.alloc::<u32>(4)?;
    queue.copy(&mut copy, &registered)?;
    assert_eq!(queue.download(&copy)?, [5; 4]);
    Ok(())
}

fn making_a_queue_empties_the_pools() -> Result<()> {
    // The first queue is kept, or else the second would get its stream.
    let (device, _first, program) = gpu()?;
    let bump = program.kernel("bump")?;
    with_a_full_pool(&device, || check_bump(&device.queue()?, &bump, || ()))
}
