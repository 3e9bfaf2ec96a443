//! What the compiler does with modules that are damaged, too large, or use what it lacks. They need `spirv-as`.

mod damaged;
mod refusals;
mod specialize;

use offload_spirv::Output;
use std::process::Command;

/// Many kinds of instructions, whose results the language suite checks.
const INSTRUCTIONS: &str = include_str!("../../../../tests/kernels/instructions.spvasm");

fn outputs() -> [Output; 3] {
    let processor = "gfx942".into();
    [
        Output::Ptx { sm: 80 },
        Output::Llvm { processor },
        Output::C,
    ]
}

fn assemble(text: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("text"), text).unwrap();
    let mut command = Command::new("spirv-as");
    command
        .current_dir(&folder)
        .args(["--target-env", "spv1.4", "text", "-o", "module"]);
    assert!(
        command.status().expect("spirv-as is installed").success(),
        "{text}"
    );
    std::fs::read(folder.path().join("module")).unwrap()
}
