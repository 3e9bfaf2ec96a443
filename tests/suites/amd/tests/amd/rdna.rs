//! gfx11 GPUs, whose waves have 32 lanes. Each case makes the rig a pair of gfx1100 cards.

use crate::{Case, cases, faults, gpu, kernels, load, one_item, queues, restart_with};
use offload::{AmdgpuDriver, Device, ErrorKind, Result};

pub(crate) const CASES: &[Case] = cases! {
    rdna::both_drivers_count_single_compute_units: BOTH, Rig;
    rdna::a_kernel_that_may_trap_runs: HSA, Rig;
    rdna::a_hostcall_is_refused_even_beside_a_trap: HSA, Rig;
    rdna::a_trap_reaches_every_waiter: HSA, Rig;
    rdna::waves_of_both_sizes_get_their_stack: BOTH, Rig;
    rdna::unoptimised_code_swaps_all_eight_bytes: HSA, Rig;
    rdna::cards_without_a_link_copy_to_each_other: BOTH, Rig;
};

fn on_gfx1100(driver: AmdgpuDriver, case: fn(AmdgpuDriver) -> Result<()>) -> Result<()> {
    if restart_with(|child| child.env("AMD_RIG_PROCESSOR", "gfx1100")).is_some() {
        return Ok(());
    }
    let device = gpu(driver);
    assert_eq!(device.target().processor(), "gfx1100");
    assert_eq!(device.info().warp_size, 32);
    case(driver)
}

/// Runs a kernel that takes a number and writes one.
fn run(device: &Device, image: &str, kernel: &str, value: u32) -> Result<u32> {
    let (queue, kernel) = (device.queue()?, load(device, image)?.kernel(kernel)?);
    let mut out = queue.zeros::<u32>(1)?;
    // SAFETY: the kernel writes one word.
    unsafe { queue.launch(&kernel, one_item(), (&mut out, value)) }?;
    Ok(queue.download(&out)?[0])
}

/// HIP itself counts them in pairs, unless its variable says otherwise.
pub fn both_drivers_count_single_compute_units(driver: AmdgpuDriver) -> Result<()> {
    for counts_pairs in ["1", "0"] {
        let variables = [
            ("AMD_RIG_PROCESSOR", "gfx1100"),
            ("GPU_ENABLE_WGP_MODE", counts_pairs),
        ];
        if restart_with(|child| child.envs(variables)).is_none() {
            let device = gpu(driver);
            let info = device.info();
            assert_eq!((info.compute_units, info.limits.items_per_unit), (4, 1024));
            break;
        }
    }
    Ok(())
}

pub fn a_kernel_that_may_trap_runs(driver: AmdgpuDriver) -> Result<()> {
    on_gfx1100(driver, |driver| {
        let device = gpu(driver);
        for image in ["traps", "traps-unoptimised"] {
            assert_eq!(run(&device, image, "checked", 14)?, 42, "{image}");
        }
        let error = run(&device, "traps", "checked", 0).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::DeviceLost, "{error}");
        Ok(())
    })
}

pub fn a_hostcall_is_refused_even_beside_a_trap(driver: AmdgpuDriver) -> Result<()> {
    on_gfx1100(driver, |driver| {
        let error = run(&gpu(driver), "traps-and-hostcall", "checked", 14).unwrap_err();
        assert!(error.to_string().contains("needs hostcall"), "{error}");
        kernels::hsa_refuses_only_kernels_that_need_a_service(driver)
    })
}

pub fn a_trap_reaches_every_waiter(driver: AmdgpuDriver) -> Result<()> {
    on_gfx1100(driver, faults::a_trap_reaches_every_waiter)
}

/// The scratch memory that served a wave of 32 lanes is half of what a wave of 64 needs.
pub fn waves_of_both_sizes_get_their_stack(driver: AmdgpuDriver) -> Result<()> {
    on_gfx1100(driver, |driver| {
        let device = gpu(driver);
        for image in ["calls", "calls-wave64", "calls"] {
            let expected = 1000 + (1..=60).sum::<u32>();
            assert_eq!(run(&device, image, "recurse", 60)?, expected, "{image}");
        }
        Ok(())
    })
}

pub fn unoptimised_code_swaps_all_eight_bytes(driver: AmdgpuDriver) -> Result<()> {
    const NUMBER: u64 = 0x0102_0304_0506_0708;
    on_gfx1100(driver, |driver| {
        let device = gpu(driver);
        let queue = device.queue()?;
        for image in ["swap-unoptimised", "swap-optnone", "swap-bitcode"] {
            let kernel = load(&device, image)?.kernel("swap")?;
            let mut number = queue.upload(&[NUMBER])?;
            // SAFETY: the kernel changes one number.
            unsafe { queue.launch(&kernel, one_item(), (&mut number,)) }?;
            assert_eq!(queue.download(&number)?, [NUMBER.swap_bytes()], "{image}");
        }
        Ok(())
    })
}

pub fn cards_without_a_link_copy_to_each_other(driver: AmdgpuDriver) -> Result<()> {
    on_gfx1100(driver, queues::peers_copy_buffers_and_variables)
}
