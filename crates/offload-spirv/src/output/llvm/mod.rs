//! LLVM IR for AMD GPUs.

use super::Symbols;
use crate::error::{Result, bail};
use crate::ir::Program;

pub(super) fn write(_program: Program, _symbols: &Symbols, _processor: &str) -> Result<String> {
    bail!(Unsupported, "this output is not written yet")
}
