//! Loads and stores, alone or in the runs that `merge` has found.

use super::merge::{accessed, place, split};
use super::writer::{Class, Operand, Writer, emit, space_name, type_name};
use crate::ir::{Op, Sign, Space, Type, Value};
use smallvec::SmallVec;
use std::fmt::{self, Display, Formatter};

/// A register and a constant that is added to it.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub space: Space,
    base: Operand,
    offset: i64,
}

impl Address {
    pub fn of(writer: &Writer, pointer: Value) -> Self {
        let (base, offset) = split(writer.function, pointer);
        Self {
            space: (writer.function[pointer].ty.space()).unwrap_or(Space::Generic),
            base: writer.bits(base),
            offset,
        }
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.offset {
            0 => write!(f, "[{}]", self.base),
            offset => write!(f, "[{}+{offset}]", self.base),
        }
    }
}

/// The registers or constants that one instruction loads or stores.
struct Data(SmallVec<[Operand; 4]>);

impl Display for Data {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.0[..] {
            [a, b, c, d] => write!(f, "{{{a}, {b}, {c}, {d}}}"),
            [a, b] => write!(f, "{{{a}, {b}}}"),
            all => all.iter().try_for_each(|only| only.fmt(f)),
        }
    }
}

/// Writes one instruction for `run`, which has loads or stores in the order of their addresses.
pub(super) fn write(writer: &mut Writer, run: &[Value]) {
    let function = writer.function;
    let Some(&first) = run.first() else { return };
    let (Op::Load(access) | Op::Store(access)) = function[first].op else {
        return;
    };
    let is_load = function[first].ty != Type::Void;
    let start = place(function, first).offset;
    let parts: SmallVec<[Part; 4]> = (run.iter())
        .map(|&access| Part {
            value: accessed(function, access),
            offset: (place(function, access).offset - start) as u32,
        })
        .collect();
    let bytes: u32 = (parts.iter().map(|it| function[it.value].ty.bytes())).sum();
    // Parts of one size are the elements of a vector. Others are packed into words.
    let size = function[parts[0].value].ty.bytes();
    let is_vector =
        run.len() == 1 || size >= 4 && parts.iter().all(|it| function[it.value].ty.bytes() == size);
    let (element, data) = match is_vector {
        true => (size, parts.iter().map(|it| writer.bits(it.value)).collect()),
        false => {
            let words = (0..bytes.div_ceil(4)).map(|_| writer.new_register(Class::Bits32));
            (bytes.min(4), words.collect())
        }
    };
    let data = Data(data);

    let address = Address::of(writer, function[first].args[0]);
    let (volatile, constant) = match address.space {
        Space::Private => ("", ""),
        _ if access.is_volatile => (".volatile", ""),
        Space::Global if access.is_constant && is_load => ("", ".nc"),
        _ => ("", ""),
    };
    let vector = ["", ".v2", ".v4"][data.0.len() / 2];
    let ty = type_name(Type::integer(element.into()), Sign::Unsigned);
    let how = format_args!(
        "{volatile}{}{constant}{vector}.{ty}",
        space_name(address.space)
    );
    let packed = parts.iter().filter(|_| !is_vector);
    if is_load {
        emit!(writer, "ld{how} {data}, {address}");
        packed.for_each(|part| part.unpack(writer, &data.0));
    } else {
        packed.for_each(|part| part.pack(writer, &data.0));
        emit!(writer, "st{how} {address}, {data}");
    }
}

/// A value among the words of a run. Its offset is a multiple of its size.
struct Part {
    value: Value,
    offset: u32,
}

impl Part {
    /// The words from this part's first one on, and its first bit in that word.
    fn locate<'a>(&self, words: &'a [Operand]) -> (&'a [Operand], u32) {
        (&words[self.offset as usize / 4..], self.offset % 4 * 8)
    }

    fn unpack(&self, writer: &mut Writer, words: &[Operand]) {
        let (result, (words, bit)) = (writer.bits(self.value), self.locate(words));
        match (writer.function[self.value].ty.bits(), bit) {
            (64, _) => emit!(writer, "mov.b64 {result}, {{{}, {}}}", words[0], words[1]),
            (_, 0) => emit!(writer, "mov.b32 {result}, {}", words[0]),
            _ => emit!(writer, "shr.u32 {result}, {}, {bit}", words[0]),
        }
    }

    /// The parts below this one must have been packed.
    fn pack(&self, writer: &mut Writer, words: &[Operand]) {
        let (source, (words, bit)) = (writer.bits(self.value), self.locate(words));
        let word = words[0];
        match (writer.function[self.value].ty.bits(), bit) {
            (64, _) => emit!(writer, "mov.b64 {{{word}, {}}}, {source}", words[1]),
            (_, 0) => emit!(writer, "mov.b32 {word}, {source}"),
            (bits, _) => emit!(writer, "bfi.b32 {word}, {source}, {word}, {bit}, {bits}"),
        }
    }
}
