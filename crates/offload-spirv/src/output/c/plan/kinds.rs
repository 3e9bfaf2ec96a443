//! Decides for each value whether the group computes it once, or each item for itself.

use super::linear::{self, Limits};
use super::{Order, Regions};
use crate::analysis::Uniformity;
use crate::ir::{End, Function, Op, Slot, Type, Value};
use smallvec::SmallVec;
use std::ops::Index;

/// A linear value is computed again wherever it is needed, so it may take only this many operations.
const MOST_OPERATIONS: u32 = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in super::super) enum Kind {
    /// It is computed once, outside the loops over the items.
    Group,
    /// It depends only on ids and on the group's values, and has this step within a run.
    Linear(i64),
    /// Each item computes it where it stands.
    Item,
}

pub(in super::super) struct Kinds {
    kinds: Vec<Kind>,
    /// The items run to their ends one after another, so they can all use the same private memory.
    pub shares_slots: bool,
}

/// The distance between two items' copies of a slot.
pub(in super::super) fn slot_stride(slot: Slot) -> u64 {
    slot.size.next_multiple_of(slot.align.into())
}

impl Index<Value> for Kinds {
    type Output = Kind;

    fn index(&self, value: Value) -> &Kind {
        &self.kinds[value.index()]
    }
}

impl Kinds {
    /// The kinds in a group that has one item.
    pub(super) fn of_one_item(function: &Function) -> Self {
        Self {
            kinds: vec![Kind::Group; function.values.len()],
            shares_slots: true,
        }
    }

    pub(super) fn new(
        function: &Function,
        order: &Order,
        uniformity: &Uniformity,
        regions: &Regions,
        shares_slots: bool,
    ) -> Self {
        let mut found = Self {
            shares_slots,
            ..Self::of_one_item(function)
        };
        let decides_branch = branch_conditions(function, order);
        let mut operations = vec![0; function.values.len()];
        // If the items share their slots, nothing may make the group end their one loop early.
        let mut must_stay_in_loop = false;
        for &block in &order.blocks {
            for &value in function[block].params.iter().chain(&function[block].body) {
                let (op, args) = (function[value].op, &function[value].args);
                must_stay_in_loop |= shares_slots && op.has_effect();
                let can_be_once = op.is_pure() || !(regions.contains(block) || must_stay_in_loop);
                let is_once = uniformity.is_uniform(value)
                    && can_be_once
                    && args.iter().all(|&arg| found[arg] == Kind::Group);
                if is_once {
                    continue;
                }
                let count = 1 + args.iter().map(|it| operations[it.index()]).sum::<u32>();
                let is_worth_runs =
                    function[value].ty != Type::Bool || decides_branch[value.index()];
                let is_cheap = op.is_pure() && count <= MOST_OPERATIONS;
                found.kinds[value.index()] = match found.step(function, value) {
                    Some((step, _)) if is_cheap && is_worth_runs => {
                        operations[value.index()] = count;
                        Kind::Linear(step)
                    }
                    _ => Kind::Item,
                };
            }
        }
        found
    }

    /// Whether `value` is the same for all items of a run.
    pub(super) fn is_constant_in_run(&self, value: Value) -> bool {
        matches!(self[value], Kind::Group | Kind::Linear(0))
    }

    /// The step that the pure instruction `value` has if it is linear, and what that asks of a run.
    pub(super) fn step(&self, function: &Function, value: Value) -> Option<(i64, Limits)> {
        if let Op::Slot(index) = function[value].op {
            let stride = slot_stride(function.slots[index as usize]).cast_signed();
            return Some((if self.shares_slots { 0 } else { stride }, Limits::new()));
        }
        let steps = function[value].args.iter().map(|&arg| match self[arg] {
            Kind::Group => Some(0),
            Kind::Linear(step) => Some(step),
            Kind::Item => None,
        });
        linear::step(
            function,
            value,
            &steps.collect::<Option<SmallVec<[_; 3]>>>()?,
        )
    }
}

/// Marks the conditions of branches, and the `Bool`s that they are made of.
fn branch_conditions(function: &Function, order: &Order) -> Vec<bool> {
    let mut decides_branch = vec![false; function.values.len()];
    for &block in order.blocks.iter().rev() {
        if let End::Branch(condition, _) = function[block].end {
            decides_branch[condition.index()] = true;
        }
        for &value in function[block].body.iter().rev() {
            if decides_branch[value.index()] && function[value].ty == Type::Bool {
                (function[value].args.iter()).for_each(|it| decides_branch[it.index()] = true);
            }
        }
    }
    decides_branch
}
