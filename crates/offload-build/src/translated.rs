//! Images that our own compiler makes of SPIR-V.

use crate::Error;
use crate::compiler::Compiler;
use crate::machine::Machine;
use offload_spirv::{Options, Output};

/// The image of the module `spirv` for the compiler's machine.
pub(crate) fn image(compiler: &Compiler<'_>, spirv: &[u8]) -> Result<Vec<u8>, Error> {
    let (output, extension) = match compiler.machine {
        Machine::Spirv => return Ok(spirv.into()),
        Machine::Nvidia(_) => {
            let sm = compiler.machine.sm().unwrap_or_default();
            (Output::Ptx { sm }, None)
        }
        Machine::Amd(id) => {
            let processor = id.split(':').next().unwrap_or(id).into();
            (Output::Llvm { processor }, Some("ll"))
        }
        Machine::Cpu(_) => (Output::C, Some("c")),
    };
    let mut options = Options::new(output);
    options.is_ahead_of_time = true;
    let translation = offload_spirv::translate(spirv, &options);
    let text = (translation.map_err(|cause| compiler.refusal("", cause))?).text;
    match extension {
        Some(extension) => compiler.compile_translation(extension, &text),
        None => Ok(text.into_bytes()),
    }
}
