//! Managed memory, which under HSA is the host's.

use crate::{gpu, load, restart_with};
use offload::{AmdgpuDriver, Grid, Result};

const BOARD_WITHOUT_ATOMICS: [(&str, &str); 2] = [
    ("AMD_RIG_PROCESSOR", "gfx1100"),
    ("AMD_RIG_PCIE_ATOMICS", "0"),
];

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
    if restart_with(|child| child.envs(BOARD_WITHOUT_ATOMICS)).is_some() {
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

pub fn a_board_without_atomics_is_named_once_a_kernel_gets_pinned_memory(
    driver: AmdgpuDriver,
) -> Result<()> {
    let log = tempfile::NamedTempFile::new().unwrap();
    if restart_with(|child| {
        child
            .envs(BOARD_WITHOUT_ATOMICS)
            .stderr(log.reopen().unwrap())
    })
    .is_some()
    {
        let log = std::fs::read_to_string(log).unwrap();
        let (before, after) = log.split_once("now with pinned memory").unwrap();
        let warnings = [before, after].map(|text| text.matches("no PCIe atomics").count());
        assert_eq!(warnings, [0, 1], "{log}");
        return Ok(());
    }
    let device = gpu(driver);
    let (queue, count) = (device.queue()?, load(&device, "work")?.kernel("count")?);
    let (mut own, mut pinned) = (queue.zeros::<u32>(1)?, device.alloc_pinned::<u32>(1)?);
    // SAFETY: the kernel updates one word.
    unsafe { queue.launch(&count, Grid::new(1, 1), (&mut own,)) }?;
    queue.copy(&mut pinned, &own)?;
    eprintln!("now with pinned memory");
    for _ in 0..2 {
        // SAFETY: as above.
        unsafe { queue.launch(&count, Grid::new(1, 1), (&mut pinned,)) }?;
    }
    queue.synchronize()
}
