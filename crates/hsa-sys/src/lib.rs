//! The part of AMD's HSA runtime (ROCr) that `offload` calls, loaded at run time.
//!
//! Every item has the name and the meaning that it has in ROCr's headers, which document it.
//! C's enums are integers here, since a newer runtime may return values that are not listed.

#![allow(non_camel_case_types, non_upper_case_globals, missing_docs)]

mod constants;
mod functions;
mod types;

pub use constants::*;
pub use functions::*;
pub use types::*;
