//! Turns one pure instruction into a simpler one, or finds that it has been computed before.

use crate::analysis::{Tree, low_zeros};
use crate::ir::Sign::{Signed, Unsigned};
use crate::ir::{Block, Function, Instruction, Op, Type, Value, fold};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How far a rule looks into its operands' operands, and how many rules may follow from one.
const DEPTH: u32 = 6;

/// Appends simplified instructions to a block.
pub(super) struct Emitter<'a> {
    pub function: &'a mut Function,
    pub block: Block,
    dominators: &'a Tree,
    known: FxHashMap<Instruction, (Value, Block)>,
    depth: u32,
}

impl<'a> Emitter<'a> {
    pub fn new(dominators: &'a Tree, function: &'a mut Function) -> Self {
        let known = FxHashMap::with_capacity_and_hasher(function.values.len(), Default::default());
        Self {
            function,
            block: Block::ENTRY,
            dominators,
            known,
            depth: 0,
        }
    }

    /// The one value that stands for all constants like this one. Any other value stays.
    pub fn canonical(&mut self, value: Value) -> Value {
        match self.function.constant(value) {
            Some(_) => {
                self.known
                    .entry(self.function[value].clone())
                    .or_insert((value, Block::ENTRY))
                    .0
            }
            None => value,
        }
    }

    /// Appends the instruction `value`, or gives another value that is equal to it.
    pub fn keep_or_replace(&mut self, value: Value) -> Value {
        let mut instruction = self.function[value].clone();
        if instruction.op.is_pure() {
            instruction
                .args
                .iter_mut()
                .for_each(|arg| *arg = self.canonical(*arg));
            let commutes = matches!(
                instruction.op,
                Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Equal | Op::NotEqual
            );
            if commutes && self.bits(instruction.args[0]).is_some() {
                instruction.args.swap(0, 1);
            }
            self.depth += 1;
            let simpler = (self.depth <= 2 * DEPTH).then(|| self.simpler(&instruction));
            self.depth -= 1;
            if let Some(Some(simpler)) = simpler {
                return simpler;
            }
            let known = self
                .known
                .entry(instruction.clone())
                .or_insert((value, self.block));
            if known.0 != value && self.dominators.dominates(known.1, self.block) {
                return known.0;
            }
            *known = (value, self.block);
            self.function[value] = instruction;
        }
        self.function[self.block].body.push(value);
        value
    }

    fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.function.add(Instruction::new(op, ty, args));
        self.keep_or_replace(value)
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let value = self.function.add_constant(ty, bits);
        self.canonical(value)
    }

    fn with_constant(&mut self, op: Op, left: Value, bits: u64) -> Value {
        let ty = self.function[left].ty;
        let right = self.constant(if op == Op::Offset { Type::I64 } else { ty }, bits);
        self.emit(op, ty, &[left, right])
    }

    fn bits(&self, value: Value) -> Option<u64> {
        self.function.constant(value)
    }

    /// The operation of `value`, its first operand, and the bits of its second if that is a constant.
    fn view(&self, value: Value) -> (Op, Value, Option<u64>) {
        let Instruction { op, args, .. } = &self.function[value];
        (
            *op,
            args.first().copied().unwrap_or(value),
            args.get(1).and_then(|&it| self.bits(it)),
        )
    }

    fn simpler(&mut self, it: &Instruction) -> Option<Value> {
        let (op, ty, &first) = (it.op, it.ty, it.args.first()?);
        if op == Op::Select {
            return self.select(first, it.args[1], it.args[2]);
        }
        let (from, right) = (
            self.function[first].ty,
            it.args.get(1).map(|&it| self.bits(it)),
        );
        let folded = |left: Value| {
            let args: Option<SmallVec<[u64; 2]>> =
                [self.bits(left)].into_iter().chain(right).collect();
            fold(op, ty, from, &args?)
        };
        if let Some(bits) = folded(first) {
            return Some(self.constant(ty, bits));
        }
        if let (Op::Select, &[condition, yes, no]) =
            (self.function[first].op, &self.function[first].args[..])
            && let (Some(yes), Some(no)) = (folded(yes), folded(no))
        {
            let [yes, no] = [yes, no].map(|bits| self.constant(ty, bits));
            return Some(self.emit(Op::Select, ty, &[condition, yes, no]));
        }
        match (op, right) {
            (Op::Offset, _) => self.offset(first, it.args[1]),
            (_, None) => self.conversion(op, ty, first),
            (_, Some(Some(right))) => self.with_known_right(op, first, right),
            (Op::Equal | Op::LessEqual(_), _) if first == it.args[1] => Some(self.constant(ty, 1)),
            (Op::NotEqual | Op::Less(_) | Op::Sub | Op::Xor, _) if first == it.args[1] => {
                Some(self.constant(ty, 0))
            }
            _ => None,
        }
    }

    fn select(&mut self, condition: Value, yes: Value, no: Value) -> Option<Value> {
        let ty = self.function[yes].ty;
        match (self.view(condition), self.bits(yes), self.bits(no)) {
            _ if yes == no => Some(yes),
            ((Op::Constant(bits), ..), ..) => Some(if bits == 1 { yes } else { no }),
            ((Op::Xor, inner, Some(1)), ..) => Some(self.emit(Op::Select, ty, &[inner, no, yes])),
            _ if ty != Type::Bool => None,
            (_, Some(0), Some(1)) => Some(self.with_constant(Op::Xor, condition, 1)),
            (_, _, Some(0)) => Some(self.emit(Op::And, ty, &[condition, yes])),
            (_, Some(1), _) => Some(self.emit(Op::Or, ty, &[condition, no])),
            _ => None,
        }
    }

    fn with_known_right(&mut self, op: Op, left: Value, right: u64) -> Option<Value> {
        let ty = self.function[left].ty;
        Some(match (op, right, self.view(left)) {
            (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::ShiftLeft | Op::ShiftRight(_), 0, _) => {
                left
            }
            (Op::Mul | Op::Div(_), 1, _) => left,
            (Op::And, ..) if right == ty.mask() => left,
            (Op::Or, ..) if right == ty.mask() => self.constant(ty, right),
            (Op::Mul | Op::And, 0, _) => self.constant(ty, 0),
            (Op::Less(Unsigned), 0, _) => self.constant(Type::Bool, 0),
            (Op::Div(Unsigned), ..) if right.is_power_of_two() => {
                self.with_constant(Op::ShiftRight(Unsigned), left, right.ilog2().into())
            }
            (Op::Rem(Unsigned), ..) if right.is_power_of_two() => {
                self.with_constant(Op::And, left, right - 1)
            }
            (Op::Xor, _, (Op::Xor, inner, Some(other))) => {
                self.with_constant(op, inner, right ^ other)
            }
            (Op::Xor, 1, (test, a, _)) if ty == Type::Bool => {
                let opposite = match test {
                    Op::Equal => Op::NotEqual,
                    Op::NotEqual => Op::Equal,
                    Op::Less(sign) => Op::LessEqual(sign),
                    Op::LessEqual(sign) => Op::Less(sign),
                    _ => return None,
                };
                self.emit(opposite, ty, &[self.function[left].args[1], a])
            }
            // LLVM writes the extension of a 64-bit value's lower half in these two ways.
            (Op::ShiftRight(sign), 32, (Op::ShiftLeft, inner, Some(32))) if ty == Type::I64 => {
                let low = self.emit(Op::Truncate, Type::I32, &[inner]);
                self.emit(Op::Extend(sign), ty, &[low])
            }
            (Op::And, 0xffff_ffff, _) if ty == Type::I64 => {
                let low = self.emit(Op::Truncate, Type::I32, &[left]);
                self.emit(Op::Extend(Unsigned), ty, &[low])
            }
            // The upper of two halves that have been joined.
            (Op::ShiftRight(Unsigned), _, (Op::Or, low, _))
                if 2 * right.min(64) == u64::from(ty.bits()) =>
            {
                let (shift, high, count) = self.view(self.function[left].args[1]);
                let is_half = |value: Value| {
                    let (op, narrow, _) = self.view(value);
                    op == Op::Extend(Unsigned)
                        && u64::from(self.function[narrow].ty.bits()) <= right
                };
                (shift == Op::ShiftLeft && count == Some(right) && is_half(low) && is_half(high))
                    .then_some(high)?
            }
            _ => return None,
        })
    }

    fn conversion(&mut self, op: Op, ty: Type, value: Value) -> Option<Value> {
        let (earlier, inner, _) = self.view(value);
        let inner_type = self.function[inner].ty;
        Some(match (op, earlier) {
            (Op::Bitcast, Op::Bitcast) | (Op::CastSpace, Op::CastSpace) if inner_type == ty => {
                inner
            }
            (Op::Truncate, Op::Extend(_)) if inner_type == ty => inner,
            (Op::Truncate, Op::Extend(_)) if inner_type.bits() < ty.bits() => {
                self.emit(earlier, ty, &[inner])
            }
            (Op::Truncate, Op::Extend(_) | Op::Truncate) => self.emit(op, ty, &[inner]),
            (Op::Extend(_), Op::Extend(Unsigned)) | (Op::Extend(Signed), Op::Extend(Signed)) => {
                self.emit(earlier, ty, &[inner])
            }
            (Op::Truncate, Op::Or)
                if low_zeros(self.function, self.function[value].args[1], DEPTH) >= ty.bits() =>
            {
                self.emit(op, ty, &[inner])
            }
            (Op::Truncate, Op::Add | Op::Sub | Op::Mul | Op::ShiftLeft)
                if ty == Type::I32 && self.is_narrow(value, DEPTH / 2) =>
            {
                let args = self.function[value].args.clone();
                let args = [args[0], args[1]].map(|arg| self.emit(op, ty, &[arg]));
                self.emit(earlier, ty, &args)
            }
            _ => return None,
        })
    }

    /// Whether the lower half of an `I64` can be computed from 32-bit values alone, as that of a global id can.
    fn is_narrow(&self, value: Value, depth: u32) -> bool {
        match self.view(value) {
            (Op::Constant(_) | Op::Extend(_), ..) => true,
            (Op::Add | Op::Sub | Op::Mul, ..) | (Op::ShiftLeft, _, Some(0..32)) if depth > 0 => {
                self.function[value]
                    .args
                    .iter()
                    .all(|&arg| self.is_narrow(arg, depth - 1))
            }
            _ => false,
        }
    }

    /// Moves all constant parts of an address to its last step, so that neighbouring accesses share the rest.
    fn offset(&mut self, pointer: Value, bytes: Value) -> Option<Value> {
        let (base, earlier) = self.function.base_and_offset(pointer);
        let earlier = earlier.cast_unsigned();
        match self.bits(bytes) {
            Some(0) => Some(pointer),
            Some(_) if base == pointer => None,
            Some(more) => Some(self.with_constant(Op::Offset, base, earlier.wrapping_add(more))),
            None => {
                let split = self.split_constant(bytes, DEPTH / 2);
                let (rest, more) = split.or((base != pointer).then_some((bytes, 0)))?;
                let moved = self.emit(Op::Offset, self.function[pointer].ty, &[base, rest]);
                Some(self.with_constant(Op::Offset, moved, earlier.wrapping_add(more)))
            }
        }
    }

    /// Writes an `I64` as the sum of another and a constant.
    fn split_constant(&mut self, value: Value, depth: u32) -> Option<(Value, u64)> {
        // An `Or` adds if its operands have no bit in common.
        let adds_low_bits = |left: Value, bits: u64| {
            64 - bits.leading_zeros() <= low_zeros(self.function, left, DEPTH)
        };
        match self.view(value) {
            (Op::Add, left, Some(bits)) => Some((left, bits)),
            (Op::Or, left, Some(bits)) if adds_low_bits(left, bits) => Some((left, bits)),
            (op @ (Op::Mul | Op::ShiftLeft), left, Some(right)) if depth > 0 => {
                let (rest, bits) = self.split_constant(left, depth - 1)?;
                Some((
                    self.with_constant(op, rest, right),
                    fold(op, Type::I64, Type::I64, &[bits, right])?,
                ))
            }
            (extend @ Op::Extend(sign), narrow, _) => {
                let (op, left, bits) = self.view(narrow);
                let (bits, ty) = (bits?, self.function[narrow].ty);
                let never_wraps = match op {
                    Op::Add => sign == Signed && self.function[narrow].no_signed_wrap,
                    _ => op == Op::Or && adds_low_bits(left, bits),
                };
                let bits = fold(extend, Type::I64, ty, &[bits]).filter(|_| never_wraps)?;
                Some((self.emit(extend, Type::I64, &[left]), bits))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests;
