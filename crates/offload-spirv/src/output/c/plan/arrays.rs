//! Finds the values that outlive one item's turn in a loop, and gives each an array with an element for each item.
//!
//! Values that are never needed at the same time share an array, as they would share a register.

use super::order::{Order, any_within};
use super::{ItemLoop, Kind, Kinds, Step, Wait};
use crate::analysis::Tree;
use crate::ir::{Block, End, Function, Type, Value};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

pub(in super::super) struct Arrays {
    /// The type of each array's elements.
    pub types: Vec<Type>,
    indices: FxHashMap<Value, usize>,
}

impl Arrays {
    pub(super) fn new(
        function: &Function,
        order: &Order,
        dominators: &Tree,
        kinds: &Kinds,
        loops: &[&ItemLoop],
    ) -> Self {
        let lives = Lives::new(function, order);
        let is_saved = saved(function, order, kinds, loops, &lives);
        let partners = partners(function, order, dominators, &is_saved, &lives);
        let mut spans: FxHashMap<Value, (u32, u32)> = FxHashMap::default();
        let saved = (0..function.values.len() as u32)
            .map(Value)
            .filter(|it| is_saved[it.index()]);
        for value in saved {
            let (start, end) = lives.span(value);
            let owner = partners.get(&value).copied().unwrap_or(value);
            let span = spans.entry(owner).or_insert((start, end));
            *span = (span.0.min(start), span.1.max(end));
        }
        let mut spans: Vec<_> = spans
            .into_iter()
            .map(|(value, span)| (span, value))
            .collect();
        spans.sort_unstable();

        let (mut types, mut indices) = (Vec::new(), FxHashMap::default());
        // For each type, its arrays by the last position at which they are in use.
        let mut in_use: FxHashMap<Type, BinaryHeap<Reverse<(u32, usize)>>> = FxHashMap::default();
        for ((start, end), value) in spans {
            let arrays = in_use.entry(function[value].ty).or_default();
            let index = match arrays.peek() {
                Some(&Reverse((last, index))) if last < start => {
                    arrays.pop();
                    index
                }
                _ => {
                    types.push(function[value].ty);
                    types.len() - 1
                }
            };
            arrays.push(Reverse((end, index)));
            indices.insert(value, index);
        }
        for (value, param) in partners {
            indices.insert(value, indices[&param]);
        }
        Self { types, indices }
    }

    /// The index of the array that holds `value`, if one does.
    pub fn of(&self, value: Value) -> Option<usize> {
        self.indices.get(&value).copied()
    }
}

/// The positions at which each value may still be needed.
struct Lives {
    /// The first and the last position at which it is set. They differ only for a parameter.
    sets: Vec<(u32, u32)>,
    /// Its last use, or the end of a loop that repeats a use without setting the value again.
    last_uses: Vec<u32>,
}

impl Lives {
    fn new(function: &Function, order: &Order) -> Self {
        let positions = (0..function.values.len() as u32).map(|it| order.position(Value(it)));
        let mut sets: Vec<(u32, u32)> = positions.clone().map(|it| (it, it)).collect();
        let mut last_uses: Vec<u32> = positions.collect();
        order.each_block(|block, loops| {
            let (data, end) = (&function[block], order.end(block));
            let body = data
                .body
                .iter()
                .map(|&it| (&function[it].args[..], order.position(it)));
            for (args, position) in body.chain([(data.end.args(), end)]) {
                for &arg in args {
                    let outer = loops.partition_point(|&it| order.start(it) <= order.position(arg));
                    let repeated = loops.get(outer).and_then(|&header| order.loop_at(header));
                    let last = repeated.map_or(position - 1, |span| *span.end());
                    last_uses[arg.index()] = last_uses[arg.index()].max(last);
                }
            }
            for param in data
                .end
                .successors()
                .iter()
                .flat_map(|&it| &function[it].params)
            {
                let (first, last) = sets[param.index()];
                sets[param.index()] = (first.min(end), last.max(end));
            }
        });
        Self { sets, last_uses }
    }

    fn span(&self, value: Value) -> (u32, u32) {
        let (first, last) = self.sets[value.index()];
        (first, last.max(self.last_uses[value.index()]))
    }
}

/// Marks the values that pass from one loop over the items to another, or live while their item waits.
fn saved(
    function: &Function,
    order: &Order,
    kinds: &Kinds,
    loops: &[&ItemLoop],
    lives: &Lives,
) -> Vec<bool> {
    let mut is_saved = vec![false; function.values.len()];
    let mut homes = vec![None; function.values.len()];
    for (index, items) in loops.iter().enumerate() {
        let waits: Vec<u32> = items.waits.iter().map(|it| it.position(order)).collect();
        let mut block = Block::ENTRY;
        for step in &items.steps {
            if let Step::Label(label) = step {
                block = *label;
            }
            for &value in step.results(function) {
                homes[value.index()] = Some(index);
                let (start, end) = lives.span(value);
                // The group may leave such a region, and come back to a use through another entry.
                let may_be_left = items.entries.len() > 1 && end > order.end(block);
                is_saved[value.index()] = may_be_left || any_within(&waits, &(start + 1..=end));
            }
        }
        for wait in &items.waits {
            if let Wait::Repeat(header) | Wait::Poll(header) = *wait {
                (function[header].params.iter()).for_each(|it| is_saved[it.index()] = true);
            }
        }
    }
    for (index, items) in loops.iter().enumerate() {
        for &step in &items.steps {
            let params = step.passed(function, kinds).map(|(param, _)| param);
            for value in step.operands(function, kinds).chain(params) {
                is_saved[value.index()] |=
                    kinds[value] == Kind::Item && homes[value.index()] != Some(index);
            }
        }
    }
    is_saved
}

/// Pairs a loop's parameter with its value for the next round, where the old value is dead by the time of the new
/// one. In one array they need no copy. The keys are the new values.
fn partners(
    function: &Function,
    order: &Order,
    dominators: &Tree,
    is_saved: &[bool],
    lives: &Lives,
) -> FxHashMap<Value, Value> {
    let mut blocks = vec![None; function.values.len()];
    let mut has_partner = vec![false; function.values.len()];
    let mut partners = FxHashMap::default();
    for &block in &order.blocks {
        (function[block].body.iter()).for_each(|it| blocks[it.index()] = Some(block));
        let End::Jump(header, args) = &function[block].end else {
            continue;
        };
        for (&param, &arg) in function[*header].params.iter().zip(args) {
            let is_free = |it: Value| is_saved[it.index()] && !has_partner[it.index()];
            if is_free(param)
                && is_free(arg)
                && blocks[arg.index()].is_some_and(|it| dominators.dominates(*header, it))
                && lives.last_uses[param.index()] < order.position(arg)
            {
                (has_partner[param.index()], has_partner[arg.index()]) = (true, true);
                partners.insert(arg, param);
            }
        }
    }
    partners
}
