//! Short sequences of instructions that many expansions use.

use crate::ir::{Builder, FloatTest, Op, Sign, Type, Value};

/// The bit that holds the sign in a number of this type.
pub(super) fn sign_bit(ty: Type) -> u64 {
    ty.mask() ^ (ty.mask() >> 1)
}

/// The least and the greatest integer that has this many bits, from 1 to 64.
pub(super) fn range(bits: u32, sign: Sign) -> (i128, i128) {
    let count = 1_i128 << bits.clamp(1, 64);
    match sign {
        Sign::Signed => (-count / 2, count / 2 - 1),
        Sign::Unsigned => (0, count - 1),
    }
}

impl Builder {
    /// Whether the highest bit of an integer or a float is set.
    pub(super) fn has_sign(&mut self, value: Value) -> Value {
        let bits = self.bits(value);
        self.with_constant(Op::Less(Sign::Signed), bits, 0)
    }

    /// 1 for true, and 0 for false.
    pub(super) fn one_if(&mut self, condition: Value, ty: Type) -> Value {
        let [one, zero] = [1, 0].map(|bits| self.constant(ty, bits));
        self.select(condition, one, zero)
    }

    pub(super) fn negate(&mut self, integer: Value) -> Value {
        let zero = self.constant(self.ty(integer), 0);
        self.binary(Op::Sub, zero, integer)
    }

    /// Extends an integer that is narrower than `I32` to that type.
    pub(super) fn at_least_word(&mut self, integer: Value, sign: Sign) -> Value {
        match self.ty(integer) {
            Type::I8 | Type::I16 => self.resize(integer, Type::I32, sign),
            _ => integer,
        }
    }

    /// Takes each bit from `if_set` where `mask` has it, and otherwise from `if_clear`.
    pub(super) fn merge_bits(&mut self, mask: Value, if_set: Value, if_clear: Value) -> Value {
        let different = self.binary(Op::Xor, if_set, if_clear);
        let changed = self.binary(Op::And, different, mask);
        self.binary(Op::Xor, if_clear, changed)
    }

    /// An integer of the type of `count`, with that many low bits set. It may be all of them.
    pub(super) fn low_bits(&mut self, count: Value) -> Value {
        let ty = self.ty(count);
        let ones = self.constant(ty, u64::MAX);
        let high = self.binary(Op::ShiftLeft, ones, count);
        let low = self.not(high);
        let is_partial = self.with_constant(Op::Less(Sign::Unsigned), count, ty.bits().into());
        self.select(is_partial, low, ones)
    }

    /// Counts the bits below the lowest one that is set, in an integer of any width.
    pub(super) fn trailing_zeros(&mut self, integer: Value) -> Value {
        let less = self.with_constant(Op::Sub, integer, 1);
        let inverse = self.not(integer);
        let below = self.binary(Op::And, less, inverse);
        self.count_ones(below)
    }

    /// Counts the set bits in an integer of any width.
    pub(super) fn count_ones(&mut self, integer: Value) -> Value {
        let word = self.at_least_word(integer, Sign::Unsigned);
        let count = self.unary(Op::CountOnes, word);
        self.resize(count, self.ty(integer), Sign::Unsigned)
    }

    /// An operation on floats, where the right operand is a constant.
    pub(super) fn with_float(&mut self, op: Op, left: Value, number: f64) -> Value {
        let right = self.float(self.ty(left), number);
        self.binary(op, left, right)
    }

    pub(super) fn is_nan(&mut self, float: Value) -> Value {
        self.binary(Op::FloatCompare(FloatTest::Unordered), float, float)
    }

    /// Whether `float` is at least `number`, and so is not NaN.
    pub(super) fn is_at_least(&mut self, float: Value, number: f64) -> Value {
        let limit = self.float(self.ty(float), number);
        self.binary(Op::FloatCompare(FloatTest::LessEqual), limit, float)
    }

    /// `a * b + c`, where `op` says how it is rounded.
    pub(super) fn multiply_add(&mut self, op: Op, args: [Value; 3]) -> Value {
        self.push(op, self.ty(args[0]), &args)
    }
}
