//! `offload check`.

mod file;
mod json;
mod options;
mod packages;
mod words;

pub use options::Options;

use crate::survey::Subject;
use crate::terminal::Stdout;
use anyhow::Result;

/// Whether the paths fit every named target, or else any of this machine's devices.
pub fn run(options: &Options, out: &mut Stdout) -> Result<bool> {
    if let Some(environment) = &options.environment {
        return packages::run(options, &Subject::Environment(environment), out);
    }
    match Subject::open(&options.paths)? {
        Subject::File(input) => file::run(options, &input, out),
        subject => packages::run(options, &subject, out),
    }
}
