//! Installs the project in each way that a user can, outside the checkout, and runs a job on the result.

use crate::rigs::{self, Rig};
use crate::shell::{self, cargo, root, target_folder};
use crate::venv::Venv;
use crate::wheel;
use crate::workspace::{self, Member};
use anyhow::{Result, ensure};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const BACKENDS: &str = "--features cuda,amdgpu,level-zero";
/// The crate in `tests/install`.
const USER: &str = "shares-with-cudarc";

pub fn run() -> Result<()> {
    let (git, packages) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let (git, packages) = (git.path(), packages.path());
    let rig = rigs::Kind::Cuda.prepare()?;

    println!("== cargo package");
    unpack_packages(packages)?;
    println!("== a new crate that shares buffers with cudarc");
    new_crate(packages, &rig)?;
    println!("== the packaged command, example and C library");
    install_command(packages, &["--path", "offload-cli"], &rig)?;
    let example = format!("run --example saxpy {BACKENDS}");
    let mut example = cargo_in(&packages.join("offload"), &example)?;
    rig.run(&mut example)?;
    for library in ["offload-capi", "offload-capi-23", "offload-sycl"] {
        shell::run(&mut cargo_in(&packages.join(library), "build")?)?;
    }
    println!("== cargo install --git");
    let url = snapshot(git)?;
    install_command(git, &["--git", &url, "offload-cli"], &rig)?;
    // The sdist must come second. Its files have an old date, so cargo reuses the last build of each
    // crate, once it has found all of that crate's sources.
    let venv = Venv::new()?;
    println!("== pip install from git");
    install_python_package(&venv, format!("git+{url}").as_ref(), &rig)?;
    println!("== pip install from the sdist");
    let sdist = tempfile::tempdir()?;
    install_python_package(&venv, wheel::sdist(sdist.path())?.as_ref(), &rig)
}

/// Cargo in `folder`.
fn cargo_in(folder: &Path, arguments: &str) -> Result<Command> {
    let mut command = cargo(arguments);
    share_builds(command.current_dir(folder))?;
    Ok(command)
}

/// All builds share one target folder and its settings, so that each dependency compiles once.
fn share_builds(command: &mut Command) -> Result<&mut Command> {
    Ok(command
        .env("CARGO_TARGET_DIR", target_folder("install-check")?)
        .env("CARGO_PROFILE_DEV_DEBUG", "false")
        .env("CARGO_INCREMENTAL", "0"))
}

/// Unpacks every publishable crate into `folder`, where they then stand in for the registry's.
fn unpack_packages(folder: &Path) -> Result<()> {
    let members = workspace::members(root())?.into_iter();
    let (published, private): (Vec<Member>, Vec<Member>) =
        members.partition(|member| member.is_published);
    let mut package = cargo_in(
        root(),
        "package --quiet --workspace --no-verify --allow-dirty",
    )?;
    package.args(
        private
            .iter()
            .flat_map(|member| ["--exclude", &member.name]),
    );
    // Cargo trusts that a git checkout never changes, and would reuse an earlier run's build of it.
    let packages = published
        .iter()
        .flat_map(|member| ["--package", &member.name]);
    shell::run(cargo_in(root(), "clean --quiet")?.args(packages))?;
    shell::run(&mut package)?;

    let mut patches = String::from("[patch.crates-io]\n");
    for Member { name, version, .. } in &published {
        let archive = format!("package/{name}-{version}.crate");
        let unpacked = folder.join(name);
        fs::create_dir(&unpacked)?;
        let mut tar = Command::new("tar");
        tar.current_dir(&unpacked)
            .args(["--strip-components=1", "--touch", "-xf"]);
        shell::run(tar.arg(target_folder("install-check")?.join(archive)))?;
        for file in ["LICENSE-APACHE", "LICENSE-MIT", "README.md"] {
            ensure!(
                unpacked.join(file).is_file(),
                "the package {name} lacks {file}"
            );
        }
        patches += &format!("{name}.path = \"{name}\"\n");
    }
    fs::create_dir(folder.join(".cargo"))?;
    Ok(fs::write(folder.join(".cargo/config.toml"), patches)?)
}

/// Commits the checkout's files, as they are now, to a repository in `folder`. Returns its URL.
fn snapshot(folder: &Path) -> Result<String> {
    for step in [
        "init --quiet --initial-branch=main",
        "add --all",
        "-c user.name=xtask -c user.email=xtask commit --quiet --no-gpg-sign --message=snapshot",
    ] {
        let mut git = Command::new("git");
        git.current_dir(root())
            .env("GIT_DIR", folder.join("offload.git"))
            .env("GIT_WORK_TREE", root())
            .env_remove("GIT_INDEX_FILE");
        shell::run(git.args(step.split(' ')))?;
    }
    Ok(format!("file://{}/offload.git", folder.display()))
}

/// Has pip build the package from `source`, in place of any earlier one, and gives its command a job.
fn install_python_package(venv: &Venv, source: &OsStr, rig: &Rig) -> Result<()> {
    let mut pip = venv.pip_install()?;
    pip.args(["--force-reinstall", "--no-cache-dir"])
        .arg(source)
        .env("MATURIN_PEP517_ARGS", "--profile dev");
    shell::run(share_builds(&mut pip)?)?;
    run_job(venv.folder(), rig)
}

/// Installs the command into `folder`, and gives it a job.
fn install_command(folder: &Path, source: &[&str], rig: &Rig) -> Result<()> {
    let install = format!("install --debug {BACKENDS} --root");
    shell::run(cargo_in(folder, &install)?.arg(folder).args(source))?;
    run_job(folder, rig)
}

/// Has `folder/bin/offload` compile a kernel, and run it on the CPU and CUDA.
fn run_job(folder: &Path, rig: &Rig) -> Result<()> {
    let offload = |arguments: &str| {
        let mut command = Command::new(folder.join("bin/offload"));
        command.current_dir(folder).args(arguments.split(' '));
        command
    };
    fs::copy(
        root().join("tests/install/src/kernels.c"),
        folder.join("kernels.c"),
    )?;
    shell::run(&mut offload(
        "build kernels.c --target sm_70 --target host -o kernels.offload",
    ))?;
    fs::write(folder.join("x.npy"), npy([1.0, 2.0, 3.0]))?;
    fs::write(folder.join("y.npy"), npy([10.0, 20.0, 30.0]))?;

    for device in ["cpu", "cuda"] {
        let result = folder.join(format!("{device}.npy"));
        _ = fs::remove_file(&result);
        let job =
            format!("run -d {device} kernels.offload saxpy 2.0 x.npy inout:y.npy:{device}.npy 3");
        rig.run(&mut offload(&job))?;
        let result = fs::read(result)?;
        let expected = [12.0, 24.0, 36.0].map(f32::to_le_bytes);
        ensure!(
            result.ends_with(expected.as_flattened()),
            "the result on {device} is wrong"
        );
    }
    Ok(())
}

fn npy(values: [f32; 3]) -> Vec<u8> {
    let header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (3,)}\n";
    let (length, values) = (
        (header.len() as u16).to_le_bytes(),
        values.map(f32::to_le_bytes),
    );
    [
        &b"\x93NUMPY\x01\x00"[..],
        &length,
        header,
        values.as_flattened(),
    ]
    .concat()
}

/// Builds `tests/install` against the packages in `folder`, and runs it on the CUDA rig.
fn new_crate(folder: &Path, rig: &Rig) -> Result<()> {
    let copy = folder.join(USER);
    shell::run(
        Command::new("cp")
            .arg("-r")
            .args([&root().join("tests/install"), &copy]),
    )?;
    shell::run(&mut cargo_in(&copy, "build")?)?;
    let program: PathBuf = target_folder("install-check")?.join("debug").join(USER);
    rig.run(&mut Command::new(&program))?;
    println!("{} runs on any NVIDIA GPU", program.display());
    Ok(())
}
