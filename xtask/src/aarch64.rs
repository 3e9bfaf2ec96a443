//! `cargo xtask aarch64`: the published crates for AArch64, and the CPU plugin's tests under QEMU.

use crate::install;
use crate::shell::{self, cargo};
use anyhow::Result;

const TARGET: &str = "aarch64-unknown-linux-gnu";

pub fn run() -> Result<()> {
    install::rust_target(TARGET)?;
    install::debian(&[
        "gcc-aarch64-linux-gnu",
        "libc6-dev-arm64-cross",
        "qemu-user",
    ])?;
    shell::run(&mut cargo(&format!(
        "clippy --target {TARGET} --all-features -- -D warnings"
    )))?;
    // Only a real build assembles the code that switches fibers, and these tests run it.
    shell::run(
        cargo(&format!(
            "test --target {TARGET} --package plugin-host --lib"
        ))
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
