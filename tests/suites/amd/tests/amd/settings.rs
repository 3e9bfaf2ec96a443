//! The sizes of the stack and the heap.

use crate::shim::open_hip;
use crate::{gpu, load, one_item};
use offload::{AmdgpuDriver, ErrorKind, Result};

pub fn a_larger_stack_reaches_a_kernel_that_was_looked_up(driver: AmdgpuDriver) -> Result<()> {
    // A frame holds 32 bytes of locals alone, so these calls overrun the default stack.
    const DEPTH: u32 = 1000;
    let device = gpu(driver);
    let (queue, kernel) = (device.queue()?, load(&device, "calls")?.kernel("recurse")?);
    assert_eq!(device.stack_bytes()?, 16 << 10);
    device.set_stack_bytes(100_001)?;
    let error = device.set_stack_bytes(128 << 10).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidArgument, "{error}");
    assert!(error.to_string().contains("at most 131056"), "{error}");
    assert_eq!(device.stack_bytes()?, 100_016);

    let mut out = queue.zeros::<u32>(1)?;
    // SAFETY: the kernel writes one word.
    unsafe { queue.launch(&kernel, one_item(), (&mut out, DEPTH)) }?;
    assert_eq!(queue.download(&out)?, [1000 + (1..=DEPTH).sum::<u32>()]);
    Ok(())
}

/// The rig's HIP is either 6.3 or one that has large stacks.
pub fn hip_refuses_a_stack_that_it_would_cut_short(driver: AmdgpuDriver) -> Result<()> {
    let device = gpu(driver);
    if !device.info().driver_version.starts_with("HIP 6.3") {
        device.set_stack_bytes(32 << 10)?;
        assert_eq!(device.stack_bytes()?, 32 << 10);
        return Ok(());
    }
    device.set_stack_bytes(16 << 10)?;
    let error = device.set_stack_bytes((16 << 10) + 1).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
    assert!(error.to_string().contains("at most 16384"), "{error}");
    assert_eq!(device.stack_bytes()?, 16 << 10);
    Ok(())
}

pub fn hip_is_told_of_the_heap(driver: AmdgpuDriver) -> Result<()> {
    const HIP_LIMIT_MALLOC_HEAP_SIZE: u32 = 2;
    let device = gpu(driver);
    device.set_heap_bytes(20 << 20)?;
    device.set_heap_bytes(1)?;
    let mut limit = 0;
    // SAFETY: this is the function's type.
    let status = unsafe {
        let hip = open_hip();
        let get = hip.get::<unsafe extern "C" fn(&mut usize, u32) -> u32>("hipDeviceGetLimit");
        get.unwrap()(&mut limit, HIP_LIMIT_MALLOC_HEAP_SIZE)
    };
    assert_eq!((status, limit), (0, 20 << 20));
    assert_eq!(device.heap_bytes()?, limit);
    Ok(())
}
