//! Finds sums that a group of one item keeps side by side, so that they can be written as vectors.
//!
//! A loop that adds to eight separate sums is how a kernel gets a fast dot product without reordering any of them.
//! gcc does not vectorise that. Each *pack* is computed beside its scalars, and a pack of parameters then replaces
//! them. The C compiler drops the scalars that this leaves without a use.

use crate::analysis::Graph;
use crate::ir::{Block, Function, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// Values of one type that are computed alike.
pub(in super::super) type Pack = [Value; 8];

#[derive(Default)]
pub(in super::super) struct Packs {
    pub all: Vec<Pack>,
    /// The index of each pack in `all`. Constants, and eight copies of one value, have none.
    pub indices: FxHashMap<Pack, usize>,
    /// The packs of instructions, by the last instruction of each.
    pub behind: FxHashMap<Value, Vec<usize>>,
    /// The packs of each block's parameters.
    pub params: FxHashMap<Block, Vec<usize>>,
    /// The packs that each block's jump sets, with their arguments.
    pub passed: FxHashMap<Block, Vec<(usize, Pack)>>,
}

/// Where a value is defined.
#[derive(Clone, Copy)]
struct Place {
    block: Block,
    /// Its index among the block's parameters or instructions.
    index: usize,
    /// The number of instructions with an effect before it in the block.
    effects: usize,
}

struct Finder<'a> {
    function: &'a Function,
    graph: &'a Graph,
    places: Vec<Option<Place>>,
    /// The index of each value within a pack that has been found.
    lanes: FxHashMap<Value, usize>,
    /// How many more packs may be looked at.
    budget: usize,
    found: Packs,
}

impl Packs {
    pub(super) fn find(function: &Function, graph: &Graph) -> Self {
        let mut places = vec![None; function.values.len()];
        for block in function.all_blocks() {
            let (data, mut effects) = (&function[block], 0);
            for (index, &value) in data
                .params
                .iter()
                .enumerate()
                .chain(data.body.iter().enumerate())
            {
                places[value.index()] = Some(Place {
                    block,
                    index,
                    effects,
                });
                effects += usize::from(function[value].op.has_effect());
            }
        }
        let (budget, found) = (function.size(), Self::default());
        let mut finder = Finder {
            function,
            graph,
            places,
            lanes: FxHashMap::default(),
            budget,
            found,
        };
        for data in &function.blocks {
            let floats = data.params.split(|&it| function[it].ty != Type::F32);
            for &start in floats.flat_map(|it| it.as_chunks().0) {
                finder.add_if_whole(finder.in_order(start));
            }
        }
        finder.found
    }
}

impl Finder<'_> {
    /// A block has its parameters in any order. This sorts them as the values are computed that a jump passes.
    fn in_order(&self, params: Pack) -> Pack {
        let rank = |from: Block, param: Value| {
            let arg = self.function[from].end.args()[self.places[param.index()]?.index];
            let index = self.places[arg.index()]?.index;
            Some(self.lanes.get(&arg).copied().unwrap_or(index))
        };
        let block = self.places[params[0].index()].map_or(Block::ENTRY, |it| it.block);
        let mut earlier = self.graph.predecessors(block).iter();
        let mut sorted = params;
        if let Some(&from) = earlier.find(|&&from| rank(from, params[0]) != rank(from, params[1])) {
            sorted.sort_by_key(|&param| rank(from, param));
        }
        sorted
    }

    /// Adds `start` and all that it is computed from, unless some of that is no pack.
    fn add_if_whole(&mut self, start: Pack) -> Option<()> {
        let (mut pending, mut new) = (vec![start], Vec::new());
        let mut seen = FxHashSet::default();
        while let Some(pack) = pending.pop() {
            let is_given =
                pack == [pack[0]; 8] || pack.iter().all(|&it| self.function.constant(it).is_some());
            if !is_given && !self.found.indices.contains_key(&pack) && seen.insert(pack) {
                let places = self.places_if_alike(pack).filter(|_| self.budget > 0)?;
                let inputs = self.inputs(pack, &places)?;
                self.budget = self.budget.saturating_sub(1 + inputs.len());
                pending.extend(inputs);
                new.push((pack, places));
            }
        }
        for (pack, places) in new {
            let (index, block) = (self.found.all.len(), places[0].block);
            if self.function[pack[0]].op == Op::Param {
                self.found.params.entry(block).or_default().push(index);
                for &from in self.graph.predecessors(block) {
                    let args = self.arguments(from, &places);
                    self.found
                        .passed
                        .entry(from)
                        .or_default()
                        .push((index, args));
                }
            } else {
                let last = self.function[block].body[places.iter().map(|it| it.index).max()?];
                self.found.behind.entry(last).or_default().push(index);
            }
            self.found.indices.insert(pack, index);
            self.found.all.push(pack);
            self.lanes.extend(pack.into_iter().zip(0..));
        }
        Some(())
    }

    /// The places of the values, if they have one operation and nothing is written between them.
    fn places_if_alike(&self, pack: Pack) -> Option<[Place; 8]> {
        let first = self.places[pack[0].index()]?;
        let (op, ty) = (self.function[pack[0]].op, self.function[pack[0]].ty);
        let mut places = [first; 8];
        for (value, slot) in pack.into_iter().zip(&mut places) {
            let is_same_op = match (op, self.function[value].op) {
                (Op::Load(_), Op::Load(access)) => !access.is_volatile,
                (op, other) => op == other,
            };
            *slot = self.places[value.index()].filter(|it| {
                is_same_op
                    && self.function[value].ty == ty
                    && (it.block, it.effects) == (first.block, first.effects)
            })?;
        }
        Some(places)
    }

    /// The packs that `pack` is computed from, if its operation has a form for vectors.
    fn inputs(&self, pack: Pack, places: &[Place; 8]) -> Option<Vec<Pack>> {
        let (function, first) = (self.function, &self.function[pack[0]]);
        let operands = |at: usize| pack.map(|it| function[it].args[at]);
        match first.op {
            Op::Param if first.ty == Type::F32 => {
                let earlier = self.graph.predecessors(places[0].block).iter();
                Some(earlier.map(|&from| self.arguments(from, places)).collect())
            }
            Op::FloatAdd | Op::FloatSub | Op::FloatMul | Op::MulAdd | Op::Fma | Op::HalfToFloat => {
                Some((0..first.args.len()).map(operands).collect())
            }
            Op::Load(_) => {
                let (base, start) = function.base_and_offset(first.args[0]);
                let expected =
                    (0..8).map(|at| (base, start.wrapping_add(at * i64::from(first.ty.bytes()))));
                expected
                    .eq(operands(0).map(|it| function.base_and_offset(it)))
                    .then(Vec::new)
            }
            _ => None,
        }
    }

    /// What the jump from `from` passes to the parameters at `places`.
    fn arguments(&self, from: Block, places: &[Place; 8]) -> Pack {
        places.map(|it| self.function[from].end.args()[it.index])
    }
}
