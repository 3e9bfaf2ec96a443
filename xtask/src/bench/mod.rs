//! `cargo xtask bench`

mod openmp;

use crate::shell::{self, cargo, root};
use crate::{dist, install, pack, wheel};
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The libraries of LLVM's that ours stand in for.
const LIBRARIES: [&str; 2] = ["libLLVMOffload.so.22.1", dist::LIBOMPTARGET];

#[derive(clap::Args)]
pub struct Options {
    /// Runs nothing, and writes the benchmarks to this folder for a machine without cargo.
    #[arg(long)]
    pack: Option<PathBuf>,
    /// Which to run; see bench/run. The default is all that this machine can.
    parts: Vec<String>,
}

pub fn run(options: &Options) -> Result<()> {
    let folder = options
        .pack
        .clone()
        .map_or_else(|| shell::target_folder("bench"), Ok)?;
    install::llvm()?;
    install::debian(&["liboffload-22-dev", "xz-utils"])?;
    dist::run()?;
    shell::run(&mut cargo("build --release --package offload-bench"))?;
    for folder in ["images", "ours"].map(|name| folder.join(name)) {
        fs::create_dir_all(folder)?;
    }
    let target = root().join("target");
    pack::copy_stripped(
        &target.join("release/offload-bench"),
        &folder.join("offload-bench"),
    )?;
    for name in LIBRARIES {
        fs::copy(
            target.join("dist/lib").join(name),
            folder.join("ours").join(name),
        )?;
    }
    fs::copy(root().join("bench/run"), folder.join("run"))?;
    fs::copy(peer()?.join("peer.tar.xz"), folder.join("peer.tar.xz"))?;
    fs::copy(target.join("dist/bin/offload"), folder.join("ours/offload"))?;
    copy_python(&folder.join("python"))?;
    build_kernels(&folder)?;
    openmp::build(&folder)?;
    if options.pack.is_some() {
        let mut tar = tar(&folder.join("ours.tar.xz"), &folder);
        return shell::run(tar.args(["--remove-files", "ours", "offload-bench"]));
    }
    install::debian(&["pocl-opencl-icd", "ocl-icd-libopencl1"])?;
    link_listing_inputs(&folder.join("listing"))?;
    shell::run(Command::new(folder.join("run")).args(&options.parts))
}

/// The scripts of the part `python`, and the wheel that they measure.
fn copy_python(folder: &Path) -> Result<()> {
    let scripts = root().join("bench/python");
    shell::run(Command::new("cp").arg("-rT").args([&scripts, folder]))?;
    shell::run(Command::new("cp").arg(wheel::build()?).arg(folder))
}

/// The images for the parts `maths`, `python` and `spirv`, and the source from which nvcc builds its own.
fn build_kernels(folder: &Path) -> Result<()> {
    let build = |source: &Path, targets: &str, image: PathBuf| {
        let mut build = Command::new(folder.join("ours/offload"));
        build.args(["build", "--target", targets]);
        shell::run(build.arg(source).arg("-o").arg(image))
    };
    let kernels = root().join("bench/kernels");
    fs::copy(kernels.join("maths.cu"), folder.join("maths.cu"))?;
    for source in ["maths.cu", "every_float.c"] {
        let image = folder.join(source).with_extension("offload");
        build(&kernels.join(source), "sm_80,host", image)?;
    }
    let axpy = root().join("bench/python/axpy.cu");
    build(&axpy, "sm_70", folder.join("python/axpy.offload"))?;
    let examples = root().join("examples/rust/kernels");
    for (home, source, targets) in [
        (&kernels, "cpu.c", &["spirv64", "sm_80"][..]),
        (&examples, "matmul.c", &["spirv64", "sm_80"]),
        (&kernels, "maths.cu", &["spirv64", "sm_80"]),
        (&kernels, "maths.cl", &["spirv64"]),
    ] {
        for target in targets {
            let image = folder.join(format!("images/{source}.{target}"));
            build(&home.join(source), target, image)?;
        }
    }
    Ok(())
}

/// NVIDIA's own lister, and a library of 126 MB for it and us to list.
fn link_listing_inputs(folder: &Path) -> Result<()> {
    let packages = install::pypi(
        "listing",
        &["nvidia-cuda-cuobjdump==13.4.92", "nvidia-curand==10.4.4.72"],
    )?;
    fs::create_dir_all(folder)?;
    let mut find = Command::new("find");
    find.arg(packages)
        .args("-type f ( -name cuobjdump -o -name libcurand.so.10 ) -exec ln -sf {}".split(' '));
    shell::run(find.arg(folder).arg(";"))
}

/// Debian's [`LIBRARIES`] with those that they need, packed tightly since libLLVM is large.
fn peer() -> Result<PathBuf> {
    let home = shell::output(Command::new("llvm-config-22").arg("--libdir"))?;
    let libraries = LIBRARIES.map(|name| format!("{}/{name}", home.trim()));
    let needs = shell::output(Command::new("ldd").args(&libraries))?;
    let is_basic = |name: &str| {
        ["libc.", "libm.", "libgcc_s.", "libstdc++."]
            .iter()
            .any(|basic| name.starts_with(basic))
    };
    let needs = needs
        .lines()
        .filter(|line| !is_basic(line.trim()))
        .filter_map(|line| line.split_whitespace().nth(2));
    let mut files: Vec<&str> = needs.chain(libraries.iter().map(String::as_str)).collect();
    files.sort_unstable();
    files.dedup();
    install::cached("llvm-offload", &files, |folder| {
        let stage = tempfile::tempdir()?;
        for file in files.iter().map(Path::new) {
            fs::copy(
                file,
                stage
                    .path()
                    .join(file.file_name().context("a library has no name")?),
            )?;
        }
        fs::create_dir_all(folder)?;
        shell::run(tar(&folder.join("peer.tar.xz"), stage.path()).arg("."))
    })
}

/// Tar, ready for the names in `folder` that go into `archive`. It compresses machine code tightly.
fn tar(archive: &Path, folder: &Path) -> Command {
    let mut tar = Command::new("tar");
    tar.args(["-I", "xz --x86 --lzma2 --threads=0", "-cf"]);
    tar.arg(archive).arg("-C").arg(folder);
    tar
}
