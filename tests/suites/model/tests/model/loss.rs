//! Random work on a device that is lost meanwhile. Each operation gives the right bytes or `DeviceLost`.
//!
//! It runs in a process of its own, since a fault may lose all of a driver's devices.

use crate::worker::Worker;
use crate::world::World;
use crate::{PATIENCE, Settings, fault};
use libtest_mimic::{Completion, Failed};
use offload::{Device, ErrorKind, Result, Runtime};
use std::process::Command;
use std::sync::atomic::Ordering;
use std::thread;
use std::time::Duration;

/// Names the device that the child is to lose.
pub const VICTIM: &str = "OFFLOAD_MODEL_VICTIM";
/// A thread stops after this many of its operations have failed.
const FAILURES: u32 = 200;
/// The operations on the CPU during the loss, and again after it.
const CPU_OPERATIONS: u64 = 150;

/// Runs [`lose`] in a child.
pub fn in_a_child(device: &Device, settings: Settings) -> Result<Completion, Failed> {
    if let Some(obstacle) = fault::obstacle(device) {
        return Ok(Completion::ignored_with(obstacle));
    }
    let status = Command::new(std::env::current_exe()?)
        .env(VICTIM, device.to_string())
        .env("OFFLOAD_MODEL_SEED", settings.seed.to_string())
        .status()?;
    match status.success() {
        true => Ok(Completion::Completed),
        false => Err(format!("the child ended with {status}\nwith {settings}").into()),
    }
}

/// The value, or `None` if the device is lost. Any other error stays one.
fn unless_lost<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::DeviceLost => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// Goes on after the loss for as long as the worker has buffers, since it can make no new ones.
fn work_through_the_loss(mut worker: Worker<'_>) -> Result<()> {
    let mut failures = 0;
    while failures < FAILURES {
        unless_lost(worker.make_buffers())?;
        if !worker.has_enough_buffers() {
            break;
        }
        failures += u32::from(unless_lost(worker.operate())?.is_none());
    }
    unless_lost(worker.check()).map(drop)
}

pub fn lose(selector: &str, settings: Settings) -> Result<()> {
    // SAFETY: it only arms a timer, whose signal ends a run that hangs.
    unsafe { libc::alarm(2 * PATIENCE.as_secs() as u32) };
    let (runtime, mut seeds) = (Runtime::new(), fastrand::Rng::with_seed(settings.seed));
    let (device, cpu) = (runtime.select(selector)?, runtime.select("cpu")?);
    let (doomed, spared) = (
        &World::of(&device, &[], true)?,
        &World::of(&cpu, &[], true)?,
    );
    let old = device.queue()?.upload(&[1_u8, 2, 3])?;
    let (before_the_fault, cpu_seed) = (seeds.u64(100..400), seeds.fork());
    thread::scope(|scope| {
        let start = |_| {
            let rng = seeds.fork();
            scope.spawn(move || work_through_the_loss(Worker::new(doomed, rng)))
        };
        let mut threads: Vec<_> = (0..settings.threads).map(start).collect();
        while doomed.done.load(Ordering::Relaxed) < before_the_fault {
            if threads.iter().any(|thread| thread.is_finished()) {
                break;
            }
            thread::sleep(Duration::from_millis(1));
        }
        let has_ended_early = threads.iter().any(|thread| thread.is_finished());
        threads.push(scope.spawn(|| Worker::new(spared, cpu_seed).run(CPU_OPERATIONS)));
        let survived = unless_lost(fault::cause(&doomed.sites[0]))?;
        assert!(survived.is_none(), "the fault was not reported");
        for thread in threads {
            thread.join().expect("the device and the model agree")?;
        }
        assert!(!has_ended_early, "the device was lost before the fault");
        Result::<()>::Ok(())
    })?;
    assert!(unless_lost(device.synchronize())?.is_none());
    Worker::new(spared, seeds.fork()).run(CPU_OPERATIONS)?;
    spared.clear()?;

    let (queue, mut copy) = (cpu.queue()?, cpu.alloc::<u8>(3)?);
    let copied = (queue.copy(&mut copy, &old)).and_then(|()| queue.download(&copy));
    if let Some(bytes) = unless_lost(copied)? {
        assert_eq!(bytes, [1, 2, 3]);
    }
    Ok(())
}
