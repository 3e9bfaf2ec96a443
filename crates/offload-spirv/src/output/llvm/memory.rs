//! Loads, stores, atomics and fences. Each function gives the last instruction of its operation.

use super::numbers::by_sign;
use super::writer::{Writer, type_name};
use crate::ir::{Access, Atomic, Scope, Type, Value};

/// With these, LLVM may choose instructions that do not work on the memory of the host or of another device.
const OWN_MEMORY: &str = ", !amdgpu.no.fine.grained.memory !{}, !amdgpu.no.remote.memory !{}";

impl Writer<'_> {
    pub fn load(&self, access: Access, ty: Type, pointer: Value) -> String {
        let (ty, pointer, align) = (type_name(ty), self.typed(pointer), access.align);
        match (access.is_volatile, access.is_constant) {
            (true, _) => format!("load volatile {ty}, {pointer}, align {align}"),
            (false, true) => format!("load {ty}, {pointer}, align {align}, !invariant.load !{{}}"),
            (false, false) => format!("load {ty}, {pointer}, align {align}"),
        }
    }

    pub fn store(&self, access: Access, pointer: Value, value: Value) -> String {
        let volatile = if access.is_volatile { " volatile" } else { "" };
        let operands = self.all_typed(&[value, pointer]).join(", ");
        format!("store{volatile} {operands}, align {}", access.align)
    }

    /// Reads from the block of arguments, into which `base` points.
    pub fn load_argument(&mut self, base: &str, offset: u32, ty: Type) -> String {
        let at = self.step(format!(
            "getelementptr inbounds i8, ptr addrspace(4) {base}, i64 {offset}"
        ));
        let (name, align) = (type_name(ty), ty.bytes());
        format!("load {name}, ptr addrspace(4) {at}, align {align}, !invariant.load !{{}}")
    }

    pub fn atomic(&mut self, atomic: Atomic, scope: Scope, result: Type, args: &[Value]) -> String {
        let ty = args.get(1).map_or(result, |&value| self.ty(value));
        let operation = Operation { atomic, scope, ty };
        let operands = self.all_typed(args);
        if self.ty(args[0]) == Type::GENERIC && !self.kernel.function.slots.is_empty() {
            let name = self.function_for_any_space(operation, result, args.len());
            return format!("call {} {name}({})", type_name(result), operands.join(", "));
        }
        let instruction = operation.instruction(&operands);
        match atomic {
            Atomic::CompareExchange => operation.earlier_value(&self.step(instruction)),
            _ => instruction,
        }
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
        let block = |label: &str, pointer: &str| {
            let instruction = operation.instruction(&operands(pointer));
            match atomic {
                Atomic::Store => format!("{label}:\n  {instruction}\n  ret void"),
                Atomic::CompareExchange => format!(
                    "{label}:\n  %{label}.pair = {instruction}\n  %{label}.old = {}\n  ret {result} %{label}.old",
                    operation.earlier_value(&format!("%{label}.pair"))
                ),
                _ => {
                    format!("{label}:\n  %{label}.old = {instruction}\n  ret {result} %{label}.old")
                }
            }
        };
        let is_private = self.intrinsic("i1", "amdgcn.is.private", &["ptr %at".into()]);
        self.needed.insert(format!(
            "define internal {result} {name}({}) alwaysinline nounwind {{\n  \
             %is.private = {is_private}\n  \
             %own = addrspacecast ptr %at to ptr addrspace(5)\n  \
             br i1 %is.private, label %in.private, label %elsewhere\n{}\n{}\n}}",
            operands("ptr %at").join(", "),
            block("in.private", "ptr addrspace(5) %own"),
            block("elsewhere", "ptr %at"),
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
            OWN_MEMORY
        };
        format!("atomicrmw {name} {all}{scope} {order}{memory}")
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
