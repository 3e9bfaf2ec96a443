//! Functions of integers: those of OpenCL.std, and SPIR-V's own on bits, carries and dot products.

use super::bits::sign_bit;
use super::call::{Call, Expansion};
use super::operand::{Number, Operand};
use crate::error::{Result, bail};
use crate::ir::Sign::{Signed, Unsigned};
use crate::ir::{Builder, Op, Sign, Type, Value};
use rspirv::spirv::{self, OpenclStd100Op as Std};

/// Expands `op` if it is a function of integers.
pub(super) fn opencl(call: &mut Call, op: Std) -> Option<Expansion> {
    use Std::*;
    let kind = match op {
        s_abs_diff | s_add_sat | s_sub_sat | s_hadd | s_rhadd | s_clamp | s_max | s_min
        | s_mul_hi | s_mad_hi | s_mad_sat => Signed,
        _ => Unsigned,
    };
    let ty = call.result.number.ty();
    Some(match op {
        u_abs => call.each_lane(|_, [x]| x),
        s_abs => call.each_lane(|code, [x]| {
            let negated = code.negate(x);
            code.binary(Op::Max(Signed), x, negated)
        }),
        s_abs_diff | u_abs_diff => call.each_lane(|code, [x, y]| {
            let [high, low] = [Op::Max(kind), Op::Min(kind)].map(|op| code.binary(op, x, y));
            code.binary(Op::Sub, high, low)
        }),
        s_add_sat | u_add_sat => call.each_lane(|code, [x, y]| saturate(code, Op::Add, kind, x, y)),
        s_sub_sat | u_sub_sat => call.each_lane(|code, [x, y]| saturate(code, Op::Sub, kind, x, y)),
        s_hadd | u_hadd => call.each_lane(|code, both| mean(code, [Op::And, Op::Add], kind, both)),
        s_rhadd | u_rhadd => call.each_lane(|code, both| mean(code, [Op::Or, Op::Sub], kind, both)),
        s_max | u_max => call.each_lane(|code, [x, y]| code.binary(Op::Max(kind), x, y)),
        s_min | u_min => call.each_lane(|code, [x, y]| code.binary(Op::Min(kind), x, y)),
        s_clamp | u_clamp => call.each_lane(|code, [x, low, high]| {
            let x = code.binary(Op::Max(kind), x, low);
            code.binary(Op::Min(kind), x, high)
        }),
        s_mul_hi | u_mul_hi => call.each_lane(|code, [x, y]| high_product(code, kind, x, y)),
        s_mad_hi | u_mad_hi => call.each_lane(|code, [x, y, z]| {
            let high = high_product(code, kind, x, y);
            code.binary(Op::Add, high, z)
        }),
        s_mad_sat | u_mad_sat => call.each_lane(|code, args| saturated_mad(code, kind, args)),
        // OpenCL leaves the result open for factors of more than 24 bits.
        s_mul24 | u_mul24 => call.each_lane(|code, [x, y]| code.binary(Op::Mul, x, y)),
        s_mad24 | u_mad24 => call.each_lane(|code, [x, y, z]| {
            let product = code.binary(Op::Mul, x, y);
            code.binary(Op::Add, product, z)
        }),
        s_upsample | u_upsample => call.each_lane(|code, both| {
            let [high, low] = both.map(|half| code.resize(half, ty, Unsigned));
            let high = code.with_constant(Op::ShiftLeft, high, (ty.bits() / 2).into());
            code.binary(Op::Or, high, low)
        }),
        rotate => call.each_lane(|code, [x, count]| {
            let counts = [count, code.negate(count)];
            let last = u64::from(ty.bits()) - 1;
            let [up, down] = counts.map(|count| code.with_constant(Op::And, count, last));
            let high = code.binary(Op::ShiftLeft, x, up);
            let low = code.binary(Op::ShiftRight(Unsigned), x, down);
            code.binary(Op::Or, high, low)
        }),
        clz => call.each_lane(|code, [x]| {
            let word = code.at_least_word(x, Unsigned);
            let added = code.ty(word).bits().saturating_sub(ty.bits());
            let count = code.unary(Op::LeadingZeros, word);
            let count = code.with_constant(Op::Sub, count, added.into());
            code.resize(count, ty, Unsigned)
        }),
        ctz => call.each_lane(|code, [x]| code.trailing_zeros(x)),
        popcount => call.each_lane(|code, [x]| code.count_ones(x)),
        _ => return None,
    })
}

/// Expands `op` if it is an instruction on integers.
pub(super) fn instruction(call: &mut Call, op: spirv::Op) -> Option<Expansion> {
    use spirv::Op::*;
    let ty = call.result.number.ty();
    Some(match op {
        BitCount => call.each_lane(|code, [x]| {
            let count = code.count_ones(x);
            code.resize(count, ty, Unsigned)
        }),
        BitReverse => call.each_lane(|code, [x]| reverse(code, x)),
        BitFieldInsert => call.each_lane(|code, [base, field, offset, count]| {
            let [offset, count] = [offset, count].map(|one| code.resize(one, ty, Unsigned));
            let field = [field, code.low_bits(count)];
            let [field, mask] = field.map(|one| code.binary(Op::ShiftLeft, one, offset));
            let merged = code.merge_bits(mask, field, base);
            let is_empty = code.with_constant(Op::Equal, count, 0);
            code.select(is_empty, base, merged)
        }),
        BitFieldSExtract => call.each_lane(|code, args| extract(code, Signed, args)),
        BitFieldUExtract => call.each_lane(|code, args| extract(code, Unsigned, args)),
        IAddCarry => with_high_half(call, Op::Add, |code, [x, _], sum| borrow(code, sum, x)),
        ISubBorrow => with_high_half(call, Op::Sub, |code, [x, y], _| borrow(code, x, y)),
        UMulExtended | SMulExtended => {
            let sign = if op == SMulExtended { Signed } else { Unsigned };
            with_high_half(call, Op::Mul, |code, [x, y], _| {
                high_product(code, sign, x, y)
            })
        }
        SDot | SDotAccSat => dot(call, [Signed, Signed], op == SDotAccSat),
        UDot | UDotAccSat => dot(call, [Unsigned, Unsigned], op == UDotAccSat),
        SUDot | SUDotAccSat => dot(call, [Signed, Unsigned], op == SUDotAccSat),
        _ => return None,
    })
}

/// Gives 1 if `x` is less than `y`, and otherwise 0.
fn borrow(code: &mut Builder, x: Value, y: Value) -> Value {
    let is_less = code.binary(Op::Less(Unsigned), x, y);
    code.one_if(is_less, code.ty(x))
}

/// What extends `x` to twice its width: all ones for a negative number, and otherwise 0.
fn extension(code: &mut Builder, sign: Sign, x: Value) -> Value {
    let ty = code.ty(x);
    match sign {
        Signed => code.with_constant(Op::ShiftRight(sign), x, ty.bits().saturating_sub(1).into()),
        Unsigned => code.constant(ty, 0),
    }
}

/// The least signed number if `x` is negative, and otherwise the greatest.
fn signed_limit(code: &mut Builder, x: Value) -> Value {
    let ones = extension(code, Signed, x);
    code.with_constant(Op::Xor, ones, !sign_bit(code.ty(x)))
}

/// Adds or subtracts, and gives the nearest number that the type holds.
fn saturate(code: &mut Builder, op: Op, sign: Sign, x: Value, y: Value) -> Value {
    if sign == Unsigned {
        let room = if op == Op::Add { code.not(x) } else { x };
        let y = code.binary(Op::Min(sign), y, room);
        return code.binary(op, x, y);
    }
    let result = code.binary(op, x, y);
    // Without an overflow, the result lies on the side of `x` that the sign of `y` gives.
    let (low, high) = if op == Op::Add {
        (result, x)
    } else {
        (x, result)
    };
    let (has_moved_back, is_negative) = (code.binary(Op::Less(sign), low, high), code.has_sign(y));
    let overflows = code.binary(Op::Xor, has_moved_back, is_negative);
    let limit = signed_limit(code, x);
    code.select(overflows, limit, result)
}

/// Halves a sum without overflow. It is `(x & y) + (x ^ y) / 2`, or `(x | y) - (x ^ y) / 2` to round up.
fn mean(code: &mut Builder, [first, second]: [Op; 2], sign: Sign, [x, y]: [Value; 2]) -> Value {
    let (base, different) = (code.binary(first, x, y), code.binary(Op::Xor, x, y));
    let half = code.with_constant(Op::ShiftRight(sign), different, 1);
    code.binary(second, base, half)
}

fn high_product(code: &mut Builder, sign: Sign, x: Value, y: Value) -> Value {
    let ty = code.ty(x);
    if ty.bits() >= 32 {
        return code.binary(Op::MulHigh(sign), x, y);
    }
    let [x, y] = [x, y].map(|factor| code.at_least_word(factor, sign));
    let product = code.binary(Op::Mul, x, y);
    let high = code.with_constant(Op::ShiftRight(sign), product, ty.bits().into());
    code.resize(high, ty, sign)
}

/// Computes `x * y + z` in two halves, and gives the nearest number that one half holds.
fn saturated_mad(code: &mut Builder, sign: Sign, [x, y, z]: [Value; 3]) -> Value {
    let product = code.binary(Op::Mul, x, y);
    let low = code.binary(Op::Add, product, z);
    let mut high = high_product(code, sign, x, y);
    for part in [borrow(code, low, z), extension(code, sign, z)] {
        high = code.binary(Op::Add, high, part);
    }
    let expected = extension(code, sign, low);
    let fits = code.binary(Op::Equal, high, expected);
    let limit = match sign {
        Signed => signed_limit(code, high),
        Unsigned => code.constant(code.ty(x), u64::MAX),
    };
    code.select(fits, low, limit)
}

/// Swaps neighbouring bits, then pairs of bits, and so on.
fn reverse(code: &mut Builder, x: Value) -> Value {
    (0..code.ty(x).bits().max(1).ilog2()).fold(x, |x, level| {
        let width = 1 << level;
        let mask = code.constant(code.ty(x), u64::MAX / ((1 << width) + 1));
        let down = code.with_constant(Op::ShiftRight(Unsigned), x, width);
        let up = code.with_constant(Op::ShiftLeft, x, width);
        code.merge_bits(mask, down, up)
    })
}

fn extract(code: &mut Builder, sign: Sign, [base, offset, count]: [Value; 3]) -> Value {
    let ty = code.ty(base);
    let [offset, count] = [offset, count].map(|one| code.resize(one, ty, Unsigned));
    let [width, zero] = [ty.bits().into(), 0].map(|bits| code.constant(ty, bits));
    let outside = code.binary(Op::Sub, width, count);
    let above = code.binary(Op::Sub, outside, offset);
    let high = code.binary(Op::ShiftLeft, base, above);
    let field = code.binary(Op::ShiftRight(sign), high, outside);
    let is_empty = code.binary(Op::Equal, count, zero);
    code.select(is_empty, zero, field)
}

/// Gives the lanes that `op` makes, and then those that `high` makes of the operands and that result.
fn with_high_half(
    call: &mut Call,
    op: Op,
    high: impl Fn(&mut Builder, [Value; 2], Value) -> Value,
) -> Expansion {
    let lanes = call.lanes(call.result.lanes / 2)?.into_iter();
    let code = call.code();
    let both = |[x, y]: [Value; 2]| {
        let low = code.binary(op, x, y);
        (low, high(code, [x, y], low))
    };
    let (lows, highs): (Vec<_>, Vec<_>) = lanes.map(both).unzip();
    Ok([lows, highs].concat())
}

fn dot(call: &mut Call, signs: [Sign; 2], accumulates: bool) -> Expansion {
    let ([x, y], ty) = (call.operands()?, call.result.number.ty());
    let x = factors(call.code(), x, signs[0], ty)?;
    let y = factors(call.code(), y, signs[1], ty)?;
    let code = call.code();
    let mut sum = code.constant(ty, 0);
    for (x, y) in x.into_iter().zip(y) {
        let product = code.binary(Op::Mul, x, y);
        sum = code.binary(Op::Add, sum, product);
    }
    if accumulates {
        let [_, _, start] = call.operands()?;
        sum = saturate(call.code(), Op::Add, signs[0], start.scalar()?, sum);
    }
    Ok(vec![sum])
}

/// The lanes of a vector, or the four bytes that are packed in a word, each as a `ty`.
fn factors(code: &mut Builder, operand: &Operand, sign: Sign, ty: Type) -> Result<Vec<Value>> {
    let lanes = match (&operand.lanes[..], operand.number) {
        (&[word], Number::Integer(32)) => Vec::from([0, 8, 16, 24].map(|shift| {
            let low = code.with_constant(Op::ShiftRight(Unsigned), word, shift);
            code.resize(low, Type::I8, Unsigned)
        })),
        ([_], found) => bail!(
            Invalid,
            "expected a vector or a packed word, and found {found:?}"
        ),
        (lanes, _) => lanes.to_vec(),
    };
    Ok(lanes
        .into_iter()
        .map(|lane| code.resize(lane, ty, sign))
        .collect())
}
