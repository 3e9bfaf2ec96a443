//! The tests, for a GPU machine that has no cargo.

use crate::fixtures;
use crate::shell::{self, cargo, root};
use anyhow::Result;
use serde_json::Value;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

/// The test programs that use a real GPU.
const TESTS: &str =
    "--package offload-conformance --package suite-cuda --test conformance --test hardware";

const RUNNER: &str = r#"#!/bin/bash
# Runs every test here on the devices present. OFFLOAD_TEST_REQUIRE=cuda fails if that back end has none.
cd "$(dirname "$(readlink -f "$0")")" || exit
export OFFLOAD_FIXTURES=$PWD/fixtures
status=0
for program in tests/*; do
  echo "== $program"
  "$program" "$@" || status=1
done
exit $status
"#;

pub fn copy_stripped(from: &Path, to: &Path) -> Result<()> {
    shell::run(Command::new("strip").arg("-o").args([to, from]))
}

pub fn run(folder: &Path) -> Result<()> {
    fixtures::build(&[])?;
    fs::create_dir_all(folder.join("tests"))?;
    let build = format!("test --no-run --message-format=json-render-diagnostics {TESTS}");
    for line in shell::output(&mut cargo(&build))?.lines() {
        let message: Value = serde_json::from_str(line)?;
        if let (Some(program), Some(name), Some("test")) = (
            message["executable"].as_str(),
            message["target"]["name"].as_str(),
            message["target"]["kind"][0].as_str(),
        ) {
            copy_stripped(Path::new(program), &folder.join("tests").join(name))?;
        }
    }
    shell::run(
        Command::new("cp")
            .arg("-r")
            .arg(root().join("target/fixtures"))
            .arg(folder),
    )?;
    fs::write(folder.join("run"), RUNNER)?;
    Ok(fs::set_permissions(
        folder.join("run"),
        fs::Permissions::from_mode(0o755),
    )?)
}
