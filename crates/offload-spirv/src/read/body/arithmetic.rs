//! Arithmetic, comparisons and conversions, which work lane by lane.

use super::{Body, Parts};
use crate::builtins::{self, Context, Conversion, Number};
use crate::error::{Result, bail};
use crate::ir::Sign::{Signed, Unsigned};
use crate::ir::{FloatTest, Op, Rounding, Sign, Type, Value};
use crate::read::decorations::Decorations;
use crate::read::operators::{Operator, Takes};
use offload_image::spirv_framing::Instruction;
use rspirv::spirv::{FPRoundingMode, Op as Spirv};

fn kind_of(number: Number) -> Takes {
    match number {
        Number::Bool => Takes::Bools,
        Number::Integer(_) => Takes::Integers,
        Number::Half | Number::Float | Number::Double => Takes::Floats,
        Number::Pointer => Takes::Pointers,
    }
}

impl Body<'_, '_> {
    /// The result of `it`, if it is an instruction of this topic.
    pub(super) fn arithmetic(&mut self, op: Spirv, it: &Instruction) -> Result<Option<Parts>> {
        if let Some(operator) = Operator::of(op) {
            let decorations = self.source.decorations(it.word(1));
            let apply =
                |body: &mut Self, number, both| body.apply(operator, number, both, &decorations);
            return self.each_pair(it, operator.takes, apply).map(Some);
        }
        use Takes::{Bools, Floats, Integers};
        Ok(Some(match op {
            Spirv::LogicalNot => self.each(it, Bools, |body, _, value| Ok(body.code.not(value)))?,
            Spirv::Not | Spirv::SNegate => self.each(it, Integers, |body, number, value| {
                let (op, left) = if op == Spirv::Not {
                    (Op::Xor, u64::MAX)
                } else {
                    (Op::Sub, 0)
                };
                let left = body.code.constant(number.ty(), left);
                let result = body.code.binary(op, left, value);
                Ok(body.without_upper_bits(number, result))
            })?,
            Spirv::FNegate => self.each(it, Floats, |body, number, value| {
                Ok(match number {
                    Number::Half => body.code.with_constant(Op::Xor, value, 0x8000),
                    _ => body.code.unary(Op::FloatNegate, value),
                })
            })?,
            Spirv::SMod => self.each_pair(it, Integers, Self::signed_modulo)?,
            Spirv::FRem | Spirv::FMod => self.each_pair(it, Floats, |body, number, both| {
                body.float_remainder(number, both, op == Spirv::FMod)
            })?,
            Spirv::ConvertFToU => {
                self.convert(it, [Floats, Integers], [Signed, Unsigned], false)?
            }
            Spirv::ConvertFToS => self.convert(it, [Floats, Integers], [Signed, Signed], false)?,
            Spirv::ConvertUToF => {
                self.convert(it, [Integers, Floats], [Unsigned, Signed], false)?
            }
            Spirv::ConvertSToF => self.convert(it, [Integers, Floats], [Signed, Signed], false)?,
            Spirv::FConvert => self.convert(it, [Floats; 2], [Signed; 2], false)?,
            Spirv::UConvert => self.convert(it, [Integers; 2], [Unsigned; 2], false)?,
            Spirv::SConvert => self.convert(it, [Integers; 2], [Signed; 2], false)?,
            Spirv::SatConvertSToU => self.convert(it, [Integers; 2], [Signed, Unsigned], true)?,
            Spirv::SatConvertUToS => self.convert(it, [Integers; 2], [Unsigned, Signed], true)?,
            _ => return Ok(None),
        }))
    }

    fn lanes_of_kind(&mut self, id: u32, expected: Takes) -> Result<(Number, Parts)> {
        let (number, lanes) = self.lanes(id)?;
        if kind_of(number) != expected {
            bail!(
                Invalid,
                "it does not take an operand of the type {number:?}"
            );
        }
        Ok((number, lanes))
    }

    fn each(
        &mut self,
        it: &Instruction,
        takes: Takes,
        mut apply: impl FnMut(&mut Self, Number, Value) -> Result<Value>,
    ) -> Result<Parts> {
        let (number, lanes) = self.lanes_of_kind(it.word(2), takes)?;
        lanes
            .into_iter()
            .map(|lane| apply(self, number, lane))
            .collect()
    }

    fn each_pair(
        &mut self,
        it: &Instruction,
        takes: Takes,
        mut apply: impl FnMut(&mut Self, Number, [Value; 2]) -> Result<Value>,
    ) -> Result<Parts> {
        let (number, left) = self.lanes_of_kind(it.word(2), takes)?;
        let (_, right) = self.lanes_of_kind(it.word(3), takes)?;
        if left.len() != right.len() {
            bail!(
                Invalid,
                "its operands have {} and {} lanes",
                left.len(),
                right.len()
            );
        }
        let pairs = left.into_iter().zip(right);
        pairs
            .map(|(left, right)| apply(self, number, [left, right]))
            .collect()
    }

    /// Fills the bits that an integer of an odd width does not use as `sign` asks.
    pub(super) fn with_upper_bits(
        &mut self,
        number: Number,
        value: Value,
        sign: Sign,
    ) -> Result<Value> {
        let Number::Integer(bits) = number else {
            bail!(Invalid, "an integer is expected, not {number:?}");
        };
        let unused = u64::from(number.ty().bits() - bits);
        if unused == 0 || sign == Unsigned {
            return Ok(value);
        }
        let high = self.code.with_constant(Op::ShiftLeft, value, unused);
        Ok(self
            .code
            .with_constant(Op::ShiftRight(Signed), high, unused))
    }

    /// Clears those bits.
    pub(super) fn without_upper_bits(&mut self, number: Number, value: Value) -> Value {
        match number {
            Number::Integer(bits) if bits < self.code.ty(value).bits() => {
                self.code
                    .with_constant(Op::And, value, u64::MAX >> (64 - bits))
            }
            _ => value,
        }
    }

    /// The value in a type on which the IR has arithmetic. A float holds the sum, difference, product or quotient
    /// of two halves so exactly that rounding it again is harmless.
    fn computable(&mut self, number: Number, value: Value, sign: Sign) -> Result<Value> {
        Ok(match number {
            Number::Integer(_) => self.with_upper_bits(number, value, sign)?,
            Number::Half => self.code.push(Op::HalfToFloat, Type::F32, &[value]),
            Number::Pointer => self.code.bits(value),
            _ => value,
        })
    }

    /// Undoes `computable` for a result.
    fn stored(&mut self, number: Number, result: Value) -> Value {
        match (number, self.code.ty(result)) {
            (Number::Half, Type::F32) => self.code.push(Op::FloatToHalf, Type::I16, &[result]),
            _ => self.without_upper_bits(number, result),
        }
    }

    fn apply(
        &mut self,
        operator: Operator,
        number: Number,
        [left, right]: [Value; 2],
        decorations: &Decorations,
    ) -> Result<Value> {
        let mut args = [self.computable(number, left, operator.sign())?, right];
        args[1] = match operator.op {
            Op::ShiftLeft | Op::ShiftRight(_) => self.code.resize(right, number.ty(), Unsigned),
            _ => self.computable(number, right, operator.sign())?,
        };
        args.rotate_left(operator.is_swapped.into());
        let may_contract = decorations.may_contract && number != Number::Half;
        if let Some(fused) = may_contract.then(|| self.fuse(operator.op, args)).flatten() {
            return Ok(fused);
        }
        let result = self.code.binary(operator.op, args[0], args[1]);
        if may_contract && operator.op == Op::FloatMul {
            self.contractible.insert(result);
        }
        self.code.function[result].no_signed_wrap = decorations.no_signed_wrap
            && number == Number::Integer(number.ty().bits())
            && matches!(operator.op, Op::Add | Op::Sub | Op::Mul | Op::ShiftLeft);
        Ok(match operator.is_negated {
            true => self.code.not(result),
            false => self.stored(number, result),
        })
    }

    /// Makes one operation of a sum and of the product that it takes.
    fn fuse(&mut self, op: Op, args: [Value; 2]) -> Option<Value> {
        let is_sum = matches!(op, Op::FloatAdd | Op::FloatSub);
        let place = args
            .iter()
            .position(|it| is_sum && self.contractible.contains(it))?;
        let factors = &self.code.function[args[place]].args;
        let mut fused = [factors[0], factors[1], args[1 - place]];
        if op == Op::FloatSub {
            let subtracted = &mut fused[if place == 0 { 2 } else { 0 }];
            *subtracted = self.code.unary(Op::FloatNegate, *subtracted);
        }
        Some(self.code.push(Op::MulAdd, self.code.ty(args[0]), &fused))
    }

    /// The remainder that has the divisor's sign.
    fn signed_modulo(&mut self, number: Number, [left, right]: [Value; 2]) -> Result<Value> {
        let left = self.computable(number, left, Signed)?;
        let right = self.computable(number, right, Signed)?;
        let remainder = self.code.binary(Op::Rem(Signed), left, right);
        let is_left = self.code.with_constant(Op::NotEqual, remainder, 0);
        let result = self.with_divisors_sign(Op::Add, is_left, remainder, right);
        Ok(self.stored(number, result))
    }

    fn float_remainder(
        &mut self,
        number: Number,
        [left, right]: [Value; 2],
        has_divisors_sign: bool,
    ) -> Result<Value> {
        let left = self.computable(number, left, Signed)?;
        let right = self.computable(number, right, Signed)?;
        let ty = self.code.ty(left);
        let name = if ty == Type::F32 {
            "offload_fmodf"
        } else {
            "offload_fmod"
        };
        let results = self.call_library(name, &[left, right], ty);
        let mut result = self.checked(Ok(results))?[0];
        if has_divisors_sign {
            let is_left =
                self.code
                    .with_constant(Op::FloatCompare(FloatTest::Different), result, 0);
            result = self.with_divisors_sign(Op::FloatAdd, is_left, result, right);
        }
        Ok(self.stored(number, result))
    }

    /// Adds the divisor to a remainder of the other sign, if `is_left` says that it is not 0.
    fn with_divisors_sign(
        &mut self,
        add: Op,
        is_left: Value,
        remainder: Value,
        divisor: Value,
    ) -> Value {
        let code = &mut self.code;
        let [left, right] = [remainder, divisor].map(|value| code.bits(value));
        let signs = code.binary(Op::Xor, left, right);
        let differ = code.with_constant(Op::Less(Signed), signs, 0);
        let is_wrong = code.binary(Op::And, differ, is_left);
        let sum = code.binary(add, remainder, divisor);
        code.select(is_wrong, sum, remainder)
    }

    fn convert(
        &mut self,
        it: &Instruction,
        kinds: [Takes; 2],
        [from_sign, to_sign]: [Sign; 2],
        saturates: bool,
    ) -> Result<Parts> {
        let (to, decorations) = (
            self.result_shape(it)?.number,
            self.source.decorations(it.word(1)),
        );
        if kind_of(to) != kinds[1] {
            bail!(Invalid, "it cannot give a result of the type {to:?}");
        }
        let rounding = decorations.rounding.map(|mode| match mode {
            FPRoundingMode::RTE => Rounding::Nearest,
            FPRoundingMode::RTZ => Rounding::TowardsZero,
            FPRoundingMode::RTP => Rounding::Up,
            FPRoundingMode::RTN => Rounding::Down,
        });
        let saturates = saturates || decorations.saturates;
        self.each(it, kinds[0], |body, from, value| {
            let how = Conversion {
                from,
                to,
                from_sign,
                to_sign,
                rounding,
                saturates,
            };
            Ok(builtins::convert(&mut body.code, value, how))
        })
    }
}
