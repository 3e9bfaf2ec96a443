//! Translates OpenCL-style SPIR-V to PTX, to LLVM IR for AMD GPUs, or to C for the CPU.
//!
//! `read` turns a module into one typed IR, with the help of `builtins`. `passes` make each kernel a single
//! function, and `output` writes it as text. No module makes any of them panic.

#![forbid(unsafe_code)]

mod analysis;
mod builtins;
mod error;
mod ir;
pub mod limits;
mod options;
mod output;
mod passes;
mod read;

pub use error::{Error, ErrorKind};
pub use options::{Options, Output};
pub use output::{Symbol, Translation};

/// Translates the kernels and variables of `module`.
pub fn translate(module: &[u8], options: &Options) -> Result<Translation, Error> {
    let module = read::module(module, options)?;
    output::write(passes::run(module, options)?, options)
}

/// Tells why [`translate`] would refuse `module`, without writing the output.
pub fn check(module: &[u8], options: &Options) -> Result<(), Error> {
    passes::run(read::module(module, options)?, options).map(drop)
}
