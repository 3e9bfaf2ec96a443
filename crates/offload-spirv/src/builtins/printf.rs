//! OpenCL's `printf`, as a call of the library's `offload_print_`. docs/printf.md describes what that writes.

use super::call::{Call, Expansion, widen};
use super::operand::{Number, Operand};
use crate::error::bail;
use crate::ir::{Access, Op, Sign, Type};

/// A record has a bit for each value.
const MOST_VALUES: usize = 64;

pub(super) fn expand(call: &mut Call) -> Expansion {
    let [format] = call.operands()?;
    let arguments = &call.operands[1..];
    let count: usize = arguments.iter().map(|argument| argument.lanes.len()).sum();
    if count > MOST_VALUES {
        bail!(
            Unsupported,
            "a call takes at most {MOST_VALUES} values or lanes, and this one has {count}; split it"
        );
    }
    let format = match &format.text {
        _ if count == arguments.len() => format.scalar()?,
        Some(text) => call.context.constant_bytes(&with_scalars(text, arguments)),
        None => bail!(
            Unsupported,
            "the format of a call that prints a vector must be a literal"
        ),
    };

    // The library keeps the lengths of strings behind the values.
    let code = call.code();
    let values = code.slot(16 * count as u64, 8);
    let (mut floats, mut pointers) = (0, 0);
    let lanes = arguments
        .iter()
        .flat_map(|one| one.lanes.iter().map(|&lane| (lane, one.number)));
    for (index, (lane, number)) in (0..).zip(lanes) {
        floats |= u64::from(matches!(number, Number::Half | Number::Float)) << index;
        pointers |= u64::from(number == Number::Pointer) << index;
        let value = match number {
            Number::Bool => code.one_if(lane, Type::I32),
            _ => widen(code, lane, number),
        };
        let bits = code.bits(value);
        let (word, place) = (
            code.resize(bits, Type::I64, Sign::Unsigned),
            code.offset(values, 8 * index),
        );
        code.store(place, word, Access::aligned(8));
    }
    let count = code.constant(Type::I32, count as u64);
    let [floats, pointers] = [floats, pointers].map(|mask| code.constant(Type::I64, mask));
    let printed = call.library(
        "offload_print_",
        &[format, values, count, floats, pointers],
        Type::I32,
    );
    // OpenCL's result is 0, or -1 for a message that is dropped.
    Ok(vec![call.code().with_constant(
        Op::Min(Sign::Signed),
        printed,
        0,
    )])
}

/// Rewrites each conversion of a vector as one for each lane, with commas between them, and ends the format with a NUL.
fn with_scalars(mut format: &[u8], arguments: &[Operand]) -> Vec<u8> {
    let (mut arguments, mut result) = (arguments.iter(), Vec::new());
    while let Some((&byte, rest)) = format.split_first() {
        format = rest;
        result.push(byte);
        if byte != b'%' {
            continue;
        }
        let mut take = |set: &[u8]| {
            let length = format.iter().take_while(|byte| set.contains(byte)).count();
            format.split_off(..length).unwrap_or_default()
        };
        let (options, size) = (take(b"-+ #0123456789.*"), take(b"v0123456789hl"));
        let letter = format.split_off(..1).unwrap_or_default();
        let stars = options.iter().filter(|byte| **byte == b'*').count();
        match (letter != b"%").then(|| arguments.nth(stars)).flatten() {
            Some(vector) if vector.lanes.len() > 1 => {
                let size: &[u8] = match vector.number {
                    Number::Integer(8) => b"hh",
                    Number::Integer(16) => b"h",
                    Number::Integer(64) => b"l",
                    _ => b"",
                };
                let one = [options, size, letter].concat();
                result.extend(vec![one; vector.lanes.len()].join(&b",%"[..]));
            }
            _ => result.extend([options, size, letter].concat()),
        }
    }
    result.push(0);
    result
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Value;

    #[test]
    fn a_vectors_conversion_is_repeated_for_each_lane() {
        let argument = |number, lanes| Operand {
            number,
            lanes: vec![Value(0); lanes],
            pointee: None,
            points_to_shared: false,
            text: None,
        };
        let arguments = [
            argument(Number::Integer(64), 1),
            argument(Number::Float, 2),
            argument(Number::Integer(8), 3),
        ];
        assert_eq!(
            with_scalars(b"%ld%% %+5.2v2hlf <%#v3hhx> %v4d %", &arguments),
            b"%ld%% %+5.2f,%+5.2f <%#hhx,%#hhx,%#hhx> %v4d %\0"
        );
    }
}
