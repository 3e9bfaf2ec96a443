//! Whole processes: their libraries, time and memory.

use crate::measure::median;
use anyhow::{Result, ensure};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

/// The `LD_LIBRARY_PATH` that has `folders` in front of this process's own.
pub fn library_path(folders: &[&Path]) -> Result<OsString> {
    let inherited = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let folders = folders.iter().map(PathBuf::from);
    Ok(std::env::join_paths(
        folders.chain(std::env::split_paths(&inherited)),
    )?)
}

/// The seconds that `command` takes, and its peak of resident MiB.
fn measure_once(command: &mut Command) -> Result<(f64, f64)> {
    let start = Instant::now();
    let child = command.stdout(Stdio::null()).spawn()?.id();
    // SAFETY: zeros are a valid `rusage`, and the child is ours.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (-1, std::mem::zeroed::<libc::rusage>());
        libc::wait4(child.cast_signed(), &mut status, 0, &mut usage);
        (status, usage)
    };
    ensure!(status == 0, "{command:?} failed");
    Ok((
        start.elapsed().as_secs_f64(),
        usage.ru_maxrss as f64 / 1024.0,
    ))
}

/// The medians of nine runs of `command`: its seconds, and its peak of resident MiB.
pub fn measure(command: &mut Command) -> Result<(f64, f64)> {
    let runs = (0..9).map(|_| measure_once(command));
    let (seconds, mib): (Vec<f64>, Vec<f64>) = runs.collect::<Result<_>>()?;
    Ok((median(seconds), median(mib)))
}
