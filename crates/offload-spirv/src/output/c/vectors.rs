//! The statements that compute packs, as vectors of gcc and clang.

use super::expression::type_name;
use super::names::Names;
use super::plan::Pack;
use crate::ir::{Block, Op, Space, Type, Value};

pub(super) fn declare(out: &mut String, names: Names<'_>) {
    for (index, pack) in names.plan.packs.all.iter().enumerate() {
        put!(
            out,
            "{}x8 pack{index};",
            type_name(names.plan.function[pack[0]].ty)
        );
    }
}

/// Gives a block's parameters the values of their packs.
pub(super) fn start_block(out: &mut String, names: Names<'_>, block: Block) {
    let packs = &names.plan.packs;
    for &index in packs.params.get(&block).into_iter().flatten() {
        for (lane, &param) in packs.all[index].iter().enumerate() {
            put!(
                out,
                "{}",
                names.assign(param, &format!("pack{index}[{lane}]"))
            );
        }
    }
}

/// Computes the packs whose last instruction is `value`.
pub(super) fn follow(out: &mut String, names: Names<'_>, value: Value) {
    let (function, packs) = (names.plan.function, &names.plan.packs);
    for &index in packs.behind.get(&value).into_iter().flatten() {
        let (pack, first) = (packs.all[index], &function[packs.all[index][0]]);
        let arg = |at: usize| operand(names, pack.map(|it| function[it].args[at]));
        let expression = match first.op {
            Op::FloatAdd => format!("{} + {}", arg(0), arg(1)),
            Op::FloatSub => format!("{} - {}", arg(0), arg(1)),
            Op::FloatMul => format!("{} * {}", arg(0), arg(1)),
            Op::MulAdd => format!("MUL_ADDS({}, {}, {}, is_modern)", arg(0), arg(1), arg(2)),
            Op::Fma => format!("MUL_ADDS({}, {}, {}, 1)", arg(0), arg(1), arg(2)),
            Op::HalfToFloat => format!("FROM_HALVES({})", arg(0)),
            _ => {
                let address = names.operand(first.args[0]);
                if matches!(
                    function[first.args[0]].ty,
                    Type::Pointer(Space::Global | Space::Generic)
                ) {
                    put!(out, "READ_AHEAD({address});");
                }
                format!("*(any_{}x8 *){address}", type_name(first.ty))
            }
        };
        put!(out, "pack{index} = {expression};");
    }
}

/// Puts `scalars`, which sets the parameters of a jump, between reading and setting its packs.
pub(super) fn pass(names: Names<'_>, from: Block, scalars: String) -> String {
    let Some(passed) = names.plan.packs.passed.get(&from) else {
        return scalars;
    };
    let (mut reads, mut writes) = (String::new(), String::new());
    for &(index, args) in passed {
        reads += &format!("f32x8 next_pack{index} = {}; ", operand(names, args));
        writes += &format!("pack{index} = next_pack{index}; ");
    }
    format!("{{ {reads}{scalars}{writes}}} ")
}

fn operand(names: Names<'_>, pack: Pack) -> String {
    match names.plan.packs.indices.get(&pack) {
        Some(index) => format!("pack{index}"),
        None => {
            let ty = type_name(names.plan.function[pack[0]].ty);
            format!(
                "(({ty}x8){{{}}})",
                pack.map(|it| names.operand(it)).join(", ")
            )
        }
    }
}
