//! Stand-ins for GPUs, which lie under the vendor's runtime or, for CUDA, replace it.

mod amd;
mod cuda;
pub mod intel;

use amd::Rocm;
use anyhow::{Context, Result, ensure};
use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::process::Command;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Kind {
    /// A stand-in libcuda.
    Cuda,
    /// AMD's ROCr on a stand-in kernel driver.
    Hsa,
    /// AMD's HIP on the same.
    Hip,
    /// As `hsa`, with ROCm 7 in the place of 6.3.
    #[value(name = "hsa-7")]
    Hsa7,
    /// As `hip`, with ROCm 7 in the place of 6.3.
    #[value(name = "hip-7")]
    Hip7,
    /// Intel's loader and validation layer over a driver that runs on the CPU.
    LevelZero,
    /// Intel's GPU driver in capture mode, where nothing executes.
    IntelCapture,
}

impl Kind {
    /// Installs and builds the rig.
    pub fn prepare(self) -> Result<Rig> {
        match self {
            Self::Cuda => cuda::prepare(),
            Self::Hsa => amd::prepare("hsa", Rocm::Six),
            Self::Hip => amd::prepare("hip", Rocm::Six),
            Self::Hsa7 => amd::prepare("hsa", Rocm::Seven),
            Self::Hip7 => amd::prepare("hip", Rocm::Seven),
            Self::LevelZero => intel::prepare_cpu(),
            Self::IntelCapture => intel::prepare_capture(),
        }
    }
}

#[derive(Default)]
pub struct Rig {
    /// What puts a process on the rig.
    pub environment: Vec<(&'static str, OsString)>,
    /// Words that fail a run if it prints them, for checkers that leave the exit status alone.
    pub alarms: &'static [&'static str],
}

impl Rig {
    /// Runs `command` on the rig, to a successful end.
    pub fn run(&self, command: &mut Command) -> Result<()> {
        let name = format!("{command:?}");
        let (reader, writer) = std::io::pipe()?;
        command.envs(self.environment.iter().cloned());
        let child = command.stdout(writer.try_clone()?).stderr(writer).spawn();
        // The command holds the pipe's writing end, which would keep it open.
        command.stdout(std::io::stdout()).stderr(std::io::stderr());
        let mut child = child.with_context(|| format!("starting {name}"))?;
        let mut alarm: Option<String> = None;
        for line in BufReader::new(reader).split(b'\n') {
            let line = String::from_utf8_lossy(&line?).into_owned();
            _ = writeln!(std::io::stdout(), "{line}");
            if self.alarms.iter().any(|word| line.contains(word)) {
                alarm.get_or_insert(line);
            }
        }
        let status = child.wait()?;
        ensure!(status.success(), "{name} ended with {status}");
        alarm.map_or(Ok(()), |line| {
            anyhow::bail!("the rig's checker objects: {line}")
        })
    }
}
