//! Building vectors and structs, taking them apart, and reading their bits as another type.

use super::{Body, Parts};
use crate::builtins::Number;
use crate::error::{Result, bail, error};
use crate::ir::{Op, Sign, Type, Value};
use offload_image::spirv_framing::Instruction;
use rspirv::spirv::Op as Spirv;
use std::ops::Range;

impl Body<'_, '_> {
    /// The result of `it`, if it is an instruction of this topic.
    pub(super) fn composite(&mut self, op: Spirv, it: &Instruction) -> Result<Option<Parts>> {
        Ok(Some(match op {
            Spirv::CopyObject | Spirv::CopyLogical | Spirv::ArithmeticFenceEXT => {
                self.get(it.word(2))?.parts
            }
            Spirv::CompositeConstruct => {
                let mut parts = Parts::new();
                for id in it.words_from(2) {
                    parts.extend(self.get(id)?.parts);
                }
                parts
            }
            Spirv::CompositeExtract => {
                let whole = self.get(it.word(2))?;
                whole.parts[self.scalars_at(whole.ty, it.words_from(3))?].into()
            }
            Spirv::CompositeInsert => {
                let (part, mut whole) = (self.get(it.word(2))?, self.get(it.word(3))?);
                let place = self.scalars_at(whole.ty, it.words_from(4))?;
                if place.len() != part.parts.len() {
                    bail!(Invalid, "the inserted value has the wrong type");
                }
                whole.parts[place].copy_from_slice(&part.parts);
                whole.parts
            }
            Spirv::VectorShuffle => self.shuffle(it)?,
            Spirv::VectorExtractDynamic => {
                let (lanes, index) = (self.lanes(it.word(2))?.1, self.scalar(it.word(3))?.1);
                let numbered = (0..).zip(lanes);
                let last = numbered.reduce(|(_, found), (place, lane)| {
                    (place, self.if_index(index, place, lane, found))
                });
                last.map(|(_, found)| found).into_iter().collect()
            }
            Spirv::VectorInsertDynamic => {
                let (lanes, new) = (self.lanes(it.word(2))?.1, self.scalar(it.word(3))?.1);
                let index = self.scalar(it.word(4))?.1;
                (0..)
                    .zip(lanes)
                    .map(|(place, lane)| self.if_index(index, place, new, lane))
                    .collect()
            }
            Spirv::Select => {
                let conditions = self.lanes(it.word(2))?.1;
                let (yes, no) = (self.get(it.word(3))?.parts, self.get(it.word(4))?.parts);
                if yes.len() != no.len() || ![1, yes.len()].contains(&conditions.len()) {
                    bail!(Invalid, "its operands have different numbers of lanes");
                }
                let each = conditions.iter().cycle().zip(yes.into_iter().zip(no));
                each.map(|(&condition, (yes, no))| self.code.select(condition, yes, no))
                    .collect()
            }
            Spirv::Bitcast => self.bitcast(it)?,
            _ => return Ok(None),
        }))
    }

    fn if_index(&mut self, index: Value, place: u64, then: Value, otherwise: Value) -> Value {
        let is_it = self.code.with_constant(Op::Equal, index, place);
        self.code.select(is_it, then, otherwise)
    }

    /// Which scalars of a value of type `ty` belong to the part that `path` leads to.
    fn scalars_at(&self, mut ty: u32, path: impl Iterator<Item = u32>) -> Result<Range<usize>> {
        let mut start = 0;
        for index in path {
            let member = self.source.types.member(ty, index.into())?;
            (ty, start) = (member.ty, start + member.first_scalar as usize);
        }
        Ok(start..start + self.source.types.get(ty)?.scalars as usize)
    }

    fn shuffle(&mut self, it: &Instruction) -> Result<Parts> {
        let (number, mut lanes) = self.lanes(it.word(2))?;
        lanes.extend(self.lanes(it.word(3))?.1);
        let lane = |index: u32| match index {
            u32::MAX => Ok(self.code.constant(number.ty(), 0)),
            _ => (lanes.get(index as usize).copied())
                .ok_or_else(|| error!(Invalid, "there is no lane {index}")),
        };
        it.words_from(4).map(lane).collect()
    }

    fn bitcast(&mut self, it: &Instruction) -> Result<Parts> {
        let ((from, lanes), to) = (self.lanes(it.word(2))?, self.result_shape(it)?);
        let width = |number: Number| match number {
            Number::Integer(bits) => bits as usize,
            _ => number.ty().bits() as usize,
        };
        let (from_bits, to_bits) = (width(from), width(to.number));
        if from_bits * lanes.len() != to_bits * to.lanes
            || from == Number::Bool
            || to.number == Number::Bool
        {
            bail!(
                Invalid,
                "its operand and its result are not numbers of one size"
            );
        }
        let ty = to.number.ty();
        if from_bits == to_bits {
            return Ok(lanes
                .iter()
                .map(|&lane| self.code.bitcast(lane, ty))
                .collect());
        }
        // Each new lane collects the bits of the old lanes that it overlaps.
        let wide = Type::integer(from_bits.max(to_bits).div_ceil(8) as u64);
        let new_lane = |index: usize| {
            let (start, mut found) = (index * to_bits, self.code.constant(wide, 0));
            for old in start / from_bits..(start + to_bits).div_ceil(from_bits) {
                let bits = self.code.bits(lanes[old]);
                let bits = self.code.resize(bits, wide, Sign::Unsigned);
                let op = if old * from_bits < start {
                    Op::ShiftRight(Sign::Unsigned)
                } else {
                    Op::ShiftLeft
                };
                let placed =
                    self.code
                        .with_constant(op, bits, start.abs_diff(old * from_bits) as u64);
                found = self.code.binary(Op::Or, found, placed);
            }
            let bits = self.code.resize(found, ty.as_integer(), Sign::Unsigned);
            let bits = self.without_upper_bits(to.number, bits);
            self.code.bitcast(bits, ty)
        };
        Ok((0..to.lanes).map(new_lane).collect())
    }
}
