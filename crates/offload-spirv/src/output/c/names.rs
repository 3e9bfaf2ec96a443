//! How a value is written, which depends on where in the group's function it is used.

use super::expression::{self, type_name};
use super::plan::{Kind, Plan, slot_stride};
use crate::ir::{Builtin, Interface, Op, Space, Type, Value};

/// A part of the group's function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    /// Outside the loops over the items, or at the start of a run. A linear value is that of the run's first item.
    Outside,
    /// In the loop over a run's items. It has a variable for each value, even if the value is also in an array.
    Run,
    /// The same in a loop with several entries, which uses a value's array in place of a variable.
    RunWithEntries,
    /// In a loop that has waits. It uses arrays likewise, has no runs, and computes a linear value for each use.
    Turn,
}

#[derive(Clone, Copy)]
pub(super) struct Names<'a> {
    pub plan: &'a Plan<'a>,
    pub interface: &'a Interface,
    pub part: Part,
}

impl Names<'_> {
    pub fn within(self, part: Part) -> Self {
        Self { part, ..self }
    }

    /// The index of the running item in its group.
    pub fn item(self) -> &'static str {
        match self.part {
            Part::Run | Part::RunWithEntries => "item + i",
            Part::Outside | Part::Turn => "item",
        }
    }

    /// The running item's element of the array that holds `value`, if one does.
    pub fn element(self, value: Value) -> Option<String> {
        Some(format!(
            "array{}[{}]",
            self.plan.arrays.of(value)?,
            self.item()
        ))
    }

    /// Whether this part keeps `value` in a variable.
    pub fn has_variable(self, value: Value) -> bool {
        self.plan.function[value].ty != Type::Void
            && (self.part == Part::Run || self.plan.arrays.of(value).is_none())
    }

    /// The text that reads `value`. It binds as tightly as a name does.
    pub fn operand(self, value: Value) -> String {
        let (ty, number) = (self.plan.function[value].ty, value.0);
        if let Some(bits) = self.plan.function.constant(value) {
            return expression::constant(ty, bits);
        }
        match (self.plan.kinds[value], self.part) {
            // The kinds limit how deep this goes.
            (Kind::Linear(_), Part::Turn) => {
                format!("(({})({}))", type_name(ty), self.expression(value))
            }
            (Kind::Linear(step), Part::Run | Part::RunWithEntries) if step != 0 => {
                let step = step.cast_unsigned() & ty.mask();
                match ty {
                    Type::Pointer(_) => format!("(v{number} + (i64)({step}ul * i))"),
                    Type::I64 => format!("(v{number} + {step}ul * i)"),
                    _ => format!("(({})(v{number} + {step}u * j))", type_name(ty)),
                }
            }
            _ => match self.element(value) {
                Some(element) if !self.has_variable(value) => element,
                _ => format!("v{number}"),
            },
        }
    }

    /// The text that computes the instruction `value`.
    pub fn expression(self, value: Value) -> String {
        let function = self.plan.function;
        match function[value].op {
            Op::Variable(index) if function[value].ty == Type::Pointer(Space::Shared) => {
                format!("shared{index}")
            }
            Op::Variable(index) => format!("(ptr)&offload_c_variable{index}"),
            Op::Slot(index) if self.plan.kinds.shares_slots => format!("slot{index}"),
            Op::Slot(index) => {
                format!(
                    "slot{index} + item * {}ul",
                    slot_stride(function.slots[index as usize])
                )
            }
            Op::DynamicShared => "group.shared".into(),
            Op::Argument { index, offset } => {
                let offset = self.interface.params[index as usize].offset + offset;
                let address = format!("(group.arguments + {offset})");
                expression::memory(function[value].ty, &address, false)
            }
            Op::Builtin(Builtin::LocalId(axis)) => ["x", "y", "z"][usize::from(axis)].into(),
            Op::Builtin(Builtin::GroupId(axis)) => format!("group.id[{axis}]"),
            Op::Builtin(Builtin::GroupCount(axis)) => format!("group.count[{axis}]"),
            Op::Builtin(Builtin::GroupSize(axis)) => format!("size{axis}"),
            Op::Builtin(Builtin::Lane) => "item & 31".into(),
            _ => {
                let args = function[value].args.iter().map(|&arg| self.operand(arg));
                expression::operation(function, value, &args.collect::<Vec<_>>())
            }
        }
    }

    /// The statement that gives `value` the result of `expression`.
    pub fn assign(self, value: Value, expression: &str) -> String {
        let variable = self.has_variable(value).then(|| format!("v{}", value.0));
        let targets = self.element(value).into_iter().chain(variable);
        targets.map(|it| it + " = ").collect::<String>() + expression + ";"
    }

    /// The statement that sets a block's parameters all at once, each to its argument. A parameter that has an
    /// array is set only there.
    pub fn pass(self, pairs: impl Iterator<Item = (Value, Value)>) -> String {
        let (mut reads, mut writes) = (String::new(), String::new());
        for (param, arg) in pairs.filter(|&(param, arg)| self.plan.needs_copy(param, arg)) {
            let (name, number) = (type_name(self.plan.function[param].ty), param.0);
            let target = self.element(param).unwrap_or_else(|| format!("v{number}"));
            reads += &format!("{name} next{number} = {}; ", self.operand(arg));
            writes += &format!("{target} = next{number}; ");
        }
        match reads.is_empty() {
            true => reads,
            false => format!("{{ {reads}{writes}}} "),
        }
    }
}
