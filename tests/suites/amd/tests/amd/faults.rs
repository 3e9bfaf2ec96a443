//! Kernels that fault. Left to itself, ROCr would end the process.

use crate::queues::{Folder, Spinner};
use crate::{folded, gpus, load, one_item, runtime};
use offload::{AmdgpuDriver, Arguments, Device, ErrorKind, Result};
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::{env, thread};

const SIGABRT: i32 = 6;

#[track_caller]
fn expect_lost<T>(result: Result<T>, words: &str) {
    let error = result.err().expect("the device should be lost");
    assert_eq!(error.kind(), ErrorKind::DeviceLost, "{error}");
    assert!(
        error.to_string().contains(words),
        "{words:?} is missing from: {error}"
    );
}

/// A queue on which `kernel` will run once the spinner is released.
fn doomed(device: &Device, kernel: &str, arguments: impl Arguments) -> Result<(Folder, Spinner)> {
    let (folder, kernel) = (Folder::new(device)?, load(device, "work")?.kernel(kernel)?);
    let spinner = Spinner::start(&folder.queue)?;
    // SAFETY: the GPU stops the kernel before it changes anything.
    unsafe { folder.queue.launch(&kernel, one_item(), arguments) }?;
    Ok((folder, spinner))
}

fn fault_reaches_every_waiter(
    driver: AmdgpuDriver,
    kernel: &str,
    arguments: impl Arguments,
    words: &str,
) -> Result<()> {
    let runtime = runtime(driver);
    let device = runtime.select("amdgpu")?;
    let (mut launcher, copier, caller) = (
        Folder::new(&device)?,
        Folder::new(&device)?,
        device.queue()?,
    );
    let mut spare = device.alloc::<u32>(1)?;
    device.synchronize()?;
    let (folder, spinner) = doomed(&device, kernel, arguments)?;
    let event = folder.queue.record()?;
    for queue in [&launcher.queue, &copier.queue, &caller] {
        queue.wait_for(&event)?;
    }
    let has_called = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&has_called);
    caller.call_host(move || flag.store(true, Ordering::Relaxed))?;
    let behind_callback = caller.record()?;
    thread::scope(|scope| {
        scope.spawn(|| expect_lost(event.wait(), words));
        scope.spawn(|| expect_lost(behind_callback.wait(), words));
        scope.spawn(|| expect_lost(folder.queue.synchronize(), words));
        scope.spawn(|| expect_lost(launcher.fold(0..5000), words));
        scope.spawn(|| {
            expect_lost(
                (0..100_000).try_for_each(|_| copier.queue.copy(&mut spare, &copier.state)),
                words,
            )
        });
        // Either order must work; this makes it likely that they are waiting.
        thread::sleep(std::time::Duration::from_millis(300));
        spinner.release();
    });
    assert!(!has_called.load(Ordering::Relaxed));
    expect_lost(folder.result(), words);
    expect_lost(Folder::new(&gpus(driver)[0]), words);

    let queue = runtime.select("cpu")?.queue()?;
    assert_eq!(queue.download(&queue.upload(&[6_u8])?)?, [6]);
    Ok(())
}

pub fn a_trap_reaches_every_waiter(driver: AmdgpuDriver) -> Result<()> {
    fault_reaches_every_waiter(driver, "trap", (), "stopped its queue")
}

pub fn a_memory_fault_reaches_every_waiter(driver: AmdgpuDriver) -> Result<()> {
    fault_reaches_every_waiter(
        driver,
        "store",
        (0x7000_u64,),
        "memory fault at address 0x7000",
    )
}

pub fn a_trap_spares_an_unrelated_gpu(driver: AmdgpuDriver) -> Result<()> {
    let gpus = gpus(driver);
    let mut other = Folder::new(&gpus[1])?;
    let (folder, spinner) = doomed(&gpus[0], "trap", ())?;
    spinner.release();
    expect_lost(folder.queue.synchronize(), "AMD GPU 0");
    assert!(other.queue.copy(&mut other.state, &folder.state).is_err());
    other.fold(1..9)?;
    assert_eq!(other.result()?, folded(1..9));
    Ok(())
}

pub fn a_trap_reaches_a_gpu_that_waits_for_it(driver: AmdgpuDriver) -> Result<()> {
    let gpus = gpus(driver);
    let mut other = Folder::new(&gpus[1])?;
    let (folder, spinner) = doomed(&gpus[0], "trap", ())?;
    other.queue.wait_for(&folder.queue.record()?)?;
    other.fold(1..9)?;
    spinner.release();
    expect_lost(other.result(), "AMD GPU 0");
    Ok(())
}

/// HIP 7 gives an error, where HIP 6 ends the process.
fn hip_reports(driver: AmdgpuDriver, kernel: &str, arguments: impl Arguments) -> Result<()> {
    const CHILD: &str = "OFFLOAD_AMD_DOOMED";
    let device = gpus(driver).remove(0);
    if device.info().driver_version.starts_with("HIP 6.") && env::var_os(CHILD).is_none() {
        let mut child = Command::new(env::current_exe().unwrap());
        let status = child.env(CHILD, "1").output().unwrap().status;
        assert_eq!(status.signal(), Some(SIGABRT), "{status}");
        return Ok(());
    }
    let (other, has_called) = (Folder::new(&device)?, Arc::new(AtomicBool::new(false)));
    let (mut folder, spinner) = doomed(&device, kernel, arguments)?;
    let event = folder.queue.record()?;
    other.queue.wait_for(&event)?;
    let flag = Arc::clone(&has_called);
    (other.queue).call_host(move || flag.store(true, Ordering::Relaxed))?;
    spinner.release();
    expect_lost(event.wait(), "hip");
    expect_lost(other.queue.synchronize(), "hip");
    expect_lost(folder.fold([1]), "hip");
    assert!(!has_called.load(Ordering::Relaxed));
    Ok(())
}

pub fn hip_reports_a_trap(driver: AmdgpuDriver) -> Result<()> {
    hip_reports(driver, "trap", ())
}

pub fn hip_reports_a_memory_fault(driver: AmdgpuDriver) -> Result<()> {
    hip_reports(driver, "store", (0x7000_u64,))
}

/// HIP 7 never returns from a launch that is waiting for room in a full ring when a kernel faults.
pub fn hip_reports_a_fault_to_a_caller_that_is_far_ahead(driver: AmdgpuDriver) -> Result<()> {
    let device = gpus(driver).remove(0);
    if device.info().driver_version.starts_with("HIP 6.") {
        // That version ends the process, which `hip_reports` checks. Here the kernel does not fault.
        let mut folder = Folder::new(&device)?;
        folder.fold(0..5000)?;
        assert_eq!(folder.result()?, folded(0..5000));
        return Ok(());
    }
    let (mut folder, spinner) = doomed(&device, "store", (0x7000_u64,))?;
    let launched = AtomicU32::new(0);
    thread::scope(|scope| {
        let values = (0..100_000).inspect(|count| launched.store(*count, Ordering::Relaxed));
        scope.spawn(|| expect_lost(folder.fold(values), "hip"));
        // The caller is waiting once its count stands still.
        let mut earlier = u32::MAX;
        while std::mem::replace(&mut earlier, launched.load(Ordering::Relaxed)) != earlier {
            thread::sleep(std::time::Duration::from_millis(300));
        }
        spinner.release();
    });
    Ok(())
}
