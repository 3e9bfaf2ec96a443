//! The module's variables, and their initial values.

use crate::ir::{Space, Variable};
use crate::output::Symbols;

pub(super) fn definition(variable: &Variable, symbol: &str, symbols: &Symbols) -> String {
    let Variable { size, align, .. } = variable;
    if variable.space == Space::Shared {
        return format!(
            "@{symbol} = internal addrspace(3) global [{size} x i8] undef, align {align}\n"
        );
    }
    // The loader finds only protected symbols. The optimiser must not trust a value that the host can change.
    let kind = match (variable.name.is_some(), variable.is_constant) {
        (true, true) => "protected addrspace(1) constant",
        (true, false) => "protected addrspace(1) externally_initialized global",
        (false, true) => "internal addrspace(1) constant",
        (false, false) => "internal addrspace(1) global",
    };
    let fields = fields(variable, symbols);
    let types: Vec<_> = fields.iter().map(|(ty, _)| ty.as_str()).collect();
    let values: Vec<_> = (fields.iter().map(|(ty, value)| format!("{ty} {value}"))).collect();
    let (types, values) = (types.join(", "), values.join(", "));
    format!("@{symbol} = {kind} <{{{types}}}> <{{{values}}}>, align {align}\n")
}

/// The initial value as the types and values of a packed struct's fields.
fn fields(variable: &Variable, symbols: &Symbols) -> Vec<(String, String)> {
    let mut fields = Vec::new();
    let mut start = 0;
    for address in &variable.addresses {
        fields.extend(bytes_between(variable, start, address.offset));
        let (target, addend) = (&symbols.variables[address.variable], address.addend);
        let global = format!("getelementptr (i8, ptr addrspace(1) @{target}, i64 {addend})");
        let generic = format!("addrspacecast (ptr addrspace(1) {global} to ptr)");
        fields.push(("ptr".into(), generic));
        start = address.offset + 8;
    }
    fields.extend(bytes_between(variable, start, variable.size));
    fields
}

/// The fields for a part that has no addresses: the bytes that are given, and then zeros.
fn bytes_between(variable: &Variable, start: u64, end: u64) -> Vec<(String, String)> {
    let zeros_start = (variable.bytes.len() as u64).max(start).min(end);
    let mut fields = Vec::new();
    if start < zeros_start {
        let bytes = &variable.bytes[start as usize..zeros_start as usize];
        let digit = |bits: u8| char::from(b"0123456789ABCDEF"[usize::from(bits)]);
        let escaped = (bytes.iter()).flat_map(|byte| ['\\', digit(byte >> 4), digit(byte & 15)]);
        let text = format!("c\"{}\"", escaped.collect::<String>());
        fields.push((format!("[{} x i8]", bytes.len()), text));
    }
    if zeros_start < end {
        fields.push((
            format!("[{} x i8]", end - zeros_start),
            "zeroinitializer".into(),
        ));
    }
    fields
}
