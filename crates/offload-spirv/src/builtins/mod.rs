//! The built-in functions of OpenCL, and the other instructions that expand to many of the IR's.

mod operand;

pub(crate) use operand::{Number, Operand, Shape};

use crate::Output;
use crate::error::{Result, bail};
use crate::ir::{Builder, Rounding, Sign, Value};
use rspirv::spirv;

/// What an expansion may ask of the reader.
pub(crate) trait Context {
    /// The function that is being built.
    fn code(&mut self) -> &mut Builder;
    fn output(&self) -> &Output;
    /// Calls the library's function `name`, which takes scalars and gives a result of type `result` unless that is `Void`.
    fn call_library(&mut self, name: &str, args: &[Value], result: crate::ir::Type) -> Vec<Value>;
    /// The generic address of a new variable that the group shares.
    fn shared_variable(&mut self, size: u64, align: u32) -> Value;
    /// The generic address of a new constant that holds `bytes`.
    fn constant_bytes(&mut self, bytes: &[u8]) -> Value;
}

/// A conversion between numbers, other than between two integers without saturation.
#[derive(Clone, Copy)]
pub(crate) struct Conversion {
    pub from: Number,
    pub to: Number,
    /// These two matter only for integers.
    pub from_sign: Sign,
    pub to_sign: Sign,
    pub rounding: Option<Rounding>,
    pub saturates: bool,
}

pub(crate) fn convert(_code: &mut Builder, _value: Value, _how: Conversion) -> Value {
    todo!()
}

/// An instruction of the set OpenCL.std. A literal operand is given as an `I32` constant.
pub(crate) fn opencl(
    _context: &mut dyn Context,
    op: spirv::OpenclStd100Op,
    _result: Shape,
    _operands: &[Operand],
) -> Result<Vec<Value>> {
    bail!(Unsupported, "{op:?} is not written yet")
}

/// Any instruction of SPIR-V that the reader does not know itself. A literal operand is given as an `I32` constant.
pub(crate) fn instruction(
    _context: &mut dyn Context,
    op: spirv::Op,
    _result: Shape,
    _operands: &[Operand],
) -> Result<Vec<Value>> {
    bail!(Unsupported, "Op{op:?} is not written yet")
}

/// A call of a function that the module imports by this mangled or plain name.
pub(crate) fn import(
    _context: &mut dyn Context,
    name: &str,
    _result: Shape,
    _operands: &[Operand],
) -> Result<Vec<Value>> {
    bail!(
        Unsupported,
        "it calls `{}`, which the module does not define",
        name.escape_debug()
    )
}

/// The SPIR-V module that holds the library for this output.
pub(crate) fn library(_output: &Output) -> &'static [u8] {
    &[]
}
