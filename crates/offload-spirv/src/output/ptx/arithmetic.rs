//! Operations on numbers and pointers.

use super::writer::{Class, Operand, Writer, emit, put, space_name, type_name};
use crate::error::{Result, bail};
use crate::ir::{Estimate, FloatTest, Op, Rounding, Sign, Space, Type, Value};
use Sign::{Signed, Unsigned};

/// How an instruction takes its operands, which also gives the type in its name.
#[derive(Clone, Copy)]
enum Form {
    /// They are plain bits.
    Bits,
    /// They are integers, and the upper bits of a small one do not change the result.
    Wrapping,
    /// They are integers, and small ones must be extended first.
    Integer(Sign),
    Float,
}

pub(super) fn write(writer: &mut Writer, value: Value) -> Result<()> {
    let function = writer.function;
    let (op, ty, args) = (
        function[value].op,
        function[value].ty,
        &function[value].args,
    );
    if let Some((sign, a, b)) = wide_product(writer, value) {
        let (ty, result) = (type_name(Type::I32, sign), writer.bits(value));
        emit!(writer, "mul.wide.{ty} {result}, {a}, {b}");
        return Ok(());
    }
    if op == Op::FloatDiv && is_one(writer.typed(args[0])) {
        let (result, divisor) = (writer.bits(value), writer.typed(args[1]));
        emit!(
            writer,
            "rcp.rn.{} {result}, {divisor}",
            type_name(ty, Signed)
        );
        return Ok(());
    }
    if let Some((name, form)) = single_instruction(op) {
        write_single(writer, value, name, form);
        return Ok(());
    }
    let Some(&first) = args.first() else {
        bail!(Invalid, "the passes have left {op} in a block");
    };
    let (result, class) = (writer.bits(value), Class::of(ty));
    let (a, from) = (writer.bits(first), function[first].ty);
    match op {
        Op::ShiftLeft => {
            let count = writer.low_word(args[1]);
            emit!(writer, "shl.{class} {result}, {a}, {count}");
        }
        Op::ShiftRight(sign) => {
            let (a, count) = (writer.extended(first, sign), writer.low_word(args[1]));
            emit!(
                writer,
                "shr.{} {result}, {a}, {count}",
                register_type(ty, sign)
            );
        }
        Op::CountOnes | Op::LeadingZeros => {
            let name = if op == Op::CountOnes { "popc" } else { "clz" };
            let count = writer.new_register(Class::Bits32);
            emit!(writer, "{name}.{class} {count}, {a}");
            emit!(
                writer,
                "cvt.{}.u32 {result}, {count}",
                type_name(ty, Unsigned)
            );
        }
        Op::Select => {
            let (yes, no) = (writer.bits(args[1]), writer.bits(args[2]));
            if ty == Type::Bool {
                // `selp` takes no predicates. This flips the bit of `no` if it differs and is not chosen.
                let [differs, flips] = [(); 2].map(|()| writer.new_register(class));
                emit!(writer, "xor.pred {differs}, {yes}, {no}");
                emit!(writer, "and.pred {flips}, {differs}, {a}");
                emit!(writer, "xor.pred {result}, {flips}, {no}");
            } else {
                emit!(writer, "selp.{class} {result}, {yes}, {no}, {a}");
            }
        }
        Op::Offset => {
            let (ty, bytes) = match class {
                Class::Bits32 => ("s32", writer.low_word(args[1])),
                _ => ("s64", writer.bits(args[1])),
            };
            emit!(writer, "add.{ty} {result}, {a}, {bytes}");
        }
        Op::CastSpace => write_space_cast(writer, value),
        Op::Truncate if from == Type::I64 => emit!(writer, "cvt.u32.u64 {result}, {a}"),
        Op::Truncate | Op::Bitcast => emit!(writer, "mov.{class} {result}, {a}"),
        _ => write_conversion(writer, value)?,
    }
    Ok(())
}

fn is_one(float: Operand) -> bool {
    [
        Operand::Float(1_f32.to_bits()),
        Operand::Double(1_f64.to_bits()),
    ]
    .contains(&float)
}

/// The integer type as wide as the register that holds `ty`.
fn register_type(ty: Type, sign: Sign) -> &'static str {
    type_name(if ty.bits() < 32 { Type::I32 } else { ty }, sign)
}

/// The operations that are one instruction, with all their operands in order.
fn single_instruction(op: Op) -> Option<(&'static str, Form)> {
    Some(match op {
        Op::Add => ("add", Form::Wrapping),
        Op::Sub => ("sub", Form::Wrapping),
        Op::Mul => ("mul.lo", Form::Wrapping),
        Op::MulHigh(sign) => ("mul.hi", Form::Integer(sign)),
        Op::Div(sign) => ("div", Form::Integer(sign)),
        Op::Rem(sign) => ("rem", Form::Integer(sign)),
        Op::Min(sign) => ("min", Form::Integer(sign)),
        Op::Max(sign) => ("max", Form::Integer(sign)),
        Op::And => ("and", Form::Bits),
        Op::Or => ("or", Form::Bits),
        Op::Xor => ("xor", Form::Bits),
        Op::Equal => ("setp.eq", Form::Integer(Unsigned)),
        Op::NotEqual => ("setp.ne", Form::Integer(Unsigned)),
        Op::Less(sign) => ("setp.lt", Form::Integer(sign)),
        Op::LessEqual(sign) => ("setp.le", Form::Integer(sign)),
        _ => (float_instruction(op)?, Form::Float),
    })
}

/// Naming the rounding keeps the driver from fusing a product with a sum.
fn float_instruction(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::FloatAdd => "add.rn",
        Op::FloatSub => "sub.rn",
        Op::FloatMul => "mul.rn",
        Op::FloatDiv => "div.rn",
        Op::FloatNegate => "neg",
        Op::FloatAbs => "abs",
        Op::FloatMin => "min",
        Op::FloatMax => "max",
        Op::Sqrt => "sqrt.rn",
        Op::Fma | Op::MulAdd => "fma.rn",
        Op::Estimate(Estimate::Exp2) => "ex2.approx.ftz",
        Op::Estimate(Estimate::Log2) => "lg2.approx.ftz",
        Op::Estimate(Estimate::Sin) => "sin.approx.ftz",
        Op::Estimate(Estimate::Cos) => "cos.approx.ftz",
        Op::Estimate(Estimate::Reciprocal) => "rcp.approx.ftz",
        Op::Estimate(Estimate::Sqrt) => "sqrt.approx.ftz",
        Op::Estimate(Estimate::ReciprocalSqrt) => "rsqrt.approx.ftz",
        Op::FloatCompare(FloatTest::Equal) => "setp.eq",
        Op::FloatCompare(FloatTest::Different) => "setp.ne",
        Op::FloatCompare(FloatTest::Less) => "setp.lt",
        Op::FloatCompare(FloatTest::LessEqual) => "setp.le",
        Op::FloatCompare(FloatTest::Unordered) => "setp.nan",
        _ => return None,
    })
}

fn write_single(writer: &mut Writer, value: Value, name: &str, form: Form) {
    let args = &writer.function[value].args;
    let ty = writer.function[args[0]].ty;
    let mut operands = [Operand::Integer(0); 3];
    for (operand, &arg) in operands.iter_mut().zip(args) {
        *operand = match form {
            Form::Integer(sign) => writer.extended(arg, sign),
            _ => writer.typed(arg),
        };
    }
    let result = writer.bits(value);
    let text = &mut writer.text;
    match form {
        Form::Bits => put!(text, "\t{name}.{} {result}", Class::of(ty)),
        Form::Integer(sign) => put!(text, "\t{name}.{} {result}", register_type(ty, sign)),
        _ => put!(text, "\t{name}.{} {result}", register_type(ty, Signed)),
    }
    for operand in &operands[..args.len()] {
        put!(text, ", {operand}");
    }
    text.push_str(";\n");
}

/// The 32-bit factors of a 64-bit product or shift, if it has such. Most addresses are computed so, and the
/// GPU needs one instruction for that product and the sum behind it.
fn wide_product(writer: &Writer, value: Value) -> Option<(Sign, Operand, Operand)> {
    let function = writer.function;
    let (op, args) = (function[value].op, &function[value].args);
    let narrow = |wide: Value| match (function[wide].op, function[wide].args.first()) {
        (Op::Extend(sign), Some(&narrow)) if function[narrow].ty == Type::I32 => {
            Some((sign, writer.bits(narrow)))
        }
        _ => None,
    };
    if !matches!(op, Op::Mul | Op::ShiftLeft) {
        return None;
    }
    let (sign, a) = narrow(args[0])?;
    let b = match (op, function.constant(args[1])) {
        (Op::Mul, Some(factor @ ..0x8000_0000)) => Operand::Integer(factor.cast_signed()),
        (Op::Mul, None) => narrow(args[1]).filter(|other| other.0 == sign)?.1,
        (Op::ShiftLeft, Some(count @ ..31)) => Operand::Integer(1 << count),
        _ => return None,
    };
    Some((sign, a, b))
}

fn write_space_cast(writer: &mut Writer, value: Value) {
    let function = writer.function;
    let pointer = function[value].args[0];
    let (result, source) = (writer.bits(value), writer.bits(pointer));
    let space = |value: Value| function[value].ty.space().unwrap_or(Space::Generic);
    match (space(pointer), space(value)) {
        (Space::Shared, _) => {
            let wide = writer.new_register(Class::Bits64);
            emit!(writer, "cvt.u64.u32 {wide}, {source}");
            emit!(writer, "cvta.shared.u64 {result}, {wide}");
        }
        (_, Space::Shared) => {
            let wide = writer.new_register(Class::Bits64);
            emit!(writer, "cvta.to.shared.u64 {wide}, {source}");
            emit!(writer, "cvt.u32.u64 {result}, {wide}");
        }
        (Space::Generic, to) => emit!(writer, "cvta.to{}.u64 {result}, {source}", space_name(to)),
        (from, _) => emit!(writer, "cvta{}.u64 {result}, {source}", space_name(from)),
    }
}

fn write_conversion(writer: &mut Writer, value: Value) -> Result<()> {
    let instruction = &writer.function[value];
    let source = instruction.args[0];
    let (to, from) = (instruction.ty, writer.function[source].ty);
    let types = |sign: Sign| (register_type(to, sign), type_name(from, sign));
    let (rounding, (to, from)) = match instruction.op {
        Op::Extend(sign) => ("", types(sign)),
        Op::ToFloat(sign) => (".rn", types(sign)),
        Op::ToInteger(sign) => (".rzi", types(sign)),
        Op::FloatResize if to == Type::F64 => ("", types(Signed)),
        Op::FloatResize => (".rn", types(Signed)),
        Op::HalfToFloat => ("", ("f32", "f16")),
        Op::FloatToHalf => (".rn", ("f16", "f32")),
        Op::Round(Rounding::Nearest) => (".rni", types(Signed)),
        Op::Round(Rounding::TowardsZero) => (".rzi", types(Signed)),
        Op::Round(Rounding::Up) => (".rpi", types(Signed)),
        Op::Round(Rounding::Down) => (".rmi", types(Signed)),
        op => bail!(Invalid, "the passes have left {op} in a block"),
    };
    let (result, mut source) = (writer.bits(value), writer.typed(source));
    // PTX has no literals for halves.
    if let (Operand::Integer(bits), "f16") = (source, from) {
        source = writer.new_register(Class::Bits32);
        emit!(writer, "mov.b32 {source}, {bits}");
    }
    emit!(writer, "cvt{rounding}.{to}.{from} {result}, {source}");
    Ok(())
}
