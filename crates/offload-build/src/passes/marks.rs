//! Reads the marks with which the headers say what a function needs of its group.

use super::Refusal;
use super::kernels::{Kernel, Kind};
use crate::ir::syntax::readable;
use crate::ir::{Call, Graph, Module};

/// Code that waits for other items of its group, or uses its dynamic shared memory, calls this.
pub(crate) const NEEDS_GROUP: &str = "offload_needs_group_";
/// Code that uses subgroups calls this.
pub(super) const NEEDS_SUBGROUP: &str = "offload_needs_subgroup_";
/// The width of a subgroup in SPIR-V. Every Intel GPU has it, and CUDA source expects it.
const SPIRV_SUBGROUP_SIZE: u32 = 32;

/// Gives each kernel of unstated kind the one that it needs, and refuses an `OFFLOAD_KERNEL` whose
/// items are not independent.
pub(crate) fn settle_kinds(module: &Module, kernels: &mut [Kernel]) -> Result<(), Refusal> {
    let graph = Graph::of(module);
    let needing = graph.reaching([NEEDS_GROUP]);
    for kernel in kernels {
        match (kernel.kind, needing.contains(&kernel.body)) {
            (Kind::Unstated, true) => kernel.kind = Kind::Group,
            (Kind::Unstated, false) => kernel.kind = Kind::Independent,
            (Kind::Independent, true) => {
                let message = format!(
                    "kernel `{}` uses a barrier, a subgroup or dynamic shared memory here, so it needs to be \
                     declared with OFFLOAD_GROUP_KERNEL instead of OFFLOAD_KERNEL",
                    readable(&kernel.symbol)
                );
                let first = graph
                    .uses(&kernel.body)
                    .iter()
                    .find(|used| needing.contains(*used));
                let body = module.function(&kernel.body);
                return Err(
                    match body.and_then(|body| Some((body, body.first_use(first?)?))) {
                        Some((body, line)) => Refusal::at(body, line, message),
                        None => Refusal::new(message),
                    },
                );
            }
            _ => {}
        }
    }
    Ok(())
}

/// Makes each SPIR-V kernel that uses subgroups state their size, which the driver would otherwise choose.
pub(crate) fn require_subgroup_size(module: &mut Module, kernels: &[Kernel]) {
    let needing = Graph::of(module).reaching([NEEDS_SUBGROUP]);
    let size = module.add_metadata(&format!("!{{i32 {SPIRV_SUBGROUP_SIZE}}}"));
    for kernel in kernels
        .iter()
        .filter(|kernel| needing.contains(&kernel.symbol))
    {
        if let Some(function) = module.function_mut(&kernel.symbol) {
            function.tail += &format!(" !intel_reqd_sub_group_size !{size}");
        }
    }
}

/// Makes the code run on fibers, in which the header's functions for split kernels do nothing and give 0.
pub(crate) fn choose_fibers(module: &mut Module) {
    let is_for_split = |name: &str| name.starts_with("offload_split_");
    module
        .functions
        .retain(|function| !is_for_split(&function.name));
    for function in &mut module.functions {
        function.replace_calls(
            |Call {
                 result,
                 returns,
                 callee,
                 ..
             }| {
                let zero =
                    |name| format!("  {name} = bitcast {returns} zeroinitializer to {returns}");
                is_for_split(&callee).then(|| result.map(zero).into_iter().collect())
            },
        );
    }
}

/// Removes the marks.
pub(crate) fn remove(module: &mut Module) {
    let is_mark = |name: &str| name.starts_with("offload_needs_");
    module.functions.retain(|function| !is_mark(&function.name));
    for function in &mut module.functions {
        function.replace_calls(|call| is_mark(&call.callee).then(Vec::new));
    }
}
