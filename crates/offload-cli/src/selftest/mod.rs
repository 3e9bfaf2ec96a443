//! `offload selftest`.
//!
//! A driver may crash or hang at any call, so the command itself loads none. It starts itself again
//! as a *worker*, and asks that to list devices and to run one check at a time.

mod checks;
mod child;
mod drivers;
mod privacy;
mod protocol;
mod report;
mod supervisor;
mod system;
mod text;
mod worker;

use crate::terminal::Stdout;
use anyhow::{Context, Result};
use child::Launcher;
use std::ffi::OsString;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Options {
    /// Such as amdgpu:1, gpu or cpu [default: OFFLOAD_DEVICE, or every device]
    #[arg(short, long, value_name = "SELECTOR")]
    device: Option<String>,
    /// How long one check may take; finding or starting a device gets three times that
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    timeout: Duration,
    #[arg(long, hide = true)]
    worker: bool,
    /// The words that start this command, if its executable alone does not.
    #[arg(skip)]
    pub own_command: Option<Vec<OsString>>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let number = text.trim().parse().ok();
    let limit = number.and_then(|number| Duration::try_from_secs_f64(number).ok());
    (limit.filter(|limit| !limit.is_zero())).ok_or("expected a number of seconds above 0")
}

/// Returns whether nothing failed.
pub fn run(options: Options, out: &mut Stdout) -> Result<bool> {
    if options.worker {
        return worker::serve().map(|()| true);
    }
    crate::interrupt::watch()?;
    let own_command = match options.own_command {
        Some(words) => words,
        None => {
            let path = std::env::current_exe().context("cannot find this command's own file")?;
            vec![path.into()]
        }
    };
    let selector = options.device.or_else(|| variable("OFFLOAD_DEVICE"));
    let amdgpu_driver = variable(child::AMDGPU_DRIVER);
    let launcher = Launcher::new(own_command, options.timeout);
    let report = drivers::test_all(&launcher, selector.as_deref(), amdgpu_driver, out)?;
    if out.wants_json {
        out.json(&report)?;
    }
    Ok(report.passed)
}

/// The value of an environment variable. As in the runtime, an empty one is not set.
fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
    Some(value).filter(|value| !value.is_empty())
}
