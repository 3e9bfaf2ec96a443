//! Rewrites the conversions of booleans that the back end cannot do.
//!
//! It takes a signed `true` for 1 and not -1 when it makes a float, and it stops at a vector that is read as bits.

use crate::ir::syntax::inside;
use crate::ir::{Emitter, Instruction};

/// The instructions that do what `line` does, if it is such a conversion.
pub(super) fn convert(line: &str, out: &mut Emitter) -> Option<Vec<String>> {
    let may_be_one = line.contains(" = sitofp ") || line.contains(" = bitcast <");
    let instruction = Instruction::parse(may_be_one.then_some(line)?);
    let ((from, to), result) = (instruction.conversion()?, instruction.result?);
    if from.ty != "i1" && !from.ty.ends_with(" i1>") {
        return None;
    }
    if instruction.opcode == "sitofp" {
        let wide = from.ty.replace("i1", "i32");
        let number = out.convert("sext", from, &wide);
        out.named(result, format!("sitofp {} to {to}", number.typed()));
        return Some(out.take());
    }
    let lanes: u32 = inside(&from.ty).split(' ').next()?.parse().ok()?;
    let (integer, mut bits) = (format!("i{lanes}"), "0".to_owned());
    for lane in 0..lanes {
        let flag = out.value(format!("extractelement {}, i32 {lane}", from.typed()));
        let low = out.value(format!("zext i1 {flag} to {integer}"));
        let bit = out.value(format!("shl {integer} {low}, {lane}"));
        bits = out.value(format!("or {integer} {bits}, {bit}"));
    }
    match to == integer {
        true => out.named(result, format!("or {integer} {bits}, 0")),
        false => out.named(result, format!("bitcast {integer} {bits} to {to}")),
    }
    Some(out.take())
}
