//! `offload selftest` on every device present.

use crate::shell::{OFFLOAD, Shell, column, labels};
use offload::{Backend, Device};
use offload_conformance::fixture;
use serde_json::Value;
use std::process::Command;

/// A time limit that a busy machine does not reach.
pub const PATIENT: &str = "--timeout 120";

/// The command with `faults.c` preloaded, which is compiled with `flags`.
pub fn with_faults(shell: &Shell, flags: &str, arguments: &str) -> Command {
    shell.write("faults.c", include_str!("faults.c"));
    let flags = format!("-w -shared -fPIC {flags} faults.c -o faults.so");
    shell.tool("clang-22", &flags);
    let mut command = shell.command(OFFLOAD, &format!("selftest {arguments}"));
    let rig = std::env::var("LD_PRELOAD").unwrap_or_default();
    command.env(
        "LD_PRELOAD",
        format!("{} {rig}", shell.path("faults.so").display()),
    );
    command
}

/// Standard output of a run that must exit with `status`, and print nothing else.
#[track_caller]
pub fn text_of(command: &mut Command, status: i32) -> String {
    let output = command.output().unwrap();
    let [text, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert_eq!(
        (output.status.code(), &*errors),
        (Some(status), ""),
        "{text}"
    );
    text
}

#[track_caller]
pub fn json_of(command: &mut Command, status: i32) -> Value {
    let report: Value = serde_json::from_str(&text_of(command.arg("--json"), status)).unwrap();
    assert_eq!(report["passed"], status == 0);
    report
}

/// The names of a device's checks that have this outcome.
pub fn named<'a>(device: &'a Value, outcome: &str) -> Vec<&'a str> {
    let checks = device["checks"].as_array().unwrap().iter();
    let alike = checks.filter(|check| check["outcome"] == outcome);
    alike.map(|check| check["name"].as_str().unwrap()).collect()
}

pub fn check<'a>(device: &'a Value, name: &str) -> &'a Value {
    let mut checks = device["checks"].as_array().unwrap().iter();
    checks.find(|check| check["name"] == name).unwrap()
}

#[test]
fn every_device_passes() {
    let shell = Shell::with(&[]);
    let report = shell.json(0, &format!("selftest {PATIENT}"));
    let listing = shell.json(0, "devices");
    let (devices, listed) = (&report["devices"], &listing["devices"]);
    for field in ["selector", "name", "target", "driver_version"] {
        assert_eq!(column(devices, field), column(listed, field));
    }
    let mut missing = column(&report["unavailable"], "backend");
    missing.dedup();
    assert_eq!(missing, column(&listing["unavailable"], "backend"));
    for device in devices.as_array().unwrap() {
        let allowed: &[&str] = match device["backend"].as_str().unwrap() {
            "host" => &["peer-copy"],
            "level-zero" => &["registered-memory", "spirv"],
            _ => &[],
        };
        let skipped = named(device, "skipped");
        assert!(skipped.iter().all(|it| allowed.contains(it)), "{device:#}");
        // A rig's objections must reach whoever looks for them.
        for check in device["checks"].as_array().unwrap() {
            assert_eq!(check["output"], serde_json::json!([]), "{}", check["name"]);
        }
        let times = device["times"].as_object().unwrap();
        assert_eq!(times.len(), 6);
        assert!(times.values().all(|time| time.as_f64().unwrap() > 0.0));
    }
}

#[test]
fn an_amd_gpu_is_checked_through_both_drivers() {
    let shell = Shell::with(&[]);
    let mut command = shell.command(OFFLOAD, &format!("selftest -d amd {PATIENT}"));
    command.env_remove("OFFLOAD_AMDGPU_DRIVER");
    if Device::select("amd").is_err() {
        return shell.fails("selftest -d amd", "there is no amdgpu device");
    }
    let devices = &json_of(&mut command, 0)["devices"];
    assert_eq!(column(devices, "selector"), ["amdgpu:0"; 2]);
    assert_eq!(column(devices, "driver"), ["hsa", "hip"]);
    let has_hip = |index: usize| devices[index]["libraries"].to_string().contains("amdhip64");
    assert_eq!([has_hip(0), has_hip(1)], [false, true]);
    for device in devices.as_array().unwrap() {
        assert_eq!(named(device, "skipped"), ["peer-copy"]);
    }
}

#[test]
fn each_check_of_copies_fails_if_the_driver_copies_nothing() {
    // Only NVIDIA's driver has one family of functions for all copies.
    if Device::all()[0].backend() != Backend::Cuda {
        return Shell::with(&[]).fails("selftest -d cuda", "there is no cuda device");
    }
    let shell = Shell::with(&[]);
    let mut command = with_faults(&shell, "-DNO_EFFECT=\"cuMemcpy\"", PATIENT);
    let report = json_of(command.env("PATH", ""), 1);
    let failed = named(&report["devices"][0], "failed");
    for name in ["copies", "pinned-copies", "fills", "boxes", "peer-copy"] {
        assert!(failed.contains(&name), "{name} in {failed:?}");
    }
}

#[test]
fn atomics_that_a_gpu_lacks_are_skipped() {
    let names_a_rig = |name| std::env::var(name).is_ok_and(|value| value.contains("rig"));
    let (settings, expected) = match Device::all()[0].backend() {
        Backend::LevelZero if names_a_rig("ZE_ENABLE_ALT_DRIVERS") => (
            "ZE_RIG_NO_HOST_ATOMICS=1 ZE_RIG_NO_FP64=1",
            "double-atomics managed-atomics managed-float-atomics pinned-atomics pinned-float-atomics",
        ),
        Backend::Amdgpu if names_a_rig("LD_PRELOAD") => (
            "AMD_RIG_PROCESSOR=gfx1100 AMD_RIG_PCIE_ATOMICS=0 OFFLOAD_AMDGPU_DRIVER=hsa",
            "pinned-atomics pinned-float-atomics",
        ),
        _ => ("", ""),
    };
    let shell = Shell::with(&[]);
    let mut command = shell.command(OFFLOAD, &format!("selftest -d 0 {PATIENT}"));
    command.envs(settings.split(' ').filter_map(|it| it.split_once('=')));
    let device = &json_of(&mut command, 0)["devices"][0];
    let mut skipped = named(device, "skipped");
    skipped.retain(|name| name.contains("atomics") || name.contains("memory"));
    assert_eq!(skipped.join(" "), expected, "{device:#}");
}

#[test]
fn a_wrong_selector_or_time_limit_is_an_error() {
    let shell = Shell::with(&[]);
    shell.fails("selftest -d cpu:7", "there is no device \"cpu:7\"");
    shell.fails("selftest -d toaster", "names no device");
    for limit in ["0", "-1", "nan", "inf", "soon"] {
        shell.fails(&format!("selftest --timeout {limit}"), "seconds above 0");
    }
}

#[test]
fn the_checked_in_images_are_what_their_sources_compile_to() {
    let folder = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../../crates/offload-cli/src/selftest/kernels"
    );
    let shell = Shell::with(&[]);
    let images = |file: &[u8]| -> Vec<Vec<u8>> {
        let contents = offload_image::read(file).unwrap();
        Vec::from_iter(
            contents
                .images()
                .iter()
                .map(|it| it.bytes().unwrap().to_vec()),
        )
    };
    for name in ["main", "print", "floats", "doubles"] {
        let mut unpack = shell.command("zstd", &format!("-dq -o {name}"));
        let status = unpack.arg(format!("{folder}/{name}.offload.zst")).status();
        assert!(status.unwrap().success());
        let checked_in = images(&shell.read(name));
        let sample = images(&fixture(&format!("selftest/{name}.offload")));
        assert!(
            sample.iter().all(|image| checked_in.contains(image)),
            "{name}.c, a header or the compiler has changed; run `cargo xtask selftest-images`"
        );
    }
    let [main, print] = ["main", "print"].map(|name| {
        let listing = shell.json(0, &format!("inspect {name}"));
        labels(&listing["images"])
    });
    assert_eq!(main, print);
    // No shared library has the functions for atomics whose names begin so.
    assert!(!String::from_utf8_lossy(&shell.read("main")).contains("__aarch64_"));
    for label in ["amdgpu:gfx1100", "amdgpu:gfx12-generic", "host:aarch64"] {
        assert!(main.contains(&label.into()), "{label} in {main:?}");
    }
}
