//! Declarations of global, shared and private memory.

use super::Symbols;
use super::writer::put;
use crate::error::{Result, bail};
use crate::ir::{Function, Op, Program, Space, Variable};
use crate::limits::INITIAL_BYTES;

/// The shared variables that a kernel can have. Only dynamic shared memory goes beyond.
const STATIC_SHARED_BYTES: u64 = 48 << 10;

/// Declares the global variables, and the dynamic shared memory if a kernel uses it.
pub(super) fn write_outside_kernels(
    text: &mut String,
    program: &Program,
    symbols: &Symbols,
) -> Result<()> {
    let variables = &program.variables;
    let written: u64 = variables.iter().map(initial_bytes).sum();
    if written > INITIAL_BYTES {
        bail!(
            TooLarge,
            "the variables' initial values have {written} bytes, but the limit is {INITIAL_BYTES}; fill them from the host"
        );
    }
    // An initial value can name only a variable that has been declared, and only a visible variable can be
    // declared ahead of its definition.
    let mut is_declared_ahead = vec![false; variables.len()];
    for (index, variable) in variables.iter().enumerate() {
        for later in variable.addresses.iter().map(|address| address.variable) {
            if later >= index && !std::mem::replace(&mut is_declared_ahead[later], true) {
                declare(
                    text,
                    ".extern ",
                    &variables[later],
                    &symbols.variables[later],
                );
                text.push_str(";\n");
            }
        }
        if variable.space == Space::Global {
            let is_visible = variable.name.is_some() || is_declared_ahead[index];
            let linkage = if is_visible { ".visible " } else { "" };
            declare(text, linkage, variable, &symbols.variables[index]);
            write_initial_value(text, variable, symbols);
            text.push_str(";\n");
        }
    }
    let mut instructions = (program.kernels.iter()).flat_map(|it| it.function.instructions());
    if instructions.any(|instruction| instruction.op == Op::DynamicShared) {
        text.push_str(".extern .shared .align 64 .b8 $dynamic[];\n");
    }
    Ok(())
}

/// The length of the part of the initial value that must be written out.
fn initial_bytes(variable: &Variable) -> u64 {
    let addresses_end = variable.addresses.last().map_or(0, |last| last.offset + 8);
    addresses_end.max(variable.bytes.len() as u64)
}

/// A variable that holds addresses is an array of 64-bit words, and any other is one of bytes.
fn element_bytes(variable: &Variable) -> u64 {
    if variable.addresses.is_empty() { 1 } else { 8 }
}

fn declare(text: &mut String, linkage: &str, variable: &Variable, symbol: &str) {
    let (align, element) = (variable.align, element_bytes(variable));
    let (bits, count) = (8 * element, variable.size.div_ceil(element));
    put!(
        text,
        "{linkage}.global .align {align} .u{bits} {symbol}[{count}]"
    );
}

fn write_initial_value(text: &mut String, variable: &Variable, symbols: &Symbols) {
    let (length, element) = (initial_bytes(variable), element_bytes(variable));
    let mut addresses = variable.addresses.iter().peekable();
    for offset in (0..length).step_by(element as usize) {
        text.push_str(if offset == 0 { " = {" } else { "," });
        if let Some(address) = addresses.next_if(|address| address.offset == offset) {
            let target = &symbols.variables[address.variable];
            put!(text, "generic({target})+{}", address.addend);
        } else {
            let rest = variable.bytes.get(offset as usize..).unwrap_or_default();
            let bytes = rest.iter().take(element as usize);
            let number = bytes.rfold(0, |number, &byte| number << 8 | u64::from(byte));
            put!(text, "{number}");
        }
    }
    if length > 0 {
        text.push('}');
    }
}

/// Declares a kernel's private variables, and the shared ones that it uses.
pub(super) fn write_inside_kernel(
    text: &mut String,
    function: &Function,
    variables: &[Variable],
    symbols: &Symbols,
) -> Result<()> {
    let mut bytes: u64 = 0;
    for index in function
        .shared_variables()
        .into_iter()
        .map(|index| index as usize)
    {
        let (Variable { size, align, .. }, symbol) = (&variables[index], &symbols.variables[index]);
        put!(text, "\t.shared .align {align} .b8 {symbol}[{size}];\n");
        bytes = bytes.next_multiple_of(u64::from(*align)) + size;
    }
    if bytes > STATIC_SHARED_BYTES {
        bail!(
            TooLarge,
            "its shared variables have {bytes} bytes, but an NVIDIA GPU takes {STATIC_SHARED_BYTES}; use dynamic shared memory for more"
        );
    }
    for (index, slot) in function.slots.iter().enumerate() {
        let (align, size) = (slot.align, slot.size);
        put!(text, "\t.local .align {align} .b8 $slot{index}[{size}];\n");
    }
    Ok(())
}
