//! Bounds the work of reading, since a few words of SPIR-V can stand for very many scalars.

use crate::error::{Result, bail};
use crate::limits;

/// The scalars that may still be made or looked at.
pub(super) struct Budget(usize);

impl Budget {
    pub fn new() -> Self {
        Self(limits::MODULE_INSTRUCTIONS)
    }

    pub fn spend(&mut self, scalars: usize) -> Result<()> {
        let Some(left) = self.0.checked_sub(scalars) else {
            let most = limits::MODULE_INSTRUCTIONS;
            bail!(
                TooLarge,
                "the module has over {most} scalar instructions; split it into several"
            );
        };
        self.0 = left;
        Ok(())
    }
}
