//! Intel's loader over a driver that runs on the CPU, and Intel's GPU driver with no GPU.

use super::Rig;
use crate::{install, shell};
use anyhow::Result;
use rig_sid::Packages;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

const LIBRARIES: &str = "usr/lib/x86_64-linux-gnu";

const VALIDATION: [&str; 2] = [
    "ZE_ENABLE_VALIDATION_LAYER",
    "ZE_ENABLE_PARAMETER_VALIDATION",
];

/// Debian's loader, GPU driver and `ocloc`. They are only unpacked, so that no process
/// off the rigs finds them.
fn debian_tree() -> Result<PathBuf> {
    install::debian(&["libclang-cpp14", "libllvm14"])?;
    let packages = [
        "intel-opencl-icd",
        "libigc1",
        "libigdfcl1",
        "libigdgmm12",
        "libllvmspirvlib14",
        "libopencl-clang14",
        "libze1",
    ];
    install::debian_unpacked("intel-gpu", &packages)
}

/// `folders`, then the caller's own library path.
fn library_path(folders: &[&Path]) -> Result<OsString> {
    let inherited = std::env::var_os("LD_LIBRARY_PATH");
    let inherited = inherited.iter().flat_map(std::env::split_paths);
    let folders = folders.iter().map(|folder| folder.to_path_buf());
    Ok(std::env::join_paths(folders.chain(inherited))?)
}

/// Intel's offline compiler.
pub fn ocloc() -> Result<Command> {
    let tree = debian_tree()?;
    let mut ocloc = Command::new(tree.join("usr/bin/ocloc"));
    ocloc.env("LD_LIBRARY_PATH", tree.join(LIBRARIES));
    Ok(ocloc)
}

pub fn prepare_cpu() -> Result<Rig> {
    let loader = install::conda("level-zero", &["level-zero=1.33.1"])?.join("lib");
    let opencl = ["intel-opencl-rt==2026.2.1", "intel-cmplr-lib-rt==2026.2.1"];
    let opencl = install::pypi("intel-opencl", &opencl)?.join("lib/libintelocl.so");
    shell::run(&mut shell::cargo(
        "build --quiet --profile rig --package rig-level-zero",
    ))?;

    // One library is both what a program opens as the loader, and the real loader's driver.
    let folder = shell::target_folder("rigs/level-zero")?;
    let library = folder.join("libze_loader.so.1");
    if !library.is_symlink() {
        std::os::unix::fs::symlink("../../rig/librig_level_zero.so", &library)?;
    }
    let mut environment = vec![
        ("LD_LIBRARY_PATH", library_path(&[&folder, &loader])?),
        ("ZE_ENABLE_ALT_DRIVERS", library.into()),
        ("OFFLOAD_TEST_INTEL_RIG", "level-zero".into()),
        ("ZE_RIG_LOADER", loader.join("libze_loader.so.1").into()),
        ("ZE_RIG_OPENCL", opencl.into()),
        ("OFFLOAD_TEST_ZE_HEADERS", headers()?.into()),
    ];
    // The driver objects to whatever outlives its context. Intel's leak checker also objects to a
    // runtime that lasts until exit, so only suites that drop theirs set ZEL_ENABLE_BASIC_LEAK_CHECKER.
    let checks = ["ZE_ENABLE_HANDLE_LIFETIME"];
    environment.extend(
        VALIDATION
            .into_iter()
            .chain(checks)
            .map(|name| (name, "1".into())),
    );
    Ok(Rig {
        environment,
        alarms: &["LEVEL ZERO MISUSE", "---> LEAK"],
    })
}

pub fn prepare_capture() -> Result<Rig> {
    install::debian(&["spirv-tools"])?;
    let tree = debian_tree()?;
    let mut environment = vec![
        ("LD_LIBRARY_PATH", library_path(&[&tree.join(LIBRARIES)])?),
        ("OFFLOAD_TEST_INTEL_RIG", "intel-capture".into()),
        ("OFFLOAD_TEST_OCLOC", tree.join("usr/bin/ocloc").into()),
        ("NEOReadDebugKeys", "1".into()),
        ("SetCommandStreamReceiver", "1".into()),
        ("ProductFamilyOverride", "tgllp".into()),
        ("AUBDumpCaptureFileName", "/dev/null".into()),
    ];
    environment.extend(VALIDATION.map(|name| (name, "1".into())));
    Ok(Rig {
        environment,
        alarms: &[],
    })
}

/// The folder with the current headers of Level Zero and of Intel's own additions, from Debian sid.
fn headers() -> Result<PathBuf> {
    let packages = Packages {
        alone: &["libze-dev", "libze-intel-gpu-dev"],
        ..Packages::default()
    };
    let tree = install::cached("level-zero-headers", packages.alone, |folder| {
        packages.unpack(folder)
    })?;
    Ok(tree.join("usr/include"))
}
