//! Atomics and fences. Each function gives the last instruction of its operation.
//!
//! PCIe carries only an integer's add, exchange and compare-exchange. Many GPUs drop any other atomic on the
//! host's memory, and the LLVM of older ROCm does not allow for that, so such an atomic becomes a loop here.

use super::numbers::by_sign;
use super::writer::{Writer, type_name};
use crate::ir::{Atomic, Scope, Space, Type, Value};

/// With these, LLVM chooses the processor's own instruction for each atomic that has one.
const NATIVE: &str = ", !amdgpu.no.fine.grained.memory !{}, !amdgpu.no.remote.memory !{}";

/// Whether every atomic of the device's scope works on any memory on `processor`.
pub(super) fn has_all_atomics(processor: &str) -> bool {
    let families = ["gfx94", "gfx95", "gfx9-4", "gfx12"];
    families.iter().any(|start| processor.starts_with(start))
}

impl Writer<'_> {
    pub fn atomic(&mut self, atomic: Atomic, scope: Scope, result: Type, args: &[Value]) -> String {
        let ty = args.get(1).map_or(result, |&value| self.ty(value));
        let operation = Operation { atomic, scope, ty };
        let operands = self.all_typed(args);
        if self.ty(args[0]) == Type::GENERIC && !self.kernel.function.slots.is_empty() {
            let name = self.function_for_any_space(operation, result, args.len());
            return format!("call {} {name}({})", type_name(result), operands.join(", "));
        }
        let instruction = self.on_any_memory(operation, self.ty(args[0]), &operands);
        match atomic {
            Atomic::CompareExchange => operation.earlier_value(&self.step(instruction)),
            _ => instruction,
        }
    }

    /// The operation's own instruction, or the call of a loop where that instruction could be dropped.
    fn on_any_memory(
        &mut self,
        operation: Operation,
        pointer: Type,
        operands: &[String],
    ) -> String {
        let Operation { atomic, scope, ty } = operation;
        let may_reach_host = matches!(pointer, Type::Pointer(Space::Generic | Space::Global));
        let is_at_risk = may_reach_host && (scope == Scope::System || !self.has_all_atomics);
        let Some(update) = operation.update().filter(|_| is_at_risk) else {
            return operation.instruction(operands);
        };
        let name = format!("@\"offload.loop.{atomic:?}.{scope:?}.{ty}.{pointer}\"");
        let (at, value) = (format!("{} %at", type_name(pointer)), type_name(ty));
        let bits = type_name(Type::integer(ty.bytes().into()));
        let order = format!("{} monotonic", scope_name(scope));
        let align = ty.bytes();
        self.needed.insert(format!(
            "define internal {value} {name}({at}, {value} %value) alwaysinline nounwind {{\n\
             start:\n  \
             %first = load atomic {bits}, {at}{order}, align {align}\n  \
             br label %attempt\n\
             attempt:\n  \
             %old.bits = phi {bits} [%first, %start], [%seen, %attempt]\n  \
             %old = bitcast {bits} %old.bits to {value}\n  \
             {update}\n  \
             %new.bits = bitcast {value} %new to {bits}\n  \
             %pair = cmpxchg {at}, {bits} %old.bits, {bits} %new.bits{order} monotonic, align {align}\n  \
             %seen = extractvalue {{{bits}, i1}} %pair, 0\n  \
             %is.done = extractvalue {{{bits}, i1}} %pair, 1\n  \
             br i1 %is.done, label %done, label %attempt\n\
             done:\n  \
             ret {value} %old\n}}"
        ));
        format!("call {value} {name}({})", operands.join(", "))
    }

    /// The hardware drops some atomics whose generic address is private, and LLVM tests for that only from
    /// version 20. This defines a function that does, and gives its name.
    fn function_for_any_space(
        &mut self,
        operation: Operation,
        result: Type,
        args: usize,
    ) -> String {
        let Operation { atomic, scope, ty } = operation;
        let name = format!("@\"offload.{atomic:?}.{scope:?}.{ty}\"");
        let operands = |pointer: &str| {
            let values = (1..args).map(|index| format!("{} %a{index}", type_name(ty)));
            std::iter::once(pointer.to_owned())
                .chain(values)
                .collect::<Vec<_>>()
        };
        let result = type_name(result);
        let in_private = operation.instruction(&operands("ptr addrspace(5) %own"));
        let elsewhere = self.on_any_memory(operation, Type::GENERIC, &operands("ptr %at"));
        let block = |label: &str, instruction: String| match atomic {
            Atomic::Store => format!("{label}:\n  {instruction}\n  ret void"),
            Atomic::CompareExchange => format!(
                "{label}:\n  %{label}.pair = {instruction}\n  %{label}.old = {}\n  ret {result} %{label}.old",
                operation.earlier_value(&format!("%{label}.pair"))
            ),
            _ => {
                format!("{label}:\n  %{label}.old = {instruction}\n  ret {result} %{label}.old")
            }
        };
        let is_private = self.intrinsic("i1", "amdgcn.is.private", &["ptr %at".into()]);
        self.needed.insert(format!(
            "define internal {result} {name}({}) alwaysinline nounwind {{\n  \
             %is.private = {is_private}\n  \
             %own = addrspacecast ptr %at to ptr addrspace(5)\n  \
             br i1 %is.private, label %in.private, label %elsewhere\n{}\n{}\n}}",
            operands("ptr %at").join(", "),
            block("in.private", in_private),
            block("elsewhere", elsewhere),
        ));
        name
    }
}

/// An atomic operation on a value of type `ty`.
#[derive(Clone, Copy)]
struct Operation {
    atomic: Atomic,
    scope: Scope,
    ty: Type,
}

impl Operation {
    /// Each operand has its type before it, and the first is the pointer.
    fn instruction(self, operands: &[String]) -> String {
        let (scope, all) = (scope_name(self.scope), operands.join(", "));
        let order = format!("monotonic, align {}", self.ty.bytes());
        let name = match self.atomic {
            Atomic::Load => {
                return format!("load atomic {}, {all}{scope} {order}", type_name(self.ty));
            }
            Atomic::Store => {
                return format!(
                    "store atomic {}, {}{scope} {order}",
                    operands[1], operands[0]
                );
            }
            Atomic::CompareExchange => return format!("cmpxchg {all}{scope} monotonic {order}"),
            Atomic::Exchange => "xchg",
            Atomic::Add => "add",
            Atomic::Min(sign) => by_sign(sign, "min", "umin"),
            Atomic::Max(sign) => by_sign(sign, "max", "umax"),
            Atomic::And => "and",
            Atomic::Or => "or",
            Atomic::Xor => "xor",
            Atomic::FloatAdd => "fadd",
        };
        let memory = if self.scope == Scope::System {
            ""
        } else {
            NATIVE
        };
        format!("atomicrmw {name} {all}{scope} {order}{memory}")
    }

    /// The instructions that compute `%new` from `%old` and `%value`, unless PCIe carries the operation.
    fn update(self) -> Option<String> {
        let ty = type_name(self.ty);
        let plain = |name: &str| format!("%new = {name} {ty} %old, %value");
        let choice = |order: &str| {
            format!(
                "%keeps = icmp {order} {ty} %old, %value\n  \
                 %new = select i1 %keeps, {ty} %old, {ty} %value"
            )
        };
        Some(match self.atomic {
            Atomic::Min(sign) => choice(by_sign(sign, "slt", "ult")),
            Atomic::Max(sign) => choice(by_sign(sign, "sgt", "ugt")),
            Atomic::And => plain("and"),
            Atomic::Or => plain("or"),
            Atomic::Xor => plain("xor"),
            Atomic::FloatAdd => plain("fadd"),
            Atomic::Load
            | Atomic::Store
            | Atomic::CompareExchange
            | Atomic::Exchange
            | Atomic::Add => return None,
        })
    }

    /// Takes the earlier value out of the result of `cmpxchg`.
    fn earlier_value(self, pair: &str) -> String {
        format!("extractvalue {{{}, i1}} {pair}, 0", type_name(self.ty))
    }
}

pub(super) fn fence(scope: Scope, is_sequential: bool) -> String {
    let order = if is_sequential { "seq_cst" } else { "acq_rel" };
    format!("fence{} {order}", scope_name(scope))
}

fn scope_name(scope: Scope) -> &'static str {
    match scope {
        Scope::Group => " syncscope(\"workgroup\")",
        Scope::Device => " syncscope(\"agent\")",
        Scope::System => "",
    }
}
