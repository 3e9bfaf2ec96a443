//! The steps from sources to the image for one target.
//!
//! Clang does the compiling, linking and optimising. Between its runs, the passes change the IR where
//! clang alone would give no image or a wrong one.

use crate::compiler::{Compiled, Compiler};
use crate::ir::Module;
use crate::machine::Machine;
use crate::passes::cpu_entries::Entries;
use crate::passes::kernels::Kernel;
use crate::passes::{self, Refusal};
use crate::{Error, Language, signature, split, unresolved, user_flags};
use std::path::Path;

pub(crate) fn run(compiler: &Compiler<'_>) -> Result<Compiled, Error> {
    let mut compiled = Compiled::default();
    let mut source = compiler.compile_sources(&mut compiled)?;
    let mut kernels = passes::kernels::find(&mut source);
    passes::linkage::export_only(&mut source, &kernels);
    compiled.signatures = signature::of_kernels(&source, &kernels);
    let refused = |refusal: Refusal| refused(compiler, &source, refusal);

    let mut module = source.clone();
    let entries = prepare(compiler, &mut module, &mut kernels).map_err(refused)?;
    let needs_library = passes::library::redirect(&mut module);
    let mut module = compiler.link_support(module, &entries.source, needs_library)?;
    entries.finish(&mut module);
    lower(compiler, &mut module, &kernels).map_err(refused)?;
    let object = match compiler.machine {
        Machine::Cpu(_) => {
            split::kernels(compiler, &mut module, &kernels, &mut compiled.group_kernels)
        }
        _ => None,
    };

    let module = optimise(compiler, &module, &kernels)?.map_err(refused)?;
    let image = compiler.generate(&module, object.as_deref(), &mut compiled.warnings);
    unresolved::check(&source, &module, compiler.machine, &image).map_err(refused)?;
    compiled.image = image?;
    Ok(compiled)
}

pub(crate) fn optimise(
    compiler: &Compiler<'_>,
    module: &Module,
    kernels: &[Kernel],
) -> Result<Result<Module, Refusal>, Error> {
    let attempt = |level: Option<&str>| {
        let mut module = compiler.optimise(module, level)?;
        passes::launch_keys::supply(&mut module, kernels);
        if let Machine::Nvidia(_) = compiler.machine {
            passes::wide_copies::widen(&mut module);
        }
        if compiler
            .inputs
            .iter()
            .all(|it| it.language == Language::OpenCl)
        {
            passes::opencl::replace_builtins(&mut module);
        }
        Ok(match compiler.machine {
            Machine::Spirv => passes::spirv::legalise(&mut module).map(|()| module),
            Machine::Cpu(_) => Ok(passes::idle_lanes::skip(module)),
            _ => Ok(module),
        })
    };
    // The higher levels make integers of 128 bits out of long multiplications, which SPIR-V lacks.
    attempt(None)?.map_or_else(|_| attempt(Some("-O1")), |module| Ok(Ok(module)))
}

/// The passes on the user's own code.
fn prepare(
    compiler: &Compiler<'_>,
    module: &mut Module,
    kernels: &mut [Kernel],
) -> Result<Entries, Refusal> {
    let machine = compiler.machine;
    passes::calls::reconcile(module, machine, "source")?;
    passes::marks::settle_kinds(module, kernels)?;
    if compiler.has_cuda_mode() && !matches!(machine, Machine::Nvidia(_)) {
        passes::assembly::refuse_ptx(module, machine)?;
    }
    passes::messages::lower(module, machine)?;
    passes::restrict::drop_across_barriers(module, [passes::marks::NEEDS_GROUP]);
    passes::dynamic_shared::lower(module, machine, kernels);
    match machine {
        Machine::Spirv | Machine::Cpu(_) => passes::bfloat::lower(module),
        Machine::Nvidia(_) | Machine::Amd(_) => passes::bfloat::round_integers_once(module),
    }
    if *machine == Machine::Spirv || !user_flags::ask_for_debug_information(compiler.flags) {
        module.drop_debug_information();
    }
    if compiler.has_cuda_mode() && matches!(machine, Machine::Cpu(_)) {
        passes::cpu_target::retarget(module);
        return Entries::prepare(module, kernels);
    }
    Ok(Entries::default())
}

/// The passes on the whole program, before it is optimised.
fn lower(compiler: &Compiler<'_>, module: &mut Module, kernels: &[Kernel]) -> Result<(), Refusal> {
    // This takes the marks of their kinds off the CPU's entries, which have just been linked in.
    passes::kernels::find(module);
    passes::linkage::export_only(module, kernels);
    passes::linkage::hide_current_item(module);
    passes::calls::reconcile(module, compiler.machine, "library")?;
    if *compiler.machine == Machine::Spirv {
        passes::marks::require_subgroup_size(module, kernels);
    }
    passes::group_needs::publish(module, compiler.machine, kernels);
    let grid_exits = passes::grid_exit::find(module, kernels);
    passes::marks::remove(module);
    passes::stop::lower(module, kernels);
    passes::grid_exit::add(module, &grid_exits);
    passes::inlining::force(module, compiler.machine);
    Ok(())
}

/// The error for a pass's refusal, with the line that the debug information of `source` gives.
pub(crate) fn refused(
    compiler: &Compiler<'_>,
    source: &Module,
    Refusal { message, at }: Refusal,
) -> Error {
    let system_folders = [
        compiler.scratch.path(),
        Path::new("/usr/include"),
        Path::new("/usr/lib"),
    ];
    let place = at.and_then(|(function, line)| {
        source.place(source.function(&function)?, &line, &system_folders)
    });
    let place = place.map_or(String::new(), |place| place + ": ");
    compiler.refusal(&place, message)
}
