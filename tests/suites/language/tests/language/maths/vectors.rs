//! On x86-64, the loop around each function is vectorised.

use crate::harness::Subject;
use offload::{Backend, Result};
use std::io::Write;
use std::process::Command;

/// Returns what `objdump` prints for the CPU's image of `maths.c`.
fn disassembly(subject: &Subject) -> Result<String> {
    let fixture = offload_conformance::fixture("language/maths.offload");
    let contents = offload::image::read(&fixture).unwrap();
    let target = subject.device.target().vendor();
    let image = contents
        .images()
        .iter()
        .find(|image| image.vendor() == target)
        .unwrap();
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&image.bytes().unwrap()).unwrap();
    let mut objdump = Command::new("objdump");
    let output = objdump
        .args(["-d", "--no-show-raw-insn"])
        .arg(file.path())
        .output();
    Ok(String::from_utf8(output.expect("binutils has objdump").stdout).unwrap())
}

/// Each loop of `maths.c` takes a whole number of vectors, so scalar arithmetic means that one stayed scalar.
pub fn loops_use_vectors_and_call_nothing(subject: &Subject) -> Result<()> {
    let is_native = !offload_conformance::is_spirv_alone();
    if subject.device.backend() != Backend::Host || !is_native || !cfg!(target_arch = "x86_64") {
        return Ok(());
    }
    let is_wrong = |line: &&str| {
        let name = line.split_whitespace().nth(1).unwrap_or("");
        let operations = [
            "vf",
            "vadd",
            "vsub",
            "vmul",
            "vdiv",
            "vsqrt",
            "vround",
            "vrndscale",
            "vucomi",
        ];
        let is_scalar = name.ends_with("ss") || name.ends_with("sd");
        (is_scalar && operations.iter().any(|start| name.starts_with(start)))
            || (name == "call" && !line.contains("__tls_get_addr"))
    };
    let text = disassembly(subject)?;
    let mut wide: Vec<&str> = text.split("\n\n").collect();
    wide.retain(|function| function.contains("%ymm") || function.contains("%zmm"));
    let widest = wide
        .iter()
        .filter(|function| function.contains("%zmm"))
        .count();
    assert_eq!(
        (wide.len(), widest),
        (4, 2),
        "both kernels come for AVX2 and for AVX-512"
    );
    for function in wide {
        let wrong: Vec<&str> = function.lines().filter(is_wrong).take(5).collect();
        assert!(
            wrong.is_empty(),
            "{:?} has {wrong:#?}",
            function.lines().next()
        );
    }
    Ok(())
}
