//! Calls that must not wait for a kernel that they do not depend on.

use crate::{Case, case, gpu, kernels};
use anyhow::{Result, ensure};
use offload::{Device, Grid, HostBuffer, Kernel, MemoryKind, Queue, RawPointer};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

pub fn cases() -> Vec<Case> {
    vec![
        case!(dropping_an_idle_buffer_stalls_no_queue),
        case!(dropping_a_registered_vector_stalls_no_queue),
        case!(dropping_a_program_stalls_no_queue),
        case!(batches_run_beside_a_long_kernel),
        case!(a_read_does_not_wait_for_a_later_kernel),
    ]
}

/// Only a failing case lets the kernel spin this long.
const PATIENCE: Duration = Duration::from_secs(10);

/// It runs until the word that it is given is not 0.
const SPIN: &str = "
.version 6.0
.target sm_60
.address_size 64
.visible .entry spin(.param .u64 flag)
{
    .reg .u64 address;
    .reg .u32 value;
    .reg .pred is_zero;
    ld.param.u64 address, [flag];
again:
    ld.volatile.u32 value, [address];
    setp.eq.u32 is_zero, value, 0;
    @is_zero bra again;
    ret;
}
";

/// A long kernel and a queue for other work, with all that they need made beforehand.
struct Scene {
    device: Device,
    busy: Queue,
    other: Queue,
    spin: Kernel,
    bump: Kernel,
    flag: HostBuffer<u32>,
}

impl Scene {
    fn new() -> Result<Self> {
        let (device, busy, program) = gpu()?;
        // SAFETY: it has no constructors.
        let spin = unsafe { device.load(SPIN.as_bytes()) }?.kernel("spin")?;
        let scene = Self {
            other: device.queue()?,
            flag: device.alloc_pinned(1)?,
            bump: program.kernel("bump")?,
            device,
            busy,
            spin,
        };
        // A driver may wait for the device on a kernel's first launch.
        let mut counter = scene.other.zeros::<u32>(1)?;
        scene.bump(&mut counter)?;
        assert_eq!(scene.other.download(&counter)?, [1]);
        Ok(scene)
    }

    fn bump(&self, counter: &mut offload::Buffer<u32>) -> Result<()> {
        // SAFETY: there is one counter for the one item.
        Ok(unsafe { self.other.launch(&self.bump, Grid::new(1, 1), (counter,)) }?)
    }

    /// Runs `calls` while the kernel spins on the busy queue, and checks that they did not wait for it.
    fn while_spinning(&mut self, calls: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        let word = self.flag.as_mut_slice()?.as_mut_ptr();
        // SAFETY: the buffer outlives this call, in which the host uses it only through this.
        let flag = unsafe { AtomicU32::from_ptr(word) };
        flag.store(0, Ordering::SeqCst);
        let address = RawPointer(self.flag.device_address());
        // SAFETY: the kernel only reads the flag, and is waited for below.
        unsafe { self.busy.launch(&self.spin, Grid::new(1, 1), (address,)) }?;
        let (done, is_done) = mpsc::channel();
        let (outcome, was_in_time) = thread::scope(|scope| {
            let releaser = scope.spawn(move || {
                let was_in_time = is_done.recv_timeout(PATIENCE).is_ok();
                flag.store(1, Ordering::SeqCst);
                was_in_time
            });
            let outcome = calls(self);
            _ = done.send(());
            (outcome, releaser.join().expect("it does not panic"))
        });
        self.busy.synchronize()?;
        ensure!(was_in_time, "a call waited for the long kernel");
        outcome
    }

    fn check_that_a_drop_stalls_no_queue<T>(&mut self, idle: T) -> Result<()> {
        let mut counter = self.other.zeros::<u32>(1)?;
        self.device.synchronize()?;
        self.while_spinning(|scene| {
            drop(idle);
            for round in 1..=5 {
                // A free on another thread gets the time to begin.
                thread::sleep(Duration::from_millis(40));
                scene.bump(&mut counter)?;
                assert_eq!(scene.other.download(&counter)?, [round]);
            }
            Ok(())
        })
    }
}

fn dropping_an_idle_buffer_stalls_no_queue() -> Result<()> {
    let mut scene = Scene::new()?;
    scene.device.set_pool_limit(MemoryKind::Device, 1 << 20)?;
    let buffer = scene.other.zeros::<u8>(8 << 20)?;
    scene.check_that_a_drop_stalls_no_queue(buffer)
}

fn dropping_a_registered_vector_stalls_no_queue() -> Result<()> {
    let mut scene = Scene::new()?;
    let registered = scene.device.register(vec![1_u8; 1 << 20])?;
    scene.check_that_a_drop_stalls_no_queue(registered)
}

fn dropping_a_program_stalls_no_queue() -> Result<()> {
    let mut scene = Scene::new()?;
    let program = kernels(&scene.device)?;
    scene.check_that_a_drop_stalls_no_queue(program)
}

fn a_read_does_not_wait_for_a_later_kernel() -> Result<()> {
    let mut scene = Scene::new()?;
    // The long kernel's own first launch may wait for the work before it, which would hide the fault.
    scene.while_spinning(|_| Ok(()))?;
    let mut pinned = scene.device.alloc_pinned::<u32>(4)?;
    let (downloaded, mut counter) = (scene.busy.filled(4, 2_u32)?, scene.busy.filled(1, 3_u32)?);
    scene.busy.fill(&mut pinned, 1)?;
    scene.while_spinning(|scene| {
        assert_eq!(pinned.as_slice()?, [1; 4]);
        assert_eq!(scene.other.download(&downloaded)?, [2; 4]);
        scene.bump(&mut counter)?;
        assert_eq!(scene.other.download(&counter)?, [4]);
        Ok(())
    })
}

fn batches_run_beside_a_long_kernel() -> Result<()> {
    let mut scene = Scene::new()?;
    let mut counter = scene.other.zeros::<u32>(1)?;
    scene.other.set_batching(true);
    scene.while_spinning(|scene| {
        for round in 1..=10 {
            crate::bump_often(&scene.other, &scene.bump, &mut counter, 500)?;
            assert_eq!(scene.other.download(&counter)?, [500 * round]);
        }
        Ok(())
    })
}
