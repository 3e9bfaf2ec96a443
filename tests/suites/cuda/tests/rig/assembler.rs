//! Gives the PTX of every kernel of the language suite to NVIDIA's assembler. The stand-in accepts
//! more: it checks no operand's type, and no instruction against the module's version and target.

use anyhow::{Context, Result, ensure};
use offload_image::Format;
use offload_spirv::{Options, Output};
use offload_suite_cuda::{Case, case};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

pub fn cases() -> Vec<Case> {
    vec![
        case!(ptxas_accepts_every_language_kernel),
        case!(ptxas_accepts_every_translation_of_spirv),
    ]
}

/// The bytes and the target of the image in `file` that has this format.
fn image_in(file: &Path, format: Format) -> Result<(Vec<u8>, String)> {
    let bytes = fs::read(file)?;
    let contents = offload_image::read(&bytes)?;
    let image = (contents.images().iter()).find(|image| image.format() == format);
    let image = image.with_context(|| format!("{} has no {format}", file.display()))?;
    Ok((image.bytes()?.to_vec(), image.target().into()))
}

/// `ptx` comes from `file`.
fn assemble(ptx: &[u8], target: &str, file: &Path) -> Result<()> {
    let assembler = env::var_os("OFFLOAD_TEST_PTXAS").context("the rig names no ptxas")?;
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("kernels.ptx"), ptx)?;
    let status = Command::new(&assembler)
        .args(["-O0", "-arch", target, "kernels.ptx"])
        .current_dir(&folder)
        .status()?;
    ensure!(
        status.success(),
        "ptxas refuses {} for {target}",
        file.display()
    );
    Ok(())
}

fn ptxas_accepts_every_language_kernel() -> Result<()> {
    for file in offload_conformance::language_fixtures() {
        let (ptx, target) = image_in(&file, Format::Ptx)?;
        assemble(&ptx, &target, &file)?;
    }
    Ok(())
}

fn ptxas_accepts_every_translation_of_spirv() -> Result<()> {
    for file in offload_conformance::language_fixtures() {
        let (module, _) = image_in(&file, Format::Spirv)?;
        // Older GPUs get other instructions only for atomic operations and fences.
        let older: &[u32] = if file.ends_with("atomics.offload") {
            &[50, 60]
        } else {
            &[]
        };
        for &sm in older.iter().chain(&[70]) {
            let ptx = offload_spirv::translate(&module, &Options::new(Output::Ptx { sm }))?.text;
            assemble(ptx.as_bytes(), &format!("sm_{sm}"), &file)?;
        }
    }
    Ok(())
}
