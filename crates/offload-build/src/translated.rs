//! Images that our own compiler makes of SPIR-V.

use crate::Error;
use crate::compiler::Compiler;
use crate::ir::Module;
use crate::machine::Machine;
use crate::passes::idle_lanes;
use offload_spirv::{C_FLAGS, Options, Output};
use std::path::PathBuf;

/// The image of the module `spirv` for the compiler's machine.
pub(crate) fn image(compiler: &Compiler<'_>, spirv: &[u8]) -> Result<Vec<u8>, Error> {
    let output = match compiler.machine {
        Machine::Spirv => return Ok(spirv.into()),
        Machine::Nvidia(_) => {
            let sm = compiler.machine.sm().unwrap_or_default();
            Output::Ptx { sm }
        }
        Machine::Amd(id) => {
            let processor = id.split(':').next().unwrap_or(id).into();
            Output::Llvm { processor }
        }
        Machine::Cpu(_) => Output::C,
    };
    let mut options = Options::new(output);
    options.is_ahead_of_time = true;
    let translation = offload_spirv::translate(spirv, &options);
    let text = (translation.map_err(|cause| compiler.refusal("", cause))?).text;
    match options.output {
        Output::Llvm { .. } => Ok(compiler.compile_translation("ll", &text, &[])?.0),
        Output::C => Ok(compile_c(compiler, &text, None)?.0),
        _ => Ok(text.into_bytes()),
    }
}

/// Compiles translated C to an image, or as `output_flag` says. Returns the output, and the file that has it.
pub(crate) fn compile_c(
    compiler: &Compiler<'_>,
    text: &str,
    output_flag: Option<&str>,
) -> Result<(Vec<u8>, PathBuf), Error> {
    let flags = [C_FLAGS, &["-S", "-emit-llvm", "-fno-discard-value-names"]].concat();
    let (optimised, _) = compiler.compile_translation("c", text, &flags)?;
    let module = idle_lanes::skip(Module::parse(&String::from_utf8_lossy(&optimised)));
    let flags: Vec<&str> = ["-Xclang", "-disable-llvm-passes", "-ffp-contract=off"]
        .into_iter()
        .chain(output_flag)
        .collect();
    compiler.compile_translation("ll", &module.to_string(), &flags)
}
