//! Atomics. Those that the IR lacks, and all on numbers narrower than a word, are loops around a compare-and-exchange.

use super::barrier::Order;
use super::call::{Call, Expansion, narrow, widen};
use super::operand::Number;
use crate::error::{Result, bail};
use crate::ir::Sign::{Signed, Unsigned};
use crate::ir::{Atomic, Builder, Op, Scope, Type, Value};
use rspirv::spirv;

/// What an atomic instruction does to memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Change {
    /// It has the operands of this operation of the IR.
    Direct(Atomic),
    /// It does this operation of the IR with these bits as its value.
    With(Atomic, u64),
    Subtract,
    /// It applies this operation on floats.
    Float(Op),
}

impl Change {
    pub fn of(op: spirv::Op) -> Option<Self> {
        use spirv::Op::*;
        Some(match op {
            AtomicLoad => Self::Direct(Atomic::Load),
            AtomicStore => Self::Direct(Atomic::Store),
            AtomicExchange => Self::Direct(Atomic::Exchange),
            AtomicCompareExchange | AtomicCompareExchangeWeak => {
                Self::Direct(Atomic::CompareExchange)
            }
            AtomicIAdd => Self::Direct(Atomic::Add),
            AtomicSMin => Self::Direct(Atomic::Min(Signed)),
            AtomicUMin => Self::Direct(Atomic::Min(Unsigned)),
            AtomicSMax => Self::Direct(Atomic::Max(Signed)),
            AtomicUMax => Self::Direct(Atomic::Max(Unsigned)),
            AtomicAnd => Self::Direct(Atomic::And),
            AtomicOr => Self::Direct(Atomic::Or),
            AtomicXor => Self::Direct(Atomic::Xor),
            AtomicIIncrement => Self::With(Atomic::Add, 1),
            AtomicIDecrement => Self::With(Atomic::Add, u64::MAX),
            AtomicFlagTestAndSet => Self::With(Atomic::Exchange, 1),
            AtomicFlagClear => Self::With(Atomic::Store, 0),
            AtomicISub => Self::Subtract,
            AtomicFAddEXT => Self::Float(Op::FloatAdd),
            AtomicFMinEXT => Self::Float(Op::FloatMin),
            AtomicFMaxEXT => Self::Float(Op::FloatMax),
            _ => return None,
        })
    }
}

/// Expands `op` if it is atomic.
pub(super) fn instruction(call: &mut Call, op: spirv::Op) -> Option<Expansion> {
    Change::of(op).map(|change| {
        let (pointer, mut order) = (call.take()?, Order::take(call)?);
        let mut values = Vec::new();
        if change == Change::Direct(Atomic::CompareExchange) {
            order.take_semantics(call)?;
            // SPIR-V has the new value before the expected one.
            values.extend(call.operands.iter().rev().cloned());
        } else {
            values.extend_from_slice(call.operands);
        }
        let (context, result) = (&mut *call.context, call.result);
        expand(
            &mut Call {
                context,
                result,
                operands: &values,
            },
            change,
            pointer,
            order,
        )
    })
}

/// Makes `change` at `pointer`. The operands of `call` are only the values, in the order of the IR.
pub(super) fn expand(call: &mut Call, change: Change, pointer: Value, order: Order) -> Expansion {
    let result = call.result;
    let is_flag = result.number == Number::Bool || result.lanes == 0;
    let number = match call.operands.first() {
        Some(value) => value.number,
        None if is_flag => Number::Integer(32),
        None => result.number,
    };
    let values = call.operands.iter().map(|value| value.scalar());
    let (values, code) = (values.collect::<Result<Vec<_>>>()?, call.code());
    // Compilers give the atomics of OpenCL 1.2 the scope of a group, but programs use them across groups.
    let scope = if order.scope == Scope::System {
        Scope::System
    } else {
        Scope::Device
    };
    let ty = number.ty().as_integer();
    let place = Place { pointer, scope, ty };

    if change != Change::Direct(Atomic::Load) || order.is_sequential() {
        order.release(code);
    }
    let old = match (change, &values[..]) {
        (Change::Direct(atomic), _) => {
            let values: Vec<Value> = values.iter().map(|&value| code.bits(value)).collect();
            place.apply(code, atomic, &values)?
        }
        (Change::With(atomic, bits), []) => {
            let value = code.constant(ty, bits);
            place.apply(code, atomic, &[value])?
        }
        (Change::Subtract, &[value]) => {
            let negated = code.negate(value);
            place.apply(code, Atomic::Add, &[negated])?
        }
        (Change::Float(Op::FloatAdd), &[value]) if number != Number::Half => code.push(
            Op::Atomic(Atomic::FloatAdd, scope),
            number.ty(),
            &[pointer, value],
        ),
        (Change::Float(op), &[value]) => place.update(code, |code, old| {
            let old = code.bitcast(old, number.ty());
            let [old, value] = [old, value].map(|one| widen(code, one, number));
            let new = code.binary(op, old, value);
            let new = narrow(code, new, number);
            code.bits(new)
        }),
        _ => bail!(Invalid, "it cannot take {} values", values.len()),
    };
    if result.lanes == 0 {
        return Ok(Vec::new());
    }
    order.acquire(code);
    Ok(vec![match result.number {
        Number::Bool => code.with_constant(Op::NotEqual, old, 0),
        _ => code.bitcast(old, number.ty()),
    }])
}

/// An integer in memory.
#[derive(Clone, Copy)]
struct Place {
    pointer: Value,
    scope: Scope,
    ty: Type,
}

impl Place {
    /// Does an operation of the IR on an integer of any width.
    fn apply(self, code: &mut Builder, atomic: Atomic, values: &[Value]) -> Result<Value> {
        if self.ty.bits() >= 32 {
            return Ok(self.push(code, atomic, values));
        }
        let mut binary = |op, value| self.update(code, |code, old| code.binary(op, old, value));
        Ok(match (atomic, values) {
            (Atomic::Add, &[value]) => binary(Op::Add, value),
            (Atomic::Min(sign), &[value]) => binary(Op::Min(sign), value),
            (Atomic::Max(sign), &[value]) => binary(Op::Max(sign), value),
            (Atomic::And, &[value]) => binary(Op::And, value),
            (Atomic::Or, &[value]) => binary(Op::Or, value),
            (Atomic::Xor, &[value]) => binary(Op::Xor, value),
            (Atomic::Store | Atomic::Exchange, &[value]) => self.update(code, |_, _| value),
            (Atomic::CompareExchange, &[expected, value]) => self.update(code, |code, old| {
                let is_expected = code.binary(Op::Equal, old, expected);
                code.select(is_expected, value, old)
            }),
            (Atomic::Load, []) => {
                let (word, shift) = self.word(code);
                let whole = word.push(code, atomic, &[]);
                self.part_of(code, whole, shift)
            }
            _ => bail!(Invalid, "it cannot take {} values", values.len()),
        })
    }

    fn push(self, code: &mut Builder, atomic: Atomic, values: &[Value]) -> Value {
        let ty = if atomic == Atomic::Store {
            Type::Void
        } else {
            self.ty
        };
        let args = [&[self.pointer], values].concat();
        code.push(Op::Atomic(atomic, self.scope), ty, &args)
    }

    /// Replaces the integer by what `new` makes of it, and gives the earlier one.
    fn update(self, code: &mut Builder, new: impl FnOnce(&mut Builder, Value) -> Value) -> Value {
        if self.ty.bits() >= 32 {
            return self.update_whole(code, new);
        }
        let (word, shift) = self.word(code);
        let whole = word.update_whole(code, |code, whole| {
            let old = self.part_of(code, whole, shift);
            let new = new(code, old);
            let changed = code.binary(Op::Xor, old, new);
            let changed = code.resize(changed, word.ty, Unsigned);
            let changed = code.binary(Op::ShiftLeft, changed, shift);
            code.binary(Op::Xor, whole, changed)
        });
        self.part_of(code, whole, shift)
    }

    fn update_whole(
        self,
        code: &mut Builder,
        new: impl FnOnce(&mut Builder, Value) -> Value,
    ) -> Value {
        let start = [
            self.push(code, Atomic::Load, &[]),
            code.constant(Type::Bool, 1),
        ];
        let attempt = |code: &mut Builder, [expected, _]: [Value; 2]| {
            let new = new(code, expected);
            let found = self.push(code, Atomic::CompareExchange, &[expected, new]);
            [found, code.binary(Op::NotEqual, found, expected)]
        };
        code.repeat_while(start, |_, [_, has_failed]| has_failed, attempt)[0]
    }

    /// The word that holds a narrow integer, and the bit at which that starts.
    fn word(self, code: &mut Builder) -> (Self, Value) {
        let address = code.bits(self.pointer);
        let byte = code.with_constant(Op::And, address, 3);
        let back = code.negate(byte);
        let (pointer, ty) = (code.binary(Op::Offset, self.pointer, back), Type::I32);
        let byte = code.resize(byte, ty, Unsigned);
        (
            Self {
                pointer,
                ty,
                ..self
            },
            code.with_constant(Op::Mul, byte, 8),
        )
    }

    fn part_of(self, code: &mut Builder, word: Value, shift: Value) -> Value {
        let low = code.binary(Op::ShiftRight(Unsigned), word, shift);
        code.resize(low, self.ty, Unsigned)
    }
}
