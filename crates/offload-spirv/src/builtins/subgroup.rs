//! Ballots and shuffles, through which the lanes of a subgroup see each other's values.

use super::barrier::Meeting;
use super::call::{Call, Expansion, widen};
use super::operand::Number;
use crate::error::{Result, bail, error};
use crate::ir::Sign::Unsigned;
use crate::ir::{Access, Builder, Builtin, FloatTest, Lanes, Op, Type, Value};
use rspirv::spirv::{self, GroupOperation};

/// Expands `op` if it is an instruction of subgroups that combines no values.
pub(super) fn instruction(call: &mut Call, op: spirv::Op) -> Option<Expansion> {
    use spirv::Op::*;
    let expand: fn(&mut Call) -> Expansion = match op {
        GroupNonUniformElect => |call| {
            let code = call.code();
            let (first, lane) = (first_active(code), code.builtin(Builtin::Lane));
            Ok(vec![code.binary(Op::Equal, first, lane)])
        },
        GroupNonUniformAny | SubgroupAnyKHR => |call| call.each_lane(|code, [x]| any(code, x)),
        GroupNonUniformAll | SubgroupAllKHR => |call| call.each_lane(|code, [x]| all(code, x)),
        GroupNonUniformAllEqual | SubgroupAllEqualKHR => all_equal,
        GroupNonUniformBroadcastFirst | SubgroupFirstInvocationKHR => |call| {
            let first = first_active(call.code());
            call.each_lane(|code, [x]| shuffle(code, x, first))
        },
        GroupNonUniformBroadcast
        | GroupNonUniformShuffle
        | SubgroupShuffleINTEL
        | SubgroupReadInvocationKHR => broadcast,
        GroupNonUniformShuffleXor | SubgroupShuffleXorINTEL => |call| relative(call, Op::Xor),
        GroupNonUniformShuffleUp => |call| relative(call, Op::Sub),
        GroupNonUniformShuffleDown => |call| relative(call, Op::Add),
        SubgroupShuffleUpINTEL => |call| across_two(call, Op::Sub),
        SubgroupShuffleDownINTEL => |call| across_two(call, Op::Add),
        GroupNonUniformRotateKHR => rotate,
        GroupNonUniformBallot | SubgroupBallotKHR => |call| {
            let (condition, code) = (call.take()?, call.code());
            let mask = ballot(code, condition);
            let ([low, high], zero) = (split(code, mask), code.constant(Type::I32, 0));
            Ok(vec![low, high, zero, zero])
        },
        GroupNonUniformInverseBallot => |call| {
            let (mask, code) = (mask_operand(call)?, call.code());
            let lane = code.builtin(Builtin::Lane);
            Ok(vec![has_lane(code, mask, lane)])
        },
        GroupNonUniformBallotBitExtract => |call| {
            let (mask, [_, lane]) = (mask_operand(call)?, call.operands()?);
            Ok(vec![has_lane(call.code(), mask, lane.scalar()?)])
        },
        GroupNonUniformBallotBitCount => count_lanes,
        GroupNonUniformBallotFindLSB => |call| of_mask(call, Builder::trailing_zeros),
        GroupNonUniformBallotFindMSB => |call| of_mask(call, last_lane),
        SubgroupBlockReadINTEL => |call| {
            let (start, shape) = (call.take()?, call.result);
            let (code, ty) = (call.code(), shape.number.ty());
            let lanes = block(code, start, ty, shape.lanes).into_iter();
            Ok(lanes
                .map(|at| code.load(ty, at, Access::aligned(ty.bytes())))
                .collect())
        },
        SubgroupBlockWriteINTEL => |call| {
            let (start, [data]) = (call.take()?, call.operands()?);
            let (code, ty) = (call.code(), data.number.ty());
            for (at, &value) in block(code, start, ty, data.lanes.len())
                .into_iter()
                .zip(&data.lanes)
            {
                code.store(at, value, Access::aligned(ty.bytes()));
            }
            Ok(Vec::new())
        },
        _ => return None,
    };
    // The older instructions of extensions have no scope before their operands.
    Some(match is_non_uniform(op).then(|| Meeting::take(call)) {
        None | Some(Ok(Meeting::Subgroup)) => expand(call),
        Some(Ok(Meeting::Group)) => Err(error!(
            Unsupported,
            "expected the scope Subgroup, and found Workgroup"
        )),
        Some(Err(error)) => Err(error),
    })
}

/// Whether `op` is one of those that any of a subgroup's lanes may run without the others.
pub(super) fn is_non_uniform(op: spirv::Op) -> bool {
    format!("{op:?}").starts_with("GroupNonUniform")
}

fn ballot(code: &mut Builder, condition: Value) -> Value {
    code.push(Op::Ballot(Lanes::Active), Type::I64, &[condition])
}

/// The mask of the lanes that take part.
pub(super) fn active(code: &mut Builder) -> Value {
    let yes = code.constant(Type::Bool, 1);
    ballot(code, yes)
}

pub(super) fn any(code: &mut Builder, condition: Value) -> Value {
    let mask = ballot(code, condition);
    code.with_constant(Op::NotEqual, mask, 0)
}

pub(super) fn all(code: &mut Builder, condition: Value) -> Value {
    let fails = code.not(condition);
    let any_fails = any(code, fails);
    code.not(any_fails)
}

fn first_active(code: &mut Builder) -> Value {
    let mask = active(code);
    let lane = code.trailing_zeros(mask);
    code.resize(lane, Type::I32, Unsigned)
}

/// The `I32` number of the highest lane in `mask`, or -1 if it is empty.
pub(super) fn last_lane(code: &mut Builder, mask: Value) -> Value {
    let zeros = code.unary(Op::LeadingZeros, mask);
    let (zeros, highest) = (
        code.resize(zeros, Type::I32, Unsigned),
        code.constant(Type::I32, 63),
    );
    code.binary(Op::Sub, highest, zeros)
}

/// The lanes of `mask` whose number is less than `end`.
pub(super) fn lanes_below(code: &mut Builder, mask: Value, end: Value) -> Value {
    let end = code.resize(end, Type::I64, Unsigned);
    let low = code.low_bits(end);
    code.binary(Op::And, mask, low)
}

fn has_lane(code: &mut Builder, mask: Value, lane: Value) -> Value {
    let lane = code.resize(lane, Type::I64, Unsigned);
    let low = code.binary(Op::ShiftRight(Unsigned), mask, lane);
    let bit = code.with_constant(Op::And, low, 1);
    code.with_constant(Op::NotEqual, bit, 0)
}

/// The low and the high word of an `I64`.
fn split(code: &mut Builder, both: Value) -> [Value; 2] {
    let high = code.with_constant(Op::ShiftRight(Unsigned), both, 32);
    [both, high].map(|word| code.resize(word, Type::I32, Unsigned))
}

fn join(code: &mut Builder, words: [Value; 2]) -> Value {
    let [low, high] = words.map(|word| code.resize(word, Type::I64, Unsigned));
    let high = code.with_constant(Op::ShiftLeft, high, 32);
    code.binary(Op::Or, low, high)
}

/// Gives the `value` of another lane. It may have any type.
pub(super) fn shuffle(code: &mut Builder, value: Value, lane: Value) -> Value {
    let (ty, lane) = (code.ty(value), code.resize(lane, Type::I32, Unsigned));
    let fetch = |code: &mut Builder, word| code.binary(Op::Shuffle(Lanes::Active), word, lane);
    if ty == Type::Bool {
        let mask = ballot(code, value);
        return has_lane(code, mask, lane);
    }
    let bits = code.bits(value);
    let bits = if ty.bits() == 64 {
        let words = split(code, bits).map(|word| fetch(code, word));
        join(code, words)
    } else {
        let word = code.at_least_word(bits, Unsigned);
        let word = fetch(code, word);
        code.resize(word, ty.as_integer(), Unsigned)
    };
    code.bitcast(bits, ty)
}

pub(super) fn broadcast(call: &mut Call) -> Expansion {
    call.each_lane(|code, [x, lane]| shuffle(code, x, lane))
}

/// The number of the lane that `op` makes of this one's and `distance`.
fn other_lane(code: &mut Builder, op: Op, distance: Value) -> Value {
    let (lane, distance) = (
        code.builtin(Builtin::Lane),
        code.resize(distance, Type::I32, Unsigned),
    );
    code.binary(op, lane, distance)
}

fn relative(call: &mut Call, op: Op) -> Expansion {
    call.each_lane(|code, [x, distance]| {
        let lane = other_lane(code, op, distance);
        shuffle(code, x, lane)
    })
}

/// Intel's shuffles take two values, as if from two subgroups side by side. The current one is the second
/// for a shuffle up, and the first for a shuffle down.
fn across_two(call: &mut Call, op: Op) -> Expansion {
    call.each_lane(|code, [first, second, distance]| {
        let (lane, size) = (
            other_lane(code, op, distance),
            code.builtin(Builtin::SubgroupSize),
        );
        let is_current = code.binary(Op::Less(Unsigned), lane, size);
        let last = code.with_constant(Op::Sub, size, 1);
        let lane = code.binary(Op::And, lane, last);
        let [first, second] = [first, second].map(|value| shuffle(code, value, lane));
        match op {
            Op::Add => code.select(is_current, first, second),
            _ => code.select(is_current, second, first),
        }
    })
}

fn rotate(call: &mut Call) -> Expansion {
    let size = match call.operands.get(2) {
        Some(cluster) => call.code().resize(cluster.scalar()?, Type::I32, Unsigned),
        None => call.code().builtin(Builtin::SubgroupSize),
    };
    call.each_lane(|code, [x, distance]| {
        let (own, other) = (
            code.builtin(Builtin::Lane),
            other_lane(code, Op::Add, distance),
        );
        let within = code.with_constant(Op::Sub, size, 1);
        let lane = code.merge_bits(within, other, own);
        shuffle(code, x, lane)
    })
}

fn all_equal(call: &mut Call) -> Expansion {
    let ([value], code) = (call.operands()?, call.code());
    let (first, mut is_same) = (first_active(code), code.constant(Type::Bool, 1));
    for &own in &value.lanes {
        let (own, test) = match value.number {
            Number::Bool => (code.one_if(own, Type::I32), Op::Equal),
            Number::Integer(_) | Number::Pointer => (code.bits(own), Op::Equal),
            float => (widen(code, own, float), Op::FloatCompare(FloatTest::Equal)),
        };
        let other = shuffle(code, own, first);
        let is_equal = code.binary(test, own, other);
        is_same = code.binary(Op::And, is_same, is_equal);
    }
    Ok(vec![all(code, is_same)])
}

/// The first operand, which is the result of a ballot, without the bits of lanes that cannot exist.
fn mask_operand(call: &mut Call) -> Result<Value> {
    let ([words], code) = (call.operands()?, call.code());
    let [low, high, _, _] = words.lanes[..] else {
        bail!(
            Invalid,
            "expected a mask of 4 words, and found {}",
            words.lanes.len()
        );
    };
    let (mask, size) = (join(code, [low, high]), code.builtin(Builtin::SubgroupSize));
    Ok(lanes_below(code, mask, size))
}

fn of_mask(call: &mut Call, compute: impl FnOnce(&mut Builder, Value) -> Value) -> Expansion {
    let (mask, ty) = (mask_operand(call)?, call.result.number.ty());
    let number = compute(call.code(), mask);
    Ok(vec![call.code().resize(number, ty, Unsigned)])
}

/// Takes the operand that says whether to reduce or to scan.
pub(super) fn take_operation(call: &mut Call) -> Result<GroupOperation> {
    use GroupOperation::*;
    match call
        .take_constant()?
        .and_then(|bits| GroupOperation::from_u32(bits as u32))
    {
        Some(known @ (Reduce | InclusiveScan | ExclusiveScan | ClusteredReduce)) => Ok(known),
        _ => bail!(
            Unsupported,
            "expected a reduction or a scan, and found another group operation"
        ),
    }
}

fn count_lanes(call: &mut Call) -> Expansion {
    let operation = take_operation(call)?;
    of_mask(call, |code, mask| {
        let lane = code.builtin(Builtin::Lane);
        let end = match operation {
            GroupOperation::ExclusiveScan => lane,
            GroupOperation::InclusiveScan => code.with_constant(Op::Add, lane, 1),
            _ => code.builtin(Builtin::SubgroupSize),
        };
        let counted = lanes_below(code, mask, end);
        code.count_ones(counted)
    })
}

/// The addresses of this lane's `count` values in a block, which has the first value of every lane first.
fn block(code: &mut Builder, start: Value, ty: Type, count: usize) -> Vec<Value> {
    let [lane, size] = [Builtin::Lane, Builtin::SubgroupSize].map(|builtin| code.builtin(builtin));
    let address = |row| {
        let first = code.with_constant(Op::Mul, size, row);
        let index = code.binary(Op::Add, first, lane);
        let index = code.resize(index, Type::I64, Unsigned);
        code.element(start, index, ty.bytes().into())
    };
    (0..count as u64).map(address).collect()
}
