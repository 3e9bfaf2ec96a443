//! Works out the lanes that take part in a subgroup's operation in a divergent block.
//!
//! `activemask` does not tell. The GPU may let lanes on one path run apart, as it does behind a loop that polls.
//! So the lanes vote at each branch on the way, and get back their earlier mask where all paths join.

use super::writer::{Class, Operand, Writer, emit};
use crate::analysis::{Among, Graph, Tree, Uniformity};
use crate::ir::{Block, End, Function, Lanes, Op};
use rustc_hash::FxHashSet;

/// The GPU does not wait for lanes that have ended or do not exist, so any mask may have those.
pub(super) const ALL_LANES: Operand = Operand::Integer(-1);

/// The blocks that all searches together may visit, for each block of the function.
const VISITS_FOR_EACH_BLOCK: usize = 256;

/// The lanes that run a block together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mask {
    /// No instruction asks.
    Unused,
    /// All that have not ended.
    All,
    /// Those of this dominator.
    Of(Block),
    /// Those that have come from the same block.
    Passed,
    /// Only some of the paths from this dominator join here. If all its lanes have taken one path, it is those.
    /// Otherwise it is the ones that the GPU has joined.
    Joined(Block),
}

pub(super) struct Masks {
    kinds: Vec<Mask>,
    operands: Vec<Operand>,
}

impl Masks {
    pub fn new(writer: &mut Writer) -> Self {
        let kinds = find(writer.function);
        let mut operands: Vec<Operand> = Vec::with_capacity(kinds.len());
        for kind in &kinds {
            operands.push(match kind {
                Mask::Unused | Mask::All => ALL_LANES,
                Mask::Of(above) => operands[above.index()],
                Mask::Passed | Mask::Joined(_) => writer.new_register(Class::Bits32),
            });
        }
        Self { kinds, operands }
    }

    /// Writes what the start of `block` needs, and gives its mask.
    pub fn enter(&self, writer: &mut Writer, block: Block) -> Operand {
        let mask = self.operands[block.index()];
        if let Mask::Joined(above) = self.kinds[block.index()] {
            let [is_whole, active] =
                [Class::Predicate, Class::Bits32].map(|it| writer.new_register(it));
            let whole = self.operands[above.index()];
            emit!(writer, "setp.eq.u32 {is_whole}, {mask}, {whole}");
            emit!(writer, "activemask.b32 {active}");
            emit!(writer, "and.b32 {active}, {active}, {whole}");
            emit!(writer, "selp.b32 {mask}, {mask}, {active}, {is_whole}");
        }
        mask
    }

    /// Writes what the end of `block` needs, which is to pass the masks of the blocks behind it.
    pub fn leave(&self, writer: &mut Writer, block: Block) {
        let (end, own) = (&writer.function[block].end, self.operands[block.index()]);
        for (side, next) in end.successors().iter().enumerate() {
            let mask = self.operands[next.index()];
            match (self.kinds[next.index()], end) {
                (Mask::Passed, &End::Branch(condition, _)) => {
                    let [goes_elsewhere, others] =
                        [Class::Predicate, Class::Bits32].map(|it| writer.new_register(it));
                    let (verb, condition) = (["not", "mov"][side], writer.bits(condition));
                    emit!(writer, "{verb}.pred {goes_elsewhere}, {condition}");
                    emit!(
                        writer,
                        "vote.sync.ballot.b32 {others}, {goes_elsewhere}, {own}"
                    );
                    emit!(writer, "xor.b32 {mask}, {others}, {own}");
                }
                (Mask::Passed | Mask::Joined(_), _) => emit!(writer, "mov.b32 {mask}, {own}"),
                _ => {}
            }
        }
    }
}

fn find(function: &Function) -> Vec<Mask> {
    let has = |block: Block, lanes: Lanes| {
        let ops = [Op::Ballot, Op::Shuffle, Op::SubgroupBarrier].map(|op| op(lanes));
        (function[block].body.iter()).any(|&it| ops.contains(&function[it].op))
    };
    let mut pending: Vec<Block> = function
        .all_blocks()
        .filter(|&it| has(it, Lanes::Active))
        .collect();
    let mut masks = vec![Mask::Unused; function.blocks.len()];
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
        if masks[block.index()] != Mask::Unused {
            continue;
        }
        let is_whole = !uniformity.is_divergent(block) || has(block, Lanes::All);
        let Some(above) = search.before.parent(block).filter(|_| !is_whole) else {
            masks[block.index()] = Mask::All;
            continue;
        };
        let earlier = graph.predecessors(block);
        let latches = earlier
            .iter()
            .filter(|&&it| search.before.dominates(block, it))
            .count();
        let mask = match search.partner(block) {
            Some(partner) => Mask::Of(partner),
            None if latches <= 1 && earlier.len() == latches + 1 => Mask::Passed,
            None => Mask::Joined(above),
        };
        match mask {
            Mask::Of(partner) => pending.push(partner),
            _ => pending.extend(earlier.iter().chain([&above])),
        }
        masks[block.index()] = mask;
    }
    masks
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
    use super::Mask::{All, Joined, Of, Passed, Unused};
    use super::*;
    use crate::ir::parse::parse;

    fn masks(blocks: &str) -> Vec<Mask> {
        let start = "b0\n lane:I32 = Builtin(Lane)\n c:Bool = Equal lane I32:0\n";
        find(&parse(&format!("{start}{blocks}")))
    }

    #[test]
    fn lanes_that_have_polled_in_a_branch_get_back_its_mask() {
        let found = masks(
            "branch c b1 b5
            b1\n jump b2
            b2\n old:I32 = Atomic(Add,Device) Global:64 I32:1\n d:Bool = Equal old lane\n branch d b3 b4
            b3\n jump b2
            b4\n votes:I64 = Ballot(Active) c\n jump b6
            b5\n jump b6
            b6\n Barrier",
        );
        assert_eq!(found[..5], [All, Passed, Unused, Unused, Of(Block(1))]);
    }

    #[test]
    fn lanes_that_skip_a_block_in_some_rounds_are_not_waited_for() {
        let found = masks(
            "jump b1
            b1\n branch c b2 b3
            b2\n jump b1
            b3\n votes:I64 = Ballot(Active) c\n branch c b4 b5
            b4\n jump b1
            b5\n Barrier",
        );
        assert_eq!(
            found,
            [All, Joined(Block(0)), Passed, Passed, Passed, Unused]
        );
    }
}
