//! The types of values.

/// The memory that a pointer is known to point into.
///
/// Only a `Generic` pointer is ever stored, compared or made an integer. It has 64 bits, and null is 0. Each
/// output chooses how it holds the others. A `Global` pointer has the same bits as the generic one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Space {
    Generic,
    Global,
    Shared,
    Private,
}

/// Integers have no sign. The operations that need one name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    /// The type of an instruction that has no result.
    Void,
    /// It is never loaded or stored.
    Bool,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    Pointer(Space),
}

impl Type {
    pub const GENERIC: Self = Self::Pointer(Space::Generic);

    /// The smallest integer that holds `bytes`, or `I64`.
    pub fn integer(bytes: u64) -> Self {
        match bytes {
            0..=1 => Self::I8,
            2 => Self::I16,
            3..=4 => Self::I32,
            _ => Self::I64,
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Void => 0,
            Self::Bool => 1,
            Self::I8 => 8,
            Self::I16 => 16,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 | Self::Pointer(_) => 64,
        }
    }

    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// The integer of the same size.
    pub fn as_integer(self) -> Self {
        Self::integer(self.bytes().into())
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// The space of a pointer.
    pub fn space(self) -> Option<Space> {
        match self {
            Self::Pointer(space) => Some(space),
            _ => None,
        }
    }

    /// The value that has all of this type's bits set.
    pub fn mask(self) -> u64 {
        u64::MAX.checked_shr(64 - self.bits()).unwrap_or(0)
    }

    /// The signed number that a value of this type with these bits is.
    pub fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.bits().max(1);
        (bits << unused).cast_signed() >> unused
    }
}
