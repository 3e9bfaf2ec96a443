//! Writing a program as text. Each output knows only the IR.

mod c;
mod llvm;
mod ptx;
mod symbols;

use crate::error::Result;
use crate::ir::Program;
use crate::{Options, Output};
pub use c::C_CALLS;
use symbols::Symbols;

/// A translated module.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Translation {
    /// The PTX, LLVM IR or C.
    pub text: String,
    /// What the module's kernels are called in it.
    pub kernels: Vec<Symbol>,
    /// What the variables that the host can reach are called in it.
    pub variables: Vec<Symbol>,
}

/// The two names of a kernel or a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Symbol {
    /// Its name in the module, which may be any text.
    pub name: String,
    /// Its name in the translation, which is an identifier of C.
    pub symbol: String,
}

pub(crate) fn write(program: Program, options: &Options) -> Result<Translation> {
    let symbols = Symbols::new(&program, options)?;
    let (kernels, variables) = symbols.exported(&program);
    let text = match &options.output {
        Output::Ptx { sm } => ptx::write(program, &symbols, *sm)?,
        Output::Llvm { processor } => llvm::write(program, &symbols, processor)?,
        Output::C => c::write(program, &symbols, options)?,
    };
    Ok(Translation {
        text,
        kernels,
        variables,
    })
}
