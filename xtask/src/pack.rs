//! The tests, for a GPU machine that has no cargo.

use crate::programs::Programs;
use crate::shell::{self, root};
use crate::{fixtures, test};
use anyhow::Result;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

/// The test programs that use a real GPU.
const TESTS: [&str; 4] = [
    test::CONFORMANCE,
    test::MODEL,
    test::OPENMP,
    "tests/suites/cuda:hardware",
];

const RUNNER: &str = r#"#!/bin/bash
# Runs the saxpy example and every test here on the devices present.
# OFFLOAD_TEST_REQUIRE=cuda fails if that back end has none.
cd "$(dirname "$(readlink -f "$0")")" || exit
export OFFLOAD_FIXTURES=$PWD/fixtures
status=0
echo "== saxpy"
./saxpy || status=1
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
    let programs = Programs::build(root())?;
    for name in TESTS {
        let target = name.rsplit(':').next().unwrap_or(name);
        copy_stripped(
            &programs.find(name)?.path,
            &folder.join("tests").join(target),
        )?;
    }
    copy_stripped(&programs.find(test::SAXPY)?.path, &folder.join("saxpy"))?;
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
