//! Finds the lowest bits of a value that are known to be 0.

use crate::ir::{Function, Op, Value};

/// How many of the lowest bits of an integer are known to be 0, from the `depth` instructions before it.
pub(crate) fn low_zeros(function: &Function, value: Value, depth: u32) -> u32 {
    let args = &function[value].args;
    let of = |index: usize| low_zeros(function, args[index], depth - 1);
    let right = args.get(1).and_then(|&it| function.constant(it));
    let zeros = match (function[value].op, right) {
        (Op::Constant(bits), _) => bits.trailing_zeros(),
        _ if depth == 0 => 0,
        (Op::ShiftLeft, Some(count @ 0..64)) => of(0) + count as u32,
        (Op::Mul, _) => of(0) + of(1),
        (Op::And, _) => of(0).max(of(1)),
        (Op::Add | Op::Sub | Op::Or, _) => of(0).min(of(1)),
        (Op::Extend(_) | Op::Truncate, _) => of(0),
        _ => 0,
    };
    zeros.min(function[value].ty.bits())
}
