//! Launches whose stacks need memory that the GPU hardly has.

use crate::queues::{Spinner, hold};
use crate::{gpu, load, one_item};
use offload::{AmdgpuDriver, Buffer, Device, ErrorKind, Grid, Kernel, Queue, Result};
use std::thread;
use std::time::Duration;

/// Launches `recurse` with more waves than ROCr's reserve holds at the largest stack.
struct Recursion {
    queue: Queue,
    kernel: Kernel,
    out: Buffer<u32>,
}

impl Recursion {
    fn new(device: &Device) -> Result<Self> {
        let (queue, kernel) = (device.queue()?, load(device, "calls")?.kernel("recurse")?);
        device.set_stack_bytes(130_000)?;
        let out = queue.upload(&[0])?;
        Ok(Self { queue, kernel, out })
    }

    fn launch(&mut self, grid: Grid, depth: u32) -> Result<()> {
        // SAFETY: every work-item writes the same value to one word.
        unsafe { (self.queue).launch(&self.kernel, grid, (&mut self.out, depth)) }
    }

    fn launch_many(&mut self) -> Result<()> {
        self.launch(Grid::new(32, 64), 2)
    }

    fn expect(&self, depth: u32) -> Result<()> {
        let expected = 1000 + (1..=depth).sum::<u32>();
        assert_eq!(self.queue.download(&self.out)?, [expected]);
        Ok(())
    }
}

/// Allocates until less than 16 MiB are free.
fn exhaust(device: &Device) -> Vec<Buffer<u8>> {
    let blocks = |shift: u32| std::iter::from_fn(move || device.alloc(1 << shift).ok());
    (24..32).rev().flat_map(blocks).collect()
}

pub fn cached_blocks_make_room(driver: AmdgpuDriver) -> Result<()> {
    let device = gpu(driver);
    let mut recursion = Recursion::new(&device)?;
    let mut large = device.alloc::<u32>(1 << 14)?;
    // A fill holds the queue, so that the second round's launch goes through the backlog.
    for follows_fill in [false, true] {
        let (cached, _rest) = (device.alloc::<u8>(64 << 20)?, exhaust(&device));
        drop(cached);
        if follows_fill {
            recursion.queue.write(&mut recursion.out, &[0])?;
            recursion.queue.fill(&mut large, 1)?;
        }
        recursion.launch_many()?;
        recursion.expect(2)?;
    }
    Ok(())
}

pub fn a_full_gpu_refuses_the_launch_until_the_stack_is_lowered(
    driver: AmdgpuDriver,
) -> Result<()> {
    let device = gpu(driver);
    let mut recursion = Recursion::new(&device)?;
    let (spare, _rest) = (device.alloc::<u8>(4 << 20)?, exhaust(&device));
    drop(spare);
    let error = recursion.launch_many().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}");
    assert!(error.to_string().contains("set_stack_bytes"), "{error}");
    device.set_stack_bytes(1000)?;
    assert_eq!(device.stack_bytes()?, 1008);
    recursion.launch_many()?;
    recursion.expect(2)
}

/// Runs `work`, and calls `release` once that has had time to finish if it does not wait.
fn release_during<T: Send>(work: impl FnOnce() -> T + Send, release: impl FnOnce()) -> T {
    thread::scope(|scope| {
        let worker = scope.spawn(work);
        thread::sleep(Duration::from_millis(300));
        release();
        worker.join().unwrap()
    })
}

pub fn an_allocation_leaves_a_queued_launch_its_room(driver: AmdgpuDriver) -> Result<()> {
    let device = gpu(driver);
    let mut recursion = Recursion::new(&device)?;
    let spinner = Spinner::start(&recursion.queue)?;
    recursion.launch_many()?;
    let _all = release_during(|| exhaust(&device), || spinner.release());
    recursion.expect(2)
}

pub fn a_queued_launch_keeps_its_stack(driver: AmdgpuDriver) -> Result<()> {
    let device = gpu(driver);
    let mut recursion = Recursion::new(&device)?;
    let held = hold(&recursion.queue)?;
    recursion.launch(one_item(), 1000)?;
    release_during(|| device.set_stack_bytes(256), || drop(held))?;
    assert_eq!(device.stack_bytes()?, 256);
    recursion.expect(1000)
}

/// ROCr keeps small blocks that were freed, and counts them as free, but makes no scratch memory of them.
pub fn blocks_that_rocr_has_cached_make_room(driver: AmdgpuDriver) -> Result<()> {
    let device = gpu(driver);
    let mut recursion = Recursion::new(&device)?;
    let small = || Result::<Vec<_>>::from_iter((0..40).map(|_| device.alloc::<u8>(2 << 20)));
    let (_kept, freed) = (small()?, small()?);
    let _rest = exhaust(&device);
    drop(freed);
    device.empty_pools()?;
    recursion.launch_many()?;
    recursion.expect(2)
}
