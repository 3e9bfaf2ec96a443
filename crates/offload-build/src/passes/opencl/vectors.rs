//! Functions of vectors and arrays for which the back end writes invalid or wrong instructions.

use super::builtin::{Builtin, Code, shape, splat, with_element};
use crate::ir::Operand;

pub(super) fn replace(builtin: &Builtin<'_>, code: &mut Code) -> Option<Operand> {
    let returns = &*builtin.call.returns;
    match (builtin.name, &builtin.call.arguments[..]) {
        ("any", [value]) => Some(fold_signs(code, "or", value)),
        ("all", [value]) => Some(fold_signs(code, "and", value)),
        // The instruction needs an exponent for each element.
        ("ldexp", [value, exponent]) if exponent.ty == "i32" => {
            let (length, ty) = (shape(returns).0?, with_element(returns, "i32"));
            let exponents = (0..length).fold(splat(&ty, 0), |vector, at| {
                let (vector, exponent) = (vector.typed(), exponent.typed());
                code.value(&ty, format!("insertelement {vector}, {exponent}, i32 {at}"))
            });
            let params = format!("{}Dv{length}_i", builtin.params.strip_suffix('i')?);
            Some(code.call(returns, "ldexp", &params, &[value.clone(), exponents]))
        }
        // Aligned vectors of three lie four elements apart, which the back end forgets.
        ("vloada_half3", [index, pointer]) => {
            let at = code.value(
                &pointer.ty,
                format!(
                    "getelementptr [4 x half], {}, {}",
                    pointer.typed(),
                    index.typed()
                ),
            );
            Some(code.call(
                returns,
                "vload_half3",
                builtin.params,
                &[splat(&index.ty, 0), at],
            ))
        }
        // The back end would give the copy a stride of 32 bits, which Intel's compiler refuses.
        ("async_work_group_copy", [to, from, count, event]) => {
            let params = builtin.params.replace("m9ocl_event", "mm9ocl_event");
            let arguments = [to, from, count, &splat("i64", 1), event].map(Operand::clone);
            Some(code.call(
                returns,
                "async_work_group_strided_copy",
                &params,
                &arguments,
            ))
        }
        _ => None,
    }
}

/// Combines the highest bits of the elements of `value` by `opcode`.
fn fold_signs(code: &mut Code, opcode: &str, value: &Operand) -> Operand {
    let (length, ty) = shape(&value.ty);
    let element = |code: &mut Code, at: u32| match length {
        Some(_) => code.value(ty, format!("extractelement {}, i32 {at}", value.typed())),
        None => value.clone(),
    };
    let mut folded = element(code, 0);
    for at in 1..length.unwrap_or(1) {
        let next = element(code, at).value;
        folded = code.value(ty, format!("{opcode} {}, {next}", folded.typed()));
    }
    let is_set = code.value("i1", format!("icmp slt {}, 0", folded.typed()));
    code.out.convert("zext", is_set, "i32")
}
