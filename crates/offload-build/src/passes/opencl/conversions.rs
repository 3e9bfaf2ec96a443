//! The `convert_` functions. Between integers, the back end saturates with the wrong signs, states a
//! rounding, and converts to the same width. It also lacks those to vectors of `double`.

use super::builtin::{Builtin, Code, is_unsigned, shape, splat, with_element};
use crate::ir::Operand;
use std::ops::RangeInclusive;

pub(super) fn replace(builtin: &Builtin<'_>, code: &mut Code) -> Option<Operand> {
    let name = builtin.name.strip_prefix("convert_")?;
    let ([value], to) = (&builtin.call.arguments[..], &*builtin.call.returns) else {
        return None;
    };
    let bits = |ty: &str| shape(ty).1.strip_prefix('i')?.parse::<u32>().ok();
    let (Some(from_bits), Some(to_bits)) = (bits(&value.ty), bits(to)) else {
        if value.ty == to {
            return Some(value.clone());
        }
        return to_doubles(builtin, code, value);
    };
    let is_from_unsigned = builtin.params.ends_with(is_unsigned);
    let mut value = value.clone();
    if name.contains("_sat") {
        let (from, to) = (
            range(from_bits, is_from_unsigned),
            range(to_bits, name.starts_with('u')),
        );
        if from.start() < to.start() {
            value = limit(code, &value, "slt", *to.start());
        }
        if from.end() > to.end() {
            value = limit(
                code,
                &value,
                if is_from_unsigned { "ugt" } else { "sgt" },
                *to.end(),
            );
        }
    }
    let opcode = match () {
        () if to_bits < from_bits => "trunc",
        () if is_from_unsigned => "zext",
        () => "sext",
    };
    Some(code.out.convert(opcode, value, to))
}

/// Converts the elements of the vector `value` one by one, if they become `double`.
fn to_doubles(builtin: &Builtin<'_>, code: &mut Code, value: &Operand) -> Option<Operand> {
    let (to, (length, element)) = (&*builtin.call.returns, shape(&value.ty));
    let length = length?;
    let rounding = builtin
        .name
        .strip_prefix(&format!("convert_double{length}"))?;
    let (name, param) = (
        format!("convert_double{rounding}"),
        builtin.params.split_once('_')?.1,
    );
    Some(code.vector(to, length, |code, at| {
        let one = code.value(
            element,
            format!("extractelement {}, i32 {at}", value.typed()),
        );
        code.call("double", &name, param, &[one])
    }))
}

fn range(bits: u32, is_unsigned: bool) -> RangeInclusive<i128> {
    match is_unsigned {
        true => 0..=(1 << bits) - 1,
        false => -(1 << (bits - 1))..=(1 << (bits - 1)) - 1,
    }
}

/// Gives `bound` in place of each element of `value` that lies beyond it by the comparison `predicate`.
fn limit(code: &mut Code, value: &Operand, predicate: &str, bound: i128) -> Operand {
    let (bound, typed) = (splat(&value.ty, bound), value.typed());
    let flags = with_element(&value.ty, "i1");
    let is_beyond = code.value(&flags, format!("icmp {predicate} {typed}, {}", bound.value));
    code.value(
        &value.ty,
        format!("select {}, {}, {typed}", is_beyond.typed(), bound.typed()),
    )
}
