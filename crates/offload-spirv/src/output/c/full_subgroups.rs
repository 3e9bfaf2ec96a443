//! A kernel as it runs in a group whose subgroups are all full.
//!
//! A reduction over a subgroup first asks which lanes are there, and branches on the answer. That branch is the same
//! for the whole group only if the answer is known, and only then can the shuffles behind it run in vectors.

use crate::analysis::{Among, Graph, Uniformity};
use crate::ir::{Function, Instruction, Op, Type, Value};
use crate::passes;

/// It gives none if knowing the lanes changes nothing.
pub(super) fn version(function: &Function) -> Option<Function> {
    let counts_lanes = |it: &Instruction| {
        matches!(it.op, Op::Ballot(_)) && function.constant(it.args[0]) == Some(1)
    };
    function.instructions().find(|it| counts_lanes(it))?;
    let uniformity = Uniformity::new(function, &Graph::new(function), Among::Group);
    let common = function
        .all_blocks()
        .filter(|&block| !uniformity.is_divergent(block));
    let ballots = common
        .flat_map(|block| &function[block].body)
        .filter(|&&it| counts_lanes(&function[it]));
    let ballots: Vec<Value> = ballots.copied().collect();
    if ballots.is_empty() {
        return None;
    }
    let mut function = function.clone();
    let all = function.add_constant(Type::I64, u32::MAX.into());
    for ballot in ballots {
        function[ballot] = Instruction::new(Op::Or, Type::I64, &[all, all]);
    }
    passes::simplify(&mut function);
    Some(function)
}
