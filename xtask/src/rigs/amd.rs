//! AMD's own ROCr and HIP, on the stand-in kernel driver of `tests/rigs/amd`.

use super::Rig;
use crate::install;
use crate::shell::{cargo, root, run, target_folder};
use anyhow::Result;
use rig_sid::Packages;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

const ROCM_6: [&str; 3] = [
    "rocr-runtime=6.3.3",
    "hip-runtime-amd=6.3.3",
    "rocm-comgr=6.3.3",
];

/// Debian's newest ROCm 7, from its unstable or its experimental suite.
const ROCM_7: Packages = Packages {
    with_dependencies: &["libamdhip64-7", "libhsa-runtime64-1", "libamd-comgr3"],
    alone: &["libamdhip64-dev", "libhsa-runtime-dev"],
    from_system: &[
        "libc6",
        "libclang-common-22-dev",
        "libgcc-s1",
        "libllvm22",
        "libzstd1",
        "zlib1g",
    ],
    versions: &[
        ("rocm-hipamd", "7.*"),
        ("rocm-llvm", "7.*"),
        ("rocr-runtime", "7.*"),
    ],
};

/// The libraries that must not be the system's: ROCm, and the C++ runtime that it was built against.
const FROM_ROCM: [&str; 5] = ["libhsa", "libamd", "libhip", "libstdc++", "libgcc_s"];

/// A major version of ROCm.
#[derive(Clone, Copy)]
pub enum Rocm {
    Six = 6,
    Seven = 7,
}

pub fn prepare(driver: &str, version: Rocm) -> Result<Rig> {
    install::llvm()?;
    let rocm = match version {
        Rocm::Six => install::conda("rocm", &ROCM_6)?,
        Rocm::Seven => install::cached("rocm-7", &[&format!("{ROCM_7:?}")], unpack_rocm_7)?,
    };
    run(&mut cargo("build --quiet --profile rig --package rig-amd"))?;

    let (libraries, major) = (rocm.join("lib"), (version as u32).to_string());
    let mut path: Vec<PathBuf> = vec![system_namesakes(&libraries, &major)?, libraries];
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
        // The AMD suite checks that this version is the one that it has loaded.
        ("OFFLOAD_TEST_ROCM", major.into()),
        // HIP compiles its own kernels in every process, and comgr 3 keeps them here.
        ("AMD_COMGR_CACHE_DIR", target_folder("comgr-cache")?.into()),
    ];
    Ok(Rig {
        environment,
        alarms: &["AMD rig: not implemented"],
    })
}

/// Fills `folder` with a `lib` and an `include`, as AMD's own installation has them.
fn unpack_rocm_7(folder: &Path) -> Result<()> {
    ROCM_7.unpack(folder)?;
    fs::rename(folder.join("usr/include"), folder.join("include"))?;
    fs::rename(folder.join("usr/lib/x86_64-linux-gnu"), folder.join("lib"))?;
    for file in fs::read_dir(folder.join("lib"))? {
        let file = file?;
        if file.file_type()?.is_file() && file.file_name().to_string_lossy().contains(".so") {
            rig_sid::run_on_older_glibc(&file.path())?;
        }
    }
    Ok(())
}

/// A folder of links to the system's versions of ROCm's `libraries`. Searched first, it keeps conda's
/// LLVM, OpenSSL and the like from other programs. Conda's ROCm finds them through its own `RPATH`.
fn system_namesakes(libraries: &Path, major: &str) -> Result<PathBuf> {
    let folder = target_folder(&format!("rig-amd-{major}-system-libraries"))?;
    for library in fs::read_dir(libraries)? {
        let name = library?.file_name();
        let (system, link) = (
            Path::new("/usr/lib/x86_64-linux-gnu").join(&name),
            folder.join(&name),
        );
        let is_from_rocm = FROM_ROCM
            .iter()
            .any(|prefix| name.to_string_lossy().starts_with(prefix));
        if !is_from_rocm && system.is_file() && !link.is_symlink() {
            std::os::unix::fs::symlink(system, link)?;
        }
    }
    Ok(folder)
}
