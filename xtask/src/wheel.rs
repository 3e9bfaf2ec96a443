//! `cargo xtask wheel`: the Python package, as one wheel for Python 3.10 and later.

use crate::install;
use crate::shell::{self, root, target_folder};
use anyhow::{Context, Result, ensure};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The oldest glibc on which the wheel runs. It is that of RHEL 8 and of PyTorch's wheels.
const GLIBC: &str = "2.28";
const MAX_BYTES: u64 = 10_000_000;
const MODULE: &str = "offload/_native.abi3.so";
const ENTRY_POINT: &str = "PyInit__native";

/// Writes the wheel into `target/wheels`, checks it, and returns its path.
pub fn build() -> Result<PathBuf> {
    let folder = target_folder("wheels")?;
    fs::remove_dir_all(&folder)?;
    // The audit refuses a symbol of a newer glibc, and links to libpython or a vendor's library.
    let mut arguments =
        String::from("build --release --locked --target-dir target --auditwheel check");
    let mut link: Vec<String> = Vec::new();
    if let Some(sysroot) = old_glibc()? {
        arguments += &format!(" --compatibility manylinux_{}", GLIBC.replace('.', "_"));
        // Only the last link differs from an ordinary build, so cargo reuses the command's crates.
        link.push(format!("-Clink-arg=--sysroot={}", sysroot.display()));
        link.push(format!("-Clink-arg=-L{}/usr/lib64", sysroot.display()));
    }
    let wheel = maturin(&arguments, &folder, &link)?;

    let bytes = fs::metadata(&wheel)?.len();
    ensure!(
        bytes < MAX_BYTES,
        "{} has {bytes} bytes, and must have fewer than {MAX_BYTES}",
        wheel.display()
    );
    check_symbols(&wheel)?;
    println!("wrote {} ({bytes} bytes)", wheel.display());
    Ok(wheel)
}

/// The root folder of [`GLIBC`], if this machine can fetch it.
fn old_glibc() -> Result<Option<PathBuf>> {
    let has_micromamba = Command::new("micromamba").arg("--version").output().is_ok();
    if !has_micromamba || !cfg!(target_arch = "x86_64") {
        println!(
            "the wheel is for this machine's glibc; one for {GLIBC} needs micromamba and x86-64"
        );
        return Ok(None);
    }
    let packages = install::conda("glibc", &[&format!("sysroot_linux-64={GLIBC}")])?;
    Ok(Some(packages.join("x86_64-conda-linux-gnu/sysroot")))
}

/// Writes the source distribution into the empty `folder`, and returns its path.
pub fn sdist(folder: &Path) -> Result<PathBuf> {
    maturin("sdist", folder, &[])
}

/// Has maturin write one file into the empty `folder`, and returns its path.
fn maturin(arguments: &str, folder: &Path, rustc_flags: &[String]) -> Result<PathBuf> {
    let tools = install::pypi("maturin", &["maturin==1.17.3"])?.join("bin");
    let mut maturin = Command::new(tools.join("maturin"));
    maturin
        .current_dir(root())
        .args(arguments.split(' '))
        .args([OsStr::new("--out"), folder.as_ref(), OsStr::new("--")])
        .args(rustc_flags);
    shell::run(&mut maturin)?;
    let file = fs::read_dir(folder)?.next();
    Ok(file.context("maturin wrote nothing")??.path())
}

/// The module may export only its entry point, and need only Python's and the system's symbols.
fn check_symbols(wheel: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut unzip = Command::new("python3");
    shell::run(
        unzip
            .args(["-m", "zipfile", "--extract"])
            .args([wheel, folder.path()]),
    )?;
    let mut nm = Command::new("nm");
    let symbols = shell::output(
        nm.args(["--dynamic", "--portability"])
            .arg(folder.path().join(MODULE)),
    )?;
    let strays: Vec<&str> = symbols.lines().filter(|line| !is_expected(line)).collect();
    ensure!(
        strays.is_empty(),
        "{MODULE} may export only {ENTRY_POINT}, and need only Python and glibc {GLIBC}, but has:\n{}",
        strays.join("\n")
    );
    Ok(())
}

/// Judges one of nm's lines, which begin with a symbol's name and its type.
fn is_expected(line: &str) -> bool {
    let mut words = line.split(' ');
    match (words.next().unwrap_or_default(), words.next()) {
        // A weak symbol may be missing at run time.
        (ENTRY_POINT, _) | (_, Some("w")) => true,
        // A function that the old glibc lacks is left without a version, and the audit misses that.
        (name, Some("U")) => {
            let is_pythons = name.trim_start_matches('_').starts_with("Py");
            is_pythons || name.contains("@GLIBC_") || name.contains("@GCC_")
        }
        _ => false,
    }
}
