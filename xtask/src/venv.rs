//! A fresh Python environment outside the checkout.

use crate::install;
use crate::shell;
use anyhow::Result;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use tempfile::TempDir;

/// It starts with no package, not even pip, and is removed when it is dropped.
pub struct Venv {
    folder: TempDir,
    /// The `PATH` with the environment's programs first.
    path: OsString,
}

impl Venv {
    pub fn new() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let mut python = Command::new("python3");
        shell::run(
            python
                .args(["-m", "venv", "--without-pip"])
                .arg(folder.path()),
        )?;
        let path = shell::path_with(folder.path().join("bin"))?;
        Ok(Self { folder, path })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The environment's Python with these blank-separated arguments, in the environment's folder.
    pub fn python(&self, arguments: &str) -> Command {
        let mut command = Command::new(self.folder().join("bin/python"));
        command
            .current_dir(self.folder())
            .env("PATH", &self.path)
            .env_remove("PYTHONPATH")
            .args(arguments.split_whitespace());
        command
    }

    /// A `pip install` into the environment, to which the caller adds what to install.
    pub fn pip_install(&self) -> Result<Command> {
        let mut pip = Command::new(install::pip()?);
        pip.current_dir(self.folder())
            .arg("--python")
            .arg(self.folder())
            .args(["install", "--quiet", "--disable-pip-version-check"]);
        Ok(pip)
    }
}
