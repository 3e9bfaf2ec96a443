//! PTX for NVIDIA GPUs. The driver's compiler allocates registers and orders instructions, so this output
//! gives each value a register of its own and writes the instructions as they come.

mod arithmetic;
mod atomics;
mod kernel;
mod masks;
mod memory;
mod merge;
mod signature;
mod variables;
mod writer;

use super::Symbols;
use crate::error::{Result, bail};
use crate::ir::Program;

/// The oldest kinds of GPU that have what this output uses. Each runs the PTX of those before it, and so do
/// all newer GPUs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Target {
    Sm50 = 50,
    /// It adds scopes for atomic operations, and atomic sums of doubles.
    Sm60 = 60,
    /// It adds a memory model, and more room for arguments.
    Sm70 = 70,
}

pub(super) fn write(program: Program, symbols: &Symbols, sm: u32) -> Result<String> {
    let target = match sm {
        70.. => Target::Sm70,
        60.. => Target::Sm60,
        50.. => Target::Sm50,
        _ => bail!(
            Unsupported,
            "SPIR-V needs an NVIDIA GPU of sm_50 or later, but this is sm_{sm}; build the kernels for that GPU"
        ),
    };
    let mut interfaces = program.kernels.iter().map(|kernel| &kernel.interface);
    // PTX 6.2 is the first that has `activemask`.
    let version = match interfaces.any(signature::has_large_arguments) {
        true => "8.1",
        false => "6.2",
    };
    let mut text = format!(
        ".version {version}\n.target sm_{}\n.address_size 64\n\n",
        target as u32
    );
    variables::write_outside_kernels(&mut text, &program, symbols)?;
    for (kernel, symbol) in program.kernels.iter().zip(&symbols.kernels) {
        signature::write(&mut text, &kernel.interface, symbol, target)
            .and_then(|()| {
                let body = &kernel.function;
                kernel::write(&mut text, body, &program.variables, symbols, target)
            })
            .map_err(|error| error.in_kernel(&kernel.interface.name))?;
    }
    Ok(text)
}

#[cfg(test)]
mod tests;
