//! The program of `bench/openmp` on LLVM's libomptarget and on ours, in interleaved passes.

use crate::process::library_path;
use crate::samples::{Samples, shown};
use anyhow::{Context, Result, ensure};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

/// The program's groups of rows. Each process also times its start, which varies most, so two have no rows.
const GROUPS: [Option<&str>; 5] = [None, Some("serial"), Some("nowait"), Some("threads"), None];

#[derive(clap::Args)]
pub struct Options {
    program: PathBuf,
    /// The folder of LLVM's libomptarget, with all that it needs.
    #[arg(long)]
    llvm: PathBuf,
    /// The folder of ours. It takes libomp from LLVM's folder.
    #[arg(long)]
    ours: PathBuf,
    #[arg(long, default_value_t = 3)]
    passes: usize,
}

pub fn run(options: &Options) -> Result<()> {
    let Options { llvm, ours, .. } = options;
    let sides: [&[&Path]; 2] = [&[llvm], &[ours, llvm]];
    for folder in [llvm, ours] {
        // Without this check, the loader would go on to another copy of the library.
        let library = folder.join("libomptarget.so.22.1");
        ensure!(library.exists(), "{} is missing", library.display());
    }
    let mut samples = Samples::new(sides.len());
    for group in GROUPS.repeat(options.passes) {
        for (column, folders) in sides.into_iter().enumerate() {
            let mut command = Command::new(&options.program);
            command
                .args(group)
                .env("LD_LIBRARY_PATH", library_path(folders)?)
                .env("OMP_TARGET_OFFLOAD", "MANDATORY");
            measure(&mut command, column, &mut samples)?;
        }
    }
    println!("| Row, in us | LLVM 22 | Ours | Times faster |\n|---|--:|--:|--:|");
    for (name, medians) in samples.medians() {
        if let [Some(llvm), Some(ours)] = medians[..] {
            let [llvm, ours, ratio] = [llvm, ours, llvm / ours].map(shown);
            println!("| {name:<24} | {llvm:>8} | {ours:>8} | {ratio:>6} |");
        }
    }
    Ok(())
}

fn measure(command: &mut Command, column: usize, samples: &mut Samples) -> Result<()> {
    let start = Instant::now();
    let mut child = command.stdout(Stdio::piped()).spawn()?;
    let output = child.stdout.take().context("the program has no pipe")?;
    for line in BufReader::new(output).lines() {
        match &*line? {
            "started" => {
                let microseconds = start.elapsed().as_secs_f64() * 1e6;
                samples.add("start_to_first_region", column, microseconds);
            }
            row => samples.add_line(column, row)?,
        }
    }
    let status = child.wait()?;
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(())
}
