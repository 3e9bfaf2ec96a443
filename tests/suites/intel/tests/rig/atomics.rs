//! On a GPU that has no atomics on host memory, a launch that could do one there is refused.

use offload::{Device, ErrorKind, Grid, HostBuffer, Program, Result};
use offload_suite_intel::{gpu, image, isolated, load};

const LIKE_AN_A770: &[(&str, &str)] = &[("ZE_RIG_NO_HOST_ATOMICS", "1")];

/// Runs `test` with the optimised kernels, and with those that keep every value in memory.
fn with_each_build(test: impl Fn(&Device, &Program) -> Result<()>) {
    isolated(LIKE_AN_A770, || {
        let gpu = gpu();
        let builds = ["atomics.spv", "atomics-unoptimised.spv"];
        (builds.into_iter()).try_for_each(|name| test(&gpu, &load(&gpu, &image(name))?))
    });
}

/// Pinned, managed and registered memory that holds 1 and 2.
fn host_memory(gpu: &Device) -> Result<[HostBuffer<u32>; 3]> {
    let (pinned, managed) = (gpu.alloc_pinned(2)?, gpu.alloc_managed(2)?);
    let mut buffers = [pinned, managed, gpu.register(vec![0; 2])?];
    for buffer in &mut buffers {
        buffer.as_mut_slice()?.copy_from_slice(&[1, 2]);
    }
    Ok(buffers)
}

#[track_caller]
fn expect_refusal(launched: Result<()>) {
    let error = launched.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
    assert!(
        error.to_string().contains("no atomics on host memory"),
        "{error}"
    );
}

#[test]
fn host_memory_is_refused_only_for_the_parameters_of_atomics() {
    with_each_build(|gpu, program| {
        let (queue, grid) = (gpu.queue()?, Grid::cover(2, 2));
        for mut host in host_memory(gpu)? {
            let mut own = queue.zeros::<u32>(2)?;
            for name in ["by_parameter", "by_call"] {
                let kernel = program.kernel(name)?;
                unsafe { queue.launch(&kernel, grid, (&host, &mut own))? };
                expect_refusal(unsafe { queue.launch(&kernel, grid, (&own, &mut host)) });
            }
            let either = program.kernel("by_choice")?;
            expect_refusal(unsafe { queue.launch(&either, grid, (&mut host, &mut own)) });
            expect_refusal(unsafe { queue.launch(&either, grid, (&mut own, &mut host)) });
            assert_eq!(queue.download(&own)?, [4, 2]);
            assert_eq!(host.into_vec()?, [1, 2]);
        }
        Ok(())
    });
}

#[test]
fn atomics_on_a_variable_leave_host_memory_usable() {
    with_each_build(|gpu, program| {
        let (queue, kernel) = (gpu.queue()?, program.kernel("by_variable")?);
        for (value, mut host) in (7..).zip(host_memory(gpu)?) {
            unsafe { queue.launch(&kernel, Grid::cover(1, 1), (&mut host,))? };
            assert_eq!(host.into_vec()?, [value, 2]);
        }
        Ok(())
    });
}

#[test]
fn an_address_inside_a_struct_is_found() {
    with_each_build(|gpu, program| {
        let (queue, kernel) = (gpu.queue()?, program.kernel("by_struct")?);
        let add = |to: u64| unsafe { queue.launch(&kernel, Grid::cover(2, 2), ([to, 3],)) };
        let (own, pinned) = (queue.zeros::<u32>(1)?, gpu.alloc_pinned::<u32>(1)?);
        expect_refusal(add(pinned.slice(..)?.device_address()));
        add(own.device_address())?;
        assert_eq!(queue.download(&own)?, [6]);
        Ok(())
    });
}

#[test]
fn an_address_from_memory_is_refused_while_it_could_be_of_managed_memory() {
    with_each_build(|gpu, program| {
        let (queue, kernel) = (gpu.queue()?, program.kernel("by_table")?);
        let add = |to: u64| {
            let table = queue.upload(&[to])?;
            unsafe { queue.launch(&kernel, Grid::cover(2, 2), (&table,)) }
        };
        let (own, managed) = (queue.zeros::<u32>(1)?, gpu.alloc_managed::<u32>(1)?);
        expect_refusal(add(managed.slice(..)?.device_address()));
        drop(managed);
        gpu.synchronize()?;
        gpu.empty_pools()?;
        add(own.device_address())?;
        assert_eq!(queue.download(&own)?, [2]);
        Ok(())
    });
}

#[test]
fn a_gpu_with_those_atomics_runs_them() {
    isolated(crate::OLD_DRIVER, || {
        let gpu = gpu();
        let kernel = load(&gpu, &image("atomics.spv"))?.kernel("by_parameter")?;
        let [pinned, mut managed, _] = host_memory(&gpu)?;
        unsafe { (gpu.queue()?).launch(&kernel, Grid::cover(2, 2), (&pinned, &mut managed))? };
        assert_eq!(managed.as_slice()?, [3, 3]);
        Ok(())
    });
}
