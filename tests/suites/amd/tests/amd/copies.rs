//! Copies and fills that must not wait inside ROCr.

use crate::queues::Spinner;
use crate::shim::Shim;
use crate::{gpu, gpus, restart_with};
use offload::{AmdgpuDriver, BoxLayout, Device, HostBuffer, Queue, Result};
use std::thread;
use std::time::Duration;

const FILL: &str = "hsa_amd_memory_fill";
/// The words of a copy that is large after [`restart_with_small_kernel_copies`].
const WORDS: usize = 16;

/// ROCr then runs even short copies as kernels, which the rig finishes sooner than long ones.
fn restart_with_small_kernel_copies() -> bool {
    restart_with(|child| child.env("HSA_FORCE_SDMA_SIZE", (4 * WORDS).to_string())).is_some()
}

/// Pinned memory whose first `WORDS` words count from 1, with room for `copies` copies of them.
fn chain(device: &Device, copies: usize) -> Result<[HostBuffer<u32>; 2]> {
    let mut buffers = [
        device.alloc_pinned(WORDS)?,
        device.alloc_pinned(copies * WORDS)?,
    ];
    (buffers[0].as_mut_slice()?).copy_from_slice(&Vec::from_iter(1..=WORDS as u32));
    buffers[1].as_mut_slice()?.fill(0);
    Ok(buffers)
}

/// Adds `copies` copies within the host behind a running kernel, and then one on another queue.
/// The case hangs if any of those calls waits for the kernel.
fn copy_behind_a_kernel(device: &Device, copies: usize) -> Result<()> {
    let queues: [Queue; 2] = [device.queue()?, device.queue()?];
    let mut buffers = [chain(device, copies)?, chain(device, 1)?];
    let spinner = Spinner::start(&queues[0])?;
    for (queue, [from, to]) in queues.iter().zip(&mut buffers) {
        for start in (0..to.len()).step_by(WORDS) {
            queue.copy(to.slice_mut(start..start + WORDS)?, &*from)?;
        }
    }
    spinner.release();
    for [from, to] in &buffers {
        assert_eq!(to.as_slice()?, from.as_slice()?.repeat(to.len() / WORDS));
    }
    Ok(())
}

pub fn large_ones_behind_a_kernel_block_no_caller(driver: AmdgpuDriver) -> Result<()> {
    if restart_with_small_kernel_copies() {
        return Ok(());
    }
    copy_behind_a_kernel(&gpu(driver), 80)
}

pub fn more_than_a_queue_has_signals_block_no_caller(driver: AmdgpuDriver) -> Result<()> {
    copy_behind_a_kernel(&gpu(driver), 600)
}

pub fn without_engines_none_blocks_its_caller(driver: AmdgpuDriver) -> Result<()> {
    const ROWS: usize = 40;
    if restart_with(|child| child.env("HSA_ENABLE_SDMA", "0")).is_some() {
        return Ok(());
    }
    let device = gpu(driver);
    let (queue, other) = (device.queue()?, device.queue()?);
    let values = Vec::from_iter(0..2 * ROWS as u32);
    let (from, mut uploaded) = (other.upload(&values)?, device.alloc::<u32>(2 * ROWS)?);
    let mut pinned = device.alloc_pinned::<u32>(2 * ROWS)?;
    pinned.as_mut_slice()?.copy_from_slice(&values);
    let mut column = device.alloc_pinned::<u32>(ROWS)?;
    let spinners = [Spinner::start(&queue)?, Spinner::start(&other)?];
    for place in (0..2 * ROWS).map(|index| index..=index) {
        queue.copy(uploaded.slice_mut(place.clone())?, pinned.slice(place)?)?;
    }
    let every_second = BoxLayout::pitched([1, ROWS], 2, 0)?;
    other.copy_box(&mut column, BoxLayout::new([1, ROWS]), &from, every_second)?;
    spinners.iter().for_each(Spinner::release);
    assert_eq!(queue.download(&uploaded)?, values);
    assert!(column.as_slice()?.iter().eq(values.iter().step_by(2)));
    Ok(())
}

/// ROCr's fill keeps a core busy for as long as it waits.
pub fn a_fill_sleeps_behind_another_queue_s_copy(driver: AmdgpuDriver) -> Result<()> {
    if restart_with_small_kernel_copies() {
        return Ok(());
    }
    let shim = Shim::install(driver, "");
    let device = gpu(driver);
    let (copier, filler) = (device.queue()?, device.queue()?);
    let ([from, mut to], mut filled) = (chain(&device, 1)?, device.alloc::<u32>(1 << 14)?);
    let spinner = Spinner::start(&copier)?;
    copier.copy(&mut to, &from)?;
    filler.fill(&mut filled, 7)?;
    // This gives the queue's thread time to make the call, which it must not.
    thread::sleep(Duration::from_millis(200));
    let early_fills = shim.calls(FILL);
    spinner.release();
    assert!(filler.download(&filled)? == [7; 1 << 14]);
    assert_eq!([early_fills, shim.calls(FILL)], [0, 1]);
    Ok(())
}

/// ROCr's fill would run on the first GPU.
pub fn host_memory_is_filled_by_the_queue_s_own_gpu(driver: AmdgpuDriver) -> Result<()> {
    const LEN: usize = 40_000;
    let shim = Shim::install(driver, "");
    let device = &gpus(driver)[1];
    let (queue, mut managed) = (device.queue()?, device.alloc_managed::<u32>(LEN)?);
    queue.fill(&mut managed, 0x0102_0304)?;
    assert!(managed.as_slice()? == [0x0102_0304; LEN]);
    // Another library's host memory passes for the device's.
    // SAFETY: the GPU reaches these words, and the buffer owns them.
    let mut adopted =
        unsafe { device.adopt_buffer::<u32>(managed.device_address(), LEN, managed) }?;
    queue.fill(&mut adopted, 0x0506_0708)?;
    assert!(queue.download(&adopted)? == [0x0506_0708; LEN]);
    assert_eq!(shim.calls(FILL), 0);
    Ok(())
}
