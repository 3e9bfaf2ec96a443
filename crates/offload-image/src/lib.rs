//! Bytes in, facts out: what device code a file holds, and which devices it fits.

#![forbid(unsafe_code)]

mod format;
mod metadata;
mod target;

pub use format::Format;
pub use metadata::{GlobalInfo, HiddenParam, InitialValue, KernelInfo, Metadata, Param, ParamKind};
pub use target::Target;
