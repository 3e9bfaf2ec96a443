//! `cargo xtask toolkits` and `cargo xtask clippy`: builds beside a CUDA toolkit and a ROCm that no crate knows.

use crate::shell::{self, cargo, root, target_folder};
use crate::stages::Stages;
use crate::workspace;
use anyhow::{Context, Result};
use std::fs;
use std::path::Path;
use std::process::Command;

const NVCC: &str = "#!/bin/sh
echo 'nvcc: a stand-in that only states its version'
echo 'It compiles nothing.'
echo 'The release is on the fourth line, where build scripts look for it.'
echo 'Cuda compilation tools, release 13.5, V13.5.0'
";
const HIPCONFIG: &str = r#"#!/bin/sh
case "$1" in
-v | --version) printf 99.9.99999-0 ;;
*) printf %s "${0%/*}" ;;
esac
"#;

/// The crates whose build scripts ask those programs.
const ASKING_CRATES: [&str; 2] = ["cudarc", "cubecl-hip-sys"];
/// Variables that keep them from asking. A user has not set these.
const OVERRIDES: [&str; 2] = ["CUDARC_CUDA_VERSION", "CUBECL_HIP_SYS_HIP_VERSION_OVERRIDE"];

pub fn run() -> Result<()> {
    write_programs()?;
    forget_build_scripts("toolkits/release")?;
    let readme = fs::read_to_string(root().join("README.md"))?;
    let first = readme
        .lines()
        .find_map(|line| line.strip_prefix("cargo ")?.split('#').next());
    let first = first.context("the README has no cargo command")?.trim();

    Stages::run(|stages| {
        stages.attempt("the README's first command", first, || {
            shell::run(&mut unoptimised_cargo(root(), first)?)
        });
        stages.attempt("a dependent crate", "with every feature", dependent_crate);
        Ok(())
    })
}

/// One pass both lints the whole workspace and shows that it builds beside the stand-in programs.
pub fn clippy() -> Result<()> {
    write_programs()?;
    forget_build_scripts("debug")?;
    let clippy = "clippy --workspace --all-targets --all-features -- -D warnings";
    let outcome = shell::run(&mut cargo_beside_toolkits(root(), clippy)?);
    // Later builds share the folder, and must work without the stand-in programs' answers.
    forget_build_scripts("debug")?;
    outcome
}

fn write_programs() -> Result<()> {
    let programs = target_folder("toolkits/bin")?;
    shell::write_script(&programs.join("nvcc"), NVCC)?;
    shell::write_script(&programs.join("hipconfig"), HIPCONFIG)
}

/// Cargo in `folder`, with the stand-in programs first on the `PATH`.
fn cargo_beside_toolkits(folder: &Path, arguments: &str) -> Result<Command> {
    let mut command = cargo(arguments);
    command
        .current_dir(folder)
        .env("PATH", shell::path_with(target_folder("toolkits/bin")?)?);
    for name in OVERRIDES {
        command.env_remove(name);
    }
    Ok(command)
}

/// The same for release builds, without optimising: that takes long, and has no part in what is checked.
fn unoptimised_cargo(folder: &Path, arguments: &str) -> Result<Command> {
    let mut command = cargo_beside_toolkits(folder, arguments)?;
    command
        .env("CARGO_TARGET_DIR", target_folder("toolkits")?)
        .env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0")
        .env("CARGO_PROFILE_RELEASE_LTO", "off");
    Ok(command)
}

/// Makes the build scripts of [`ASKING_CRATES`] run again in `target/<profile>`. Cargo does not do
/// that when only the `PATH` has changed.
fn forget_build_scripts(profile: &str) -> Result<()> {
    for entry in fs::read_dir(target_folder(&format!("{profile}/build"))?)? {
        let entry = entry?;
        let name = entry.file_name();
        if ASKING_CRATES
            .iter()
            .any(|asking| name.to_string_lossy().starts_with(asking))
        {
            fs::remove_dir_all(entry.path())?;
        }
    }
    Ok(())
}

/// Runs the saxpy example as a crate outside the checkout, whose cargo settings do not reach it.
fn dependent_crate() -> Result<()> {
    let members = workspace::members(root())?;
    let offload = members.iter().find(|member| member.name == "offload");
    let features = &offload.context("there is no crate `offload`")?.features;
    let path = root().join("crates/offload");
    let main = path.join("examples/saxpy/main.rs");
    let manifest = format!(
        "[package]\nname = \"dependent\"\nedition = \"2024\"\n\
         [[bin]]\nname = \"dependent\"\npath = {main:?}\n\
         [dependencies]\noffload = {{ path = {path:?}, features = {features:?} }}\n\
         [workspace]\n"
    );
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("Cargo.toml"), manifest)?;
    fs::copy(root().join("Cargo.lock"), folder.path().join("Cargo.lock"))?;
    shell::run(&mut unoptimised_cargo(folder.path(), "run --release")?)
}
