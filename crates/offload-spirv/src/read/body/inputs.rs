//! The built-in variables, such as the item's id.

use super::memory::Place;
use super::{Body, Parts, Typed};
use crate::builtins::Number;
use crate::error::{Result, bail};
use crate::ir::{Access, Builder, Builtin, Op, Sign, Type, Value};
use crate::read::types::lacking;
use rspirv::spirv::BuiltIn;

impl Body<'_, '_> {
    /// Makes a private variable that holds the built-in one, so that any way of reading it works.
    pub(super) fn input_variable(&mut self, id: u32, builtin: BuiltIn) -> Result<Value> {
        let (ty, _) = self.source.variable(&self.source.variables[&id])?;
        let (shape, layout) = (self.source.types.shape(ty)?, self.source.types.get(ty)?);
        if !matches!(shape.number, Number::Integer(32 | 64)) || shape.lanes > 4 {
            bail!(
                Invalid,
                "the built-in variable {builtin:?} has the wrong type"
            );
        }
        let lane = |index: usize| {
            let value = input(&mut self.code, builtin, index as u8)?;
            Ok(self.code.resize(value, shape.number.ty(), Sign::Unsigned))
        };
        let parts: Parts = (0..shape.lanes).map(lane).collect::<Result<_>>()?;
        let pointer = self.code.slot(layout.size, layout.align);
        let access = Access::aligned(layout.align);
        self.store(Place { pointer, access }, &Typed { ty, parts })?;
        Ok(pointer)
    }
}

/// The lane `index` of a built-in variable, as an `I32` or `I64`.
fn input(code: &mut Builder, builtin: BuiltIn, index: u8) -> Result<Value> {
    let axis = index.min(2);
    Ok(match builtin {
        BuiltIn::LocalInvocationId => code.builtin(Builtin::LocalId(axis)),
        BuiltIn::WorkgroupId => code.builtin(Builtin::GroupId(axis)),
        BuiltIn::WorkgroupSize | BuiltIn::EnqueuedWorkgroupSize => {
            code.builtin(Builtin::GroupSize(axis))
        }
        BuiltIn::NumWorkgroups => code.builtin(Builtin::GroupCount(axis)),
        BuiltIn::GlobalInvocationId => global_id(code, axis),
        BuiltIn::GlobalSize => items_in_groups(code, Builtin::GroupCount(axis), axis),
        BuiltIn::GlobalOffset => code.constant(Type::I32, 0),
        BuiltIn::LocalInvocationIndex => code.local_index(),
        BuiltIn::GlobalLinearId => [1, 0].into_iter().fold(global_id(code, 2), |index, axis| {
            let size = items_in_groups(code, Builtin::GroupCount(axis), axis);
            let (earlier, id) = (code.binary(Op::Mul, index, size), global_id(code, axis));
            code.binary(Op::Add, earlier, id)
        }),
        // A launch here always has three axes, so this counts up to the last that has several items.
        BuiltIn::WorkDim => [1, 2]
            .into_iter()
            .fold(code.constant(Type::I32, 1), |count, axis| {
                let size = items_in_groups(code, Builtin::GroupCount(axis), axis);
                let is_unused = code.with_constant(Op::Equal, size, 1);
                let with_it = code.constant(Type::I32, u64::from(axis) + 1);
                code.select(is_unused, count, with_it)
            }),
        BuiltIn::SubgroupLocalInvocationId => code.builtin(Builtin::Lane),
        BuiltIn::SubgroupId => code.builtin(Builtin::SubgroupId),
        BuiltIn::SubgroupMaxSize => code.builtin(Builtin::SubgroupSize),
        BuiltIn::SubgroupSize => {
            let (size, id) = (
                code.builtin(Builtin::SubgroupSize),
                code.builtin(Builtin::SubgroupId),
            );
            let (items, earlier) = (code.group_items(), code.binary(Op::Mul, id, size));
            let left = code.binary(Op::Sub, items, earlier);
            code.binary(Op::Min(Sign::Unsigned), left, size)
        }
        BuiltIn::NumSubgroups | BuiltIn::NumEnqueuedSubgroups => {
            let (items, size) = (code.group_items(), code.builtin(Builtin::SubgroupSize));
            let last = code.with_constant(Op::Sub, items, 1);
            let whole = code.binary(Op::Div(Sign::Unsigned), last, size);
            code.with_constant(Op::Add, whole, 1)
        }
        _ => return mask_word(code, builtin, index),
    })
}

fn wide(code: &mut Builder, builtin: Builtin) -> Value {
    let value = code.builtin(builtin);
    code.resize(value, Type::I64, Sign::Unsigned)
}

/// The items along `axis` in so many `groups`.
fn items_in_groups(code: &mut Builder, groups: Builtin, axis: u8) -> Value {
    let (groups, size) = (wide(code, groups), wide(code, Builtin::GroupSize(axis)));
    code.binary(Op::Mul, groups, size)
}

fn global_id(code: &mut Builder, axis: u8) -> Value {
    let first = items_in_groups(code, Builtin::GroupId(axis), axis);
    let local = wide(code, Builtin::LocalId(axis));
    code.binary(Op::Add, first, local)
}

/// The word `index` of a set of lanes, such as those below the item's own.
fn mask_word(code: &mut Builder, builtin: BuiltIn, index: u8) -> Result<Value> {
    let (one, lane) = (code.constant(Type::I64, 1), wide(code, Builtin::Lane));
    let own = code.binary(Op::ShiftLeft, one, lane);
    let below = code.binary(Op::Sub, own, one);
    let up_to = code.binary(Op::Or, own, below);
    let (bits, size) = (
        code.constant(Type::I64, 64),
        wide(code, Builtin::SubgroupSize),
    );
    let (ones, unused) = (
        code.constant(Type::I64, u64::MAX),
        code.binary(Op::Sub, bits, size),
    );
    let all = code.binary(Op::ShiftRight(Sign::Unsigned), ones, unused);
    let mask = match builtin {
        BuiltIn::SubgroupEqMask => own,
        BuiltIn::SubgroupLtMask => below,
        BuiltIn::SubgroupLeMask => up_to,
        BuiltIn::SubgroupGeMask => code.binary(Op::Xor, all, below),
        BuiltIn::SubgroupGtMask => code.binary(Op::Xor, all, up_to),
        _ => return Err(lacking(&format!("the built-in variable {builtin:?}"))),
    };
    Ok(match index {
        0 | 1 => code.with_constant(Op::ShiftRight(Sign::Unsigned), mask, 32 * u64::from(index)),
        _ => code.constant(Type::I32, 0),
    })
}
