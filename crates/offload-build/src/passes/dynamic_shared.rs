//! Makes arrays such as CUDA's `extern __shared__ float tile[]` stand for the launch's shared memory.

use super::kernels::Kernel;
use crate::ir::{Function, Global, Graph, Module, Operand};
use crate::machine::Machine;

/// The alignment that the manual promises. CUDA source counts on it when it casts such an array.
const ALIGNMENT: u32 = 16;
/// The device library's function that returns the memory on the CPU.
const CPU_FUNCTION: &str = "offload_dynamic_shared_";
/// In SPIR-V the memory is a kernel's last parameter. The kernel leaves it here for its functions.
const SPIRV_VARIABLE: &str = "offload_dynamic_shared_";
const SHARED_POINTER: &str = "ptr addrspace(3)";
const BASE: &str = "%offload.shared";

pub(crate) fn lower(module: &mut Module, machine: &Machine, kernels: &[Kernel]) {
    let is_dynamic = |global: &Global| global.is_shared() && !global.is_defined();
    let arrays = module.globals.iter().filter(|global| is_dynamic(global));
    let arrays: Vec<String> = arrays.map(|global| global.name.clone()).collect();
    let base = match machine {
        _ if arrays.is_empty() => return,
        Machine::Nvidia(_) | Machine::Amd(_) => {
            return module
                .globals
                .iter_mut()
                .filter(|global| is_dynamic(global))
                .for_each(align);
        }
        Machine::Cpu(_) => {
            module.declare(&format!("declare {SHARED_POINTER} @{CPU_FUNCTION}()"));
            format!("call {SHARED_POINTER} @{CPU_FUNCTION}()")
        }
        Machine::Spirv => {
            let users = Graph::of(module).reaching(arrays.iter().map(String::as_str));
            for kernel in kernels
                .iter()
                .filter(|kernel| users.contains(&kernel.symbol))
            {
                module
                    .function_mut(&kernel.symbol)
                    .into_iter()
                    .for_each(take_as_parameter);
            }
            module.add(&format!(
                "@{SPIRV_VARIABLE} = internal addrspace(3) global {SHARED_POINTER} undef, align 8"
            ));
            format!("load {SHARED_POINTER}, {SHARED_POINTER} @{SPIRV_VARIABLE}, align 8")
        }
    };
    module.globals.retain(|global| !is_dynamic(global));
    let is_array = |symbol: &str| arrays.iter().any(|array| array == symbol);
    module.forget_in_metadata(is_array);
    for function in &mut module.functions {
        if function.uses().any(is_array) {
            let uses =
                function.replace_symbols(BASE, |symbol| is_array(symbol).then(|| BASE.into()));
            // A kernel's own store of the parameter stays the first instruction.
            let store = function.first_use(SPIRV_VARIABLE).map(String::from);
            function.body.retain(|line| Some(line) != store.as_ref());
            function.prepend(
                store
                    .into_iter()
                    .chain([format!("  {BASE} = {base}")])
                    .chain(uses),
            );
        }
    }
}

fn align(array: &mut Global) {
    for property in &mut array.properties {
        if let Some(bytes) = property
            .strip_prefix("align ")
            .and_then(|bytes| bytes.parse::<u32>().ok())
        {
            *property = format!("align {}", bytes.max(ALIGNMENT));
        }
    }
}

fn take_as_parameter(kernel: &mut Function) {
    // An `OFFLOAD_GROUP_KERNEL` in C has the parameter already.
    let last = kernel
        .params
        .last()
        .filter(|last| last.ty == SHARED_POINTER)
        .cloned();
    let param = last.unwrap_or_else(|| {
        // The driver aligns the memory as the type to which the parameter points.
        let mut param = Operand::new(SHARED_POINTER, "%offload.shared.param");
        param.attributes = format!("align {ALIGNMENT}");
        kernel.params.push(param.clone());
        param
    });
    kernel.prepend([format!(
        "  store {}, {SHARED_POINTER} @{SPIRV_VARIABLE}, align 8",
        param.typed()
    )]);
}
