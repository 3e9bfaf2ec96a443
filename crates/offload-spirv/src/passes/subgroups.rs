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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::parse::{assert_prints, parse};

    fn lowered(text: &str, subgroup_size: Option<u32>, lanes: u32) -> Result<Function> {
        let mut function = parse(text);
        let size = fix_size(
            &mut function,
            &Interface {
                subgroup_size,
                ..Interface::default()
            },
            lanes,
        )?;
        lower(&mut function, size, lanes);
        crate::passes::simplify(&mut function);
        Ok(function)
    }

    const SHUFFLE: &str = "b0\n size:I32 = Builtin(SubgroupSize)\n x:I32 = Shuffle(Active) size I32:3\n Store(4) Generic:64 x";

    #[test]
    fn a_smaller_subgroup_reads_its_own_run_of_lanes() {
        assert_prints(
            &lowered(SHUFFLE, Some(32), 64).unwrap(),
            "b0
              v0:I32 = Builtin(Lane)
              v2:I32 = And v0 I32:4294967264
              v4:I32 = Or v2 I32:3
              v6:I32 = Shuffle(Active) I32:32 v4
              Store(4) Generic:64 v6
              exit",
        );
    }

    #[test]
    fn a_larger_subgroup_is_refused_only_if_it_is_used() {
        let error = lowered(SHUFFLE, Some(64), 32).unwrap_err();
        assert!(
            error.to_string().contains("subgroups of 64 items"),
            "{error}"
        );
        assert!(lowered("b0\n Barrier", Some(64), 32).is_ok());
    }

    #[test]
    fn all_lanes_take_part_again_where_their_paths_join() {
        let text = "b0\n lane:I32 = Builtin(Lane)\n c:Bool = Equal lane I32:0\n branch c b1 b2
            b1\n inner:I64 = Ballot(Active) c\n Store(8) Generic:64 inner\n jump b3
            b2\n jump b3
            b3\n outer:I64 = Ballot(Active) c\n Store(8) Generic:64 outer";
        let function = lowered(text, None, 32).unwrap();
        let ballots: Vec<Op> = function
            .instructions()
            .map(|it| it.op)
            .filter(|op| op.waits())
            .collect();
        assert_eq!(ballots, [Op::Ballot(Lanes::Active), Op::Ballot(Lanes::All)]);
    }
}
