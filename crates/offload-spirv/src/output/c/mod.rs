//! C for the CPU device.

use super::Symbols;
use crate::error::{Result, bail};
use crate::ir::Program;

pub(super) fn write(
    _program: Program,
    _symbols: &Symbols,
    _options: &crate::Options,
) -> Result<String> {
    bail!(Unsupported, "this output is not written yet")
}
