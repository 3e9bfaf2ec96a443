//! Finds the overflow of a sum, a difference or a signed product by comparing.
//!
//! The back end has no instruction for a signed sum, and its instructions for an unsigned one crash Intel's
//! older compilers. It takes every negative product for an overflow.

use crate::ir::{Call, Emitter};

/// The instructions that do what `call` does, if it is such an operation on two integers.
pub(super) fn expand(call: &Call, out: &mut Emitter) -> Option<Vec<String>> {
    let (name, bits) = (call.callee.strip_prefix("llvm.")?).split_once(".with.overflow.i")?;
    let (sign, operation) = name.split_at_checked(1).filter(|_| name != "umul")?;
    let ([left, right], result) = (&call.arguments[..], call.result.as_ref()?) else {
        return None;
    };
    let (left, right) = (&left.value, &right.value);
    let value = out.value(format!("{operation} i{bits} {left}, {right}"));
    let overflow = if operation == "mul" {
        product_overflows(bits, [left, right], &value, out)
    } else {
        // A sum that has wrapped is less than its first operand, and such a difference is greater.
        let order = if operation == "add" { "lt" } else { "gt" };
        let has_wrapped = out.value(format!("icmp {sign}{order} i{bits} {value}, {left}"));
        if sign == "s" {
            // With a negative second operand, it is the other way round.
            let is_negative = out.value(format!("icmp slt i{bits} {right}, 0"));
            out.value(format!("xor i1 {has_wrapped}, {is_negative}"))
        } else {
            has_wrapped
        }
    };
    let pair = &call.returns;
    let half = out.value(format!("insertvalue {pair} poison, i{bits} {value}, 0"));
    out.named(
        result,
        format!("insertvalue {pair} {half}, i1 {overflow}, 1"),
    );
    Some(out.take())
}

/// A signed product overflows if that of the magnitudes does, or if it is not 0 and has the wrong sign.
fn product_overflows(bits: &str, factors: [&str; 2], product: &str, out: &mut Emitter) -> String {
    let ty = format!("i{bits}");
    let [a, b] =
        factors.map(|it| out.value(format!("call {ty} @llvm.abs.{ty}({ty} {it}, i1 false)")));
    // Intel's compilers refuse the instruction that gives both halves of a product.
    let divisor = out.value(format!("call {ty} @llvm.umax.{ty}({ty} {a}, {ty} 1)"));
    let most = out.value(format!("udiv {ty} -1, {divisor}"));
    let is_too_large = out.value(format!("icmp ugt {ty} {b}, {most}"));
    let sign = out.value(format!("xor {ty} {}, {}", factors[0], factors[1]));
    let difference = out.value(format!("xor {ty} {sign}, {product}"));
    let differs = out.value(format!("icmp slt {ty} {difference}, 0"));
    let has_sign = out.value(format!("icmp ne {ty} {product}, 0"));
    let is_wrong = out.value(format!("and i1 {differs}, {has_sign}"));
    out.value(format!("or i1 {is_too_large}, {is_wrong}"))
}
