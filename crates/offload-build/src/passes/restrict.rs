//! Drops `restrict` from the pointers through which the items of a group may talk to each other.
//!
//! LLVM assumes that a barrier changes nothing behind such a pointer, and would keep a stale value
//! across it. A pointer to `const` keeps the promise, which lets a GPU read it through its fastest cache.

use crate::ir::syntax::{split, without_words};
use crate::ir::{Function, Graph, Module, Operand};
use std::{iter, mem};

/// `barriers` are the functions that code calls where it waits for other items.
pub(crate) fn drop_across_barriers<'a>(
    module: &mut Module,
    barriers: impl IntoIterator<Item = &'a str>,
) {
    let waiting = Graph::of(module).reaching(barriers);
    let mut functions = mem::take(&mut module.functions);
    for function in functions
        .iter_mut()
        .filter(|one| waiting.contains(&one.name))
    {
        let mut params = mem::take(&mut function.params);
        for param in &mut params {
            if param.attributes.contains("noalias") && !points_to_const(module, function, param) {
                param.attributes = without_words(&param.attributes, |word| word == "noalias");
            }
        }
        function.params = params;
    }
    module.functions = functions;
}

fn points_to_const(module: &Module, function: &Function, param: &Operand) -> bool {
    // Clang keeps the parameter `%p` in `%p.addr`, and HIP calls a kernel's pointer `%p.coerce`.
    let slot = format!(" {}.addr", param.value.trim_end_matches(".coerce"));
    let variable = |line: &String| {
        let operands = split(line.trim_start().strip_prefix("#dbg_declare(")?, ',');
        let id = operands.get(1).filter(|_| operands[0].ends_with(&slot))?;
        id.strip_prefix('!')?.parse::<u32>().ok()
    };
    let ty = function
        .body
        .iter()
        .find_map(variable)
        .and_then(|id| module.node(id)?.child("type"));
    let tags = iter::successors(ty, |node| node.child("baseType"))
        .map(|node| node.tag())
        .take_while(|tag| !tag.is_empty());
    let is_indirection = |tag: &&str| matches!(*tag, "pointer_type" | "reference_type");
    let pointee = tags.skip_while(|tag| !is_indirection(tag)).skip(1);
    pointee
        .take_while(|tag| !is_indirection(tag))
        .any(|tag| tag == "const_type")
}
