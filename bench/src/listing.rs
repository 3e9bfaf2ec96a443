//! `offload inspect` beside `cuobjdump`, each as a whole process.

use crate::measure::median;
use anyhow::{Result, ensure};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

#[derive(clap::Args)]
pub struct Options {
    offload: PathBuf,
    cuobjdump: PathBuf,
    library: PathBuf,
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

fn measure(row: &str, program: &Path, arguments: &[&str], file: &Path) -> Result<()> {
    let runs = (0..9).map(|_| measure_once(Command::new(program).args(arguments).arg(file)));
    let (seconds, mib): (Vec<f64>, Vec<f64>) = runs.collect::<Result<_>>()?;
    println!(
        "| {row} | {} | {:.3} | {:.0} |",
        file.metadata()?.len() / 1_000_000,
        median(seconds),
        median(mib)
    );
    Ok(())
}

pub fn run(
    Options {
        offload,
        cuobjdump,
        library,
    }: &Options,
) -> Result<()> {
    println!("| Command | File, MB | Seconds | Peak MiB |\n|---|--:|--:|--:|");
    measure(
        "cuobjdump --list-elf --list-ptx",
        cuobjdump,
        &["--list-elf", "--list-ptx"],
        library,
    )?;
    measure("offload inspect", offload, &["inspect"], library)?;
    let mut archive = tempfile::NamedTempFile::new()?;
    archive.write_all(b"!<arch>\n")?;
    let size = library.metadata()?.len();
    for copy in 0..10 {
        writeln!(
            archive,
            "{:<16}{:<12}{:<6}{:<6}{:<8}{size:<10}`",
            format!("copy{copy}.so/"),
            0,
            0,
            0,
            644
        )?;
        std::io::copy(&mut std::fs::File::open(library)?, &mut archive)?;
        archive.write_all(&b"\n"[..(size % 2) as usize])?;
    }
    measure(
        "offload inspect, ten copies in an archive",
        offload,
        &["inspect"],
        archive.path(),
    )
}
