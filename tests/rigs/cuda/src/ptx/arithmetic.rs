//! What the operations compute. A register's bits above its type are junk, and each use ignores
//! them, so `.lo` and `.wide` are the same product.

use super::instruction::{Class, Operation, Operation::*, Type};
use std::cmp::Ordering;

#[inline]
pub fn compute(operation: Operation, of: Type, [a, b, c]: [u64; 3]) -> u64 {
    match operation {
        Move => a,
        Exchange => b,
        Select => [b, a][c as usize & 1],
        ConvertFrom(from) => convert(of, from, a),
        _ if of.class == Class::Float => {
            float(operation, of, [a, b, c].map(|bits| to_float(of, bits)))
        }
        _ => integer(operation, of, [a, b, c]),
    }
}

fn to_float(of: Type, bits: u64) -> f64 {
    match of.bits {
        32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

fn from_float(of: Type, value: f64) -> u64 {
    match of.bits {
        32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

fn to_integer(of: Type, bits: u64) -> i128 {
    match of.class {
        Class::Signed => (of.extend(bits) as i64).into(),
        _ => of.extend(bits).into(),
    }
}

fn convert(to: Type, from: Type, bits: u64) -> u64 {
    match (to.class, from.class) {
        (Class::Float, Class::Float) => from_float(to, to_float(from, bits)),
        (Class::Float, _) if to.bits == 32 => (to_integer(from, bits) as f32).to_bits().into(),
        (Class::Float, _) => (to_integer(from, bits) as f64).to_bits(),
        (class, Class::Float) => {
            let least: i128 = if class == Class::Signed {
                -1 << (to.bits - 1)
            } else {
                0
            };
            (to_float(from, bits) as i128).clamp(least, least + (1 << to.bits) - 1) as u64
        }
        _ => to.extend(from.extend(bits)),
    }
}

fn compare(results: [bool; 4], order: Option<Ordering>) -> u64 {
    results[order.map_or(3, |order| (order as i8 + 1) as usize)].into()
}

/// A double holds enough digits that rounding twice changes only the fused operation.
fn float(operation: Operation, of: Type, [a, b, c]: [f64; 3]) -> u64 {
    let value = match operation {
        Add => a + b,
        Subtract => a - b,
        Multiply => a * b,
        MultiplyAdd if of.bits == 32 => (a as f32).mul_add(b as f32, c as f32).into(),
        MultiplyAdd => a.mul_add(b, c),
        Divide => a / b,
        Least => a.min(b),
        Greatest => a.max(b),
        Negate => -a,
        Compare(results) => return compare(results, a.partial_cmp(&b)),
        _ => panic!("{operation:?} takes no floats"),
    };
    from_float(of, value)
}

#[inline]
fn integer(operation: Operation, of: Type, [a, b, c]: [u64; 3]) -> u64 {
    let shift = (b as u32).min(64);
    let (a, b) = (to_integer(of, a), to_integer(of, b));
    let value = match operation {
        Add => a + b,
        Subtract => a - b,
        Multiply => a.wrapping_mul(b),
        MultiplyHigh => a.wrapping_mul(b) >> of.bits,
        MultiplyAdd => a.wrapping_mul(b).wrapping_add(c.into()),
        Divide => a.checked_div(b).unwrap_or(-1),
        Remainder => a.checked_rem(b).unwrap_or(-1),
        Least => a.min(b),
        Greatest => a.max(b),
        Negate => -a,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Not => !a,
        ShiftLeft => a << shift,
        ShiftRight => a >> shift,
        CompareExchange if a == b => c.into(),
        CompareExchange => a,
        Compare(results) => return compare(results, Some(a.cmp(&b))),
        Move | Exchange | Select | ConvertFrom(_) => unreachable!("`compute` has handled it"),
    };
    value as u64
}
