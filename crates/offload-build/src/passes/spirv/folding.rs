//! Keeps the back end from the simplifications that it gets wrong. It does not look through a `freeze`.

use crate::ir::{Emitter, Instruction};

const ARITHMETIC: [&str; 13] = [
    "add", "sub", "mul", "shl", "lshr", "ashr", "udiv", "sdiv", "urem", "srem", "and", "or", "xor",
];

/// The instructions that do what `line` does, if the back end would simplify it wrongly.
pub(super) fn prevent(line: &str, out: &mut Emitter) -> Option<Vec<String>> {
    let instruction = Instruction::parse(line);
    match instruction.opcode {
        "trunc" => truncation(&instruction, out),
        opcode if ARITHMETIC.contains(&opcode) => arithmetic_on_constants(&instruction, out),
        _ => None,
    }?;
    Some(out.take())
}

/// Of `(uint32_t)(uint16_t)x`, where `x` has 64 bits, it makes a mask of 32 bits on `x` itself, which is invalid.
/// That can follow any truncation that skips a width.
fn truncation(instruction: &Instruction<'_>, out: &mut Emitter) -> Option<()> {
    let (from, to) = instruction.conversion()?;
    let bits = |ty: &str| {
        ty.trim_end_matches('>')
            .rsplit_once('i')?
            .1
            .parse::<u32>()
            .ok()
    };
    let result = instruction.result?;
    (bits(&from.ty)? > 2 * bits(&to)?).then(|| {
        let narrow = out.value(format!("trunc {} to {to}", from.typed()));
        out.named(result, format!("freeze {to} {narrow}"));
    })
}

/// If it folds an operation to 0, 1 or 2, it reads the ids and sizes of that axis at a random index.
/// Such operations come from our other passes, since the optimiser leaves none.
fn arithmetic_on_constants(instruction: &Instruction<'_>, out: &mut Emitter) -> Option<()> {
    let (result, opcode) = (instruction.result?, instruction.opcode);
    let [left, right] = &instruction.operands()?.1[..] else {
        return None;
    };
    let is_constant = |value: &str| value.parse::<i128>().is_ok();
    (is_constant(&left.value) && is_constant(&right.value)).then(|| {
        let hidden = out.value(format!("freeze {}", left.typed()));
        out.named(
            result,
            format!("{opcode} {} {hidden}, {}", left.ty, right.value),
        );
    })
}
