//! Keeps the type of a shared variable on whose first bytes an atomic operation works.
//!
//! The back end would give the variable the type of that operation, and so only a few bytes.

use crate::ir::{Call, Emitter, Instruction};

const SHARED: &str = "ptr addrspace(3)";

/// The instructions that do what `line` does, if it passes a shared variable itself to an atomic or a builtin.
pub(super) fn keep(line: &str, out: &mut Emitter) -> Option<Vec<String>> {
    if !line.contains(SHARED) {
        return None;
    }
    let mut address = |name: &str| out.value(format!("getelementptr i8, {SHARED} {name}, i64 0"));
    let instruction = Instruction::parse(line);
    let changed = if matches!(instruction.opcode, "atomicrmw" | "cmpxchg") {
        let pointer = instruction.parts.first()?;
        let (start, name) = pointer.split_once(&format!("{SHARED} @"))?;
        // The variable may instead be part of a constant expression, which does no harm.
        let address = (!start.contains('(')).then(|| address(&format!("@{name}")))?;
        line.replacen(pointer, &format!("{start}{SHARED} {address}"), 1)
    } else {
        let mut call = Call::parse(line).filter(|call| call.callee.starts_with("_Z"))?;
        for argument in &mut call.arguments {
            if argument.ty == SHARED && argument.value.starts_with('@') {
                argument.value = address(&argument.value);
            }
        }
        call.to_string()
    };
    out.line(changed);
    Some(out.take())
}
