//! Conversions between numbers, with every rounding and with saturation.

use super::bits::{range, sign_bit};
use super::call::{narrow, widen};
use super::operand::Number;
use crate::ir::{Builder, FloatTest, Op, Rounding, Sign, Type, Value};

/// A conversion between numbers.
#[derive(Clone, Copy)]
pub(crate) struct Conversion {
    pub from: Number,
    pub to: Number,
    /// These two matter only for integers.
    pub from_sign: Sign,
    pub to_sign: Sign,
    pub rounding: Option<Rounding>,
    pub saturates: bool,
}

pub(crate) fn convert(code: &mut Builder, value: Value, how: Conversion) -> Value {
    let rounding = how.rounding.unwrap_or(Rounding::Nearest);
    match (how.from, how.to) {
        (Number::Integer(from), Number::Integer(to)) => {
            let mut value = fill_unused_bits(code, value, from, how.from_sign);
            if how.saturates {
                let ranges = [range(from, how.from_sign), range(to, how.to_sign)];
                value = clamp(code, value, how.from_sign, ranges);
            }
            cut(code, value, to, how.from_sign)
        }
        (Number::Integer(from), to) => {
            let value = fill_unused_bits(code, value, from, how.from_sign);
            // A float holds every integer within the range of a half, so only one step rounds those.
            let wide = if to == Number::Half {
                Number::Float
            } else {
                to
            };
            let float = to_float(code, value, how.from_sign, wide.ty(), rounding);
            resize_float(code, float, wide, to, rounding)
        }
        (from, Number::Integer(to)) => {
            let float = widen(code, value, from);
            let integer = to_integer(code, float, to, how);
            cut(code, integer, to, how.to_sign)
        }
        (from, to) => resize_float(code, value, from, to, rounding),
    }
}

/// Extends an integer of `bits` to the whole of the type that holds it.
fn fill_unused_bits(code: &mut Builder, value: Value, bits: u32, sign: Sign) -> Value {
    let unused = code.ty(value).bits().saturating_sub(bits).into();
    if unused == 0 || sign == Sign::Unsigned {
        return value;
    }
    let high = code.with_constant(Op::ShiftLeft, value, unused);
    code.with_constant(Op::ShiftRight(sign), high, unused)
}

/// Makes an integer of `bits` of one that fills its type.
fn cut(code: &mut Builder, value: Value, bits: u32, sign: Sign) -> Value {
    let ty = Number::Integer(bits).ty();
    let value = code.resize(value, ty, sign);
    match bits == ty.bits() {
        true => value,
        false => code.with_constant(Op::And, value, range(bits, Sign::Unsigned).1 as u64),
    }
}

/// Limits a value within the first range to the second.
fn clamp(code: &mut Builder, mut value: Value, sign: Sign, ranges: [(i128, i128); 2]) -> Value {
    let [(least, greatest), (low, high)] = ranges;
    if low > least {
        value = code.with_constant(Op::Max(sign), value, low as u64);
    }
    if high < greatest {
        value = code.with_constant(Op::Min(sign), value, high as u64);
    }
    value
}

/// Gives an `I32` or an `I64` whose low `bits` are the result.
fn to_integer(code: &mut Builder, mut float: Value, bits: u32, how: Conversion) -> Value {
    if let Some(rounding) = how.rounding.filter(|one| *one != Rounding::TowardsZero) {
        float = code.unary(Op::Round(rounding), float);
    }
    let ty = if bits > 32 { Type::I64 } else { Type::I32 };
    let sign = if bits < 32 { Sign::Signed } else { how.to_sign };
    let mut integer = code.push(Op::ToInteger(sign), ty, &[float]);
    if how.saturates {
        // Every float holds the two limits that are compared, since each is 0 or a power of two.
        let (low, high) = range(bits, how.to_sign);
        let is_low = code.with_float(Op::FloatCompare(FloatTest::Less), float, low as f64);
        let is_high = code.is_at_least(float, (high + 1) as f64);
        for (condition, limit) in [(is_low, low), (is_high, high), (code.is_nan(float), 0)] {
            let limit = code.constant(ty, limit as u64);
            integer = code.select(condition, limit, integer);
        }
    }
    integer
}

fn to_float(code: &mut Builder, value: Value, sign: Sign, ty: Type, rounding: Rounding) -> Value {
    let digits = if ty == Type::F32 { 24 } else { 53 };
    let is_exact = code.ty(value).bits() <= digits;
    let value = code.at_least_word(value, sign);
    if is_exact || rounding == Rounding::Nearest {
        return code.push(Op::ToFloat(sign), ty, &[value]);
    }
    let (is_negative, magnitude) = match sign {
        Sign::Signed => {
            let (is_negative, negated) = (code.has_sign(value), code.negate(value));
            (is_negative, code.select(is_negative, negated, value))
        }
        Sign::Unsigned => (code.constant(Type::Bool, 0), value),
    };
    // Without the bits that the float cannot hold, the conversion is exact.
    let nonzero = code.with_constant(Op::Or, magnitude, 1);
    let zeros = code.unary(Op::LeadingZeros, nonzero);
    let lost = code.constant(code.ty(value), code.ty(value).mask() >> digits);
    let lost = code.binary(Op::ShiftRight(Sign::Unsigned), lost, zeros);
    let lost = code.binary(Op::And, magnitude, lost);
    let kept = code.binary(Op::Xor, magnitude, lost);
    let float = code.push(Op::ToFloat(Sign::Unsigned), ty, &[kept]);

    let is_inexact = code.with_constant(Op::NotEqual, lost, 0);
    let is_away = rounds_away(code, rounding, is_negative);
    let grows = code.binary(Op::And, is_inexact, is_away);
    let bits = step_if(code, Op::Add, float, grows);
    let negative = code.with_constant(Op::Or, bits, sign_bit(ty));
    let bits = code.select(is_negative, negative, bits);
    code.bitcast(bits, ty)
}

/// Whether a rounding other than to the nearest goes away from zero.
fn rounds_away(code: &mut Builder, rounding: Rounding, is_negative: Value) -> Value {
    match rounding {
        Rounding::Down => is_negative,
        Rounding::Up => code.not(is_negative),
        _ => code.constant(Type::Bool, 0),
    }
}

/// The bits of `float`, to which `op` adds or from which it subtracts one if `condition` is true.
fn step_if(code: &mut Builder, op: Op, float: Value, condition: Value) -> Value {
    let bits = code.bits(float);
    let step = code.one_if(condition, code.ty(bits));
    code.binary(op, bits, step)
}

/// Converts between half, float and double.
pub(super) fn resize_float(
    code: &mut Builder,
    value: Value,
    from: Number,
    to: Number,
    rounding: Rounding,
) -> Value {
    use Number::{Double, Float, Half};
    match (from, to, rounding) {
        _ if from == to => value,
        (Half, Float, _) => widen(code, value, from),
        (Float, Half, Rounding::Nearest) => narrow(code, value, to),
        (Double, Half, Rounding::Nearest) => {
            // The float's last bit records that it is inexact, so that it is never taken for a tie.
            let float = resize_float(code, value, from, Float, Rounding::TowardsZero);
            let back = resize_float(code, float, Float, from, rounding);
            let is_inexact = code.binary(Op::FloatCompare(FloatTest::Different), back, value);
            let odd = step_if(code, Op::Or, float, is_inexact);
            let odd = code.bitcast(odd, Type::F32);
            narrow(code, odd, to)
        }
        (Half, Double, _) | (Double, Half, _) => {
            let float = resize_float(code, value, from, Float, rounding);
            resize_float(code, float, Float, to, rounding)
        }
        (Float, Half, _)
        | (Double, Float, Rounding::TowardsZero | Rounding::Up | Rounding::Down) => {
            let nearest = resize_float(code, value, from, to, Rounding::Nearest);
            let back = resize_float(code, nearest, to, from, Rounding::Nearest);
            let [exact, back] = [value, back].map(|one| code.unary(Op::FloatAbs, one));
            let less = Op::FloatCompare(FloatTest::Less);
            let (is_short, is_long) = (
                code.binary(less, back, exact),
                code.binary(less, exact, back),
            );
            let away = step_if(code, Op::Add, nearest, is_short);
            let towards = step_if(code, Op::Sub, nearest, is_long);
            let is_negative = code.has_sign(nearest);
            let is_away = rounds_away(code, rounding, is_negative);
            let bits = code.select(is_away, away, towards);
            code.bitcast(bits, to.ty())
        }
        _ => code.push(Op::FloatResize, to.ty(), &[value]),
    }
}

/// Rounds a float to the nearest bfloat16, which is held in an `I16`.
pub(super) fn to_bfloat(code: &mut Builder, float: Value) -> Value {
    let shift = Op::ShiftRight(Sign::Unsigned);
    let bits = code.bits(float);
    let high = code.with_constant(shift, bits, 16);
    let odd = code.with_constant(Op::And, high, 1);
    let half = code.with_constant(Op::Add, odd, 0x7fff);
    let sum = code.binary(Op::Add, bits, half);
    let rounded = code.with_constant(shift, sum, 16);
    let quiet = code.with_constant(Op::Or, high, 0x40);
    let is_nan = code.is_nan(float);
    let result = code.select(is_nan, quiet, rounded);
    code.resize(result, Type::I16, Sign::Unsigned)
}

pub(super) fn from_bfloat(code: &mut Builder, bfloat: Value) -> Value {
    let word = code.resize(bfloat, Type::I32, Sign::Unsigned);
    let bits = code.with_constant(Op::ShiftLeft, word, 16);
    code.bitcast(bits, Type::F32)
}
