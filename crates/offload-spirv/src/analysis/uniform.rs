//! Finds the values that are the same for all items, and the blocks that all items run together.
//!
//! A branch on a value that varies parts the items until its post-dominator. The blocks in between are
//! *divergent*. All that such a block takes as a parameter or loads varies, and so do the parameters of the
//! post-dominator. A pure operation on uniform values is uniform wherever it stands.

use super::Graph;
use crate::ir::{Block, Builtin, End, Function, Op, Space, Type, Value};
use smallvec::SmallVec;

/// The items that are compared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Among {
    /// All items of a group.
    Group,
    /// The lanes of a subgroup that have not ended. A branch that only ends some of them does not part the others.
    Subgroup,
}

pub(crate) struct Uniformity {
    varies: Vec<bool>,
    is_divergent: Vec<bool>,
}

/// What may vary because a value does.
#[derive(Clone, Copy)]
enum Dependant {
    Value(Value),
    Branch(Block),
}

impl Uniformity {
    /// `function` has no calls, and all its blocks can be reached.
    pub fn new(function: &Function, graph: &Graph, among: Among) -> Self {
        Self::with_parting(function, graph, among, &[])
    }

    /// The same, as if the branches that end the blocks `parting` were on values that vary.
    pub fn with_parting(
        function: &Function,
        graph: &Graph,
        among: Among,
        parting: &[Block],
    ) -> Self {
        let mut found = Self {
            varies: vec![false; function.values.len()],
            is_divergent: vec![false; function.blocks.len()],
        };
        let (dependants, mut pending) = dependants_and_sources(function, among);
        pending.extend(parting.iter().map(|&block| Dependant::Branch(block)));
        let joins = graph.post_dominators(function);
        // For a divergent block, the nearest post-dominator that may not be marked yet.
        let mut unmarked: Vec<Option<Block>> = vec![None; function.blocks.len()];
        while let Some(next) = pending.pop() {
            let block = match next {
                Dependant::Branch(block) => block,
                Dependant::Value(value) => {
                    if !std::mem::replace(&mut found.varies[value.index()], true) {
                        pending.extend(&dependants[value.index()]);
                    }
                    continue;
                }
            };
            let join = joins.parent(block);
            let params = join.iter().flat_map(|&join| &function[join].params);
            pending.extend(params.map(|&param| Dependant::Value(param)));
            for &first in function[block].end.successors() {
                let is_inside = |at: &Block| join.is_none_or(|join| !joins.dominates(*at, join));
                let mut passed: SmallVec<[Block; 8]> = SmallVec::new();
                let mut next = Some(first);
                while let Some(at) = next.filter(is_inside) {
                    if !std::mem::replace(&mut found.is_divergent[at.index()], true) {
                        unmarked[at.index()] = joins.parent(at);
                        pending.extend(varying_if_divergent(function, at));
                    }
                    passed.push(at);
                    next = unmarked[at.index()];
                }
                passed.iter().for_each(|at| unmarked[at.index()] = next);
            }
        }
        found
    }

    /// A load from a uniform address counts as uniform, since a write between two items' loads would be a race.
    pub fn is_uniform(&self, value: Value) -> bool {
        !self.varies[value.index()]
    }

    /// Whether only some of the items may run `block`, or run it a different number of times.
    pub fn is_divergent(&self, block: Block) -> bool {
        self.is_divergent[block.index()]
    }
}

fn varying_if_divergent(function: &Function, block: Block) -> impl Iterator<Item = Dependant> {
    let data = &function[block];
    let impure = data.body.iter().filter(|&&it| !function[it].op.is_pure());
    let values = data.params.iter().chain(impure);
    let branch = matches!(data.end, End::Branch(..)).then_some(Dependant::Branch(block));
    values.map(|&value| Dependant::Value(value)).chain(branch)
}

/// What depends on each value, and the values that vary by themselves.
fn dependants_and_sources(
    function: &Function,
    among: Among,
) -> (Vec<SmallVec<[Dependant; 2]>>, Vec<Dependant>) {
    let mut dependants = vec![SmallVec::new(); function.values.len()];
    let mut sources: Vec<Dependant> = Vec::new();
    let has_slots = !function.slots.is_empty();
    for block in function.all_blocks() {
        for &value in &function[block].body {
            let args = &function[value].args;
            let inputs = match (function[value].op, among) {
                (Op::Ballot(_) | Op::Builtin(Builtin::SubgroupId), Among::Subgroup) => {
                    Some(&[][..])
                }
                (Op::Shuffle(_), Among::Subgroup) => Some(&args[1..]),
                (Op::Builtin(Builtin::LocalId(_) | Builtin::Lane | Builtin::SubgroupId), _) => None,
                (Op::Slot(_) | Op::Atomic(..) | Op::Ballot(_) | Op::Shuffle(_), _) => None,
                (Op::Load(access), _) if access.is_volatile => None,
                // On a GPU, one generic address can mean each item's own private memory.
                (Op::Load(_), Among::Subgroup)
                    if has_slots && function[args[0]].ty == Type::Pointer(Space::Generic) =>
                {
                    None
                }
                _ => Some(&args[..]),
            };
            sources.extend(inputs.is_none().then_some(Dependant::Value(value)));
            for input in inputs.unwrap_or_default() {
                dependants[input.index()].push(Dependant::Value(value));
            }
        }
        let only_ends =
            |it: &Block| function[*it].body.is_empty() && function[*it].end == End::Exit;
        match &function[block].end {
            End::Branch(_, both) if among == Among::Subgroup && both.iter().any(only_ends) => {}
            End::Branch(condition, _) => {
                dependants[condition.index()].push(Dependant::Branch(block))
            }
            End::Jump(next, args) => {
                for (arg, &param) in args.iter().zip(&function[*next].params) {
                    dependants[arg.index()].push(Dependant::Value(param));
                }
            }
            _ => {}
        }
    }
    (dependants, sources)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::parse::parse;

    /// The places of the varying values among the parameters and instructions, and the divergent blocks.
    fn varying(text: &str, among: Among) -> (Vec<usize>, Vec<u32>) {
        let function = parse(text);
        let found = Uniformity::new(&function, &Graph::new(&function), among);
        let values = function
            .blocks
            .iter()
            .flat_map(|it| it.params.iter().chain(&it.body));
        let varying = values
            .enumerate()
            .filter(|(_, value)| !found.is_uniform(**value));
        let divergent = function
            .all_blocks()
            .filter(|&block| found.is_divergent(block));
        (
            varying.map(|(place, _)| place).collect(),
            divergent.map(|block| block.0).collect(),
        )
    }

    #[test]
    fn a_varying_branch_in_a_uniform_loop_leaves_the_counter_uniform() {
        let text = "b0
            id:I32 = Builtin(LocalId(0))
            jump b1 I32:128
            b1 half:I32
            is_low:Bool = Less(Unsigned) id half
            branch is_low b2 b3
            b2
            twice:I32 = Add half half
            jump b4 twice
            b3
            jump b4 I32:0
            b4 joined:I32
            next:I32 = ShiftRight(Unsigned) half I32:1
            is_done:Bool = Equal next I32:0
            branch is_done b5 b6
            b6
            jump b1 next";
        assert_eq!(varying(text, Among::Group), (vec![0, 2, 4], vec![2, 3]));
    }

    const LOOP_BY_SUBGROUP: &str = "b0
        id:I32 = Builtin(SubgroupId)
        jump b1 I32:0
        b1 count:I32
        next:I32 = Add count I32:1
        is_done:Bool = Equal count id
        branch is_done b2 b3
        b2
        after:I32 = Mul next I32:2
        b3
        jump b1 next";

    #[test]
    fn a_counter_varies_behind_a_loop_that_items_leave_at_different_times() {
        assert_eq!(
            varying(LOOP_BY_SUBGROUP, Among::Group),
            (vec![0, 1, 2, 3, 4], vec![1, 3])
        );
        assert_eq!(varying(LOOP_BY_SUBGROUP, Among::Subgroup), (vec![], vec![]));
    }

    #[test]
    fn an_early_return_parts_a_group_but_not_the_remaining_lanes() {
        let text = "b0
            id:I32 = Builtin(LocalId(0))
            is_outside:Bool = Less(Unsigned) I32:9 id
            branch is_outside b1 b2
            b2
            at:Global = Argument(0,0)
            word:I32 = Load(4) at";
        assert_eq!(varying(text, Among::Group), (vec![0, 1, 3], vec![1, 2]));
        assert_eq!(varying(text, Among::Subgroup), (vec![0, 1], vec![]));
    }
}
