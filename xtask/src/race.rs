//! The pool and lifetime code under ThreadSanitizer.

use crate::fixtures::{self, Set};
use crate::shell::{self, cargo, root, target_folder};
use anyhow::Result;
use std::process::Command;

/// The standard library comes built, so the checker sees only its generic code. The suite's
/// `checker.rs` explains the wrapped symbol.
const FLAGS: &str = "-Zsanitizer=thread -Cunsafe-allow-abi-mismatch=sanitizer \
    --cfg race_checker -Clink-arg=-Wl,--wrap=__tsan_atomic64_fetch_sub";
/// With a target, build scripts and macros are built without the checker.
const BUILD: &str = "test --target host-tuple --package offload-suite-model --no-default-features";

pub fn build() -> Result<()> {
    shell::run(cargo_test()?.arg("--no-run"))
}

pub fn run() -> Result<()> {
    fixtures::build(&[Set::Portable])?;
    let suppressions = root().join("tests/suites/model/race-suppressions.txt");
    let options = format!("halt_on_error=1 suppressions='{}'", suppressions.display());
    shell::run(cargo_test()?.env("TSAN_OPTIONS", options))
}

fn cargo_test() -> Result<Command> {
    let mut command = cargo(BUILD);
    command
        .args(["--test", "model", "--target-dir"])
        .arg(target_folder("race")?)
        // The suppressions name inlined functions, which only debug information shows.
        .env("CARGO_PROFILE_DEV_DEBUG", "line-tables-only")
        .env("RUSTC_BOOTSTRAP", "1")
        .env("RUSTFLAGS", FLAGS);
    Ok(command)
}
