//! Finding GPUs, and saying why there are none.

use crate::{gpus, restart_with, runtime};
use offload::{AmdgpuDriver, Backend, Device, Result, Runtime, UnavailableCause};
use std::fs;
use std::process::Command;

/// The runtime has no AMD GPU because of `cause`, says so in these `words`, and works on the CPU.
pub fn expect_unavailable(
    runtime: &Runtime,
    cause: UnavailableCause,
    words: &[&str],
) -> Result<()> {
    let unavailable = runtime.unavailable();
    let reason = unavailable
        .iter()
        .find(|reason| reason.backend == Backend::Amdgpu)
        .unwrap();
    assert_eq!(reason.cause, cause, "{reason}");
    for word in words {
        assert!(
            reason.details.contains(word),
            "{word:?} is missing from: {reason}"
        );
    }
    let queue = runtime.select("cpu")?.queue()?;
    assert_eq!(queue.download(&queue.upload(&[4_u32, 5])?)?, [4, 5]);
    Ok(())
}

fn library_name(driver: AmdgpuDriver) -> &'static str {
    match driver {
        // The back end looks for the newest version first.
        AmdgpuDriver::Hip => "libamdhip64.so.7",
        _ => "libhsa-runtime64.so.1",
    }
}

/// The folder has only an empty library, while the loader's path has a whole one.
pub fn rocm_path_comes_before_the_loader_s_path(driver: AmdgpuDriver) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let restarted = restart_with(|child| {
        let library = folder.path().join("lib").join(library_name(driver));
        fs::create_dir(folder.path().join("lib")).unwrap();
        let mut clang = Command::new("clang-22");
        clang.args(["-shared", "-xc", "/dev/null", "-o"]);
        assert!(clang.arg(library).status().unwrap().success());
        child.env("ROCM_PATH", folder.path())
    });
    if restarted.is_some() {
        return Ok(());
    }
    expect_unavailable(&runtime(driver), UnavailableCause::DriverFailed, &["lacks"])
}

pub fn no_rocm_leaves_the_cpu(driver: AmdgpuDriver) -> Result<()> {
    if restart_with(|child| child.env_remove("ROCM_PATH").env_remove("LD_LIBRARY_PATH")).is_some() {
        return Ok(());
    }
    expect_unavailable(
        &runtime(driver),
        UnavailableCause::NoDriver,
        &[library_name(driver), "install ROCm"],
    )
}

pub fn no_permission_leaves_the_cpu(driver: AmdgpuDriver) -> Result<()> {
    if restart_with(|child| child.env("AMD_RIG_DEVICE", "denied")).is_some() {
        return Ok(());
    }
    expect_unavailable(
        &runtime(driver),
        UnavailableCause::NoPermission,
        &["/dev/kfd", "render"],
    )
}

pub fn no_kernel_driver_leaves_the_cpu(driver: AmdgpuDriver) -> Result<()> {
    if restart_with(|child| child.env("AMD_RIG_DEVICE", "absent")).is_some() {
        return Ok(());
    }
    expect_unavailable(
        &runtime(driver),
        UnavailableCause::NoDriver,
        &["/dev/kfd", "kernel module"],
    )
}

pub fn no_visible_gpu_leaves_the_cpu(driver: AmdgpuDriver) -> Result<()> {
    if restart_with(|child| child.env("ROCR_VISIBLE_DEVICES", "-1")).is_some() {
        return Ok(());
    }
    expect_unavailable(
        &runtime(driver),
        UnavailableCause::NoDevice,
        &["ROCR_VISIBLE_DEVICES"],
    )
}

pub fn the_variable_chooses_the_driver(_: AmdgpuDriver) -> Result<()> {
    const VARIABLE: &str = "OFFLOAD_AMDGPU_DRIVER";
    // SAFETY: the only other thread sleeps, and drivers read the environment only in calls from this one.
    let with = |value: &str| unsafe {
        std::env::set_var(VARIABLE, value);
        Runtime::new()
    };
    expect_unavailable(
        &with("rocm\n"),
        UnavailableCause::DriverFailed,
        &[VARIABLE, r#""rocm\n""#, "hsa or hip"],
    )?;
    for (value, has_streams) in [("", false), ("hsa", false), ("HIP ", true)] {
        let queue = with(value).select("amdgpu")?.queue()?;
        assert_eq!(queue.native().is_ok(), has_streams, "{value:?}");
    }
    Ok(())
}

pub fn both_drivers_describe_the_same_gpus(_: AmdgpuDriver) -> Result<()> {
    let facts = |gpu: &Device| {
        let (info, limits) = (gpu.info(), &gpu.info().limits);
        assert_eq!((info.vendor.as_str(), info.vendor_id), ("AMD", 0x1002));
        assert!(
            info.target.processor().starts_with("gfx") && info.uid.starts_with("GPU-"),
            "{info:?}"
        );
        assert!(
            info.memory_bytes > 0 && limits.shared_bytes >= 32 << 10,
            "{info:?}"
        );
        let sizes = (
            info.warp_size,
            limits.group_items,
            limits.group_size,
            limits.shared_bytes,
        );
        (
            info.name.clone(),
            info.uid.clone(),
            info.target.to_string(),
            info.pci_address.unwrap(),
            sizes,
        )
    };
    let [hsa, hip] = [AmdgpuDriver::Hsa, AmdgpuDriver::Hip]
        .map(|driver| gpus(driver).iter().map(facts).collect::<Vec<_>>());
    assert_eq!(hsa, hip);
    Ok(())
}

pub fn a_gpu_has_its_pci_address_and_numa_node(driver: AmdgpuDriver) -> Result<()> {
    let place = |gpu: &Device| {
        (
            gpu.info().pci_address.unwrap().to_string(),
            gpu.info().numa_node,
        )
    };
    assert_eq!(
        Vec::from_iter(gpus(driver).iter().map(place)),
        [
            ("0000:01:00.0".into(), None),
            ("0001:c3:01.1".into(), Some(0))
        ]
    );
    Ok(())
}
