//! The registers of a kernel, and the text of its instructions so far.
//!
//! Registers have no types. An integer of 8 or 16 bits has a register of 32, whose upper bits may be
//! anything. A shared pointer has 32 bits too.

use super::Target;
use crate::ir::{Function, Sign, Space, Type, Value};
use std::fmt::{self, Display, Formatter};

/// Appends to a `String`, as `format!` takes it.
macro_rules! put {
    ($text:expr, $($format:tt)*) => {
        _ = std::fmt::Write::write_fmt(&mut *$text, format_args!($($format)*))
    };
}

/// Appends an instruction to a [`Writer`].
macro_rules! emit {
    ($writer:expr, $($format:tt)*) => {{
        $writer.text.push('\t');
        $crate::output::ptx::writer::put!(&mut $writer.text, $($format)*);
        $writer.text.push_str(";\n");
    }};
}

pub(super) use {emit, put};

/// The kinds of register. As text, each is the type with which such a register is copied.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Predicate,
    Bits32,
    Bits64,
}

impl Class {
    pub fn of(ty: Type) -> Self {
        match ty {
            Type::Bool => Self::Predicate,
            Type::Pointer(Space::Shared) => Self::Bits32,
            _ if ty.bits() == 64 => Self::Bits64,
            _ => Self::Bits32,
        }
    }

    fn prefix(self) -> &'static str {
        ["%p", "%r", "%d"][self as usize]
    }
}

impl Display for Class {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(["pred", "b32", "b64"][*self as usize])
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand {
    Register(Class, u32),
    Integer(i64),
    Float(u32),
    Double(u64),
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Register(class, number) => {
                f.write_str(class.prefix())?;
                number.fmt(f)
            }
            Self::Integer(number) => number.fmt(f),
            Self::Float(bits) => write!(f, "0f{bits:08X}"),
            Self::Double(bits) => write!(f, "0d{bits:016X}"),
        }
    }
}

/// The PTX type of exactly the size of `ty`, such as `s8` or `f32`. A float ignores `sign`.
pub(super) fn type_name(ty: Type, sign: Sign) -> &'static str {
    let names = match (ty.is_float(), sign) {
        (true, _) => ["", "f16", "f32", "f64"],
        (false, Sign::Signed) => ["s8", "s16", "s32", "s64"],
        (false, Sign::Unsigned) => ["u8", "u16", "u32", "u64"],
    };
    names[ty.bytes().max(1).ilog2() as usize]
}

/// The modifier that names `space`.
pub(super) fn space_name(space: Space) -> &'static str {
    match space {
        Space::Generic => "",
        Space::Global => ".global",
        Space::Shared => ".shared",
        Space::Private => ".local",
    }
}

pub(super) struct Writer<'a> {
    pub function: &'a Function,
    pub target: Target,
    pub text: String,
    /// Each value's register, or its bits if it is a constant.
    operands: Vec<Operand>,
    /// How many registers there are of each class.
    counts: [u32; 3],
}

impl<'a> Writer<'a> {
    pub fn new(function: &'a Function, target: Target) -> Self {
        let mut writer = Self {
            function,
            target,
            text: String::with_capacity(32 * function.size()),
            operands: Vec::with_capacity(function.values.len()),
            counts: [0; 3],
        };
        for (instruction, index) in function.values.iter().zip(0..) {
            let ty = instruction.ty;
            let operand = match (function.constant(Value(index)), ty) {
                (_, Type::Void) => Operand::Integer(0),
                (None, _) => writer.new_register(Class::of(ty)),
                // PTX takes no literal as an address or as a guard.
                (Some(bits), Type::Bool | Type::Pointer(_)) => {
                    let (class, register) = (Class::of(ty), writer.new_register(Class::of(ty)));
                    emit!(writer, "mov.{class} {register}, {}", bits.cast_signed());
                    register
                }
                (Some(bits), _) => Operand::Integer(ty.signed(bits)),
            };
            writer.operands.push(operand);
        }
        writer
    }

    pub fn new_register(&mut self, class: Class) -> Operand {
        self.counts[class as usize] += 1;
        Operand::Register(class, self.counts[class as usize] - 1)
    }

    /// The operand for an instruction that takes `value` as bits or as an integer.
    pub fn bits(&self, value: Value) -> Operand {
        self.operands[value.index()]
    }

    /// The operand for an instruction that takes `value` as its own type.
    pub fn typed(&self, value: Value) -> Operand {
        match (self.function.constant(value), self.function[value].ty) {
            (Some(bits), Type::F32) => Operand::Float(bits as u32),
            (Some(bits), Type::F64) => Operand::Double(bits),
            _ => self.bits(value),
        }
    }

    /// An operand in which a small integer is extended to 32 bits.
    pub fn extended(&mut self, value: Value, sign: Sign) -> Operand {
        let (ty, bits) = (self.function[value].ty, self.bits(value));
        match (self.function.constant(value), sign) {
            _ if ty.bits() >= 32 => bits,
            (Some(_), Sign::Signed) => bits,
            (Some(number), Sign::Unsigned) => Operand::Integer(number.cast_signed()),
            (None, _) => {
                let wide = self.new_register(Class::Bits32);
                let (to, from) = (type_name(Type::I32, sign), type_name(ty, sign));
                emit!(self, "cvt.{to}.{from} {wide}, {bits}");
                wide
            }
        }
    }

    /// An operand of 32 bits that holds the low bits of an integer, extended with zeros.
    pub fn low_word(&mut self, value: Value) -> Operand {
        match (self.function[value].ty, self.bits(value)) {
            (Type::I64, Operand::Integer(number)) => Operand::Integer((number as i32).into()),
            (Type::I64, register) => {
                let low = self.new_register(Class::Bits32);
                emit!(self, "cvt.u32.u64 {low}, {register}");
                low
            }
            _ => self.extended(value, Sign::Unsigned),
        }
    }

    /// Appends the declarations of the registers to `text`, and then the instructions.
    pub fn finish(self, text: &mut String) {
        for class in [Class::Predicate, Class::Bits32, Class::Bits64] {
            if let count @ 1.. = self.counts[class as usize] {
                put!(text, "\t.reg .{class} {}<{count}>;\n", class.prefix());
            }
        }
        text.push_str(&self.text);
    }
}
