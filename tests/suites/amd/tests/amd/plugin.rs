//! The plugin through its own traits, with no engine above it.

use crate::shim::Shim;
use crate::{code_object, gpu};
use offload::image::{Format, Metadata};
use offload::{AmdgpuDriver, ErrorKind, Result, bytemuck};
use plugin_amdgpu::AmdgpuPlugin;
use plugin_core::backend::{CopyKind, Device, FaultSink, Launch, LoadImage, MemoryKind, Plugin};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc;

fn plugin(driver: AmdgpuDriver) -> AmdgpuPlugin {
    let plugin = AmdgpuPlugin::with_driver(driver);
    plugin.discover().unwrap();
    plugin
}

fn wait_until_stopped(device: &dyn Device) {
    while !device.has_stopped() {
        std::thread::yield_now();
    }
}

pub fn gpus_share_a_domain_and_know_their_index(driver: AmdgpuDriver) -> Result<()> {
    let plugin = plugin(driver);
    let [first, second] = [plugin.start(0)?, plugin.start(1)?].map(|device| device.abilities());
    assert_eq!(first.domain, second.domain);
    assert_eq!([first.peer_index, second.peer_index], [Some(0), Some(1)]);
    Ok(())
}

pub fn a_failure_has_the_drivers_status(driver: AmdgpuDriver) -> Result<()> {
    let device = plugin(driver).start(0)?;
    let error = device.allocate(MemoryKind::Device, 1 << 50).unwrap_err();
    // These are HSA_STATUS_ERROR_INVALID_ALLOCATION and hipErrorOutOfMemory.
    let status = if driver == AmdgpuDriver::Hsa {
        0x1003
    } else {
        2
    };
    assert_eq!(error.driver_status(), Some(status), "{error}");
    Ok(())
}

/// The GPU is not really lost here, since a fault under HIP may end the process.
pub fn a_gpu_stops_only_after_its_running_callback(driver: AmdgpuDriver) -> Result<()> {
    let device = plugin(driver).start(0)?;
    let queue = device.create_queue(FaultSink::default())?;
    let (report, reports) = mpsc::channel();
    let (release, released) = mpsc::channel::<()>();
    let late_report = report.clone();
    let running = move || {
        report.send("began").unwrap();
        _ = released.recv();
        report.send("ended").unwrap();
    };
    // SAFETY: the queue is live, and the callbacks own what they use.
    unsafe {
        device.call_host(queue, Box::new(running))?;
        device.call_host(queue, Box::new(move || late_report.send("late").unwrap()))?;
    }
    assert_eq!(reports.recv(), Ok("began"));
    assert!(!device.has_stopped());

    drop(release);
    wait_until_stopped(&*device);
    assert_eq!(reports.try_recv(), Ok("ended"));
    assert!(
        reports.recv().is_err(),
        "the later callback must be dropped"
    );
    // SAFETY: the queue is live, and is destroyed once it is idle.
    unsafe {
        while !device.is_idle(queue)? {
            std::thread::yield_now();
        }
        device.destroy_queue(queue)
    }
}

/// HIP would use the destroyed stream.
pub fn hip_is_not_asked_about_an_event_whose_stream_is_gone(driver: AmdgpuDriver) -> Result<()> {
    let shim = Shim::install(driver, "");
    let device = plugin(driver).start(0)?;
    let owner = device.create_queue(FaultSink::default())?;
    let waiter = device.create_queue(FaultSink::default())?;
    let event = device.create_event(false)?;
    // SAFETY: each handle is used while it is live, and the queues are idle when they are destroyed.
    unsafe {
        let native = device.native_queue(owner).unwrap();
        let guest = device.adopt_queue(native, FaultSink::default())?;
        device.record_event(guest, event)?;
        device.wait_for_event(event)?;
        device.destroy_queue(owner)?;
        assert_eq!(shim.calls("hipStreamDestroy"), 0, "the guest still uses it");
        device.destroy_queue(guest)?;
        assert_eq!(shim.calls("hipStreamDestroy"), 1);

        let uses = || shim.calls("hipEventQuery") + shim.calls("hipStreamWaitEvent");
        let before = uses();
        assert!(device.is_finished(event)?);
        device.queue_wait(waiter, event)?;
        assert_eq!(uses(), before);
        device.destroy_event(event)?;
        device.destroy_queue(waiter)
    }
}

pub fn a_copy_behind_a_trap_never_runs(driver: AmdgpuDriver) -> Result<()> {
    const COPY_BYTES: usize = 4096;
    let file = code_object(&gpu(driver), "work");
    let metadata = Metadata::read(Format::Amdgpu, &file).unwrap();
    let mut aligned = vec![0_u128; file.len() / 16 + 1];
    let bytes = &mut bytemuck::cast_slice_mut(&mut aligned)[..file.len()];
    bytes.copy_from_slice(&file);

    let device = plugin(driver).start(0)?;
    let queue = device.create_queue(FaultSink::default())?;
    let flag = device.allocate(MemoryKind::Pinned, 4)?;
    let host = device.allocate(MemoryKind::Pinned, COPY_BYTES)?;
    let source = device.allocate(MemoryKind::Device, COPY_BYTES)?;
    // SAFETY: the image is ours, nothing is freed, and the host reads `host` only once the GPU has stopped.
    unsafe {
        let program = device.load(&LoadImage::new(bytes, Some(Format::Amdgpu), &metadata))?;
        let launch = |name: &str, arguments: &[u8]| {
            let info = metadata.kernels.iter().find(|kernel| kernel.name == name);
            let kernel = device.kernel(program, info.unwrap())?.handle;
            device.launch(queue, &Launch::new(kernel, [1; 3], [1; 3], arguments))
        };
        let go = AtomicU32::from_ptr(flag as *mut u32);
        go.store(0, Ordering::Relaxed);
        (host as *mut u8).write_bytes(7, COPY_BYTES);
        launch("await_flag", &flag.to_ne_bytes())?;
        launch("trap", &[])?;
        device.copy(queue, host, source, COPY_BYTES, CopyKind::DeviceToHost)?;
        go.store(1, Ordering::Release);

        let error = loop {
            match device.is_idle(queue) {
                Ok(is_idle) => assert!(!is_idle),
                Err(error) => break error,
            }
            std::thread::yield_now();
        };
        assert_eq!(error.kind(), ErrorKind::DeviceLost);
        assert!(error.driver_status().is_some());
        device.destroy_queue(queue)?;
        assert!(device.has_stopped());
        let target = std::slice::from_raw_parts(host as *const u8, COPY_BYTES);
        assert!(target.iter().all(|&byte| byte == 7));
    }
    Ok(())
}
