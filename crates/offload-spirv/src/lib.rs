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
pub use output::{C_CALLS, Symbol, Translation};
pub use read::specialize;

/// It changes whenever the output for some module may have changed.
pub const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("SOURCE_HASH"));

/// The flags that gcc and clang need for [`Output::C`], besides those that name the processor and link.
pub const C_FLAGS: &[&str] = &[
    "-O3",
    "-fno-math-errno",
    "-ffp-contract=off",
    "-fno-strict-aliasing",
    "-fno-trapping-math",
    "-fstack-clash-protection",
];

/// Translates the kernels and variables of `module`.
pub fn translate(module: &[u8], options: &Options) -> Result<Translation, Error> {
    let module = read::module(module, options)?;
    output::write(passes::run(module, options)?, options)
}

/// Why `module` cannot be translated for `target`, in the form that a verdict asks for.
pub fn refusal(module: &[u8], target: &offload_image::Target) -> Option<String> {
    let translated = translate(module, &Options::new(Output::of(target)?));
    translated.err().map(|error| error.to_string())
}
