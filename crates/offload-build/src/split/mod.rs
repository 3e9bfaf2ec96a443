//! Splits a CPU image's kernels at their barriers into loops over the items, so that they need no fibers.
//!
//! Our SPIR-V compiler does the splitting. Its input is made from the CPU's own IR, and not from the
//! source, so it has the CPU's macros, types and maths. A kernel that any step cannot take keeps its fibers.

#[cfg(feature = "spirv")]
mod obstacles;
#[cfg(feature = "spirv")]
mod program;
#[cfg(feature = "spirv")]
mod retarget;
#[cfg(feature = "spirv")]
mod steps;
#[cfg(feature = "spirv")]
mod variables;

use crate::GroupKernel;
use crate::compiler::Compiler;
use crate::error::printable;
use crate::ir::Module;
use crate::ir::syntax::readable;
use crate::passes::kernels::{Kernel, Kind};
use crate::passes::marks;
use std::path::PathBuf;

/// With a number behind it, this names a function of the object file, which runs one group of a kernel.
pub(crate) const PREFIX: &str = "offload_run_group_";

/// A kernel that is split unless a step finds a reason against it.
struct Candidate<'a> {
    kernel: &'a Kernel,
    /// It completes the sentence "It runs on fibers, because".
    reason: Option<String>,
}

/// Makes the kernels of `module` that can be split call the object file that is returned.
pub(crate) fn kernels(
    compiler: &Compiler<'_>,
    module: &mut Module,
    kernels: &[Kernel],
    report: &mut Vec<GroupKernel>,
) -> Option<PathBuf> {
    let reason = match compiler.keeps_fibers {
        true => Some("the build asks for fibers"),
        false => cfg!(not(feature = "spirv")).then_some("offload-build lacks its feature `spirv`"),
    };
    let with_groups = kernels.iter().filter(|kernel| kernel.kind == Kind::Group);
    let candidates: Vec<Candidate> = with_groups
        .map(|kernel| Candidate {
            kernel,
            reason: reason.map(String::from),
        })
        .collect();
    #[cfg(feature = "spirv")]
    let (candidates, object) = steps::run(compiler, module, candidates);
    #[cfg(not(feature = "spirv"))]
    let object = None;
    marks::choose_fibers(module);
    report.extend(candidates.iter().map(|candidate| GroupKernel {
        name: printable(&readable(&candidate.kernel.symbol)),
        target: compiler.machine.to_string(),
        reason_for_fibers: candidate.reason.as_deref().map(printable),
    }));
    object
}
