//! Values of SPIR-V, as the scalars of the IR that hold them.

use crate::error::{Result, bail};
use crate::ir::{Type, Value};

/// The type of a scalar of SPIR-V.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Number {
    Bool,
    /// An integer of 1 to 64 bits. It is held in the next wider type, with zeros above its own bits.
    Integer(u32),
    /// It is held in an `I16`.
    Half,
    Float,
    Double,
    /// It is held in a generic pointer.
    Pointer,
}

impl Number {
    /// The type that holds it.
    pub fn ty(self) -> Type {
        match self {
            Self::Bool => Type::Bool,
            Self::Integer(bits) => Type::integer(bits.div_ceil(8).into()),
            Self::Half => Type::I16,
            Self::Float => Type::F32,
            Self::Double => Type::F64,
            Self::Pointer => Type::GENERIC,
        }
    }
}

/// A scalar or a vector. `void` has no lanes, and an event is a 64-bit integer. The results of instructions
/// such as `OpIAddCarry`, which are structs of two alike, have the lanes of both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub number: Number,
    pub lanes: usize,
}

/// A scalar or a vector that an instruction takes.
#[derive(Clone, Debug)]
pub(crate) struct Operand {
    pub number: Number,
    /// There is at least one.
    pub lanes: Vec<Value>,
    /// What a pointer points to, if that is a scalar or a vector.
    pub pointee: Option<Shape>,
    /// Whether it is a pointer of the storage class `Workgroup`.
    pub points_to_shared: bool,
    /// The text at which a pointer points, without its NUL, if it is known to point into a constant variable.
    pub text: Option<Vec<u8>>,
}

impl Operand {
    /// Its only lane.
    pub(super) fn scalar(&self) -> Result<Value> {
        match self.lanes[..] {
            [value] => Ok(value),
            _ => bail!(
                Invalid,
                "expected a scalar, and found {} lanes",
                self.lanes.len()
            ),
        }
    }
}
