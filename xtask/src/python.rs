//! The linter and the type checker for the project's Python files.

use crate::install;
use crate::shell::{self, root};
use anyhow::Result;
use std::process::Command;

pub const MYPY: &str = "mypy==2.5.0";

pub fn run() -> Result<()> {
    let tools = install::pypi("python-checks", &["ruff==0.17.8", MYPY])?.join("bin");
    for (tool, arguments) in [
        ("ruff", "check"),
        ("ruff", "format --check"),
        ("mypy", "--no-error-summary"),
    ] {
        let mut command = Command::new(tools.join(tool));
        shell::run(command.args(arguments.split(' ')).current_dir(root()))?;
    }
    Ok(())
}
