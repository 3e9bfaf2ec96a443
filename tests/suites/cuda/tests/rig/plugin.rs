//! The plugin through its own traits, with no engine above it.

use crate::stand_in::{configure, fail};
use anyhow::Result;
use offload_suite_cuda::{Case, case};
use plugin_core::ErrorKind;
use plugin_core::backend::{Device, FaultSink, MemoryKind, Plugin};
use plugin_cuda::CudaPlugin;
use std::sync::mpsc;

const ILLEGAL_ADDRESS: u32 = 700;

pub fn cases() -> Vec<Case> {
    vec![
        case!(only_gpus_of_one_plugin_share_a_domain),
        case!(managed_memory_needs_concurrent_access, |process, _| {
            configure(process, &[("CONCURRENT_MANAGED", "0")])
        }),
        case!(a_lost_gpu_stops_only_after_its_callbacks),
    ]
}

fn started() -> Result<[Box<dyn Device>; 2]> {
    let plugin = CudaPlugin::default();
    plugin.discover()?;
    Ok([plugin.start(0)?, plugin.start(1)?])
}

fn only_gpus_of_one_plugin_share_a_domain() -> Result<()> {
    let (ours, theirs) = (started()?, started()?);
    let [first, second] = ours.each_ref().map(|device| device.abilities());
    assert_eq!(first.domain, second.domain);
    assert_ne!(first.domain, theirs[0].abilities().domain);
    assert_eq!([first.peer_index, second.peer_index], [Some(0), Some(1)]);
    assert!(!first.managed_is_pinned);
    Ok(())
}

fn managed_memory_needs_concurrent_access() -> Result<()> {
    assert!(started()?[0].abilities().managed_is_pinned);
    Ok(())
}

fn a_lost_gpu_stops_only_after_its_callbacks() -> Result<()> {
    let [device, _] = started()?;
    let queue = device.create_queue(FaultSink::default())?;
    let (report, reports) = mpsc::channel();
    let (release, released) = mpsc::channel::<()>();
    let callback = move || {
        report.send("began").unwrap();
        _ = released.recv();
        report.send("ended").unwrap();
    };
    // SAFETY: the queue is live, and the callbacks own what they use.
    unsafe {
        device.call_host(queue, Box::new(callback))?;
        device.call_host(queue, Box::new(|| ()))?;
    }
    assert_eq!(reports.recv()?, "began");

    fail(1, ILLEGAL_ADDRESS);
    let error = device.allocate(MemoryKind::Device, 1).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::DeviceLost);
    assert_eq!(error.driver_status(), Some(ILLEGAL_ADDRESS.into()));
    assert!(!device.has_stopped());

    drop(release);
    while !device.has_stopped() {
        std::thread::yield_now();
    }
    assert_eq!(reports.try_recv()?, "ended");
    Ok(())
}
