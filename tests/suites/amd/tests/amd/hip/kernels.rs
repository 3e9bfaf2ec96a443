//! What HIP gives a kernel: the hostcall buffer and a stack.

use crate::shim::{Shim, open_hip};
use crate::{gpu, load, one_item, restart_with};
use offload::{AmdgpuDriver, Device, ErrorKind, Program, Result};

/// Runs a kernel that has a dynamic stack, and declares every hidden parameter.
fn expect_recursion(program: &Program) -> Result<()> {
    let queue = program.device().queue()?;
    let mut out = queue.zeros::<u32>(1)?;
    // SAFETY: the kernel writes one word.
    unsafe { queue.launch(&program.kernel("recurse")?, one_item(), (&mut out, 4_u32)) }?;
    assert_eq!(queue.download(&out)?, [1010]);
    Ok(())
}

/// Runs the case again on a gfx1100 without PCIe atomics, unless this is that run.
fn restart_without_atomics() -> bool {
    let board = [
        ("AMD_RIG_PROCESSOR", "gfx1100"),
        ("AMD_RIG_PCIE_ATOMICS", "0"),
    ];
    restart_with(|child| child.envs(board)).is_some()
}

/// HIP makes it so by itself on the rig, whose kernel driver moves no pages. So this counts the call.
pub fn without_atomics_managed_memory_is_coarse_grained(driver: AmdgpuDriver) -> Result<()> {
    let expected = usize::from(!restart_without_atomics());
    let shim = Shim::install(driver, "");
    gpu(driver).alloc_managed::<u32>(1)?;
    assert_eq!(shim.calls("hipMemAdvise"), expected);
    Ok(())
}

pub fn without_atomics_only_a_real_hostcall_is_refused(driver: AmdgpuDriver) -> Result<()> {
    if restart_without_atomics() {
        return Ok(());
    }
    let device = gpu(driver);
    expect_recursion(&load(&device, "calls")?)?;
    for (image, kernel) in [
        ("services", "hostcall"),
        ("services", "indirect_hostcall"),
        ("printf", "greet"),
    ] {
        let error = load(&device, image)?.kernel(kernel).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
        for word in [kernel, "hostcall", "PCIe atomics"] {
            assert!(error.to_string().contains(word), "{error}");
        }
    }
    Ok(())
}

/// The first GPU's limit, as another library sees it.
fn stack_limit() -> usize {
    const HIP_LIMIT_STACK_SIZE: u32 = 0;
    let (hip, mut limit) = (open_hip(), 0);
    // SAFETY: this is the function's type.
    let status = unsafe {
        let get = hip.get::<unsafe extern "C" fn(&mut usize, u32) -> u32>("hipDeviceGetLimit");
        get.unwrap()(&mut limit, HIP_LIMIT_STACK_SIZE)
    };
    assert_eq!(status, 0);
    limit
}

pub fn the_stack_limit_follows_what_kernels_need(driver: AmdgpuDriver) -> Result<()> {
    // Each device has a runtime of its own, and both drive the first GPU.
    let devices: [Device; 2] = [gpu(driver), gpu(driver)];
    let at_first = stack_limit();
    load(&devices[0], "work")?.kernel("fold")?;
    assert_eq!(stack_limit(), at_first);

    let programs = [load(&devices[0], "calls")?, load(&devices[1], "calls")?];
    assert!(stack_limit() >= 16 << 10);
    devices[0].set_stack_bytes(2048)?;
    assert!(stack_limit() >= 16 << 10, "the other runtime needs it");
    devices[1].set_stack_bytes(2048)?;
    assert!((2048..4096).contains(&stack_limit()));
    programs.iter().try_for_each(expect_recursion)?;
    devices.iter().try_for_each(|it| it.set_stack_bytes(16))?;
    assert_eq!(stack_limit(), at_first);
    Ok(())
}
