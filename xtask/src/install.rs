//! Installing what the tests need. All but Debian's packages go into the user's cache folder.

use crate::shell::{output, run};
use anyhow::{Context, Result};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

fn cache() -> Result<PathBuf> {
    let home = || Some(std::env::home_dir()?.join(".cache"));
    let base = std::env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .or_else(home);
    let folder = base
        .context("there is no home folder; set XDG_CACHE_HOME")?
        .join("offload-tests");
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// Keeps other checkouts out of `name` until the result is dropped.
fn lock(name: &str) -> Result<File> {
    let file = File::create(cache()?.join(format!("{name}.lock")))?;
    file.lock()?;
    Ok(file)
}

/// The cache folder `name`, which `make` fills unless it has done so for the same `contents` before.
pub fn cached(
    name: &str,
    contents: &[&str],
    make: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let _lock = lock(name)?;
    let folder = cache()?.join(name);
    let (stamp, wanted) = (folder.join(".complete"), contents.join(" "));
    if fs::read_to_string(&stamp).ok().as_ref() != Some(&wanted) {
        _ = fs::remove_dir_all(&folder);
        make(&folder).with_context(|| format!("installing {wanted}"))?;
        fs::write(stamp, wanted)?;
    }
    Ok(folder)
}

fn apt_get() -> Command {
    let is_root = Command::new("id")
        .arg("-u")
        .output()
        .is_ok_and(|id| id.stdout == b"0\n");
    let mut command = Command::new(if is_root { "env" } else { "sudo" });
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-y"]);
    command
}

/// Installs those of Debian's `packages` that are missing.
pub fn debian(packages: &[&str]) -> Result<()> {
    let is_missing = |package: &&&str| {
        let query = Command::new("dpkg-query")
            .args(["-Wf", "${db:Status-Status}", package])
            .output();
        !query.is_ok_and(|query| query.stdout == b"installed")
    };
    let missing: Vec<&&str> = packages.iter().filter(is_missing).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let _lock = lock("apt")?;
    run(apt_get().arg("update"))?;
    run(apt_get()
        .args(["install", "--no-install-recommends"])
        .args(missing))
}

/// Unpacks Debian's `packages` into a folder, for those that conflict with installed ones.
pub fn debian_unpacked(name: &str, packages: &[&str]) -> Result<PathBuf> {
    cached(name, packages, |folder| {
        let _lock = lock("apt")?;
        let downloads = tempfile::tempdir()?;
        run(apt_get().arg("update"))?;
        run(Command::new("apt-get")
            .args(["-qq", "download"])
            .args(packages)
            .current_dir(&downloads))?;
        for package in fs::read_dir(&downloads)? {
            run(Command::new("dpkg")
                .arg("-x")
                .arg(package?.path())
                .arg(folder))?;
        }
        Ok(())
    })
}

/// An environment with conda-forge's `packages`, such as `level-zero=1.33.1`.
pub fn conda(name: &str, packages: &[&str]) -> Result<PathBuf> {
    cached(name, packages, |folder| {
        let mut create = Command::new("micromamba");
        create
            .args(["create", "-q", "-y", "-c", "conda-forge", "-p"])
            .arg(folder);
        run(create.args(packages)).context("the rigs need micromamba on the PATH")
    })
}

/// A Python virtual environment with PyPI's `packages`, such as `numpy==2.0.0`.
pub fn pypi(name: &str, packages: &[&str]) -> Result<PathBuf> {
    cached(name, packages, |folder| {
        run(Command::new("python3").args(["-m", "venv"]).arg(folder))?;
        run(Command::new(folder.join("bin/pip"))
            .args(["install", "-q"])
            .args(packages))
    })
}

/// A pip, with which to install into other folders and environments.
pub fn pip() -> Result<PathBuf> {
    Ok(pypi("pip", &["pip"])?.join("bin/pip"))
}

/// A folder with the files of PyPI's `packages`, without those that they depend on.
pub fn wheels(name: &str, packages: &[&str]) -> Result<PathBuf> {
    cached(name, packages, |folder| {
        run(Command::new(pip()?)
            .args(["install", "-q", "--no-deps", "--target"])
            .arg(folder)
            .args(packages))
    })
}

/// The folder of programs that one of NVIDIA's Python packages brings.
pub fn nvidia_tools(name: &str, package: &str, inside: &str) -> Result<PathBuf> {
    Ok(wheels(name, &[package])?.join(inside))
}

/// The programs of CUDA 12, the last release whose `ptxas` takes sm_70.
pub fn cuda_12_tools() -> Result<PathBuf> {
    nvidia_tools(
        "nvcc-12",
        "nvidia-cuda-nvcc-cu12==12.9.86",
        "nvidia/cuda_nvcc/bin",
    )
}

/// Rust's standard library for `target`.
pub fn rust_target(target: &str) -> Result<()> {
    let folder = output(Command::new("rustc").args(["--print=target-libdir", "--target", target]))?;
    if Path::new(folder.trim()).is_dir() {
        return Ok(());
    }
    let _lock = lock("rustup")?;
    run(Command::new("rustup").args(["target", "add", target]))
}

/// LLVM 22's compiler, linker and tools.
pub fn llvm() -> Result<()> {
    debian(&["clang-22", "clang-tools-22", "lld-22", "llvm-22"])
}

/// Open MPI, and the libclang with which the `mpi` crate reads its header.
pub fn mpi() -> Result<()> {
    debian(&["clang-22", "libopenmpi-dev", "openmpi-bin"])
}
