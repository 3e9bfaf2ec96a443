//! The plugin through its own traits, with no engine above it.

use level_zero_sys::ZE_RESULT_ERROR_DEVICE_LOST;
use offload::Result;
use offload_suite_intel::{isolated, rig};
use plugin_core::backend::{Device, FaultSink, MemoryKind, Plugin};
use plugin_level_zero::LevelZeroPlugin;
use std::sync::mpsc;

fn started() -> Result<[Box<dyn Device>; 2]> {
    let plugin = LevelZeroPlugin::default();
    plugin.discover().unwrap();
    Ok([plugin.start(0)?, plugin.start(1)?])
}

#[test]
fn only_gpus_of_one_context_share_a_domain() {
    isolated(&[], || {
        let (ours, theirs) = (started()?, started()?);
        let [first, second] = ours.each_ref().map(|device| device.abilities());
        assert_eq!(first.domain, second.domain);
        assert_ne!(first.domain, theirs[0].abilities().domain);
        assert_eq!([first.peer_index, second.peer_index], [Some(0), Some(1)]);
        Ok(())
    });
}

#[test]
fn a_lost_gpu_stops_only_after_its_running_callback() {
    isolated(&[], || {
        let [device, _] = started()?;
        let queue = device.create_queue(FaultSink::default())?;
        let (report, reports) = mpsc::channel();
        let (release, released) = mpsc::channel::<()>();
        let callback = move || {
            report.send("began").unwrap();
            _ = released.recv();
            report.send("ended").unwrap();
        };
        unsafe { device.call_host(queue, Box::new(callback)) }?;
        assert_eq!(reports.recv(), Ok("began"));

        rig::fail("zeMemAllocDevice", 0, ZE_RESULT_ERROR_DEVICE_LOST);
        let error = device.allocate(MemoryKind::Device, 1).unwrap_err();
        assert_eq!(error.driver_status(), Some(0x7000_0001));
        assert!(!device.has_stopped());

        drop(release);
        while !device.has_stopped() {
            std::thread::yield_now();
        }
        assert_eq!(reports.try_recv(), Ok("ended"));
        _ = unsafe { device.destroy_queue(queue) };
        Ok(())
    });
}

#[test]
fn polling_a_queue_finds_a_reset() {
    isolated(&[], || unsafe {
        let [device, _] = started()?;
        let queue = device.create_queue(FaultSink::default())?;
        let address = device.allocate(MemoryKind::Device, 1)?;
        rig::hang();
        device.fill(queue, address, 1, &[0])?;
        let pause = || std::thread::sleep(std::time::Duration::from_millis(1));
        let error = (0..20_000).find_map(|_| (pause(), device.is_idle(queue).err()).1);
        assert_eq!(error.unwrap().kind(), offload::ErrorKind::DeviceLost);
        _ = device.destroy_queue(queue);
        device.free(MemoryKind::Device, address, 1)
    });
}
