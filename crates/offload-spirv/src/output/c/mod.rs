//! C for the CPU device, which gcc and clang compile.
//!
//! Each kernel becomes a function that runs one whole group. `plan` decides how, and the other files write that down.
//! The C needs the flags in [`C_FLAGS`](crate::C_FLAGS), and may call the maths library.

/// Appends a line to a `String`.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        use std::fmt::Write;
        // Writing to a `String` cannot fail.
        _ = writeln!($out, $($format)*);
    }};
}

mod entry;
mod expression;
mod frame;
mod full_subgroups;
mod group;
mod items;
mod names;
mod one_item;
mod plan;
#[cfg(test)]
mod tests;
mod variables;
mod vectors;

use super::Symbols;
use crate::Options;
use crate::error::{Result, bail};
use crate::ir::Program;
use entry::{DESCRIPTOR_PREFIX, Entry};

/// The start of every name in the C that is not exported.
const OWN_PREFIX: &str = "offload_c_";
/// The functions that the C may call. A kernel or a variable of the same name would get those calls.
pub const C_CALLS: &str =
    "abort ceil ceilf floor floorf fma fmaf free malloc rint rintf sqrt sqrtf trunc truncf";

pub(super) fn write(program: Program, symbols: &Symbols, options: &Options) -> Result<String> {
    for symbol in symbols.kernels.iter().chain(&symbols.variables) {
        let has_own_prefix = [OWN_PREFIX, DESCRIPTOR_PREFIX]
            .iter()
            .any(|it| symbol.starts_with(it));
        if has_own_prefix || C_CALLS.split(' ').any(|it| it == symbol) {
            bail!(
                Unsupported,
                "the code for the CPU needs the name `{symbol}` itself; rename it"
            );
        }
    }
    let (mut kernels, mut waits) = (String::new(), false);
    for (index, (kernel, symbol)) in program.kernels.iter().zip(&symbols.kernels).enumerate() {
        let entry = Entry {
            kernel,
            name: format!("{OWN_PREFIX}kernel{index}"),
            symbol,
            variables: &program.variables,
            options,
        };
        waits |= entry.write(&mut kernels)?;
    }
    let mut out = String::from(include_str!("prelude.h"));
    if waits {
        out += include_str!("waiting.h");
    }
    variables::write(&mut out, &program.variables, &symbols.variables, options);
    Ok(out + &kernels)
}
