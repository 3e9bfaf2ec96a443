//! The module's global variables. Each is a struct of byte strings, with addresses between them.

use crate::Options;
use crate::ir::{Space, Variable};

/// `symbols` has the name under which each variable is exported, if it has a name of its own.
pub(super) fn write(
    out: &mut String,
    variables: &[Variable],
    symbols: &[String],
    options: &Options,
) {
    let globals = || (variables.iter().enumerate()).filter(|it| it.1.space == Space::Global);
    let declarator = |index: usize, variable: &Variable| {
        let constant = if variable.is_constant { "const " } else { "" };
        format!("{constant}struct variable{index} offload_c_variable{index}")
    };
    // All are declared first, since an initial value may point to a later one.
    let mut definitions = String::new();
    for (index, variable) in globals() {
        let (fields, values) = fields_and_values(variable);
        let (declarator, align) = (declarator(index, variable), variable.align);
        put!(
            out,
            "struct __attribute__((packed)) variable{index} {{ {fields}}};"
        );
        let storage = if variable.name.is_some() {
            put!(
                out,
                "extern EXPORTED {declarator} __asm__(\"{}\") ALIGNED({align});",
                symbols[index]
            );
            if options.replaces_fibers {
                continue;
            }
            ""
        } else {
            put!(out, "static {declarator} ALIGNED({align});");
            "static "
        };
        put!(
            definitions,
            "{storage}{declarator} ALIGNED({align}) = {{{values}}};"
        );
    }
    *out += &definitions;
}

fn fields_and_values(variable: &Variable) -> (String, String) {
    let (mut fields, mut values, mut start) = (String::new(), String::new(), 0);
    for address in variable.addresses.iter().map(Some).chain([None]) {
        let end = address.map_or(variable.size, |it| it.offset);
        if start < end {
            let bytes = variable
                .bytes
                .iter()
                .take(end as usize)
                .skip(start as usize);
            fields += &format!("u8 bytes{start}[{}]; ", end - start);
            values.push('"');
            for byte in bytes {
                values.push('\\');
                values.extend([6, 3, 0].map(|shift| char::from(b'0' + (byte >> shift & 7))));
            }
            values += "\", ";
        }
        if let Some(address) = address {
            fields += &format!("ptr address{end}; ");
            let (target, addend) = (address.variable, address.addend.cast_unsigned());
            values += &format!("(ptr)&offload_c_variable{target} + (i64){addend}ul, ");
            start = end + 8;
        }
    }
    (fields, values)
}
