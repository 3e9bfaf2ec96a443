//! Reading a call of a built-in function, and writing the instructions that take its place.

use crate::ir::syntax::inside;
use crate::ir::{Call, Emitter, Operand};
use std::collections::BTreeSet;
use std::fmt::Display;

/// A call of an overloaded function.
pub(super) struct Builtin<'a> {
    /// The name in the source.
    pub name: &'a str,
    /// The mangled types of the parameters.
    pub params: &'a str,
    pub call: &'a Call,
}

impl<'a> Builtin<'a> {
    pub fn of(call: &'a Call) -> Option<Self> {
        let mangled = call.callee.strip_prefix("_Z")?;
        let rest = mangled.trim_start_matches(|c: char| c.is_ascii_digit());
        let (name, params) = rest.split_at_checked(mangled.strip_suffix(rest)?.parse().ok()?)?;
        Some(Self { name, params, call })
    }

    /// The number or vector to which the first pointer among the parameters points.
    pub fn pointee(&self) -> Option<String> {
        let ty = self
            .params
            .split_once("PU3AS")?
            .1
            .get(1..)?
            .trim_start_matches(['V', 'K']);
        let vector = ty.strip_prefix("Dv").and_then(|rest| rest.split_once('_'));
        let element = match vector.map_or(ty, |it| it.1).chars().next()? {
            'c' | 'h' => "i8",
            's' | 't' => "i16",
            'i' | 'j' => "i32",
            'l' | 'm' => "i64",
            'D' => "half",
            'f' => "float",
            'd' => "double",
            _ => return None,
        };
        Some(vector.map_or(element.into(), |(length, _)| {
            format!("<{length} x {element}>")
        }))
    }

    /// The argument at `index`, if it is a constant number.
    pub fn constant(&self, index: usize) -> Option<u32> {
        self.call.arguments.get(index)?.value.parse().ok()
    }
}

/// Whether `letter` stands for an unsigned integer in a mangled name.
pub(super) fn is_unsigned(letter: char) -> bool {
    "htjm".contains(letter)
}

/// The length of a vector type, and the type of its elements. A scalar has no length.
pub(super) fn shape(ty: &str) -> (Option<u32>, &str) {
    match inside(ty).split_once(" x ") {
        Some((length, element)) => (length.parse().ok(), element),
        None => (None, ty),
    }
}

/// The type with the length of `ty` and the elements `element`.
pub(super) fn with_element(ty: &str, element: &str) -> String {
    match shape(ty).0 {
        Some(length) => format!("<{length} x {element}>"),
        None => element.into(),
    }
}

/// The constant of type `ty` that has `number` in each element.
pub(super) fn splat(ty: &str, number: impl Display) -> Operand {
    match shape(ty) {
        (Some(_), element) => Operand::new(ty, format!("splat ({element} {number})")),
        (None, _) => Operand::new(ty, number.to_string()),
    }
}

/// New instructions, and the declarations of the functions that they call.
pub(super) struct Code {
    pub out: Emitter,
    pub declarations: BTreeSet<String>,
}

impl Default for Code {
    fn default() -> Self {
        Self {
            out: Emitter::new("opencl"),
            declarations: BTreeSet::new(),
        }
    }
}

impl Code {
    /// Adds an instruction whose result has the type `ty`.
    pub fn value(&mut self, ty: &str, instruction: impl Display) -> Operand {
        Operand::new(ty, self.out.value(instruction))
    }

    /// Calls the built-in function `name`, whose parameters have the mangled types `params`.
    pub fn call(
        &mut self,
        returns: &str,
        name: &str,
        params: &str,
        arguments: &[Operand],
    ) -> Operand {
        let head = format!("spir_func {returns} @_Z{}{name}{params}", name.len());
        let types: Vec<&str> = arguments.iter().map(|one| &*one.ty).collect();
        let values: Vec<String> = arguments.iter().map(Operand::typed).collect();
        self.declarations
            .insert(format!("declare {head}({}) convergent", types.join(", ")));
        let call = format!("call {head}({})", values.join(", "));
        if returns == "void" {
            self.out.line(call);
            return Operand::default();
        }
        self.value(returns, call)
    }
}
