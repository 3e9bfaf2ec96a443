//! Reading kernels' signatures from the debug information of unoptimised IR.
//!
//! The IR must come from clang with standalone debug information. In any other kind, a C++ struct
//! that no code looks into is only declared.

mod layout;
mod spelling;

use crate::ir::syntax::unquote;
use crate::ir::{Module, Node};
use crate::passes::kernels::Kernel;
use layout::{Layouts, is_pointer, underlying};
use offload_image::{Passing, Signature, Signatures, TypedParam};
use std::cell::LazyCell;
use std::collections::HashMap;

/// The numbers that SPIR-V's debug information gives to OpenCL's `__constant` and `__local`.
const CONSTANT: u64 = 2;
const LOCAL: u64 = 3;

/// The signatures of the `kernels` of `module`.
///
/// A kernel without debug information is left out. There are none if they would pass their limit.
pub(crate) fn of_kernels(module: &Module, kernels: &[Kernel]) -> Option<Signatures> {
    let described = |kernel: &Kernel| module.node(module.function(&kernel.body)?.subprogram()?);
    let mut layouts = Layouts::default();
    let all_variables = LazyCell::new(|| variables_by_scope(module));
    let mut signatures: Vec<Signature> = Vec::new();
    for kernel in kernels {
        let Some(function) = described(kernel) else {
            continue;
        };
        let Some(prototype) = function.child("type") else {
            continue;
        };
        // A list of types that lacks even the return type means that only lines were recorded.
        if prototype.child("types").is_none_or(|list| list.is_empty()) {
            continue;
        }
        // A function lists its variables only if it is going to be optimised.
        let (types, mut variables) = (prototype.list("types"), function.list("retainedNodes"));
        if variables.is_empty() && !types.is_empty() {
            variables = all_variables.get(&function.id).cloned().unwrap_or_default();
        }
        let names: HashMap<u64, String> = (variables.iter())
            .map(|variable| (variable.number("arg"), variable.name()))
            .collect();
        let is_opencl =
            (function.child("unit")).is_some_and(|unit| unit.field("language") == "DW_LANG_OpenCL");
        // Other languages number their address spaces differently for each target.
        let points_into = |space: u64, of: Node| {
            let pointer = underlying(Some(of)).0.filter(|_| is_opencl);
            pointer.is_some_and(|pointer| pointer.number("dwarfAddressSpace") == space)
        };
        let params = ((1..).zip(types))
            .map(|(number, of)| (names.get(&number).map_or("", String::as_str), of))
            .filter(|(name, _)| !(name.starts_with("offload_") && name.ends_with('_')))
            // The launch's shared memory takes the place of a `__local` parameter.
            .filter(|(_, of)| !points_into(LOCAL, *of))
            .map(|(name, of)| param(name, of, points_into(CONSTANT, of), &mut layouts));
        let symbol = unquote(&kernel.symbol);
        // A C function has no linkage name, and may be the body that the header's macros made.
        let name = match function.field("linkageName") {
            "" => symbol.clone(),
            _ => function.qualified_name(),
        };
        signatures.push(Signature::new(symbol, name, params.collect()));
    }
    (!signatures.is_empty()).then(|| Signatures::new(&signatures).ok())?
}

/// The parameters of every function, by the number of the function's node.
fn variables_by_scope(module: &Module) -> HashMap<u32, Vec<Node<'_>>> {
    let mut variables: HashMap<u32, Vec<Node>> = HashMap::new();
    for node in (0..).map_while(|id| module.node(id)) {
        if node.is("DILocalVariable")
            && let Some(scope) = node.child("scope")
        {
            variables.entry(scope.id).or_default().push(node);
        }
    }
    variables
}

fn param(name: &str, of: Node, is_constant: bool, layouts: &mut Layouts) -> TypedParam {
    let (passing, data) = match underlying(Some(of)).0.filter(is_pointer) {
        None => (Passing::Value, Some(of)),
        Some(pointer) => match pointer.child("baseType") {
            target if is_constant || is_read_only(target) => (Passing::ConstPointer, target),
            target => (Passing::MutPointer, target),
        },
    };
    let spelling = spelling::of_parameter(Some(of));
    TypedParam::new(name, spelling, passing, layouts.of(data))
}

/// Whether nothing can be written through a pointer to `target`. An array's `const` is on its elements.
fn is_read_only(target: Option<Node>) -> bool {
    match underlying(target) {
        (_, true) => true,
        (Some(array), _) if array.tag() == "array_type" => is_read_only(array.child("baseType")),
        (other, _) => other.is_some_and(|node| node.is("DISubroutineType")),
    }
}
