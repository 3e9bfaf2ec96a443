//! The `convert_` functions. Between integers, the back end saturates with the wrong signs, states a
//! rounding, and converts to the same width. It also lacks those to `half` and `double`.

use super::builtin::{Builtin, Code, is_unsigned, shape, splat, with_element};
use crate::ir::Operand;
use std::ops::RangeInclusive;

pub(super) fn replace(builtin: &Builtin<'_>, code: &mut Code) -> Option<Operand> {
    let name = builtin.name.strip_prefix("convert_")?;
    let ([value], to) = (&builtin.call.arguments[..], &*builtin.call.returns) else {
        return None;
    };
    let is_from_unsigned = builtin.params.ends_with(is_unsigned);
    let bits = |ty: &str| shape(ty).1.strip_prefix('i')?.parse::<u32>().ok();
    let (Some(from_bits), Some(to_bits)) = (bits(&value.ty), bits(to)) else {
        if value.ty == to {
            return Some(value.clone());
        }
        let opcode = match bits(&value.ty) {
            None => "FConvert",
            Some(_) if is_from_unsigned => "ConvertUToF",
            Some(_) => "ConvertSToF",
        };
        let (arguments, own) = (&builtin.call.arguments, format!("__spirv_{opcode}_R{name}"));
        return matches!(shape(to).1, "half" | "double")
            .then(|| code.call(to, &own, builtin.params, arguments));
    };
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
