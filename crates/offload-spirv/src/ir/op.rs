//! The operations. Unless a comment says otherwise, the operands have the type of the result.
//!
//! No operation on numbers traps. Where a result is called unspecified, it may be any value.

use super::Space;

/// What an instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    /// These bits, with zeros above the type's own. It stands in no block, and can be used anywhere.
    /// A pointer is `Generic` or `Global`, or else a 0 that is never used to reach memory.
    Constant(u64),
    /// A parameter of a block.
    Param,

    // Integers. Sums and products wrap. `And`, `Or` and `Xor` also take `Bool`.
    Add,
    Sub,
    Mul,
    /// The upper half of the product of two `I32` or `I64`.
    MulHigh(Sign),
    /// It rounds towards 0. The result for a divisor of 0, or for the least number over -1, is unspecified.
    Div(Sign),
    Rem(Sign),
    Min(Sign),
    Max(Sign),
    And,
    Or,
    Xor,
    /// The result for a count that is not below the type's bits is unspecified.
    ShiftLeft,
    ShiftRight(Sign),
    /// These two take `I32` or `I64`. A 0 has as many leading zeros as its type has bits.
    CountOnes,
    LeadingZeros,

    // Comparisons of two integers, which give `Bool`. Pointers are compared as their `Bitcast` to `I64`.
    Equal,
    NotEqual,
    Less(Sign),
    LessEqual(Sign),

    // Floats. Each result is rounded to the nearest, with subnormal numbers, and is never fused with another.
    FloatAdd,
    FloatSub,
    FloatMul,
    FloatDiv,
    FloatNegate,
    FloatAbs,
    /// If one operand is NaN, these give the other.
    FloatMin,
    FloatMax,
    Sqrt,
    /// Rounds to a whole number, which stays a float.
    Round(Rounding),
    /// `a * b + c`, rounded once.
    Fma,
    /// `a * b + c`, rounded once if the device can do that quickly, and otherwise twice.
    MulAdd,
    /// A GPU's own approximation of a function of an `F32`, which may take subnormal numbers for 0.
    /// It never occurs in a kernel for the CPU.
    Estimate(Estimate),
    /// Compares two floats, and gives `Bool`.
    FloatCompare(FloatTest),

    /// Takes a `Bool` and two values of any type, and gives the first of those if it is true.
    Select,

    // Conversions of one operand to the type of the result.
    /// An integer to a wider one. A `Bool` is converted by `Select`.
    Extend(Sign),
    /// An integer to a narrower one.
    Truncate,
    /// An `I32` or `I64` to the nearest float.
    ToFloat(Sign),
    /// A float to `I32` or `I64`, rounded towards 0. The result is unspecified if it does not fit.
    ToInteger(Sign),
    /// `F32` to `F64`, or `F64` to the nearest `F32`.
    FloatResize,
    /// The `I16` that holds a half to `F32`.
    HalfToFloat,
    /// `F32` to the nearest half, in an `I16`.
    FloatToHalf,
    /// Between `I32` and `F32`, `I64` and `F64`, or `I64` and a generic pointer.
    Bitcast,
    /// A generic pointer to one of another space, or back. Only `Global` keeps a null pointer null.
    CastSpace,
    /// Whether a generic pointer points into this space, as a `Bool`. The passes replace it, so no output sees it.
    IsIn(Space),

    // Addresses and inputs. Only `Offset` has operands.
    /// Adds an `I64` of bytes to a pointer.
    Offset,
    /// The address of the module's variable with this index, in the variable's own space.
    Variable(u32),
    /// The `Private` address of the function's slot with this index.
    Slot(u32),
    /// The `Shared` address of the launch's dynamic shared memory, which is aligned to 64 bytes.
    DynamicShared,
    /// Reads the bytes at `offset` in the kernel's parameter `index`. A scalar is read whole, as its own
    /// type. From any other parameter it reads an integer or a float, at an address aligned to its size.
    Argument {
        index: u32,
        offset: u32,
    },
    /// An `I32`.
    Builtin(Builtin),

    // Memory. The first operand is a pointer of any space. A pointer in memory is generic.
    /// The outputs see only accesses that are aligned to at least their size.
    Load(Access),
    /// The second operand is the value.
    Store(Access),
    /// A relaxed atomic operation on an `I32` or `I64`, which gives the earlier value. An ordered one stands
    /// between fences. The outputs never see a `Private` pointer here, but a generic one may point there.
    Atomic(Atomic, Scope),
    /// Orders all of the item's memory accesses, as a sequentially consistent fence does if the flag is set,
    /// and otherwise as one that acquires and releases.
    Fence(Scope, bool),

    // Operations in which the items of a group meet. Items that have ended take no part.
    /// Waits for the group, and shows it this item's writes.
    Barrier,
    /// Takes a `Bool`, and gives an `I64` with a bit for each lane that takes part and has passed true.
    Ballot(Lanes),
    /// Takes an `I32` and the `I32` number of a lane, and gives the value of that lane. The result is
    /// unspecified if that lane takes no part or does not exist.
    Shuffle(Lanes),
    /// Waits for the lanes, and shows them this item's writes.
    SubgroupBarrier(Lanes),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Sign {
    Signed,
    Unsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Rounding {
    /// To the nearest, and from halfway to the even one.
    Nearest,
    TowardsZero,
    Up,
    Down,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Estimate {
    Exp2,
    Log2,
    /// These two take radians.
    Sin,
    Cos,
    Reciprocal,
    Sqrt,
    ReciprocalSqrt,
}

/// All but `Unordered` are false if an operand is NaN. The other comparisons are their negations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FloatTest {
    Equal,
    /// One is less than the other.
    Different,
    Less,
    LessEqual,
    Unordered,
}

/// A fact about the item. The number is an axis from 0 to 2.
/// On the CPU, a grid has under 2^32 items on each axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Builtin {
    LocalId(u8),
    GroupId(u8),
    GroupSize(u8),
    GroupCount(u8),
    /// The item's number in its subgroup. Subgroups are runs of items, counted with x changing fastest.
    Lane,
    /// The passes replace these two, so no output sees them. The size is that of a whole subgroup.
    SubgroupId,
    SubgroupSize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Access {
    /// A power of two to which the address is known to be aligned.
    pub align: u32,
    pub is_volatile: bool,
    /// Nothing writes this memory while the kernel runs.
    pub is_constant: bool,
}

impl Access {
    pub fn aligned(align: u32) -> Self {
        Self {
            align,
            is_volatile: false,
            is_constant: false,
        }
    }

    /// The access `offset` bytes behind this one.
    pub fn at(self, offset: u64) -> Self {
        let align = 1 << (u64::from(self.align) | offset).trailing_zeros().min(31);
        Self { align, ..self }
    }
}

/// The operand behind the pointer is the value, except where a comment says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Atomic {
    /// It has no value.
    Load,
    /// It has no result.
    Store,
    Exchange,
    /// It takes the expected value, and then the new one.
    CompareExchange,
    Add,
    Min(Sign),
    Max(Sign),
    And,
    Or,
    Xor,
    /// It works on `F32` or `F64`.
    FloatAdd,
}

/// The items that an atomic operation or a fence concerns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scope {
    Group,
    Device,
    System,
}

/// The lanes that take part in an operation of a subgroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Lanes {
    /// Those that have come here on the same path. Lanes that have parted meet again where their paths join.
    Active,
    /// It is proved that these are all that have not ended.
    All,
}

impl Op {
    /// Whether the result depends on nothing but the operands and the item, and nothing else happens.
    pub fn is_pure(self) -> bool {
        !self.waits()
            && !matches!(
                self,
                Self::Param | Self::Load(_) | Self::Store(_) | Self::Atomic(..) | Self::Fence(..)
            )
    }

    /// Whether it must be done even if nothing uses its result.
    pub fn has_effect(self) -> bool {
        match self {
            Self::Load(access) => access.is_volatile,
            Self::Store(_) | Self::Atomic(..) | Self::Fence(..) => true,
            _ => matches!(self, Self::Barrier | Self::SubgroupBarrier(_)),
        }
    }

    /// Whether the item meets others in it.
    pub fn waits(self) -> bool {
        matches!(
            self,
            Self::Barrier | Self::Ballot(_) | Self::Shuffle(_) | Self::SubgroupBarrier(_)
        )
    }

    /// Whether the first operand is an address at which memory is read or written.
    pub fn reaches_memory(self) -> bool {
        matches!(self, Self::Load(_) | Self::Store(_) | Self::Atomic(..))
    }
}
