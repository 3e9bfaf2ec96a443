//! Atomic operations and fences.

use super::Target;
use super::memory::Address;
use super::writer::{Class, Operand, Writer, emit, put, space_name, type_name};
use crate::ir::{Atomic, Scope, Sign, Space, Type, Value};

fn scope_name(scope: Scope) -> &'static str {
    match scope {
        Scope::Group => ".cta",
        Scope::Device => ".gpu",
        Scope::System => ".sys",
    }
}

pub(super) fn write_fence(writer: &mut Writer, scope: Scope, is_sequential: bool) {
    match (writer.target, scope) {
        (Target::Sm70, _) if is_sequential => emit!(writer, "fence.sc{}", scope_name(scope)),
        (Target::Sm70, _) => emit!(writer, "fence.acq_rel{}", scope_name(scope)),
        (_, Scope::Device) => emit!(writer, "membar.gl"),
        _ => emit!(writer, "membar{}", scope_name(scope)),
    }
}

/// An atomic operation, with its operands as PTX has them.
struct Operation {
    atomic: Atomic,
    ty: Type,
    address: Address,
    result: Operand,
    /// Only `CompareExchange` has two different ones. `Load` has none.
    first: Operand,
    last: Operand,
}

pub(super) fn write(writer: &mut Writer, value: Value, atomic: Atomic, scope: Scope) {
    let function = writer.function;
    let args = &function[value].args;
    let last = args[args.len() - 1];
    let operation = Operation {
        atomic,
        ty: function[if atomic == Atomic::Store { last } else { value }].ty,
        address: Address::of(writer, args[0]),
        result: writer.bits(value),
        first: writer.typed(*args.get(1).unwrap_or(&last)),
        last: writer.typed(last),
    };
    if operation.address.space != Space::Generic || function.slots.is_empty() {
        return operation.write_atomic(writer, scope);
    }
    // The GPU has no atomic instructions for private memory, which needs none.
    let (is_private, id) = (writer.new_register(Class::Predicate), value.0);
    let pointer = writer.bits(args[0]);
    emit!(writer, "isspacep.local {is_private}, {pointer}");
    emit!(writer, "@{is_private} bra $private{id}");
    operation.write_atomic(writer, scope);
    emit!(writer, "bra $done{id}");
    put!(&mut writer.text, "$private{id}:\n");
    operation.write_plain(writer);
    put!(&mut writer.text, "$done{id}:\n");
}

impl Operation {
    /// The name of the operation and its type, as both `atom` and plain arithmetic spell them.
    fn name_and_type(&self) -> (&'static str, &'static str) {
        let bits = if self.ty.bits() == 64 { "b64" } else { "b32" };
        match self.atomic {
            Atomic::Add | Atomic::FloatAdd => ("add", type_name(self.ty, Sign::Unsigned)),
            Atomic::Min(sign) => ("min", type_name(self.ty, sign)),
            Atomic::Max(sign) => ("max", type_name(self.ty, sign)),
            Atomic::And => ("and", bits),
            Atomic::Or => ("or", bits),
            Atomic::Xor => ("xor", bits),
            Atomic::Exchange => ("exch", bits),
            Atomic::CompareExchange => ("cas", bits),
            Atomic::Load => ("ld", bits),
            Atomic::Store => ("st", bits),
        }
    }

    fn write_atomic(&self, writer: &mut Writer, scope: Scope) {
        let (address, result, first, last) = (self.address, self.result, self.first, self.last);
        let (name, ty) = self.name_and_type();
        let is_update = !matches!(self.atomic, Atomic::Load | Atomic::Store);
        let (order, scope) = match (writer.target, is_update) {
            (Target::Sm70, _) => (".relaxed", scope_name(scope)),
            (Target::Sm60, true) => ("", scope_name(scope)),
            (Target::Sm50, true) => ("", ""),
            (_, false) => (".volatile", ""),
        };
        let how = format_args!("{order}{scope}{}", space_name(address.space));
        match self.atomic {
            Atomic::Load => emit!(writer, "ld{how}.{ty} {result}, {address}"),
            Atomic::Store => emit!(writer, "st{how}.{ty} {address}, {first}"),
            Atomic::CompareExchange => {
                emit!(
                    writer,
                    "atom{how}.cas.{ty} {result}, {address}, {first}, {last}"
                );
            }
            Atomic::FloatAdd if self.ty == Type::F64 && writer.target == Target::Sm50 => {
                self.write_sum_of_doubles(writer);
            }
            _ => emit!(writer, "atom{how}.{name}.{ty} {result}, {address}, {first}"),
        }
    }

    /// Tries to exchange the value for the sum, until no other item has come between.
    fn write_sum_of_doubles(&self, writer: &mut Writer) {
        let (address, result) = (self.address, self.result);
        let space = space_name(address.space);
        let [expected, sum] = [(); 2].map(|()| writer.new_register(Class::Bits64));
        let has_failed = writer.new_register(Class::Predicate);
        let label = writer.text.len();
        emit!(writer, "ld.volatile{space}.b64 {result}, {address}");
        put!(&mut writer.text, "$retry{label}:\n");
        emit!(writer, "mov.b64 {expected}, {result}");
        emit!(writer, "add.rn.f64 {sum}, {expected}, {}", self.first);
        emit!(
            writer,
            "atom{space}.cas.b64 {result}, {address}, {expected}, {sum}"
        );
        emit!(writer, "setp.ne.b64 {has_failed}, {result}, {expected}");
        emit!(writer, "@{has_failed} bra $retry{label}");
    }

    fn write_plain(&self, writer: &mut Writer) {
        let (address, result, first) = (self.address, self.result, self.first);
        let (class, (name, ty)) = (Class::of(self.ty), self.name_and_type());
        if self.atomic != Atomic::Store {
            emit!(writer, "ld.{class} {result}, {address}");
        }
        match self.atomic {
            Atomic::Load => {}
            Atomic::Store | Atomic::Exchange => emit!(writer, "st.{class} {address}, {first}"),
            Atomic::CompareExchange => {
                let is_equal = writer.new_register(Class::Predicate);
                emit!(writer, "setp.eq.{class} {is_equal}, {result}, {first}");
                emit!(writer, "@{is_equal} st.{class} {address}, {}", self.last);
            }
            _ => {
                let new = writer.new_register(class);
                let rounding = if self.ty.is_float() { ".rn" } else { "" };
                emit!(writer, "{name}{rounding}.{ty} {new}, {result}, {first}");
                emit!(writer, "st.{class} {address}, {new}");
            }
        }
    }
}
