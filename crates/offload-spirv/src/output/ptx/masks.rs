//! Finds the lanes that must take part in a subgroup's operation in a divergent block.
//!
//! `activemask` alone does not tell. The GPU may let lanes go on separately where their paths join, as it does
//! behind a loop that polls. So lanes are made to meet before their paths part, and keep that mask until they join.

use crate::analysis::{Among, Graph, Tree, Uniformity};
use crate::ir::{Block, Function, Lanes, Op};
use rustc_hash::FxHashSet;

/// The blocks that all searches together may visit, for each block of the function.
const VISITS_FOR_EACH_BLOCK: usize = 256;

/// The lanes that run a block together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mask {
    /// No instruction asks.
    Unused,
    /// All that have not ended.
    All,
    /// Those of an earlier block. Each lane runs the two in turns.
    Of(Block),
    /// Those that are active at its start.
    Active,
}

pub(super) struct Masks {
    pub of_blocks: Vec<Mask>,
    /// The blocks at whose end the lanes wait for each other, since a later block reads the active lanes.
    pub meet_at_end: FxHashSet<Block>,
}

impl Masks {
    pub fn find(function: &Function) -> Self {
        let has = |block: Block, lanes: Lanes| {
            let ops = [Op::Ballot, Op::Shuffle, Op::SubgroupBarrier].map(|op| op(lanes));
            (function[block].body.iter()).any(|&it| ops.contains(&function[it].op))
        };
        let mut pending: Vec<Block> = function
            .all_blocks()
            .filter(|&it| has(it, Lanes::Active))
            .collect();
        let mut masks = Self {
            of_blocks: vec![Mask::Unused; function.blocks.len()],
            meet_at_end: FxHashSet::default(),
        };
        if pending.is_empty() {
            return masks;
        }
        let graph = Graph::new(function);
        let uniformity = Uniformity::new(function, &graph, Among::Subgroup);
        let mut search = Search {
            function,
            before: graph.dominators(function),
            after: graph.post_dominators(function),
            visits_left: VISITS_FOR_EACH_BLOCK * function.blocks.len(),
        };
        while let Some(block) = pending.pop() {
            let mask = &mut masks.of_blocks[block.index()];
            if *mask != Mask::Unused {
                continue;
            }
            if !uniformity.is_divergent(block) || has(block, Lanes::All) {
                *mask = Mask::All;
            } else if let Some(partner) = search.partner(block) {
                *mask = Mask::Of(partner);
                pending.push(partner);
            } else {
                *mask = Mask::Active;
                // The lanes come from its dominator, or round its loop.
                let latches = (graph.predecessors(block).iter().copied())
                    .filter(|&it| search.before.dominates(block, it));
                let meetings = latches.chain(search.before.parent(block));
                pending.extend(meetings.filter(|&it| masks.meet_at_end.insert(it)));
            }
        }
        masks
    }
}

struct Search<'a> {
    function: &'a Function,
    before: Tree,
    after: Tree,
    visits_left: usize,
}

impl Search<'_> {
    /// The nearest dominator that each lane runs in turns with `block`.
    fn partner(&mut self, block: Block) -> Option<Block> {
        let mut above = self.before.parent(block)?;
        while self.visits_left > 0 && self.after.dominates(block, above) {
            if !self.may_repeat(above, block) && !self.may_repeat(block, above) {
                return Some(above);
            }
            above = self.before.parent(above)?;
        }
        None
    }

    /// Whether a lane may run `block` again without running `between` first.
    fn may_repeat(&mut self, block: Block, between: Block) -> bool {
        let mut seen = FxHashSet::from_iter([between]);
        let mut pending: Vec<Block> = self.function[block].end.successors().into();
        while let Some(next) = pending.pop() {
            self.visits_left = self.visits_left.saturating_sub(1);
            if next == block || self.visits_left == 0 {
                return true;
            }
            // A path that leaves the blocks which `between` dominates can only come back through it.
            let cannot_return =
                self.before.dominates(between, block) && !self.before.dominates(between, next);
            if !cannot_return && seen.insert(next) {
                pending.extend(self.function[next].end.successors());
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::parse::parse;

    fn find(blocks: &str) -> (Vec<Mask>, Vec<u32>) {
        let start = "b0\n lane:I32 = Builtin(Lane)\n c:Bool = Equal lane I32:0\n";
        let masks = Masks::find(&parse(&format!("{start}{blocks}")));
        let mut meetings: Vec<u32> = masks.meet_at_end.iter().map(|it| it.0).collect();
        meetings.sort_unstable();
        (masks.of_blocks, meetings)
    }

    #[test]
    fn lanes_that_have_polled_in_a_branch_get_back_its_mask() {
        let (masks, meetings) = find(
            "branch c b1 b5
            b1\n jump b2
            b2\n old:I32 = Atomic(Add,Device) Global:64 I32:1\n d:Bool = Equal old lane\n branch d b3 b4
            b3\n jump b2
            b4\n votes:I64 = Ballot(Active) c\n jump b6
            b5\n jump b6
            b6\n Barrier",
        );
        assert_eq!(
            masks[..5],
            [
                Mask::All,
                Mask::Active,
                Mask::Unused,
                Mask::Unused,
                Mask::Of(Block(1))
            ]
        );
        assert_eq!(meetings, [0]);
    }

    #[test]
    fn a_block_that_some_lanes_skip_in_a_round_reads_the_active_lanes() {
        let (masks, meetings) = find(
            "jump b1
            b1\n branch c b2 b3
            b2\n jump b1
            b3\n votes:I64 = Ballot(Active) c\n branch c b4 b5
            b4\n jump b1
            b5\n Barrier",
        );
        assert_eq!(
            masks[..4],
            [Mask::All, Mask::Active, Mask::Active, Mask::Active]
        );
        assert_eq!(meetings, [0, 1, 2, 3, 4]);
    }
}
