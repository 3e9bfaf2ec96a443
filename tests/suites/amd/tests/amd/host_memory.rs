//! Managed memory, which under HSA is the host's.

use crate::{gpu, load, restart_with};
use offload::{AmdgpuDriver, Grid, Result};

/// An APU's own memory can be a small part of the host's.
pub fn managed_memory_may_exceed_the_gpu_s(driver: AmdgpuDriver) -> Result<()> {
    let device = gpu(driver);
    let bytes = device.info().memory_bytes as usize;
    let (queue, mut managed) = (device.queue()?, device.alloc_managed::<u8>(bytes + 3)?);
    queue.fill(managed.slice_mut(bytes..)?, 9)?;
    assert_eq!(managed.as_slice()?[bytes..], [9; 3]);
    Ok(())
}

pub fn managed_memory_has_atomics_on_a_board_without_them(driver: AmdgpuDriver) -> Result<()> {
    let board = [
        ("AMD_RIG_PROCESSOR", "gfx1100"),
        ("AMD_RIG_PCIE_ATOMICS", "0"),
    ];
    if restart_with(|child| child.envs(board)).is_some() {
        assert!(!gpu(driver).drops_pinned_atomics());
        return Ok(());
    }
    let device = gpu(driver);
    assert!(device.drops_pinned_atomics());
    let (queue, count) = (device.queue()?, load(&device, "work")?.kernel("count")?);
    let mut managed = device.alloc_managed::<u32>(20_000)?;
    queue.fill(&mut managed, 7)?;
    // SAFETY: the kernel updates one word.
    unsafe { queue.launch(&count, Grid::new(2, 40), (&mut managed,)) }?;
    let mut expected = vec![7; 20_000];
    expected[0] += 80;
    assert!(managed.as_slice()? == expected);
    Ok(())
}
