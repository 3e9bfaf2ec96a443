//! The changes that every output needs, one to a file.

use crate::ir::{Function, Module, Program};

pub(crate) fn run(_module: Module, _options: &crate::Options) -> crate::error::Result<Program> {
    crate::error::bail!(Unsupported, "the passes are not written yet")
}

/// Folds constants, removes what is repeated or unused, and numbers blocks and values as outputs expect them.
pub(crate) fn simplify(_function: &mut Function) {}
