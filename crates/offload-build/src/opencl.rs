//! The steps from OpenCL C to images. Clang compiles it once, to SPIR-V, which is translated for other targets.

use crate::compiler::{Compiled, Compiler, Input};
use crate::ir::Module;
use crate::machine::Machine;
use crate::passes::{self, Refusal};
use crate::{Error, Language, pipeline, signature, unresolved};

const MIXED: &str = "\nnote: beside other languages a .cl file is read as C, since OpenCL C cannot be \
                     linked with them; if it is OpenCL C, build it as a file of its own";

/// How a build's sources are read.
pub(crate) enum Reading {
    /// All are OpenCL C, and this is their SPIR-V.
    OpenCl(Result<Compiled, Error>),
    /// None is. An error in these `inputs` is to be followed by `note`.
    Other {
        inputs: Vec<Input>,
        note: &'static str,
    },
}

impl Reading {
    /// Release 0.1 read a `.cl` file as C. That stays so where OpenCL C is out of the question, unless
    /// the user has stated the language.
    pub(crate) fn of(compiler: &Compiler<'_>, is_stated: bool) -> Self {
        let is_opencl = |input: &Input| input.language == Language::OpenCl;
        let mut inputs = compiler.inputs.to_vec();
        let mut note = "";
        if inputs.iter().all(is_opencl) {
            let spirv = compile(compiler);
            let is_c = |input: &Input| compiler.includes_our_header(input);
            if spirv.is_ok() || is_stated || !inputs.iter().any(is_c) {
                return Self::OpenCl(spirv);
            }
        } else if inputs.iter().any(is_opencl) {
            note = MIXED;
        }
        for input in inputs.iter_mut().filter(|input| is_opencl(input)) {
            input.language = Language::C;
        }
        Self::Other { inputs, note }
    }
}

/// Turns the `spirv` of the sources into the image for the compiler's machine.
pub(crate) fn retarget(compiler: &Compiler<'_>, spirv: &Compiled) -> Result<Compiled, Error> {
    let image = match compiler.machine {
        Machine::Spirv => spirv.image.clone(),
        #[cfg(feature = "spirv")]
        _ => crate::translated::image(compiler, &spirv.image)?,
        #[cfg(not(feature = "spirv"))]
        _ => {
            let reason = "OpenCL C needs the feature `spirv` of offload-build for this target; \
                          turn it on, or build for spirv64";
            return Err(compiler.refusal("", reason));
        }
    };
    Ok(Compiled {
        image,
        ..spirv.clone()
    })
}

fn compile(compiler: &Compiler<'_>) -> Result<Compiled, Error> {
    let mut compiled = Compiled::default();
    let mut source = read(compiler, &mut compiled)?;
    let kernels = passes::kernels::find(&mut source);
    passes::opencl::hide_constants(&mut source);
    passes::linkage::export_only(&mut source, &kernels);
    compiled.signatures = signature::of_kernels(&source, &kernels);
    let refused = |refusal: Refusal| pipeline::refused(compiler, &source, refusal);

    let mut module = source.clone();
    passes::calls::reconcile(&mut module, compiler.machine, "source").map_err(refused)?;
    let barriers = passes::opencl::barriers(&source);
    passes::restrict::drop_across_barriers(&mut module, barriers);
    module.drop_debug_information();
    passes::inlining::force(&mut module, compiler.machine);

    let module = pipeline::optimise(compiler, &module, &kernels)?.map_err(refused)?;
    let image = compiler.generate(&module, None, &mut compiled.warnings);
    unresolved::check(&source, &module, compiler.machine, &image).map_err(refused)?;
    compiled.image = image?;
    Ok(compiled)
}

/// Reads the sources as OpenCL C 1.2, as a driver does by default, or else as 3.0. A `-cl-std` among the
/// user's flags overrides both.
fn read(compiler: &Compiler<'_>, compiled: &mut Compiled) -> Result<Module, Error> {
    compiler.compile_sources(compiled).or_else(|_| {
        *compiled = Compiled::default();
        let flags = &[&["-cl-std=CL3.0".into()], compiler.flags].concat();
        Compiler { flags, ..*compiler }.compile_sources(compiled)
    })
}
