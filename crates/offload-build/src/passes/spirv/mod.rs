//! Keeps from clang's SPIR-V back end what it translates wrongly, and what Intel's compilers refuse.

mod bit_reverse;
mod booleans;
pub(crate) mod contract;
mod folding;
mod integers;
mod overflow;
mod pairs;
mod shared_types;

use super::Refusal;
use super::assembly;
use crate::ir::syntax::{replace_tokens, without_words};
use crate::ir::{Call, Emitter, Function, Instruction, Module, Operand};

/// The back end writes an alignment as a signed byte, so a larger one becomes nonsense.
pub(crate) const MOST_ALIGNMENT: u64 = 64;

/// Changes the optimised module just before it is translated, since the optimiser would undo most of this.
pub(crate) fn legalise(module: &mut Module) -> Result<(), Refusal> {
    if !module.functions.iter().any(Function::is_defined) && module.globals.is_empty() {
        return Err(Refusal::new(
            "there is no kernel, and SPIR-V cannot be empty; define one, or instantiate a template",
        ));
    }
    let mut out = Emitter::new("spirv");
    for function in &mut module.functions {
        function.replace_lines(|line| booleans::convert(line, &mut out));
    }
    integers::widen(module)?;
    for function in &mut module.functions {
        function.replace_lines(|line| {
            compare_addresses(line, &mut out).or_else(|| {
                // Empty assembly only keeps the optimiser from moving memory accesses, which is done.
                let is_empty = assembly::text(line)?.trim().is_empty()
                    && Instruction::parse(line).result.is_none();
                is_empty.then(Vec::new)
            })
        });
        function.replace_calls(|call| bit_reverse::expand(&call, &mut out));
        function.replace_calls(|call| overflow::expand(&call, &mut out));
        function.replace_calls(align_copy);
        function.replace_lines(|line| folding::prevent(line, &mut out));
        function.replace_lines(|line| shared_types::keep(line, &mut out));
        pairs::split_phis(function);
        contract::fuse(function, &mut out, |_| true);
        function.body.iter_mut().for_each(limit_alignment);
        function
            .params
            .iter_mut()
            .for_each(|param| limit_alignment(&mut param.attributes));
        if function.has_keyword("spir_kernel") {
            change_parameters(function, &mut out);
        }
    }
    for declaration in contract::declarations() {
        module.declare(&declaration);
    }
    for global in &mut module.globals {
        global.properties.iter_mut().for_each(limit_alignment);
        // The host may write a `__constant__` variable, so the driver must not fold its initial value.
        if global.has_keyword("externally_initialized") {
            global.keywords = global.keywords.replace(" constant", " global");
        }
    }
    Ok(())
}

/// Compares pointers as integers. Intel's older compilers refuse `OpPtrEqual`, even for a plain `if (pointer)`.
fn compare_addresses(line: &str, out: &mut Emitter) -> Option<Vec<String>> {
    let instruction = Instruction::parse(line.contains(" icmp ").then_some(line)?);
    let (predicate, operands) = instruction
        .operands()
        .filter(|_| instruction.opcode == "icmp")?;
    let [left, right] = <[Operand; 2]>::try_from(operands)
        .ok()
        .filter(|both| both[0].is_pointer())?
        .map(|pointer| match &*pointer.value {
            "null" => "0".into(),
            _ => out.value(format!("ptrtoint {} to i64", pointer.typed())),
        });
    out.named(
        instruction.result?,
        format!("icmp {predicate} i64 {left}, {right}"),
    );
    Some(out.take())
}

/// The back end states the alignment of a copy's target for its source too, so both get the lesser one.
/// A copy of no bytes is dropped, since SPIR-V forbids it.
fn align_copy(mut call: Call) -> Option<Vec<String>> {
    let is_copy = ["llvm.memcpy.", "llvm.memmove."]
        .iter()
        .any(|start| call.callee.starts_with(start));
    if is_copy && call.arguments.get(2)?.value == "0" {
        return Some(Vec::new());
    }
    let both = call.arguments.get_mut(..2).filter(|_| is_copy)?;
    let least = both.iter().map(|it| it.alignment().unwrap_or(1)).min()?;
    both.iter_mut()
        .for_each(|it| it.attributes = format!("align {least}"));
    Some(vec![call.to_string()])
}

fn limit_alignment(text: &mut String) {
    if !text.contains("align ") {
        return;
    }
    let mut is_alignment = false;
    *text = replace_tokens(text, |token| {
        let bytes = token.parse::<u64>().ok().filter(|_| is_alignment);
        is_alignment = token == "align" || is_alignment && token == " ";
        Some(bytes?.min(MOST_ALIGNMENT).to_string())
    });
}

fn change_parameters(kernel: &mut Function, out: &mut Emitter) {
    for (index, param) in kernel.params.iter_mut().enumerate() {
        if param.ty == "i1" {
            // SPIR-V's `bool` has no size, so a kernel cannot take one.
            let byte = Operand::new("i8", format!("%offload.bool.{index}"));
            out.named(&param.value, format!("icmp ne {}, 0", byte.typed()));
            *param = byte;
        } else if param.ty == "ptr addrspace(3)" {
            // The driver aligns dynamic shared memory as the type to which the parameter points.
            param.attributes = without_words(&param.attributes, |word| word.starts_with("byref("))
                + " byref(<4 x i32>)";
        }
    }
    kernel.prepend(out.take());
}

#[test]
fn a_copy_of_no_bytes_is_dropped() {
    let line = "  call void @llvm.memmove.p4.p4.i64(ptr %a, ptr %b, i64 0, i1 false)";
    assert_eq!(align_copy(Call::parse(line).unwrap()), Some(Vec::new()));
}
