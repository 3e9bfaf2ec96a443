//! Fuses a product with the sum that takes it, where the source allows that, as CUDA and HIP do by default.
//!
//! The back ends for NVIDIA and AMD do this themselves. That for SPIR-V drops the permission.

use crate::ir::{Emitter, Function, Instruction, Operand, label};
use std::collections::HashMap;

/// The types whose operations are fused, each with its name in an intrinsic.
const TYPES: [(&str, &str); 2] = [("float", "f32"), ("double", "f64")];

/// The declarations of the intrinsics that [`fuse`] calls.
pub(super) fn declarations() -> [String; 2] {
    TYPES.map(|(ty, name)| format!("declare {ty} @llvm.fmuladd.{name}({ty}, {ty}, {ty})"))
}

/// `is_wanted` picks among the products, by the names of their results.
pub(crate) fn fuse(function: &mut Function, out: &mut Emitter, is_wanted: impl Fn(&str) -> bool) {
    // This has the factors of each product in the current block.
    let mut products: HashMap<String, [Operand; 2]> = HashMap::new();
    function.replace_lines(|line| {
        if label(line).is_some() {
            products.clear();
        }
        let may_fuse = line.contains(" contract ") || line.contains(" fast ");
        let instruction = Instruction::parse(may_fuse.then_some(line)?);
        let operands = <[Operand; 2]>::try_from(instruction.operands()?.1).ok()?;
        let (result, opcode) = (instruction.result?, instruction.opcode);
        let (ty, name) = TYPES.into_iter().find(|(ty, _)| *ty == operands[0].ty)?;
        if opcode == "fmul" && is_wanted(result) {
            products.insert(result.into(), operands);
            return None;
        }
        let is_sum = matches!(opcode, "fadd" | "fsub");
        let at = (0..2).find(|&at| is_sum && products.contains_key(&operands[at].value))?;
        let [a, b] = &products[&operands[at].value];
        let [mut a, b, mut c] = [a, b, &operands[1 - at]].map(|it| it.value.clone());
        if opcode == "fsub" {
            let subtracted = if at == 0 { &mut c } else { &mut a };
            *subtracted = out.value(format!("fneg {ty} {subtracted}"));
        }
        let call = format!("call {ty} @llvm.fmuladd.{name}({ty} {a}, {ty} {b}, {ty} {c})");
        out.named(result, call);
        Some(out.take())
    });
}
