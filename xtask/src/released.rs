//! `cargo xtask released`: the last release's tests and examples, unchanged, on the current crates.

use crate::install;
use crate::programs::Programs;
use crate::rigs::{Kind, Rig};
use crate::shell::{self, cargo, root, target_folder};
use crate::stages::{self, Stages};
use crate::test::{CONFORMANCE, EXAMPLES, REQUIRE, SAXPY};
use anyhow::{Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The commit of the last release.
pub const COMMIT: &str = "eb75afbab72032c87fb462e36ca89f25386e6608";

/// The released conformance cases that pin a fault which has since been mended. They are left out.
const OUTDATED_CASES: &[&str] = &[];

/// What is taken from the release.
const FOLDERS: [&str; 3] = [
    "tests/suites/conformance",
    "examples/rust",
    "crates/offload/examples/saxpy",
];

/// The saxpy example was part of the crate `offload`. This package takes that crate's place.
const SAXPY_MANIFEST: &str = r#"[package]
name = "released-saxpy"
edition.workspace = true

[dependencies]
offload = { workspace = true, features = ["cuda", "amdgpu", "level-zero"] }
"#;

/// Each rig, its back end, and the programs that the release ran on it.
const RIGS: [(Kind, &str, &[&str]); 3] = [
    (Kind::Cuda, "cuda", &[CONFORMANCE, SAXPY, EXAMPLES]),
    (Kind::Hsa, "amdgpu", &[CONFORMANCE, SAXPY]),
    (
        Kind::LevelZero,
        "level-zero",
        &[CONFORMANCE, SAXPY, EXAMPLES],
    ),
];

pub fn run(only_builds: bool) -> Result<()> {
    if !is_in_checkout() {
        return stages::summarise(&format!(
            "NOT RUN: the released suites, because this checkout's history lacks commit {COMMIT}\n"
        ));
    }
    Stages::run(|stages| {
        let release = stages.require("the release's kernel files", checkout)?;
        let folder = lay_out_workspace(&release)?;
        let programs = stages.require("build", || Programs::build(&folder))?;
        if only_builds {
            return Ok(());
        }
        let run_on = |rig: &Rig, backend: Option<&str>, name: &str| {
            let mut command = programs.find(name)?.command(None);
            command.env("OFFLOAD_FIXTURES", release.join("fixtures"));
            command.envs(backend.map(|backend| (REQUIRE, backend)));
            if name == CONFORMANCE {
                command.args(OUTDATED_CASES.iter().flat_map(|case| ["--skip", case]));
            }
            rig.run(&mut command)
        };
        for name in [CONFORMANCE, SAXPY, EXAMPLES, "examples/rust:plugin"] {
            stages.attempt("cpu", name, || run_on(&Rig::default(), None, name));
        }
        stages.attempt("cpu", "doc", || {
            shell::run(cargo("test --workspace --doc").current_dir(&folder))
        });
        for (kind, backend, names) in RIGS {
            let rig = stages.require("rigs", || kind.prepare())?;
            for name in names {
                stages.attempt(backend, name, || run_on(&rig, Some(backend), name));
            }
        }
        Ok(())
    })
}

fn is_in_checkout() -> bool {
    let asked = Command::new("git")
        .current_dir(root())
        .args(["cat-file", "-e", COMMIT])
        .output();
    asked.is_ok_and(|answer| answer.status.success())
}

/// A folder with the release's files, and in `fixtures` the kernel files that its own code builds.
pub fn checkout() -> Result<PathBuf> {
    install::llvm()?;
    install::cached("released", &[COMMIT], |folder| {
        ensure!(
            is_in_checkout(),
            "this checkout's history lacks that commit"
        );
        fs::create_dir_all(folder)?;
        let archive = tempfile::NamedTempFile::new()?;
        let mut git = Command::new("git");
        shell::run(
            git.current_dir(root())
                .args(["archive", COMMIT, "-o"])
                .arg(archive.path()),
        )?;
        shell::run(
            Command::new("tar")
                .current_dir(folder)
                .arg("-xf")
                .arg(archive.path()),
        )?;
        let target = folder.join("target");
        shell::run(
            cargo("xtask fixtures portable")
                .current_dir(folder)
                .env("CARGO_TARGET_DIR", &target),
        )?;
        fs::rename(target.join("fixtures"), folder.join("fixtures"))?;
        Ok(fs::remove_dir_all(target)?)
    })
}

/// Makes a workspace of the released [`FOLDERS`], whose dependencies are the current crates.
fn lay_out_workspace(release: &Path) -> Result<PathBuf> {
    let folder = target_folder("released")?;
    for part in FOLDERS {
        _ = fs::remove_dir_all(folder.join(part));
    }
    // The files keep their times, so that cargo does not build them again for nothing.
    let mut copy = Command::new("cp");
    shell::run(
        copy.current_dir(release)
            .args(["-a", "--parents"])
            .args(FOLDERS)
            .arg(&folder),
    )?;
    fs::write(folder.join("crates/offload/Cargo.toml"), SAXPY_MANIFEST)?;
    fs::copy(root().join("Cargo.lock"), folder.join("Cargo.lock"))?;

    let mut manifest = String::new();
    for line in fs::read_to_string(release.join("Cargo.toml"))?.lines() {
        let (key, _) = line.split_once(" = ").unwrap_or_default();
        manifest += &match key {
            "members" => {
                r#"members = ["crates/offload", "examples/rust", "tests/suites/conformance"]"#
                    .into()
            }
            "default-members" => continue,
            _ if line.contains("path = \"crates/") => {
                format!("{key}.path = {:?}", root().join("crates").join(key))
            }
            _ => line.into(),
        };
        manifest.push('\n');
    }
    fs::write(folder.join("Cargo.toml"), manifest)?;
    Ok(folder)
}
