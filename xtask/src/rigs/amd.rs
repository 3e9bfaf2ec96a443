//! AMD's own ROCr and HIP, on the stand-in kernel driver of `tests/rigs/amd`.

use super::Rig;
use crate::install;
use crate::shell::{cargo, root, run, target_folder};
use anyhow::Result;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

const PACKAGES: [&str; 3] = [
    "rocr-runtime=6.3.3",
    "hip-runtime-amd=6.3.3",
    "rocm-comgr=6.3.3",
];

/// The libraries that must come from conda: ROCm, and the C++ runtime that it was built against.
const FROM_CONDA: [&str; 5] = ["libhsa", "libamd", "libhip", "libstdc++", "libgcc_s"];

pub fn prepare(driver: &str) -> Result<Rig> {
    install::llvm()?;
    let rocm = install::conda("rocm", &PACKAGES)?;
    run(&mut cargo("build --quiet --profile rig --package rig-amd"))?;

    let libraries = rocm.join("lib");
    let mut path: Vec<PathBuf> = vec![system_namesakes(&libraries)?, libraries];
    path.extend(
        std::env::var_os("LD_LIBRARY_PATH")
            .iter()
            .flat_map(std::env::split_paths),
    );
    let environment: Vec<(&str, OsString)> = vec![
        ("LD_PRELOAD", root().join("target/rig/librig_amd.so").into()),
        ("LD_LIBRARY_PATH", std::env::join_paths(path)?),
        ("ROCM_PATH", rocm.into()),
        ("OFFLOAD_AMDGPU_DRIVER", driver.into()),
    ];
    Ok(Rig {
        environment,
        alarms: &["AMD rig: not implemented"],
    })
}

/// A folder of links to the system's versions of conda's `libraries`. Searched first, it keeps
/// conda's LLVM, OpenSSL and the like from other programs. ROCm finds them through its own `RPATH`.
fn system_namesakes(libraries: &Path) -> Result<PathBuf> {
    let folder = target_folder("rig-amd-system-libraries")?;
    for library in fs::read_dir(libraries)? {
        let name = library?.file_name();
        let (system, link) = (
            Path::new("/usr/lib/x86_64-linux-gnu").join(&name),
            folder.join(&name),
        );
        let is_from_conda = FROM_CONDA
            .iter()
            .any(|prefix| name.to_string_lossy().starts_with(prefix));
        if !is_from_conda && system.is_file() && !link.is_symlink() {
            std::os::unix::fs::symlink(system, link)?;
        }
    }
    Ok(folder)
}
