//! The programs of the part `openmp`.

use crate::fixtures::libomptarget::host_runtime;
use crate::install;
use crate::shell::{root, run};
use anyhow::Result;
use std::path::Path;
use std::process::Command;

/// NVIDIA's tools, and OpenMP's device runtime for clang 22, which Debian has only for clang 19.
const WHEELS: [&str; 4] = [
    "nvidia-cuda-nvcc==13.0.88",
    "nvidia-cuda-runtime==13.0.96",
    "nvidia-nvvm==13.0.88",
    "pyomp==0.6.0",
];
const DEVICE_RUNTIME: &str = "numba/openmp/libs/openmp/lib/libomptarget-nvptx.bc";

/// Writes `openmp-host` and `openmp-nvidia` to `folder`.
pub fn build(folder: &Path) -> Result<()> {
    let runtime = host_runtime()?;
    let clang = |name: &str| {
        let mut clang = Command::new("clang-22");
        clang.args(["-O2", "-fopenmp", "-fuse-ld=lld", "-Wall", "-Werror"]);
        clang.arg("-idirafter").arg(runtime.join("include"));
        clang.arg("-L").arg(&runtime);
        clang.arg(root().join("bench/openmp/rows.c"));
        clang.arg("-o").arg(folder.join(name));
        clang
    };
    run(clang("openmp-host").arg("-fopenmp-targets=x86_64-pc-linux-gnu"))?;

    let wheels = install::wheels("openmp-22", &WHEELS)?;
    // Clang wants the device runtime both as bitcode and as an archive.
    let archives = tempfile::tempdir()?;
    let bitcode = wheels.join(DEVICE_RUNTIME);
    let archive = archives.path().join("libompdevice.a");
    run(Command::new("llvm-ar-22")
        .arg("rc")
        .args([&archive, &bitcode]))?;
    run(clang("openmp-nvidia")
        .arg("--offload-arch=sm_75,sm_80,sm_90,sm_100,sm_120")
        .arg(format!("--cuda-path={}/nvidia/cu13", wheels.display()))
        .arg(format!(
            "--libomptarget-nvptx-bc-path={}",
            bitcode.display()
        ))
        .arg("-Xoffload-linker")
        .arg(format!("-L{}", archives.path().display())))
}
