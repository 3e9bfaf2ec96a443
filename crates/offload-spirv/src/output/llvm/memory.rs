//! Loads and stores. Each function gives the last instruction of its operation.

use super::writer::{Writer, type_name};
use crate::ir::{Access, Type, Value};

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
}
