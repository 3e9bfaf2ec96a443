//! The text of one kernel while it is written, and how types and operands are spelt in it.

use crate::ir::{Kernel, Op, Space, Type, Value};
use crate::output::Symbols;
use std::collections::BTreeSet;

/// The dot keeps this name apart from every symbol of a module.
pub(super) const DYNAMIC_SHARED: &str = "@offload.shared";

pub(super) struct Writer<'a> {
    pub kernel: &'a Kernel,
    symbols: &'a Symbols,
    /// The lanes of a wave.
    pub lanes: u32,
    /// Whether the processor has every atomic of the device's scope on any memory.
    pub has_all_atomics: bool,
    pub text: String,
    /// The declarations and functions that the text refers to.
    pub needed: BTreeSet<String>,
    temporaries: usize,
}

impl<'a> Writer<'a> {
    pub fn new(
        kernel: &'a Kernel,
        symbols: &'a Symbols,
        lanes: u32,
        has_all_atomics: bool,
    ) -> Self {
        Self {
            kernel,
            symbols,
            lanes,
            has_all_atomics,
            text: String::new(),
            needed: BTreeSet::new(),
            temporaries: 0,
        }
    }

    pub fn line(&mut self, line: &str) {
        self.text.extend(["  ", line, "\n"]);
    }

    /// Writes an instruction that is one step of an operation, and gives the name of its result.
    pub fn step(&mut self, instruction: String) -> String {
        self.temporaries += 1;
        let name = format!("%t{}", self.temporaries);
        self.line(&format!("{name} = {instruction}"));
        name
    }

    /// Gives a call of the intrinsic `llvm.{name}`. Each argument is a type of one word, and an operand.
    pub fn intrinsic(&mut self, result: &str, name: &str, args: &[String]) -> String {
        let types = args.iter().filter_map(|arg| arg.split(' ').next());
        let types = types.collect::<Vec<_>>().join(", ");
        self.needed
            .insert(format!("declare {result} @llvm.{name}({types})"));
        format!("call {result} @llvm.{name}({})", args.join(", "))
    }

    pub fn ty(&self, value: Value) -> Type {
        self.kernel.function[value].ty
    }

    /// How `value` is spelt, if it needs no instruction.
    pub fn known(&self, value: Value) -> Option<String> {
        Some(match self.kernel.function[value].op {
            Op::Constant(bits) => constant(self.ty(value), bits),
            Op::Variable(index) => format!("@{}", self.symbols.variables[index as usize]),
            Op::Slot(index) => format!("%s{index}"),
            Op::DynamicShared => DYNAMIC_SHARED.into(),
            Op::Argument { index, .. }
                if self.kernel.interface.params[index as usize].ty.is_some() =>
            {
                format!("%{index}")
            }
            _ => return None,
        })
    }

    pub fn operand(&self, value: Value) -> String {
        self.known(value)
            .unwrap_or_else(|| format!("%v{}", value.0))
    }

    /// The operand with its type before it.
    pub fn typed(&self, value: Value) -> String {
        format!("{} {}", type_name(self.ty(value)), self.operand(value))
    }

    pub fn all_typed(&self, values: &[Value]) -> Vec<String> {
        values.iter().map(|&value| self.typed(value)).collect()
    }
}

pub(super) fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::Void => "void",
        Type::Bool => "i1",
        Type::I8 => "i8",
        Type::I16 => "i16",
        Type::I32 => "i32",
        Type::I64 => "i64",
        Type::F32 => "float",
        Type::F64 => "double",
        Type::Pointer(Space::Generic) => "ptr",
        Type::Pointer(Space::Global) => "ptr addrspace(1)",
        Type::Pointer(Space::Shared) => "ptr addrspace(3)",
        Type::Pointer(Space::Private) => "ptr addrspace(5)",
    }
}

fn constant(ty: Type, bits: u64) -> String {
    match ty {
        Type::Bool => (bits != 0).to_string(),
        // LLVM spells a float as the double of the same value, which would change a signalling NaN.
        Type::F32 => format!("bitcast (i32 {bits} to float)"),
        Type::F64 => format!("0x{bits:016X}"),
        Type::Pointer(_) if bits == 0 => "null".into(),
        Type::Pointer(_) => format!("inttoptr (i64 {bits} to {})", type_name(ty)),
        _ => ty.signed(bits).to_string(),
    }
}
