//! The ways in for the Python package, which runs the command inside an interpreter.

pub use crate::survey::Environment;

use crate::terminal::Stdout;
use crate::{Arguments, Command, ERROR, finish, shield_number, terminal};
use anyhow::{Result, anyhow};
use clap::{CommandFactory, FromArgMatches};
use std::ffi::OsString;
use std::iter;

/// The status of [`report`] for arguments that the command does not take.
const BAD_ARGUMENTS: u8 = 3;

/// Parses the words after the command's name. Here, `check` needs no path.
fn parse(words: impl Iterator<Item = OsString>) -> Result<Arguments, clap::Error> {
    let optional = |check: clap::Command| check.mut_arg("paths", |paths| paths.required(false));
    let command = Arguments::command().mut_subcommand("check", optional);
    let matches = command.try_get_matches_from(iter::once("offload".into()).chain(words))?;
    Arguments::from_arg_matches(&matches)
}

/// Gives the environment to a `check` that has no path, and then runs the command.
fn run(
    mut command: Command,
    find_environment: impl FnOnce() -> Result<Environment, String>,
    mut out: Stdout,
) -> u8 {
    let prepare = || -> Result<()> {
        if let Command::Check(options) = &mut command
            && options.paths.is_empty()
        {
            let failed = |cause| anyhow!("cannot list the interpreter's packages: {cause}");
            options.environment = Some(find_environment().map_err(failed)?);
        }
        if out.wants_json && out.wants_text {
            // A driver's own printing must not get into the report.
            out.keep_to_itself()?;
        }
        Ok(())
    };
    match prepare() {
        Ok(()) => finish(command, &mut out),
        Err(error) => {
            terminal::error(&error);
            ERROR
        }
    }
}

/// Runs the command that `words` name, and returns its exit status. It takes over the process's
/// signals and standard streams, so the process must end afterwards. `own_command` starts the
/// command in another interpreter.
pub fn main(
    words: Vec<OsString>,
    own_command: Vec<OsString>,
    find_environment: impl FnOnce() -> Result<Environment, String>,
) -> u8 {
    match parse(words.into_iter().map(shield_number)) {
        Ok(Arguments { mut command, json }) => {
            if let Command::Selftest(options) = &mut command {
                options.own_command = Some(own_command);
            }
            run(command, find_environment, Stdout::new(json))
        }
        Err(error) => {
            _ = error.print();
            if error.use_stderr() { ERROR } else { 0 }
        }
    }
}

/// Like [`main`], but `check`, `inspect` and `devices` print their JSON and then their text, so
/// that one scan gives both.
pub fn report(
    words: Vec<OsString>,
    find_environment: impl FnOnce() -> Result<Environment, String>,
) -> u8 {
    match parse(words.into_iter()) {
        Ok(Arguments { command, .. }) => {
            let mut out = Stdout::new(true);
            out.wants_text = true;
            run(command, find_environment, out)
        }
        Err(error) => {
            _ = error.print();
            BAD_ARGUMENTS
        }
    }
}
