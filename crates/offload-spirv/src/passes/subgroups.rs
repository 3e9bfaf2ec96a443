//! Gives a kernel's subgroups their size. One that is smaller than the hardware's is a run of the hardware's lanes.

use super::replace::replace;
use crate::analysis::{Among, Graph, Uniformity};
use crate::error::{Result, bail};
use crate::ir::{Builtin, Function, Interface, Lanes, Op, Sign, Type};

fn concerns_subgroup(op: Op) -> bool {
    matches!(
        op,
        Op::Builtin(Builtin::Lane | Builtin::SubgroupId | Builtin::SubgroupSize)
    ) || op.waits() && op != Op::Barrier
}

/// Makes the size a constant, and returns it. The hardware has `lanes`.
pub(super) fn fix_size(function: &mut Function, interface: &Interface, lanes: u32) -> Result<u32> {
    if !function.values.iter().any(|it| concerns_subgroup(it.op)) {
        return Ok(lanes);
    }
    let size = interface.subgroup_size.unwrap_or(lanes);
    if !size.is_power_of_two() || size > lanes {
        bail!(
            Unsupported,
            "it needs subgroups of {size} items, and this device has powers of two up to {lanes}; ask for one of those"
        );
    }
    replace(function, |code, it| {
        (it.op == Op::Builtin(Builtin::SubgroupSize)).then(|| code.constant(Type::I32, size.into()))
    });
    Ok(size)
}

/// Puts the operations in terms of the hardware's lanes, and returns whether it has added instructions.
pub(super) fn lower(function: &mut Function, size: u32, lanes: u32) -> bool {
    if !function.instructions().any(|it| concerns_subgroup(it.op)) {
        return false;
    }
    if size == lanes {
        mark_whole(function);
    }
    let last = u64::from(size - 1);
    replace(function, |code, it| match it.op {
        Op::Builtin(Builtin::SubgroupId) => {
            let index = code.local_index();
            Some(code.with_constant(Op::Div(Sign::Unsigned), index, size.into()))
        }
        Op::Builtin(Builtin::Lane) | Op::Ballot(_) | Op::Shuffle(_) if size < lanes => {
            let lane = code.builtin(Builtin::Lane);
            let first = code.with_constant(Op::And, lane, !last);
            Some(match it.op {
                Op::Ballot(_) => {
                    let all = code.push(it.op, it.ty, &it.args);
                    let first = code.resize(first, Type::I64, Sign::Unsigned);
                    let own = code.binary(Op::ShiftRight(Sign::Unsigned), all, first);
                    code.with_constant(Op::And, own, (1 << size) - 1)
                }
                Op::Shuffle(_) => {
                    let source = code.with_constant(Op::And, it.args[1], last);
                    let source = code.binary(Op::Or, first, source);
                    code.push(it.op, it.ty, &[it.args[0], source])
                }
                _ => code.with_constant(Op::And, lane, last),
            })
        }
        _ => None,
    })
}

/// Marks the operations that all lanes reach together.
fn mark_whole(function: &mut Function) {
    let uniformity = Uniformity::new(function, &Graph::new(function), Among::Subgroup);
    for block in function
        .all_blocks()
        .filter(|&block| !uniformity.is_divergent(block))
    {
        for value in &function.blocks[block.index()].body {
            if let Op::Ballot(lanes) | Op::Shuffle(lanes) | Op::SubgroupBarrier(lanes) =
                &mut function.values[value.index()].op
            {
                *lanes = Lanes::All;
            }
        }
    }
}
