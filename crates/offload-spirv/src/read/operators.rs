//! The instructions of SPIR-V that are one operation of the IR on each lane.

use crate::ir::Sign::{Signed, Unsigned};
use crate::ir::{FloatTest, Op, Sign};
use rspirv::spirv::Op as Spirv;

/// An operation on two operands.
#[derive(Clone, Copy)]
pub(super) struct Operator {
    pub op: Op,
    pub takes: Takes,
    /// The operands change places.
    pub is_swapped: bool,
    /// The resulting `Bool` is inverted.
    pub is_negated: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Takes {
    Bools,
    Integers,
    Floats,
    Pointers,
}

impl Operator {
    /// Whether the upper bits of an integer of an odd width must be copies of its sign.
    pub fn sign(self) -> Sign {
        match self.op {
            Op::Div(sign) | Op::Rem(sign) | Op::ShiftRight(sign) => sign,
            Op::Less(sign) | Op::LessEqual(sign) => sign,
            _ => Unsigned,
        }
    }

    pub fn of(opcode: Spirv) -> Option<Self> {
        let plain = |takes: Takes, op: Op| Self {
            op,
            takes,
            is_swapped: false,
            is_negated: false,
        };
        let swapped = |it: Self| Self {
            is_swapped: true,
            ..it
        };
        let negated = |it: Self| Self {
            is_negated: true,
            ..it
        };
        let (logical, integer) = (
            |op| plain(Takes::Bools, op),
            |op| plain(Takes::Integers, op),
        );
        let float = |op: Op| plain(Takes::Floats, op);
        let test = |test: FloatTest| float(Op::FloatCompare(test));
        Some(match opcode {
            Spirv::LogicalAnd => logical(Op::And),
            Spirv::LogicalOr => logical(Op::Or),
            Spirv::LogicalNotEqual => logical(Op::Xor),
            Spirv::LogicalEqual => negated(logical(Op::Xor)),
            Spirv::IAdd => integer(Op::Add),
            Spirv::ISub => integer(Op::Sub),
            Spirv::IMul => integer(Op::Mul),
            Spirv::UDiv => integer(Op::Div(Unsigned)),
            Spirv::SDiv => integer(Op::Div(Signed)),
            Spirv::UMod => integer(Op::Rem(Unsigned)),
            Spirv::SRem => integer(Op::Rem(Signed)),
            Spirv::BitwiseAnd => integer(Op::And),
            Spirv::BitwiseOr => integer(Op::Or),
            Spirv::BitwiseXor => integer(Op::Xor),
            Spirv::ShiftLeftLogical => integer(Op::ShiftLeft),
            Spirv::ShiftRightLogical => integer(Op::ShiftRight(Unsigned)),
            Spirv::ShiftRightArithmetic => integer(Op::ShiftRight(Signed)),
            Spirv::IEqual => integer(Op::Equal),
            Spirv::INotEqual => integer(Op::NotEqual),
            Spirv::ULessThan => integer(Op::Less(Unsigned)),
            Spirv::SLessThan => integer(Op::Less(Signed)),
            Spirv::ULessThanEqual => integer(Op::LessEqual(Unsigned)),
            Spirv::SLessThanEqual => integer(Op::LessEqual(Signed)),
            Spirv::UGreaterThan => swapped(integer(Op::Less(Unsigned))),
            Spirv::SGreaterThan => swapped(integer(Op::Less(Signed))),
            Spirv::UGreaterThanEqual => swapped(integer(Op::LessEqual(Unsigned))),
            Spirv::SGreaterThanEqual => swapped(integer(Op::LessEqual(Signed))),
            Spirv::PtrEqual => plain(Takes::Pointers, Op::Equal),
            Spirv::PtrNotEqual => plain(Takes::Pointers, Op::NotEqual),
            Spirv::FAdd => float(Op::FloatAdd),
            Spirv::FSub => float(Op::FloatSub),
            Spirv::FMul => float(Op::FloatMul),
            Spirv::FDiv => float(Op::FloatDiv),
            Spirv::FOrdEqual => test(FloatTest::Equal),
            Spirv::FUnordNotEqual => negated(test(FloatTest::Equal)),
            Spirv::FOrdNotEqual | Spirv::LessOrGreater => test(FloatTest::Different),
            Spirv::FUnordEqual => negated(test(FloatTest::Different)),
            Spirv::FOrdLessThan => test(FloatTest::Less),
            Spirv::FUnordGreaterThanEqual => negated(test(FloatTest::Less)),
            Spirv::FOrdGreaterThan => swapped(test(FloatTest::Less)),
            Spirv::FUnordLessThanEqual => negated(swapped(test(FloatTest::Less))),
            Spirv::FOrdLessThanEqual => test(FloatTest::LessEqual),
            Spirv::FUnordGreaterThan => negated(test(FloatTest::LessEqual)),
            Spirv::FOrdGreaterThanEqual => swapped(test(FloatTest::LessEqual)),
            Spirv::FUnordLessThan => negated(swapped(test(FloatTest::LessEqual))),
            Spirv::Unordered => test(FloatTest::Unordered),
            Spirv::Ordered => negated(test(FloatTest::Unordered)),
            _ => return None,
        })
    }
}
