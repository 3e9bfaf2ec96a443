//! One use of a built-in function, with checked ways to reach its operands.

use super::operand::{Number, Operand, Shape};
use crate::Output;
use crate::error::{Result, bail, error};
use crate::ir::{Builder, Op, Type, Value};

/// What an expansion may ask of the reader.
pub(crate) trait Context {
    /// The function that is being built.
    fn code(&mut self) -> &mut Builder;
    fn output(&self) -> &Output;
    /// Calls the library's function `name`, which takes scalars and gives a result of type `result` unless that is `Void`.
    fn call_library(&mut self, name: &str, args: &[Value], result: Type) -> Vec<Value>;
    /// The generic address of a new variable that the group shares.
    fn shared_variable(&mut self, size: u64, align: u32) -> Value;
    /// The generic address of a new constant that holds `bytes`.
    fn constant_bytes(&mut self, bytes: &[u8]) -> Value;
}

/// The lanes of a result.
pub(super) type Expansion = Result<Vec<Value>>;

pub(super) struct Call<'a> {
    pub context: &'a mut dyn Context,
    pub result: Shape,
    pub operands: &'a [Operand],
}

impl<'a> Call<'a> {
    pub fn code(&mut self) -> &mut Builder {
        self.context.code()
    }

    /// The first `N` operands.
    pub fn operands<const N: usize>(&self) -> Result<&'a [Operand; N]> {
        let found = self.operands.len();
        (self.operands.first_chunk())
            .ok_or_else(|| error!(Invalid, "expected {N} operands, and found {found}"))
    }

    /// Removes the first operand, which is a scalar.
    pub fn take(&mut self) -> Result<Value> {
        let [first] = self.operands()?;
        self.operands = &self.operands[1..];
        first.scalar()
    }

    /// Removes the first operand, and gives its bits if it is a constant.
    pub fn take_constant(&mut self) -> Result<Option<u64>> {
        let value = self.take()?;
        Ok(self.code().function.constant(value))
    }

    /// Calls a function of the library that has a result.
    pub fn library(&mut self, name: &str, args: &[Value], ty: Type) -> Value {
        let results = self.context.call_library(name, args, ty);
        // A call that fails has no results, and the reader reports it.
        (results.first().copied()).unwrap_or_else(|| self.code().constant(ty, 0))
    }

    /// Lists the first `N` operands for each of `count` lanes. A scalar operand serves every lane.
    pub fn lanes<const N: usize>(&self, count: usize) -> Result<Vec<[Value; N]>> {
        let operands: &[Operand; N] = self.operands()?;
        let mut lengths = operands.iter().map(|operand| operand.lanes.len());
        if let Some(found) = lengths.find(|length| ![1, count].contains(length)) {
            bail!(
                Invalid,
                "expected an operand of {count} lanes, and found {found}"
            );
        }
        let at = |lane: usize| {
            operands
                .each_ref()
                .map(|one| one.lanes[lane % one.lanes.len()])
        };
        Ok((0..count).map(at).collect())
    }

    /// Computes each lane of the result from that lane of the first `N` operands.
    pub fn each_lane<const N: usize>(
        &mut self,
        mut compute: impl FnMut(&mut Builder, [Value; N]) -> Value,
    ) -> Expansion {
        let lanes = self.lanes(self.result.lanes)?.into_iter();
        Ok(lanes.map(|args| compute(self.code(), args)).collect())
    }

    /// Does the same, but computes with a float in the place of each half.
    pub fn each_float<const N: usize>(
        &mut self,
        mut compute: impl FnMut(&mut Self, [Value; N]) -> Value,
    ) -> Expansion {
        let operands: &[Operand; N] = self.operands()?;
        let mut results = Vec::new();
        for args in self.lanes::<N>(self.result.lanes)? {
            let widened = |index: usize| widen(self.code(), args[index], operands[index].number);
            let args = std::array::from_fn(widened);
            let value = compute(self, args);
            results.push(narrow(self.context.code(), value, self.result.number));
        }
        Ok(results)
    }
}

/// Makes a float of a half, and leaves any other number as it is.
pub(super) fn widen(code: &mut Builder, value: Value, number: Number) -> Value {
    match number {
        Number::Half => code.push(Op::HalfToFloat, Type::F32, &[value]),
        _ => value,
    }
}

/// Undoes [`widen`], and rounds to the nearest.
pub(super) fn narrow(code: &mut Builder, value: Value, number: Number) -> Value {
    match number {
        Number::Half => code.push(Op::FloatToHalf, Type::I16, &[value]),
        _ => value,
    }
}
