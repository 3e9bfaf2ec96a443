//! Groups the blocks that each item runs on its own into *regions*.
//!
//! The whole group enters a region from one block, and is together again in the block behind it.

use super::Order;
use crate::analysis::{Graph, Uniformity};
use crate::ir::{Block, End, Function};

#[derive(Default)]
pub(super) struct Region {
    /// The blocks outside it that lead into it.
    pub entries: Vec<Block>,
    /// They keep their order.
    pub blocks: Vec<Block>,
    /// The block that all items reach from it. There is none if they all end in it.
    pub exit: Option<Block>,
}

pub(super) struct Regions {
    pub all: Vec<Region>,
    /// The index of the region that each block lies in or leads into.
    indices: Vec<Option<usize>>,
    is_inside: Vec<bool>,
}

impl Regions {
    /// No regions, for a group of one item.
    pub fn none(function: &Function, graph: &Graph, order: &Order) -> Self {
        Self::new(function, graph, order, |_| false)
    }

    /// One region with all blocks but the first.
    pub fn whole(function: &Function, graph: &Graph, order: &Order) -> Self {
        Self::new(function, graph, order, |block| block != Block::ENTRY)
    }

    /// The regions of divergent blocks. It fails if the items of one may not meet again, which only a loop
    /// that never ends brings about.
    pub fn divergent(
        function: &Function,
        graph: &Graph,
        order: &Order,
        uniformity: &Uniformity,
    ) -> Option<Self> {
        let regions = Self::new(function, graph, order, |it| uniformity.is_divergent(it));
        let has_one_exit = |region: &Region| {
            let mut params = region.exit.iter().flat_map(|&exit| &function[exit].params);
            let stays = |next: &Block| regions.contains(*next) || Some(*next) == region.exit;
            let mut ends = region
                .entries
                .iter()
                .chain(&region.blocks)
                .map(|&it| &function[it].end);
            params.all(|&param| !uniformity.is_uniform(param))
                && ends.all(|end| match end {
                    End::Exit => region.exit.is_none(),
                    _ => end.successors().iter().all(stays),
                })
        };
        regions.all.iter().all(has_one_exit).then_some(regions)
    }

    fn new(
        function: &Function,
        graph: &Graph,
        order: &Order,
        is_inside: impl Fn(Block) -> bool,
    ) -> Self {
        let mut all: Vec<Region> = Vec::new();
        let mut indices = vec![None; function.blocks.len()];
        for &first in order.blocks.iter().filter(|&&block| is_inside(block)) {
            if indices[first.index()].is_some() {
                continue;
            }
            let (mut region, mut pending) = (Region::default(), vec![first]);
            while let Some(block) = pending.pop() {
                if indices[block.index()].replace(all.len()).is_some() {
                    continue;
                }
                for &next in function[block].end.successors() {
                    match is_inside(next) {
                        true => pending.push(next),
                        false => region.exit = Some(next),
                    }
                }
                if is_inside(block) {
                    pending.extend(graph.predecessors(block));
                    region.blocks.push(block);
                } else {
                    region.entries.push(block);
                }
            }
            region.blocks.sort_by_key(|&block| order.start(block));
            all.push(region);
        }
        Self {
            all,
            indices,
            is_inside: function.all_blocks().map(is_inside).collect(),
        }
    }

    pub fn contains(&self, block: Block) -> bool {
        self.is_inside[block.index()]
    }

    /// The index of the region that `block` lies in or leads into.
    pub fn index(&self, block: Block) -> Option<usize> {
        self.indices[block.index()]
    }
}
