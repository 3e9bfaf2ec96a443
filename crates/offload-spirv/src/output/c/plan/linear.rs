//! Finds the values that grow by a constant *step* from one item to the next along x.
//!
//! A C compiler vectorises a loop only if it sees that addresses are contiguous, and it cannot see that through
//! a 32-bit index that may wrap. So a row of items is cut into *runs*, which end wherever such an index would
//! wrap. Within a run each linear value is its first value plus a multiple of its step. A run also ends where
//! a comparison such as `id < n` changes, which makes that comparison the same for the whole run.

use crate::ir::{Builtin, Function, Instruction, Op, Sign, Type, Value};
use smallvec::{SmallVec, smallvec};

/// A value that would end a run more often than this is not worth treating as linear.
const SHORTEST_PERIOD: u64 = 16;

/// A run ends before `(value - minus + add) & mask` wraps around.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in super::super) struct Limit {
    pub value: Value,
    /// It is the same for all items of a run.
    pub minus: Option<Value>,
    pub add: u64,
    /// It is one below a power of two.
    pub mask: u64,
    /// The step of `value`, which is not 0.
    pub step: i64,
}

pub(super) type Limits = SmallVec<[Limit; 2]>;

/// The step of the pure instruction `value`, and the limits of the runs in which that holds.
/// `steps` are those of its operands.
pub(super) fn step(function: &Function, value: Value, steps: &[i64]) -> Option<(i64, Limits)> {
    let Instruction { op, ty, args, .. } = &function[value];
    let exact = |step: i64| Some((ty.signed(step.cast_unsigned()), Limits::new()));
    let constant = |index: usize| function.constant(args[index]);
    let count = || constant(1).filter(|&it| it < ty.bits().into());
    match (*op, steps) {
        (Op::Builtin(Builtin::LocalId(0)), _) => exact(1),
        (Op::Builtin(Builtin::Lane), _) => Some((1, smallvec![low_bits(value, 1, 31)?])),
        _ if steps.iter().all(|&step| step == 0) => exact(0),
        (Op::Add | Op::Offset, &[left, right]) => exact(left.wrapping_add(right)),
        (Op::Sub, &[left, right]) => exact(left.wrapping_sub(right)),
        (Op::Mul, &[step, 0]) => exact(step.wrapping_mul(constant(1)?.cast_signed())),
        (Op::Mul, &[0, step]) => exact(step.wrapping_mul(constant(0)?.cast_signed())),
        (Op::ShiftLeft, &[step, 0]) => exact(step << count()?),
        (Op::Truncate | Op::CastSpace, &[step]) => exact(step),
        (Op::Bitcast, &[step]) if !ty.is_float() => exact(step),
        (Op::Select, &[0, step, other]) if step == other => exact(step),
        (Op::Xor, &[step, 0]) if constant(1)? == ty.mask() => exact(step.wrapping_neg()),
        (Op::Extend(sign), &[step]) => {
            Some((step, smallvec![wrap(function, args[0], step, sign)?]))
        }
        (Op::ShiftRight(sign), &[step, 0]) => {
            let count = count()?;
            match u64::from(step.trailing_zeros()) >= count {
                true => Some((
                    step >> count,
                    smallvec![wrap(function, args[0], step, sign)?],
                )),
                false => Some((0, smallvec![low_bits(args[0], step, (1 << count) - 1)?])),
            }
        }
        (Op::And, &[step, 0]) => with_fixed_bits(*ty, args[0], step, !constant(1)?),
        (Op::Or, &[step, 0]) => with_fixed_bits(*ty, args[0], step, constant(1)?),
        (Op::Equal | Op::NotEqual | Op::Less(_) | Op::LessEqual(_), &[0, step] | &[step, 0]) => {
            Some((0, comparison(function, value, steps[0] == 0, step)?))
        }
        _ => None,
    }
}

/// Ends a run before the bits of `value` in `mask` carry into higher ones.
fn low_bits(value: Value, step: i64, mask: u64) -> Option<Limit> {
    (step.unsigned_abs() <= mask / SHORTEST_PERIOD + 1 && mask >= SHORTEST_PERIOD - 1).then_some(
        Limit {
            value,
            minus: None,
            add: 0,
            mask,
            step,
        },
    )
}

/// Ends a run before `value` passes from the greatest number of its type to the least, or back.
fn wrap(function: &Function, value: Value, step: i64, sign: Sign) -> Option<Limit> {
    let mask = function[value].ty.mask();
    let add = match sign {
        Sign::Signed => mask / 2 + 1,
        Sign::Unsigned => 0,
    };
    low_bits(value, step, mask).map(|limit| Limit { add, ..limit })
}

/// The step of `value` once the bits in `fixed` are all cleared or all set.
fn with_fixed_bits(ty: Type, value: Value, step: i64, fixed: u64) -> Option<(i64, Limits)> {
    let changing = ty.mask() & u64::MAX << step.trailing_zeros();
    let below_lowest = |bits: u64| (bits & bits.wrapping_neg()) - 1;
    match (changing & fixed, changing & !fixed) {
        (0, _) => Some((step, Limits::new())),
        (_, 0) => Some((0, Limits::new())),
        // The lowest bits that change are of one kind. A run ends when a bit of the other kind changes.
        (fixed, free) => {
            let (fixed, free) = (below_lowest(fixed), below_lowest(free));
            let limit = low_bits(value, step, fixed.max(free))?;
            Some((if free < fixed { step } else { 0 }, smallvec![limit]))
        }
    }
}

/// The limits within which a comparison of a linear value with a bound keeps its result.
fn comparison(
    function: &Function,
    value: Value,
    is_bound_first: bool,
    step: i64,
) -> Option<Limits> {
    let Instruction { op, args, .. } = &function[value];
    let (linear, bound) = (
        args[usize::from(is_bound_first)],
        args[usize::from(!is_bound_first)],
    );
    let at_bound = Limit {
        minus: Some(bound),
        ..wrap(function, linear, step, Sign::Unsigned)?
    };
    let behind_bound = Limit {
        add: at_bound.mask,
        ..at_bound
    };
    Some(match (*op, is_bound_first) {
        (Op::Less(sign), false) | (Op::LessEqual(sign), true) => {
            smallvec![at_bound, wrap(function, linear, step, sign)?]
        }
        (Op::Less(sign) | Op::LessEqual(sign), _) => {
            smallvec![behind_bound, wrap(function, linear, step, sign)?]
        }
        _ => smallvec![at_bound, behind_bound],
    })
}
