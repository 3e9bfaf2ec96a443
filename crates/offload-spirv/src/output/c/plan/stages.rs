//! Cuts a kernel into what the group does once, and loops over its items.

use super::regions::{Region, Regions};
use super::{ItemLoop, Kind, Kinds, Order, Stage, Step, waits};
use crate::analysis::{Graph, Tree};
use crate::ir::{Block, End, Function, Op, Scope, Value};

pub(super) struct Cutter<'a> {
    pub function: &'a Function,
    pub graph: &'a Graph,
    pub dominators: &'a Tree,
    pub order: &'a Order,
    pub regions: &'a Regions,
    pub kinds: &'a Kinds,
    pub polling: &'a [Block],
}

/// The stages so far, and the steps of a loop that can still grow. That loop runs after all these stages.
#[derive(Default)]
struct Output {
    stages: Vec<Stage>,
    steps: Vec<Step>,
    reads: bool,
    writes: bool,
}

impl Output {
    fn close_loop(&mut self) {
        let steps = std::mem::take(&mut self.steps);
        if !steps.is_empty() {
            self.stages.push(Stage::Items(ItemLoop {
                steps,
                ..ItemLoop::default()
            }));
        }
        (self.reads, self.writes) = (false, false);
    }

    /// Adds a stage behind the open loop.
    fn push_last(&mut self, stage: Stage) {
        self.close_loop();
        self.stages.push(stage);
    }
}

impl Cutter<'_> {
    pub fn stages(&self) -> Vec<Stage> {
        let all = self.regions.all.iter();
        let waits: Vec<_> =
            (all.map(|it| waits::find(self.function, self.order, it, self.polling))).collect();
        let stands_alone =
            |at: usize| self.regions.all[at].entries.len() > 1 || !waits[at].is_empty();
        let (hoisted, mut out) = (self.hoisted(), Output::default());
        let mut is_done = vec![false; self.function.blocks.len()];
        for &first in &self.order.blocks {
            if self.regions.contains(first) || is_done[first.index()] {
                continue;
            }
            out.stages.push(Stage::Label(first));
            let mut next = Some(first);
            while let Some(block) = next.take() {
                is_done[block.index()] = true;
                for &value in self.function[block]
                    .body
                    .iter()
                    .chain(&hoisted[block.index()])
                {
                    self.add_instruction(&mut out, value);
                }
                match self.regions.index(block) {
                    Some(at) if stands_alone(at) => out.push_last(Stage::Enter(at, block)),
                    Some(at) => next = self.add_region_to_loop(&mut out, at, block),
                    None => {
                        if self.passes_item_values(block) {
                            out.steps.push(Step::End(block));
                        }
                        out.push_last(Stage::End(block));
                    }
                }
            }
        }
        for (at, region) in self
            .regions
            .all
            .iter()
            .enumerate()
            .filter(|it| stands_alone(it.0))
        {
            for &entry in &region.entries {
                out.steps.extend([Step::Entry(entry), Step::End(entry)]);
            }
            self.add_blocks(&mut out, region);
            let items = ItemLoop {
                steps: std::mem::take(&mut out.steps),
                entries: region.entries.clone(),
                waits: waits[at].clone(),
            };
            out.stages.extend([
                Stage::Region(at),
                Stage::Items(items),
                Stage::Leave(region.exit),
            ]);
        }
        out.stages
    }

    /// For each block, the group's values from the regions that it is the last to dominate. They are pure, so
    /// it does no harm to compute them when no item needs them.
    fn hoisted(&self) -> Vec<Vec<Value>> {
        let mut outside: Vec<Block> = self.function.all_blocks().collect();
        let mut hoisted = vec![Vec::new(); outside.len()];
        for &block in self
            .order
            .blocks
            .iter()
            .filter(|it| self.regions.contains(**it))
        {
            let above = outside[self
                .dominators
                .parent(block)
                .unwrap_or(Block::ENTRY)
                .index()];
            outside[block.index()] = above;
            let body = self.function[block].body.iter();
            hoisted[above.index()].extend(body.filter(|&&it| self.kinds[it] == Kind::Group));
        }
        hoisted
    }

    /// Adds an instruction that the whole group reaches together.
    fn add_instruction(&self, out: &mut Output, value: Value) {
        match (self.function[value].op, self.kinds[value]) {
            (Op::Barrier | Op::SubgroupBarrier(_), _) => out.close_loop(),
            (Op::Ballot(_) | Op::Shuffle(_), _) => {
                out.steps.push(Step::Send(value));
                out.push_last(Stage::Exchange(value));
                out.steps.push(Step::Receive(value));
            }
            (Op::Fence(Scope::Group, _), _) => {}
            (op, Kind::Group) => {
                let must_follow_loop = match op {
                    Op::Load(access) => out.writes && !access.is_constant,
                    _ => op.has_effect() && (out.reads || out.writes),
                };
                if must_follow_loop {
                    out.close_loop();
                }
                out.stages.push(Stage::Run(value));
            }
            _ => self.add_step(out, value),
        }
    }

    /// Adds an instruction to the open loop, if each item must run it where it stands.
    fn add_step(&self, out: &mut Output, value: Value) {
        match (self.function[value].op, self.kinds[value]) {
            // The items of a group share one thread, so they see each other's writes in order anyway.
            (Op::Fence(Scope::Group, _), _) | (_, Kind::Group | Kind::Linear(_)) => {}
            (Op::Barrier | Op::SubgroupBarrier(_), _) => out.steps.push(Step::Wait(value)),
            (Op::Ballot(_) | Op::Shuffle(_), _) => {
                (out.steps).extend([Step::Send(value), Step::Wait(value), Step::Receive(value)]);
            }
            (op, Kind::Item) => {
                out.reads |= op.reaches_memory();
                out.writes |= op.has_effect();
                out.steps.push(Step::Run(value));
            }
        }
    }

    fn add_blocks(&self, out: &mut Output, region: &Region) {
        for &block in &region.blocks {
            out.steps.push(Step::Label(block));
            (self.function[block].body.iter()).for_each(|&value| self.add_step(out, value));
            out.steps.push(Step::End(block));
        }
    }

    /// Adds a region that has only this entry, and no waits. It gives the block behind the region if nothing
    /// else leads there, since the group can then go straight on.
    fn add_region_to_loop(&self, out: &mut Output, at: usize, entry: Block) -> Option<Block> {
        let region = &self.regions.all[at];
        let gets_own_loop = !self.kinds.shares_slots && self.is_guarded(region, entry);
        if gets_own_loop {
            out.close_loop();
        }
        out.steps.push(Step::End(entry));
        self.add_blocks(out, region);
        let is_own = |it: &Block| self.regions.index(*it) == Some(at);
        let next = (region.exit).filter(|&exit| self.graph.predecessors(exit).iter().all(is_own));
        match next {
            None => out.push_last(Stage::Leave(region.exit)),
            Some(_) if gets_own_loop => out.close_loop(),
            Some(next) => out.steps.push(Step::Label(next)),
        }
        next
    }

    /// Whether whole runs of items go round the region and do nothing. A loop with no other steps skips those.
    fn is_guarded(&self, region: &Region, entry: Block) -> bool {
        let End::Branch(condition, both) = self.function[entry].end else {
            return false;
        };
        let only_leaves = |block: &Block| {
            let data = &self.function[*block];
            data.body.is_empty()
                && data.end.args().is_empty()
                && data.end.successors() == region.exit.as_slice()
        };
        self.kinds.is_constant_in_run(condition) && both.iter().any(only_leaves)
    }

    fn passes_item_values(&self, block: Block) -> bool {
        let next = self.function[block].end.successors().iter();
        let mut params = next.flat_map(|&next| &self.function[next].params);
        params.any(|&param| self.kinds[param] == Kind::Item)
    }
}
