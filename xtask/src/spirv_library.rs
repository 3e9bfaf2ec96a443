//! Builds the library that `offload-spirv` embeds. It is committed, so that the crate builds without clang.

use crate::{install, shell};
use anyhow::{Result, ensure};
use std::fs;
use std::process::Command;

const FOLDER: &str = "crates/offload-spirv/library";
const HEADERS: &str = "crates/offload-build/include";
/// It has the checksums of the sources from which the library was last built.
const CHECKSUMS: &str = "sources.sha256";

/// These are the flags with which offload-build compiles C to SPIR-V, for the reasons that it gives.
const FLAGS: &str = "--target=spirv64-unknown-unknown -O2 -std=gnu23 -ffreestanding -fno-math-errno \
    -fconvergent-functions -Xclang -fcuda-is-device -U__CUDA_ARCH__ -fno-vectorize -fno-slp-vectorize \
    -mllvm -disable-lsr -mllvm -disable-cgp -mllvm -replexitval=never";

pub fn run() -> Result<()> {
    install::llvm()?;
    install::debian(&["spirv-tools"])?;
    let folder = shell::root().join(FOLDER);
    for (name, define) in [("gpu.spv", "-UFOR_CPU"), ("cpu.spv", "-DFOR_CPU")] {
        let clang = || {
            let mut command = Command::new("clang-22");
            command.current_dir(shell::root()).args(FLAGS.split(' '));
            command.args([define, "-isystem", HEADERS, &format!("{FOLDER}/library.c")]);
            command
        };
        refuse_unusual_integers(&shell::output(clang().args([
            "-S",
            "-emit-llvm",
            "-o",
            "-",
        ]))?)?;
        let path = folder.join(name);
        shell::run(clang().args(["-c", "-o"]).arg(&path))?;
        fs::write(&path, without_names(&fs::read(&path)?))?;
        shell::run(Command::new("spirv-val").arg(&path))?;
    }
    Ok(fs::write(folder.join(CHECKSUMS), checksums()?)?)
}

/// Clang's back end computes wrong values with such integers, and gives no warning.
fn refuse_unusual_integers(ir: &str) -> Result<()> {
    let words = ir.split([' ', '(', ')', ',', '\n']);
    for bits in words.filter_map(|word| word.strip_prefix('i')?.parse::<u32>().ok()) {
        ensure!(
            [1, 8, 16, 32, 64].contains(&bits),
            "the optimiser made an integer of {bits} bits; write that code in another way"
        );
    }
    Ok(())
}

/// Removes each `OpName`. The names of exports stand in other instructions.
fn without_names(module: &[u8]) -> Vec<u8> {
    const HEADER_BYTES: usize = 20;
    const OP_NAME: [u8; 2] = [5, 0];
    let (header, mut rest) = module.split_at(HEADER_BYTES);
    let mut kept = header.to_vec();
    while let [_, _, low, high, ..] = *rest {
        let instruction;
        (instruction, rest) = rest.split_at(4 * usize::from(u16::from_le_bytes([low, high])));
        if !instruction.starts_with(&OP_NAME) {
            kept.extend(instruction);
        }
    }
    kept
}

fn checksums() -> Result<String> {
    let headers = "math/*.h messages.h messages_printf.h atomic*.h".split(' ');
    let headers: Vec<String> = headers
        .map(|name| format!("{HEADERS}/offload/{name}"))
        .collect();
    let script = format!("sha256sum {FOLDER}/*.[ch] {}", headers.join(" "));
    let mut shell = Command::new("sh");
    shell::output(
        shell
            .current_dir(shell::root())
            .env("LC_ALL", "C")
            .args(["-c", &script]),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_library_was_built_from_todays_sources() {
        let recorded = fs::read_to_string(shell::root().join(FOLDER).join(CHECKSUMS)).unwrap();
        assert!(
            recorded == checksums().unwrap(),
            "a source of {FOLDER} has changed; run `cargo xtask spirv-library`, and commit what it writes"
        );
    }
}
