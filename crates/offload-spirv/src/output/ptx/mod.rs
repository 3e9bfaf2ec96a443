//! PTX for NVIDIA GPUs.

use super::Symbols;
use crate::error::{Result, bail};
use crate::ir::Program;

pub(super) fn write(_program: Program, _symbols: &Symbols, _sm: u32) -> Result<String> {
    bail!(Unsupported, "this output is not written yet")
}
