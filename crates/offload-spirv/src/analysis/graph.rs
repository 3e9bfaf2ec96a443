//! The order of a function's blocks, and which of them dominate which.

use crate::ir::{Block, Function};
use smallvec::SmallVec;

const NONE: u32 = u32::MAX;

type Edges = Vec<SmallVec<[Block; 2]>>;

/// The blocks that can be reached from the entry.
pub(crate) struct Graph {
    /// They are in reverse postorder, so each comes after all that dominate it.
    pub order: Vec<Block>,
    predecessors: Edges,
}

impl Graph {
    pub fn new(function: &Function) -> Self {
        let mut predecessors: Edges = vec![SmallVec::new(); function.blocks.len()];
        let mut order: Vec<Block> = Vec::with_capacity(function.blocks.len());
        let mut path: Vec<(Block, usize)> = vec![(Block::ENTRY, 0)];
        while let Some((block, visited)) = path.pop() {
            // The last successor is visited first, so that the first comes first in the order.
            let Some(&next) = function[block].end.successors().iter().nth_back(visited) else {
                order.push(block);
                continue;
            };
            path.push((block, visited + 1));
            if predecessors[next.index()].is_empty() && next != Block::ENTRY {
                path.push((next, 0));
            }
            predecessors[next.index()].push(block);
        }
        order.reverse();
        Self {
            order,
            predecessors,
        }
    }

    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block.index()]
    }

    /// A block's parent is the last one through which every path to it leads.
    pub fn dominators(&self, function: &Function) -> Tree {
        let successors = |block: Block| function[block].end.successors();
        Tree::new(function.blocks.len(), Block::ENTRY, successors, |block| {
            self.predecessors(block)
        })
    }

    /// A block's parent is the first one through which every path from it leads. It has none if the paths meet
    /// only where the item ends.
    pub fn post_dominators(&self, function: &Function) -> Tree {
        // One further block stands for the end of the item.
        let end = Block(function.blocks.len() as u32);
        let mut forward: Edges = (function.blocks.iter())
            .map(|block| block.end.successors().into())
            .collect();
        forward.push(SmallVec::new());
        let mut last: Vec<Block> = Vec::new();
        let mut reaches_end = vec![false; function.blocks.len()];
        let exits = self
            .order
            .iter()
            .filter(|it| forward[it.index()].is_empty());
        // A loop that never ends is taken to end in its last block.
        for &block in exits.chain(self.order.iter().rev()) {
            if std::mem::replace(&mut reaches_end[block.index()], true) {
                continue;
            }
            last.push(block);
            let mut pending = vec![block];
            while let Some(block) = pending.pop() {
                let earlier = self.predecessors(block).iter();
                pending.extend(
                    earlier.filter(|it| !std::mem::replace(&mut reaches_end[it.index()], true)),
                );
            }
        }
        last.iter().for_each(|it| forward[it.index()].push(end));
        let backward = |block: Block| match block == end {
            true => &last[..],
            false => self.predecessors(block),
        };
        let mut tree = Tree::new(forward.len(), end, backward, |it| &forward[it.index()]);
        (tree.parents.iter_mut()).for_each(|parent| _ = parent.take_if(|it| *it == end));
        tree
    }
}

/// A tree of dominators or of post-dominators.
pub(crate) struct Tree {
    parents: Vec<Option<Block>>,
    /// Each block's place in a preorder of the tree, and the place behind its last descendant.
    spans: Vec<(u32, u32)>,
}

impl Tree {
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.parents[block.index()]
    }

    /// Whether `above` is `below` or one of its ancestors. It is false for a block that cannot be reached.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let (start, end) = self.spans[above.index()];
        (start..end).contains(&self.spans[below.index()].0)
    }

    /// Sorting blocks by this key puts each block's descendants straight behind it.
    pub fn preorder(&self, block: Block) -> u32 {
        self.spans[block.index()].0
    }

    /// The algorithm of Lengauer and Tarjan, which is nearly linear for every graph. It works on the numbers
    /// that a depth-first search gives the blocks.
    fn new<'a>(
        count: usize,
        root: Block,
        successors: impl Fn(Block) -> &'a [Block],
        predecessors: impl Fn(Block) -> &'a [Block],
    ) -> Self {
        let mut numbers = vec![NONE; count];
        let (mut blocks, mut found_from): (Vec<Block>, Vec<usize>) = Default::default();
        let mut pending = vec![(root, 0)];
        while let Some((block, from)) = pending.pop() {
            if numbers[block.index()] == NONE {
                numbers[block.index()] = blocks.len() as u32;
                pending.extend(successors(block).iter().map(|&next| (next, blocks.len())));
                blocks.push(block);
                found_from.push(from);
            }
        }

        let mut forest = Forest::new(blocks.len());
        let mut dominators = vec![0; blocks.len()];
        let mut buckets: Vec<SmallVec<[usize; 2]>> = vec![SmallVec::new(); blocks.len()];
        for node in (1..blocks.len()).rev() {
            for earlier in predecessors(blocks[node]) {
                if numbers[earlier.index()] != NONE {
                    let least = forest.least_on_path(numbers[earlier.index()] as usize);
                    forest.semi[node] = forest.semi[node].min(forest.semi[least]);
                }
            }
            buckets[forest.semi[node]].push(node);
            let parent = found_from[node];
            forest.ancestors[node] = Some(parent);
            for waiting in std::mem::take(&mut buckets[parent]) {
                let least = forest.least_on_path(waiting);
                let is_settled = forest.semi[least] >= forest.semi[waiting];
                dominators[waiting] = if is_settled { parent } else { least };
            }
        }
        for node in 1..blocks.len() {
            if dominators[node] != forest.semi[node] {
                dominators[node] = dominators[dominators[node]];
            }
        }
        Self::of_parents(count, &blocks, &dominators)
    }

    /// `parents` has indices into `blocks`, in which each block comes after its parent.
    fn of_parents(count: usize, blocks: &[Block], parents: &[usize]) -> Self {
        let mut sizes = vec![1; blocks.len()];
        (1..blocks.len())
            .rev()
            .for_each(|node| sizes[parents[node]] += sizes[node]);
        let mut tree = Self {
            parents: vec![None; count],
            spans: vec![(NONE, NONE); count],
        };
        tree.spans[blocks[0].index()] = (0, sizes[0]);
        let mut next_free = vec![1; blocks.len()];
        for node in 1..blocks.len() {
            let start = next_free[parents[node]];
            next_free[parents[node]] += sizes[node];
            next_free[node] = start + 1;
            tree.spans[blocks[node].index()] = (start, start + sizes[node]);
            tree.parents[blocks[node].index()] = Some(blocks[parents[node]]);
        }
        tree
    }
}

/// The part of the search's tree that has been worked on, whose paths are shortened as they are walked.
struct Forest {
    /// Each node's semidominator.
    semi: Vec<usize>,
    ancestors: Vec<Option<usize>>,
    least: Vec<usize>,
}

impl Forest {
    fn new(count: usize) -> Self {
        Self {
            semi: (0..count).collect(),
            ancestors: vec![None; count],
            least: (0..count).collect(),
        }
    }

    /// The node with the least semidominator on the path from `node` up to, but without, its root.
    fn least_on_path(&mut self, node: usize) -> usize {
        let mut path: SmallVec<[(usize, usize); 16]> = SmallVec::new();
        let mut at = node;
        while let Some(above) = self.ancestors[at].filter(|&it| self.ancestors[it].is_some()) {
            path.push((at, above));
            at = above;
        }
        for (below, above) in path.into_iter().rev() {
            if self.semi[self.least[above]] < self.semi[self.least[below]] {
                self.least[below] = self.least[above];
            }
            self.ancestors[below] = self.ancestors[above];
        }
        self.least[node]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{End, Value};

    /// The blocks that can be reached from `start` without passing `avoided`.
    fn reached(function: &Function, start: Block, avoided: Option<Block>) -> Vec<Block> {
        let (mut found, mut pending) = (Vec::new(), vec![start]);
        while let Some(block) = pending.pop() {
            if Some(block) != avoided && !found.contains(&block) {
                found.push(block);
                pending.extend(function[block].end.successors());
            }
        }
        found
    }

    #[test]
    fn dominance_in_random_graphs_agrees_with_its_definition() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..400 {
            let mut function = Function::default();
            let count = random.u32(2..14);
            (1..count).for_each(|_| _ = function.add_block());
            for block in function.all_blocks() {
                let both = [(); 2].map(|()| Block(random.u32(1..count)));
                function[block].end = match random.u32(0..8) {
                    0 => End::Exit,
                    1..3 => End::Jump(both[0], Vec::new()),
                    _ => End::Branch(Value(0), both),
                };
            }
            let graph = Graph::new(&function);
            let (before, after) = (
                graph.dominators(&function),
                graph.post_dominators(&function),
            );
            let ends = |from, avoided| {
                reached(&function, from, avoided)
                    .iter()
                    .any(|&it| function[it].end == End::Exit)
            };
            let always_can_end = graph.order.iter().all(|&block| ends(block, None));
            for (&above, &below) in graph
                .order
                .iter()
                .flat_map(|a| graph.order.iter().map(move |b| (a, b)))
            {
                let is_cut_off = !reached(&function, Block::ENTRY, Some(above)).contains(&below);
                assert_eq!(
                    before.dominates(above, below),
                    is_cut_off,
                    "{:?}",
                    function.blocks
                );
                if always_can_end {
                    assert_eq!(
                        after.dominates(above, below),
                        !ends(below, Some(above)),
                        "{:?}",
                        function.blocks
                    );
                }
            }
        }
    }
}
