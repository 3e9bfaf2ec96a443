//! Tests of a float's class, and choices between values.

use super::call::{Call, Expansion};
use super::operand::Number;
use crate::ir::{Builder, FloatTest, Op, Value};
use rspirv::spirv::{self, OpenclStd100Op as Std};

/// Expands `op` if it chooses between two values.
pub(super) fn opencl(call: &mut Call, op: Std) -> Option<Expansion> {
    let (ty, is_vector) = (call.result.number.ty(), call.result.lanes > 1);
    Some(match op {
        Std::bitselect => call.each_lane(|code, args| {
            let [if_clear, if_set, mask] = args.map(|arg| code.bits(arg));
            let bits = code.merge_bits(mask, if_set, if_clear);
            code.bitcast(bits, ty)
        }),
        Std::select => call.each_lane(|code, [if_false, if_true, choice]| {
            let condition = match is_vector {
                true => code.has_sign(choice),
                false => code.with_constant(Op::NotEqual, choice, 0),
            };
            code.select(condition, if_true, if_false)
        }),
        _ => return None,
    })
}

/// Expands `op` if it tests a float.
pub(super) fn instruction(call: &mut Call, op: spirv::Op) -> Option<Expansion> {
    use spirv::Op::*;
    Some(match op {
        SignBitSet => call.each_lane(|code, [x]| code.has_sign(x)),
        IsNan => call.each_float(|call, [x]| call.code().is_nan(x)),
        IsInf => call.each_float(|call, [x]| against_infinity(call.code(), FloatTest::Equal, x)),
        IsFinite => call.each_float(|call, [x]| against_infinity(call.code(), FloatTest::Less, x)),
        IsNormal => {
            let least = match call.operands.first().map(|operand| operand.number) {
                Some(Number::Half) => 1.0 / 16384.0,
                Some(Number::Float) => f32::MIN_POSITIVE.into(),
                _ => f64::MIN_POSITIVE,
            };
            call.each_float(|call, [x]| {
                let code = call.code();
                let magnitude = code.unary(Op::FloatAbs, x);
                let is_large = code.is_at_least(magnitude, least);
                let is_finite = against_infinity(code, FloatTest::Less, x);
                code.binary(Op::And, is_large, is_finite)
            })
        }
        _ => return None,
    })
}

fn against_infinity(code: &mut Builder, test: FloatTest, x: Value) -> Value {
    let magnitude = code.unary(Op::FloatAbs, x);
    code.with_float(Op::FloatCompare(test), magnitude, f64::INFINITY)
}
