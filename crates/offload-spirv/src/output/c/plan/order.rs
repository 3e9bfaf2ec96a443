//! An order of a function's blocks in which each loop comes whole, before the blocks that it exits to.
//!
//! It also numbers the instructions. Each has two *positions*: it reads its operands at the first, and has
//! its result at the second.

use crate::analysis::Graph;
use crate::ir::{Block, Function, Value};
use std::ops::RangeInclusive;

pub(in super::super) struct Order {
    /// Each block comes after all that dominate it.
    pub blocks: Vec<Block>,
    /// The first and the last position of each block.
    spans: Vec<(u32, u32)>,
    /// For the header of a loop, the loop's last position.
    loop_ends: Vec<Option<u32>>,
    positions: Vec<u32>,
}

impl Order {
    pub fn new(function: &Function, graph: &Graph) -> Self {
        let mut order = Self {
            blocks: with_whole_loops(function, graph),
            spans: vec![(0, 0); function.blocks.len()],
            loop_ends: vec![None; function.blocks.len()],
            positions: vec![0; function.values.len()],
        };
        let mut next = 1;
        for &block in &order.blocks {
            let start = next;
            for param in &function[block].params {
                order.positions[param.index()] = start;
            }
            for value in &function[block].body {
                next += 2;
                order.positions[value.index()] = next;
            }
            order.spans[block.index()] = (start, next + 2);
            next += 4;
        }
        // Irreducible loops can overlap. The earlier one then grows, so that loops always nest.
        let mut later: Vec<(u32, u32)> = Vec::new();
        for &header in order.blocks.iter().rev() {
            let ends = graph.predecessors(header).iter().map(|&it| order.end(it));
            let start = order.start(header);
            let Some(mut end) = ends.max().filter(|&end| end > start) else {
                continue;
            };
            while let Some((_, inner_end)) = later.pop_if(|inner| inner.0 <= end) {
                end = end.max(inner_end);
            }
            later.push((start, end));
            order.loop_ends[header.index()] = Some(end);
        }
        order
    }

    /// The position at which a block's parameters have their values.
    pub fn start(&self, block: Block) -> u32 {
        self.spans[block.index()].0
    }

    /// The position at which a block is left. Its end reads its operands one position earlier.
    pub fn end(&self, block: Block) -> u32 {
        self.spans[block.index()].1
    }

    /// The position at which `value` has its result. That of a constant is 0.
    pub fn position(&self, value: Value) -> u32 {
        self.positions[value.index()]
    }

    /// The positions of the loop that starts at `header`, if one does.
    pub fn loop_at(&self, header: Block) -> Option<RangeInclusive<u32>> {
        Some(self.start(header)..=self.loop_ends[header.index()]?)
    }

    /// Calls `visit` for each block in order, with the headers of the loops around it, outermost first.
    pub fn each_block(&self, mut visit: impl FnMut(Block, &[Block])) {
        let mut headers: Vec<Block> = Vec::new();
        for &block in &self.blocks {
            let has_ended = |it: &mut Block| self.loop_ends[it.index()] < Some(self.start(block));
            while headers.pop_if(has_ended).is_some() {}
            headers.extend(self.loop_at(block).map(|_| block));
            visit(block, &headers);
        }
    }
}

/// Whether one of the sorted `positions` lies in `range`.
pub(super) fn any_within(positions: &[u32], range: &RangeInclusive<u32>) -> bool {
    let first = positions.partition_point(|it| it < range.start());
    positions.get(first).is_some_and(|it| range.contains(it))
}

/// Finds the loops from the innermost outwards, by walking back from each edge that returns to a header.
/// It works on the blocks' ranks in reverse postorder.
fn with_whole_loops(function: &Function, graph: &Graph) -> Vec<Block> {
    let count = graph.order.len();
    let mut ranks = vec![0; function.blocks.len()];
    for (rank, block) in graph.order.iter().enumerate() {
        ranks[block.index()] = rank;
    }
    let predecessors = |rank: usize| {
        let blocks = graph.predecessors(graph.order[rank]);
        blocks.iter().map(|block| ranks[block.index()])
    };
    // A chain of these leads from a block to the header of the outermost loop found so far.
    let mut outer: Vec<usize> = (0..count).collect();
    let mut members: Vec<Vec<usize>> = vec![Vec::new(); count];
    for header in (0..count).rev() {
        let mut pending: Vec<usize> = predecessors(header).collect();
        while let Some(mut at) = pending.pop() {
            while outer[at] != at {
                outer[at] = outer[outer[at]];
                at = outer[at];
            }
            if at > header {
                outer[at] = header;
                members[header].push(at);
                pending.extend(predecessors(at));
            }
        }
    }
    let mut pending: Vec<usize> = (0..count).rev().filter(|&it| outer[it] == it).collect();
    let mut blocks = Vec::with_capacity(count);
    while let Some(rank) = pending.pop() {
        blocks.push(graph.order[rank]);
        members[rank].sort_unstable();
        pending.extend(members[rank].iter().rev());
    }
    blocks
}
