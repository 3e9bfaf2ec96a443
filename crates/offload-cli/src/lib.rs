//! The `offload` command. This library is only its body, which the tests and the Python
//! package link too.

mod build;
mod check;
mod descriptor;
mod devices;
mod extract;
mod input;
mod inspect;
mod interrupt;
mod mapping;
mod output;
mod pack;
mod progress;
#[doc(hidden)]
pub mod python;
mod run;
mod selftest;
mod signatures;
mod survey;
mod table;
mod targets;
mod terminal;
mod text;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;
use terminal::Stdout;

const NO_FIT: u8 = 1;
const FAILED_CHECK: u8 = 1;
const ERROR: u8 = 2;

/// Lists, checks, packs, builds and runs device code for NVIDIA, AMD and Intel GPUs and the CPU
#[derive(Parser)]
#[command(name = "offload", version)]
#[command(
    after_help = "Exit status: 0 for success, 1 when `check` finds no fit or `selftest` a failure, \
    2 for an error."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print JSON instead of tables
    #[arg(long, global = true, display_order = 100)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// List this machine's devices, and say why each missing back end is missing
    Devices,
    /// Run short checks on each device, and print a report to paste into a bug report
    Selftest(selftest::Options),
    /// List the device code in files, folders or packages, and the GPUs that it serves
    Inspect(inspect::Options),
    /// Say whether files, folders or packages run on a GPU, and why not
    #[command(after_help = "`python -m offload check` needs no PATH: \
        it then judges the packages of that interpreter.")]
    Check(check::Options),
    /// Write a file's images into a folder, unpacked
    Extract(extract::Options),
    /// Pack images into one OffloadBinary
    Pack(pack::Options),
    /// Compile C, C++, CUDA or HIP sources into one OffloadBinary, with clang
    Build(build::Options),
    /// Launch a kernel on scalars and .npy arrays, and print its time
    Run(run::Options),
    /// Print the completion script for a shell
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: Shell,
    },
}

fn execute(command: Command, out: &mut Stdout) -> Result<u8> {
    if let Command::Extract(_) | Command::Pack(_) | Command::Build(_) | Command::Run(_) = command {
        interrupt::watch()?;
    }
    let mut status = 0;
    match command {
        Command::Devices => devices::run(out)?,
        Command::Selftest(options) => {
            if !selftest::run(options, out)? {
                status = FAILED_CHECK;
            }
        }
        Command::Inspect(options) => inspect::run(&options, out)?,
        Command::Check(options) => {
            if !check::run(&options, out)? {
                status = NO_FIT;
            }
        }
        Command::Extract(options) => extract::run(&options, out)?,
        Command::Pack(options) => pack::run(&options, out)?,
        Command::Build(options) => build::run(&options, out)?,
        Command::Run(options) => run::run(&options, out)?,
        Command::Completions { shell } => {
            // The generator panics if its writer fails.
            let mut script: Vec<u8> = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "offload", &mut script);
            out.write_all(&script)?;
        }
    }
    out.flush()?;
    Ok(status)
}

/// Runs `command`, prints its error if it has one, and returns the exit status.
fn finish(command: Command, out: &mut Stdout) -> u8 {
    let result = execute(command, out);
    interrupt::end_if_interrupted();
    result.unwrap_or_else(|error| {
        terminal::error(&error);
        ERROR
    })
}

/// Clap takes numbers such as `-1e-3` and `-.5` for options, unless a blank comes first.
fn shield_number(word: OsString) -> OsString {
    match word.to_str() {
        Some(text) if text.starts_with('-') && text.parse::<f64>().is_ok() => {
            format!(" {text}").into()
        }
        _ => word,
    }
}

/// Runs the command that the process's arguments name.
#[doc(hidden)]
pub fn main() -> ExitCode {
    let Arguments { command, json } = Arguments::parse_from(std::env::args_os().map(shield_number));
    finish(command, &mut Stdout::new(json)).into()
}
