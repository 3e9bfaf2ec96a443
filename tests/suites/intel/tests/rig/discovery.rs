//! Listing GPUs, and saying why there are none.

use crate::OLD_DRIVER;
use offload::{Backend, Result, Runtime, UnavailableCause};
use offload_suite_intel::{gpu, gpus, image, isolated, rig};
use plugin_core::backend::{Detail, Plugin};
use plugin_level_zero::LevelZeroPlugin;

#[test]
fn properties_come_from_the_driver_and_start_nothing() {
    isolated(&[("ZE_RIG_SEPARATE_CARDS", "1")], || {
        let gpus = gpus();
        let info = gpus[1].info();
        assert_eq!(
            (&*info.name, &*info.vendor, info.vendor_id),
            ("Level Zero rig", "Intel", 0x8086)
        );
        assert_eq!(info.uid, "80860000-0000-0000-0000-000000000001");
        assert_eq!(info.pci_address.unwrap().to_string(), "0002:9b:03.1");
        assert_eq!(
            (&*info.driver_version, &*info.target.to_string()),
            ("1.13.39395", "12.60.7")
        );
        assert_eq!(
            (info.memory_bytes, info.compute_units, info.warp_size),
            (2 << 30, 4, 32)
        );
        let limits = &info.limits;
        assert_eq!(
            (
                limits.group_items,
                limits.shared_bytes,
                limits.items_per_unit
            ),
            (1024, 65536, 2048)
        );
        assert!(info.has_fp64 && gpus[0].fits(&image("basic.spv")));
        assert_eq!(rig::calls("zeContextCreate"), 0);
        Ok(())
    });
}

#[test]
fn an_old_driver_is_found_without_newer_functions() {
    isolated(OLD_DRIVER, || {
        let gpu = gpu();
        assert_eq!(gpu.target().to_string(), "spirv64");
        assert_eq!(gpu.info().pci_address, None);
        assert_eq!(rig::calls("zeInit"), 1);
        Ok(())
    });
}

fn expect_absence(cause: UnavailableCause, words: &str) -> Result<()> {
    let runtime = Runtime::new();
    let mut reasons = runtime.unavailable().into_iter();
    let reason = reasons
        .find(|reason| reason.backend == Backend::LevelZero)
        .unwrap();
    assert_eq!(reason.cause, cause, "{reason}");
    assert!(reason.details.contains(words), "{reason}");
    let queue = runtime.select("cpu")?.queue()?;
    assert_eq!(queue.download(&queue.upload(&[1_u8, 2])?)?, [1, 2]);
    Ok(())
}

#[test]
fn a_missing_loader_leaves_the_cpu_working() {
    let folder = crate::folder_with_broken_loader();
    isolated(
        &[("LD_LIBRARY_PATH", folder.path().to_str().unwrap())],
        || expect_absence(UnavailableCause::NoDriver, "install the Level Zero loader"),
    );
}

#[test]
fn a_driver_with_no_gpu_leaves_the_cpu_working() {
    isolated(&[("ZE_RIG_DEVICES", "0")], || {
        expect_absence(UnavailableCause::NoDevice, "loader is installed")
    });
}

#[test]
fn a_loader_with_no_driver_leaves_the_cpu_working() {
    isolated(&[("ZE_ENABLE_ALT_DRIVERS", "libabsent.so")], || {
        expect_absence(UnavailableCause::NoDevice, "loader is installed")
    });
}

#[test]
fn details_have_the_same_units_on_both_drivers() {
    let test = || {
        let plugin = LevelZeroPlugin::default();
        plugin.discover().unwrap();
        let expected = [
            (Detail::ClockMhz, 1600),
            (Detail::MemoryClockMhz, 3200),
            (Detail::DefaultSharedBytes, 64 << 10),
            (Detail::MaxAllocationBytes, 1 << 30),
            (Detail::TimestampHz, 12_500_000),
        ];
        for (detail, value) in expected {
            assert_eq!(plugin.detail(1, detail), Some(value), "{detail:?}");
        }
        Ok(())
    };
    isolated(&[], test);
    isolated(OLD_DRIVER, test);
}
