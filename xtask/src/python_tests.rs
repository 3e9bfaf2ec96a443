//! The stage `python` of `cargo xtask test`: the wheel's tests, in a fresh environment.

use crate::fixtures::{self, Set};
use crate::rigs::{Kind, Rig};
use crate::shell::{self, root};
use crate::stages::Stages;
use crate::test::REQUIRE;
use crate::venv::Venv;
use crate::wheel;
use anyhow::Result;
use std::path::Path;
use std::process::Command;

pub const STAGE: &str = "python";
const PACKAGES: [&str; 3] = ["numpy==2.4.6", "pytest==9.2.0", crate::python::MYPY];
/// Each rig, with its name and its back end.
const RIGS: [(Kind, &str, &str); 4] = [
    (Kind::Cuda, "cuda", "cuda"),
    (Kind::Hsa, "hsa", "amdgpu"),
    (Kind::Hip, "hip", "amdgpu"),
    (Kind::LevelZero, "level-zero", "level-zero"),
];

/// Builds only what this stage needs, which is far less than the other stages do, and runs it.
pub fn run_alone(stages: &mut Stages) -> Result<()> {
    stages.require("fixtures", || fixtures::build(&[Set::Python]))?;
    let wheel = stages.require("wheel", wheel::build)?;
    run(stages, &wheel)
}

/// Runs every test without a rig, and on each rig those that depend on the device.
pub fn run(stages: &mut Stages, wheel: &Path) -> Result<()> {
    let venv = stages.require(STAGE, || install(wheel))?;
    stages.attempt(STAGE, "the stubs", || {
        // The other modules have no stubs, since they are their own annotated source.
        shell::run(&mut venv.python("-m mypy.stubtest offload._native"))
    });
    stages.attempt(STAGE, "no rig", || Rig::default().run(&mut pytest(&venv)));
    for (kind, name, backend) in RIGS {
        let rig = stages.require("rigs", || kind.prepare())?;
        stages.attempt(STAGE, name, || {
            rig.run(pytest(&venv).args(["-m", "device"]).env(REQUIRE, backend))
        });
    }
    Ok(())
}

fn install(wheel: &Path) -> Result<Venv> {
    let venv = Venv::new()?;
    // The package must install and work while it is the only one.
    shell::run(venv.pip_install()?.arg("--no-index").arg(wheel))?;
    shell::run(&mut venv.python("-m offload devices"))?;
    shell::run(venv.pip_install()?.arg("--no-compile").args(PACKAGES))?;
    Ok(venv)
}

fn pytest(venv: &Venv) -> Command {
    let tests = root().join("crates/offload-python/tests");
    let mut pytest = venv.python("-m pytest --quiet --ignore");
    pytest
        .args([tests.join("hardware"), tests])
        .env("OFFLOAD_TEST_REQUIRE_CLANG", "1");
    pytest
}
