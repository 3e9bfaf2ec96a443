//! Functions that combine the lanes of vectors: geometry, and choosing lanes.

use super::call::{Call, Expansion, narrow, widen};
use super::math;
use super::operand::{Number, Operand};
use crate::Output;
use crate::error::{Result, bail};
use crate::ir::{Builder, Estimate, FloatTest, Op, Type, Value};
use rspirv::spirv::{self, OpenclStd100Op as Std};

/// Expands `op` if it is a function of whole vectors.
pub(super) fn opencl(call: &mut Call, op: Std) -> Option<Expansion> {
    Some(match op {
        Std::cross => in_floats(call, |call, [x, y]| cross(call.code(), &x, &y)),
        Std::length => in_floats(call, |call, [x]| length(call, x)),
        Std::fast_length => in_floats(call, |call, [x]| fast_length(call, x)),
        Std::distance | Std::fast_distance => in_floats(call, |call, [x, y]| {
            let pairs = x.into_iter().zip(y);
            let difference = pairs.map(|(x, y)| call.code().binary(Op::FloatSub, x, y));
            let difference = difference.collect();
            match op {
                Std::distance => length(call, difference),
                _ => fast_length(call, difference),
            }
        }),
        Std::normalize => in_floats(call, |call, [x]| {
            let (name, ty) = math::variant(call, "normalize")?;
            let all = four_lanes(call.code(), &x, ty)?;
            let part = |&lane: &Value| call.library(&name, &[&[lane], &all[..]].concat(), ty);
            Ok(x.iter().map(part).collect())
        }),
        Std::fast_normalize => in_floats(call, |call, [x]| {
            let (name, ty) = math::variant(call, "rsqrt")?;
            let square = dot(call.code(), &x, &x);
            let inverse = call.library(&name, &[square], ty);
            let code = call.code();
            let is_zero = code.with_float(Op::FloatCompare(FloatTest::Equal), square, 0.0);
            let factor = code.select(is_zero, square, inverse);
            Ok(x.iter()
                .map(|&lane| code.binary(Op::FloatMul, lane, factor))
                .collect())
        }),
        Std::shuffle => call
            .operands()
            .and_then(|[x, mask]| shuffle(call, &x.lanes, mask)),
        Std::shuffle2 => (call.operands())
            .and_then(|[x, y, mask]| shuffle(call, &[&x.lanes[..], &y.lanes].concat(), mask)),
        _ => return None,
    })
}

/// Expands `op` if it is an instruction on whole vectors.
pub(super) fn instruction(call: &mut Call, op: spirv::Op) -> Option<Expansion> {
    let fold = |call: &mut Call, op| {
        let [vector] = call.operands()?;
        let lanes = vector.lanes.iter().copied();
        Ok(Vec::from_iter(
            lanes.reduce(|x, y| call.code().binary(op, x, y)),
        ))
    };
    Some(match op {
        spirv::Op::Any => fold(call, Op::Or),
        spirv::Op::All => fold(call, Op::And),
        spirv::Op::Dot => in_floats(call, |call, [x, y]| Ok(vec![dot(call.code(), &x, &y)])),
        spirv::Op::VectorTimesScalar => {
            call.each_float(|call, [x, y]| call.code().binary(Op::FloatMul, x, y))
        }
        _ => return None,
    })
}

/// Computes with the lanes of `N` vectors of one length, and with a float in the place of each half.
fn in_floats<const N: usize>(
    call: &mut Call,
    compute: impl FnOnce(&mut Call, [Vec<Value>; N]) -> Expansion,
) -> Expansion {
    let (operands, number): (&[Operand; N], _) = (call.operands()?, call.result.number);
    if !operands
        .windows(2)
        .all(|two| two[0].lanes.len() == two[1].lanes.len())
    {
        bail!(
            Invalid,
            "expected vectors of one length, and found different lengths"
        );
    }
    let vectors = operands.each_ref().map(|operand| {
        let lanes = operand.lanes.iter();
        lanes
            .map(|&lane| widen(call.code(), lane, operand.number))
            .collect()
    });
    let results = compute(call, vectors)?.into_iter();
    Ok(results
        .map(|lane| narrow(call.code(), lane, number))
        .collect())
}

/// Both vectors have at least one lane.
fn dot(code: &mut Builder, x: &[Value], y: &[Value]) -> Value {
    let first = code.binary(Op::FloatMul, x[0], y[0]);
    let rest = x.iter().zip(y).skip(1);
    rest.fold(first, |sum, (&x, &y)| {
        code.multiply_add(Op::MulAdd, [x, y, sum])
    })
}

fn cross(code: &mut Builder, x: &[Value], y: &[Value]) -> Expansion {
    if !(3..=4).contains(&x.len()) {
        bail!(Invalid, "expected 3 or 4 lanes, and found {}", x.len());
    }
    let mut lanes = Vec::from([(1, 2), (2, 0), (0, 1)].map(|(i, j)| {
        let [plus, minus] = [(i, j), (j, i)].map(|(i, j)| code.binary(Op::FloatMul, x[i], y[j]));
        code.binary(Op::FloatSub, plus, minus)
    }));
    lanes.resize(x.len(), code.float(code.ty(x[0]), 0.0));
    Ok(lanes)
}

/// The lanes of `vector`, and zeros behind them.
fn four_lanes(code: &mut Builder, vector: &[Value], ty: Type) -> Result<[Value; 4]> {
    if vector.len() > 4 {
        bail!(
            Invalid,
            "expected at most 4 lanes, and found {}",
            vector.len()
        );
    }
    let zero = code.float(ty, 0.0);
    Ok(std::array::from_fn(|lane| {
        *vector.get(lane).unwrap_or(&zero)
    }))
}

/// The library scales the lanes, so that their squares neither overflow nor underflow.
fn length(call: &mut Call, vector: Vec<Value>) -> Expansion {
    let (name, ty) = math::variant(call, "norm4d")?;
    let lanes = four_lanes(call.code(), &vector, ty)?;
    Ok(vec![call.library(&name, &lanes, ty)])
}

fn fast_length(call: &mut Call, vector: Vec<Value>) -> Expansion {
    let square = dot(call.code(), &vector, &vector);
    let root = match call.result.number == Number::Double || *call.context.output() == Output::C {
        true => Op::Sqrt,
        false => Op::Estimate(Estimate::Sqrt),
    };
    Ok(vec![call.code().unary(root, square)])
}

/// Picks the lanes that the low bits of `mask` name. Each bit halves the candidates.
fn shuffle(call: &mut Call, lanes: &[Value], mask: &Operand) -> Expansion {
    if !lanes.len().is_power_of_two() {
        bail!(
            Invalid,
            "expected 2, 4, 8 or 16 lanes, and found {}",
            lanes.len()
        );
    }
    let code = call.code();
    let pick = |&index: &Value| {
        let mut left = lanes.to_vec();
        for bit in 0..lanes.len().ilog2() {
            let bit = code.with_constant(Op::And, index, 1 << bit);
            let is_odd = code.with_constant(Op::NotEqual, bit, 0);
            left = (left
                .chunks(2)
                .map(|two| code.select(is_odd, two[1], two[0])))
            .collect();
        }
        left[0]
    };
    Ok(mask.lanes.iter().map(pick).collect())
}
