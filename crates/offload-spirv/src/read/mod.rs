//! Reading SPIR-V into the IR.

pub(crate) fn module(
    _bytes: &[u8],
    _options: &crate::Options,
) -> crate::error::Result<crate::ir::Module> {
    crate::error::bail!(Unsupported, "the reader is not written yet")
}
