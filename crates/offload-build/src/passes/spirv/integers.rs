//! Replaces integers of unusual widths, which the optimiser makes of bit fields, small structs and counters.
//!
//! The back end gives such an integer the next usual width, but masks none of its results, and so computes
//! wrong values without a warning. Here each is kept in that width with its upper bits clear.

use crate::ir::syntax::{readable, replace_tokens, tokens};
use crate::ir::{Call, Emitter, Instruction, Module, Operand};
use crate::passes::Refusal;

pub(super) fn widen(module: &mut Module) -> Result<(), Refusal> {
    let mut out = Emitter::new("integer");
    for function in &mut module.functions {
        let mut refused: Option<String> = None;
        function.replace_lines(|line| {
            let width = tokens(line)
                .filter_map(Width::of)
                .max_by_key(|width| width.bits)?;
            let lines = (width.bits < 64)
                .then(|| instruction(line, width, &mut out))
                .flatten();
            refused = refused
                .take()
                .or_else(|| lines.is_none().then(|| format!("{}", width.bits)));
            lines
        });
        if let Some(bits) = refused {
            return Err(Refusal::new(format!(
                "function `{}` computes with an integer of {bits} bits, which SPIR-V lacks; use integers of 8, 16, 32 or 64 bits",
                readable(&function.name)
            )));
        }
        function.returns = widened(&function.returns);
        function
            .params
            .iter_mut()
            .for_each(|param| param.ty = widened(&param.ty));
    }
    Ok(())
}

/// An unusual width.
#[derive(Clone, Copy)]
struct Width {
    bits: u32,
    /// The usual width that holds it.
    holder: u32,
}

impl Width {
    fn of(ty: &str) -> Option<Self> {
        let bits: u32 = ty.strip_prefix('i')?.parse().ok()?;
        let holder = bits.next_power_of_two().clamp(8, 64);
        (bits != 1 && bits != holder).then_some(Self { bits, holder })
    }

    fn mask(self) -> u64 {
        (1 << self.bits) - 1
    }

    /// `text` with each negative constant as its bits in this width.
    fn constants(self, text: &str) -> String {
        replace_tokens(text, |token| {
            Some(
                (token
                    .parse::<i64>()
                    .ok()
                    .filter(|value| *value < 0)?
                    .cast_unsigned()
                    & self.mask())
                .to_string(),
            )
        })
    }

    fn sign_extended(self, value: &str, out: &mut Emitter) -> String {
        let (ty, spare) = (self.holder, self.holder - self.bits);
        let high = out.value(format!("shl i{ty} {value}, {spare}"));
        out.value(format!("ashr i{ty} {high}, {spare}"))
    }

    fn name_masked(self, result: &str, value: &str, out: &mut Emitter) {
        out.named(
            result,
            format!("and i{} {value}, {}", self.holder, self.mask()),
        );
    }
}

fn widened(text: &str) -> String {
    replace_tokens(text, |token| Some(format!("i{}", Width::of(token)?.holder)))
}

/// The instructions that do what `line` does, if it is one that this pass knows.
fn instruction(line: &str, width: Width, out: &mut Emitter) -> Option<Vec<String>> {
    let instruction = Instruction::parse(line);
    let (opcode, ty) = (instruction.opcode, format!("i{}", width.holder));
    match opcode {
        _ if line.contains(&format!(" x i{}>", width.bits)) => return None,
        "add" | "sub" | "mul" | "shl" | "lshr" | "ashr" | "udiv" | "sdiv" | "urem" | "srem"
        | "and" | "or" | "xor" | "icmp" => {
            let (flags, operands) = instruction.operands()?;
            let predicate = flags.rsplit(' ').next().filter(|_| opcode == "icmp");
            let is_signed = matches!(opcode, "ashr" | "sdiv" | "srem")
                || predicate.is_some_and(|word| word.starts_with('s'));
            let mut values: Vec<String> = operands
                .iter()
                .map(|one| width.constants(&one.value))
                .collect();
            // The distance of a shift has no sign.
            let signed = if opcode == "ashr" {
                1
            } else {
                2 * usize::from(is_signed)
            };
            values
                .iter_mut()
                .take(signed)
                .for_each(|value| *value = width.sign_extended(value, out));
            let (result, values) = (instruction.result?, values.join(", "));
            match predicate {
                Some(predicate) => out.named(result, format!("icmp {predicate} {ty} {values}")),
                None => {
                    width.name_masked(result, &out.value(format!("{opcode} {ty} {values}")), out)
                }
            }
        }
        "trunc" | "zext" | "sext" | "uitofp" | "sitofp" | "fptoui" | "fptosi" => {
            convert(&instruction, out)?
        }
        "load" | "store" => access(&instruction, width, out)?,
        // These only move values, or name a type whose size in memory stays the same.
        "phi" | "select" | "freeze" | "switch" | "ret" => out.line(widened(&width.constants(line))),
        "alloca" | "getelementptr"
            if instruction.parts[1..]
                .iter()
                .all(|part| widened(part) == *part) =>
        {
            out.line(widened(line))
        }
        "call" | "tail" if line.contains("@llvm.ctpop.") => {
            let value = width.constants(&Call::parse(line)?.arguments.first()?.value);
            let count = format!("call {ty} @llvm.ctpop.{ty}({ty} {value})");
            out.named(instruction.result?, count)
        }
        "call" | "tail" if line.contains("@llvm.bitreverse.") => {
            let value = width.constants(&Call::parse(line)?.arguments.first()?.value);
            let high = out.value(format!("call {ty} @llvm.bitreverse.{ty}({ty} {value})"));
            let spare = width.holder - width.bits;
            out.named(instruction.result?, format!("lshr {ty} {high}, {spare}"))
        }
        "call" | "tail" if !line.contains("@llvm.") && !line.contains(" -") => {
            out.line(widened(line))
        }
        // It is a case of a `switch`, which has a line of its own.
        _ if Width::of(opcode).is_some() => out.line(widened(&width.constants(line))),
        _ => return None,
    }
    Some(out.take())
}

fn convert(instruction: &Instruction<'_>, out: &mut Emitter) -> Option<()> {
    let (mut from, to) = instruction.conversion()?;
    let mut opcode = instruction.opcode;
    if let Some(width) = Width::of(&from.ty) {
        from = Operand::new(widened(&from.ty), width.constants(&from.value));
        if matches!(opcode, "sext" | "sitofp") {
            from.value = width.sign_extended(&from.value, out);
        }
    }
    if from.ty == widened(&to) {
        opcode = "bitcast";
    }
    let converted = format!("{opcode} {} to {}", from.typed(), widened(&to));
    match Width::of(&to) {
        Some(width) => width.name_masked(instruction.result?, &out.value(converted), out),
        None => out.named(instruction.result?, converted),
    }
    Some(())
}

/// Loads or stores byte by byte, since the usual width would reach past the value's end.
fn access(instruction: &Instruction<'_>, width: Width, out: &mut Emitter) -> Option<()> {
    let [first, pointer, ..] = instruction.parts[..] else {
        return None;
    };
    let (first, ty) = (Operand::parse(first), format!("i{}", width.holder));
    Width::of(&first.ty)?;
    let (space, mut loaded) = (Operand::parse(pointer).ty, "0".to_owned());
    let resize = |opcode: &'static str| if width.holder == 8 { "bitcast" } else { opcode };
    for index in 0..width.bits.div_ceil(8) {
        let at = out.value(format!("getelementptr i8, {pointer}, i64 {index}"));
        if instruction.opcode == "store" {
            let low = out.value(format!(
                "lshr {ty} {}, {}",
                width.constants(&first.value),
                8 * index
            ));
            let byte = out.value(format!("{} {ty} {low} to i8", resize("trunc")));
            out.line(format!("store i8 {byte}, {space} {at}, align 1"));
        } else {
            let byte = out.value(format!("load i8, {space} {at}, align 1"));
            let low = out.value(format!("{} i8 {byte} to {ty}", resize("zext")));
            let placed = out.value(format!("shl {ty} {low}, {}", 8 * index));
            loaded = out.value(format!("or {ty} {loaded}, {placed}"));
        }
    }
    instruction
        .result
        .into_iter()
        .for_each(|result| width.name_masked(result, &loaded, out));
    Some(())
}

#[test]
fn reversed_bits_move_down_to_the_unusual_width() {
    let line = "  %r = call i31 @llvm.bitreverse.i31(i31 %x)";
    let lines = instruction(line, Width::of("i31").unwrap(), &mut Emitter::new("t"));
    let expected = [
        "  %offload.t.1 = call i32 @llvm.bitreverse.i32(i32 %x)",
        "  %r = lshr i32 %offload.t.1, 1",
    ];
    assert_eq!(lines.unwrap(), expected);
}
