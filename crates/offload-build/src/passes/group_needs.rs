//! Tells the runtime which kernels need a cooperative launch, or more of the CPU than plain barriers.

use super::kernels::{DESCRIPTOR_PREFIX, Kernel};
use super::marks::NEEDS_SUBGROUP;
use crate::ir::syntax::prefixed;
use crate::ir::{Graph, Module};
use crate::machine::Machine;

/// The grid's barrier calls this mark.
const NEEDS_GRID: &str = "offload_needs_grid_";
/// The engine refuses a plain launch of a kernel if a variable has this before the kernel's name.
pub(crate) const COOPERATIVE_PREFIX: &str = "__offload_cooperative_";
/// The start of a CPU descriptor of version 1 whose kernel runs on fibers.
const ON_FIBERS: &str = "[i32 1, i32 1,";
/// The same with flag 2, for which a runtime refuses the image unless its fibers have the extension.
const ON_EXTENDED_FIBERS: &str = "[i32 1, i32 3,";

pub(crate) fn publish(module: &mut Module, machine: &Machine, kernels: &[Kernel]) {
    let graph = Graph::of(module);
    let cooperative = graph.reaching([NEEDS_GRID]);
    let extended = graph.reaching([NEEDS_GRID, NEEDS_SUBGROUP]);
    let space = u32::from(!matches!(machine, Machine::Cpu(_)));
    for Kernel { symbol, .. } in kernels {
        if cooperative.contains(symbol) {
            let name = prefixed(COOPERATIVE_PREFIX, symbol);
            module.add(&format!(
                "@{name} = protected addrspace({space}) global i32 1, align 4"
            ));
        }
        let name = prefixed(DESCRIPTOR_PREFIX, symbol);
        let descriptor = module.globals.iter_mut().find(|one| one.name == name);
        if let Some(descriptor) = descriptor.filter(|_| extended.contains(symbol)) {
            descriptor.contents = (descriptor.contents).replacen(ON_FIBERS, ON_EXTENDED_FIBERS, 1);
        }
    }
}
