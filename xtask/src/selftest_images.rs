//! Builds the images that `offload selftest` embeds. They are committed, so that the command builds
//! and runs without clang.

use crate::install;
use crate::shell::{root, run};
use anyhow::Result;
use offload_build::Build;
use offload_image::{Format, Packer};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// PTX for an old SM runs on every later one. Older releases of ROCm load no generic target, so the
/// common processors have their own images. Any other AMD processor gets the SPIR-V.
const TARGETS: &str = "spirv64 sm_60 x86_64 aarch64 \
    gfx906 gfx908 gfx90a gfx942 gfx950 gfx1030 gfx1031 gfx1032 gfx1100 gfx1101 gfx1102 gfx1103 \
    gfx1150 gfx1151 gfx1200 gfx1201 \
    gfx9-generic gfx10-1-generic gfx10-3-generic gfx11-generic gfx12-generic";
/// One target of each kind. A test compares only these, since building all takes long. The image
/// for x86-64 is not among them, because it has the start-up code of this machine's C library.
const SAMPLE: &str = "spirv64 sm_60 aarch64 gfx90a gfx11-generic";
/// The sources that are built for every target.
const EVERYWHERE: [&str; 2] = ["main", "print"];
/// The sources that are built as SPIR-V alone. For the other targets, `main.c` includes them.
const ONLY_SPIRV: [&str; 2] = ["floats", "doubles"];

pub fn folder() -> PathBuf {
    root().join("crates/offload-cli/src/selftest/kernels")
}

/// Writes the committed files.
pub fn write() -> Result<()> {
    install::llvm()?;
    install::debian(&["zstd"])?;
    for file in build(TARGETS, &folder())? {
        run(Command::new("zstd")
            .args(["-19", "--quiet", "--force", "--rm"])
            .arg(file))?;
    }
    Ok(())
}

/// Writes some of the images that the committed files must hold into `output`, uncompressed.
pub fn write_sample(output: &Path) -> Result<()> {
    fs::create_dir_all(output)?;
    build(SAMPLE, output).map(drop)
}

/// Writes a fat binary for each source into `output`, and returns their paths.
fn build(targets: &str, output: &Path) -> Result<Vec<PathBuf>> {
    let everywhere = EVERYWHERE.map(|name| (name, targets));
    let only_spirv = ONLY_SPIRV.map(|name| (name, "spirv64"));
    let mut files = Vec::new();
    for (name, targets) in everywhere.into_iter().chain(only_spirv) {
        let source = Build::new(folder().join(format!("{name}.c")));
        let built = source.targets(targets.split(' ')).compile()?;
        let mut packer = Packer::new();
        for image in offload_image::read(&built)?.images() {
            let bytes = image.bytes()?;
            match image.format() {
                Format::Amdgpu | Format::Host => packer.add(&without_comment(&bytes)?)?,
                _ => packer.add(&bytes)?,
            }
        }
        let file = output.join(format!("{name}.offload"));
        fs::write(&file, packer.finish())?;
        files.push(file);
    }
    Ok(files)
}

/// The linker signs its work, which would make the bytes differ with each of its releases.
pub fn without_comment(elf: &[u8]) -> Result<Vec<u8>> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, elf)?;
    run(Command::new("llvm-objcopy-22")
        .arg("--remove-section=.comment")
        .arg(file.path()))?;
    Ok(fs::read(&file)?)
}
