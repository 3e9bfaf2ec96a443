//! The functions of floats in OpenCL.std. Simple ones are instructions, and the others call the library.
//!
//! The library itself uses only those that are instructions here, so it never calls itself.

use super::bits::sign_bit;
use super::call::{Call, Expansion, narrow, widen};
use super::convert::resize_float;
use super::operand::Number;
use crate::Output;
use crate::error::{Result, bail};
use crate::ir::{Access, Builder, Estimate, FloatTest, Op, Rounding, Sign, Type, Value};
use rspirv::spirv::OpenclStd100Op as Std;
use std::f64::consts::PI;

/// Expands `op` if it is a function of floats that works on each lane alone.
pub(super) fn opencl(call: &mut Call, op: Std) -> Option<Expansion> {
    use Std::*;
    let number = call.result.number;
    let unary = |call: &mut Call, op| call.each_float(|call, [x]| call.code().unary(op, x));
    let binary = |call: &mut Call, op| call.each_float(|call, [x, y]| call.code().binary(op, x, y));
    let times = |call: &mut Call, factor| {
        call.each_float(|call, [x]| call.code().with_float(Op::FloatMul, x, factor))
    };
    Some(match op {
        fabs => unary(call, Op::FloatAbs),
        sqrt | half_sqrt => unary(call, Op::Sqrt),
        ceil => unary(call, Op::Round(Rounding::Up)),
        floor => unary(call, Op::Round(Rounding::Down)),
        rint => unary(call, Op::Round(Rounding::Nearest)),
        trunc => unary(call, Op::Round(Rounding::TowardsZero)),
        fmax | fmax_common => binary(call, Op::FloatMax),
        fmin | fmin_common => binary(call, Op::FloatMin),
        half_divide => binary(call, Op::FloatDiv),
        half_recip => call.each_float(|call, [x]| reciprocal(call.code(), x)),
        degrees => times(call, 180.0 / PI),
        radians => times(call, PI / 180.0),
        fma => call.each_lane(|code, args| fused(code, number, args)),
        mad => call.each_float(|call, args| call.code().multiply_add(Op::MulAdd, args)),
        fclamp => call.each_float(|call, [x, low, high]| {
            let x = call.code().binary(Op::FloatMax, x, low);
            call.code().binary(Op::FloatMin, x, high)
        }),
        mix => call.each_float(|call, [x, y, weight]| {
            let gap = call.code().binary(Op::FloatSub, y, x);
            call.code().multiply_add(Op::MulAdd, [gap, weight, x])
        }),
        step => call.each_float(|call, [edge, x]| {
            let code = call.code();
            let is_below = code.binary(Op::FloatCompare(FloatTest::Less), x, edge);
            let [zero, one] = [0.0, 1.0].map(|level| code.float(code.ty(x), level));
            code.select(is_below, zero, one)
        }),
        copysign => call.each_lane(|code, both| {
            let [x, y] = both.map(|one| code.bits(one));
            let mask = code.constant(code.ty(x), sign_bit(number.ty()));
            let bits = code.merge_bits(mask, y, x);
            code.bitcast(bits, number.ty())
        }),
        nan => call.each_lane(|code, [_]| {
            let ty = number.ty();
            code.constant(ty, !sign_bit(ty))
        }),
        nextafter if number == Number::Half => call.each_float(|call, both: [Value; 2]| {
            // A step to the next float is far too short for a half, so the rounding completes it.
            let next = call.library("offload_nextafterf", &both, Type::F32);
            let code = call.code();
            let [up, down] = [Rounding::Up, Rounding::Down]
                .map(|rounding| resize_float(code, next, Number::Float, number, rounding));
            let rises = code.binary(Op::FloatCompare(FloatTest::Less), both[0], next);
            let half = code.select(rises, up, down);
            widen(code, half, number)
        }),

        acos | acosh | acospi | asin | asinh | asinpi | atan | atanh | atanpi | cbrt | cos
        | cosh | cospi | erf | erfc | exp | exp2 | exp10 | expm1 | lgamma | log | log10 | log1p
        | logb | round | rsqrt | sign | sin | sinh | sinpi | tan | tanh | tanpi | tgamma => {
            from_library::<1>(call, &format!("{op:?}"))
        }
        log2 | ilogb => from_library::<1>(call, &format!("opencl_{op:?}")),
        atan2 | atan2pi | fdim | fmod | hypot | maxmag | minmag | nextafter | pow | powr
        | remainder => from_library::<2>(call, &format!("{op:?}")),
        smoothstep => from_library::<3>(call, "smoothstep"),
        ldexp => with_integer(call, "ldexp", Type::I32),
        pown | rootn => with_integer(call, &format!("{op:?}"), Type::I64),
        fract | modf | sincos => with_second_result::<1>(call, op, number),
        frexp | lgamma_r => with_second_result::<1>(call, op, Number::Integer(32)),
        remquo => with_second_result::<2>(call, op, Number::Integer(32)),

        // These must take larger angles and smaller numbers than a GPU's estimates do.
        half_cos => return opencl(call, cos),
        half_sin => return opencl(call, sin),
        half_tan => return opencl(call, tan),
        half_powr => return opencl(call, powr),
        // Only a float has faster variants.
        _ => {
            let (accurate, name, estimate) = faster_variant(op)?;
            match (estimate, accurate) {
                _ if number != Number::Float => return opencl(call, accurate),
                (Some(estimate), _) if *call.context.output() != Output::C => {
                    unary(call, Op::Estimate(estimate))
                }
                (_, half_recip) => return opencl(call, accurate),
                (_, half_divide | powr) => from_library::<2>(call, name),
                _ => from_library::<1>(call, name),
            }
        }
    })
}

/// The accurate function for which `op` stands, the name of its fast variant, and a GPU's instruction for that.
fn faster_variant(op: Std) -> Option<(Std, &'static str, Option<Estimate>)> {
    use Std::*;
    Some(match op {
        native_cos => (cos, "fast_cos", Some(Estimate::Cos)),
        native_sin => (sin, "fast_sin", Some(Estimate::Sin)),
        native_exp2 | half_exp2 => (exp2, "fast_exp2", Some(Estimate::Exp2)),
        native_sqrt => (sqrt, "fast_sqrt", Some(Estimate::Sqrt)),
        native_rsqrt | half_rsqrt => (rsqrt, "fast_rsqrt", Some(Estimate::ReciprocalSqrt)),
        native_recip => (half_recip, "", Some(Estimate::Reciprocal)),
        native_log2 => (log2, "fast_log2", Some(Estimate::Log2)),
        native_divide => (half_divide, "fast_divide", None),
        native_exp | half_exp => (exp, "fast_exp", None),
        native_exp10 | half_exp10 => (exp10, "fast_exp10", None),
        native_log => (log, "fast_log", None),
        native_log10 => (log10, "fast_log10", None),
        native_powr => (powr, "fast_pow", None),
        native_tan => (tan, "fast_tan", None),
        half_log => (log, "log", None),
        half_log2 => (log2, "opencl_log2", None),
        half_log10 => (log10, "log10", None),
        _ => return None,
    })
}

fn reciprocal(code: &mut Builder, x: Value) -> Value {
    let one = code.float(code.ty(x), 1.0);
    code.binary(Op::FloatDiv, one, x)
}

/// A fused multiply-add. That of halves is done in doubles, because a float would round it twice.
pub(super) fn fused(code: &mut Builder, number: Number, args: [Value; 3]) -> Value {
    let wide = if number == Number::Half {
        Number::Double
    } else {
        number
    };
    let args = args.map(|arg| resize_float(code, arg, number, wide, Rounding::Nearest));
    let result = code.multiply_add(Op::Fma, args);
    resize_float(code, result, wide, number, Rounding::Nearest)
}

/// The name of the library's variant of `name` for the first operand's type, and the type in which it computes.
pub(super) fn variant(call: &Call, name: &str) -> Result<(String, Type)> {
    let [first] = call.operands()?;
    Ok(match first.number {
        Number::Half | Number::Float => (format!("offload_{name}f"), Type::F32),
        Number::Double => (format!("offload_{name}"), Type::F64),
        found => bail!(Invalid, "expected a float, and found {found:?}"),
    })
}

fn from_library<const N: usize>(call: &mut Call, name: &str) -> Expansion {
    let (name, float) = variant(call, name)?;
    let ty = match call.result.number {
        Number::Integer(_) => Type::I32,
        _ => float,
    };
    call.each_float::<N>(|call, args| call.library(&name, &args, ty))
}

/// Calls a function of a float and an integer of type `integer`.
fn with_integer(call: &mut Call, name: &str, integer: Type) -> Expansion {
    let (name, ty) = variant(call, name)?;
    call.each_float(|call, [x, n]| {
        let n = call.code().resize(n, integer, Sign::Signed);
        call.library(&name, &[x, n], ty)
    })
}

/// Calls a function of `N` floats that also stores a `second` result, at the pointer behind those operands.
fn with_second_result<const N: usize>(call: &mut Call, op: Std, second: Number) -> Expansion {
    let [first] = call.operands()?;
    let (name, ty) = match (op, first.number) {
        (Std::sincos, _) => variant(call, "opencl_sincos")?,
        (Std::fract, Number::Half) => variant(call, "fract_of_half")?,
        _ => variant(call, &format!("{op:?}"))?,
    };
    let Some(pointer) = call.operands.get(N) else {
        bail!(
            Invalid,
            "expected a pointer behind {N} operands, and found none"
        );
    };
    let mut pointer = pointer.scalar()?;
    let held = if second == Number::Half {
        Type::F32
    } else {
        second.ty()
    };
    let (inner, outer) = (
        Access::aligned(held.bytes()),
        Access::aligned(second.ty().bytes()),
    );
    call.each_float::<N>(|call, args| {
        let slot = call.code().slot(inner.align.into(), inner.align);
        let result = call.library(&name, &[&args[..], &[slot]].concat(), ty);
        let code = call.code();
        let value = code.load(held, slot, inner);
        let value = narrow(code, value, second);
        code.store(pointer, value, outer);
        pointer = code.offset(pointer, outer.align.into());
        result
    })
}
