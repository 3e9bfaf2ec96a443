//! `cargo xtask aarch64`: the published crates for AArch64, and the CPU plugin's tests under QEMU.

use crate::install;
use crate::shell::{self, cargo};
use anyhow::Result;

const TARGET: &str = "aarch64-unknown-linux-gnu";
/// CI runs this beside other stages, and cargo lets only one build at a time use a folder.
const FOLDER: &str = "target/aarch64";

pub fn run(only_builds: bool) -> Result<()> {
    install::rust_target(TARGET)?;
    install::debian(&[
        "gcc-aarch64-linux-gnu",
        "libc6-dev-arm64-cross",
        "qemu-user",
    ])?;
    shell::run(&mut cargo(&format!(
        "clippy --target {TARGET} --target-dir {FOLDER} --all-features -- -D warnings"
    )))?;
    // Only a real build assembles the code that switches fibers, and these tests run it.
    shell::run(
        cargo(&format!(
            "test --target {TARGET} --target-dir {FOLDER} --package plugin-host --lib"
        ))
        .args(only_builds.then_some("--no-run"))
        .env(
            "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER",
            "aarch64-linux-gnu-gcc",
        )
        .env(
            "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER",
            "qemu-aarch64 -L /usr/aarch64-linux-gnu",
        ),
    )
}
