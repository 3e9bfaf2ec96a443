//! Bytes in, facts out: what device code a file holds, and which devices it fits.
//!
//! ```
//! use offload_image::Target;
//!
//! let file = b".version 8.0\n.target sm_80\n.address_size 64\n.entry empty() { ret; }";
//! let contents = offload_image::read(file)?;
//! assert_eq!(contents.images()[0].target(), "sm_80");
//! assert!(contents.check(&"sm_90".parse()?).fits());
//! assert!(!contents.check(&Target::nvidia(75)).fits());
//! # Ok::<(), offload_image::Error>(())
//! ```

#![forbid(unsafe_code)]

mod assess;
mod bytes;
mod code;
mod containers;
mod contents;
pub mod elf;
mod environment;
mod error;
mod facts;
mod format;
mod image;
mod kind;
pub mod limits;
mod metadata;
// For the runtime and the `offload` command.
#[doc(hidden)]
pub mod names;
mod pack;
mod signature;
mod source;
mod target;
mod verdict;
mod walk;

pub use assess::{Assessment, Excuse, Outcome};
pub use code::sniff;
// For `offload-spirv`.
#[doc(hidden)]
pub use code::spirv::framing as spirv_framing;
// For `offload-build`, which refuses an image that would not load.
#[doc(hidden)]
pub use code::unresolved;
// For `offload-omp`.
#[doc(hidden)]
pub use contents::read_registered;
pub use contents::{Contents, Progress, may_hold_code, read, read_with_progress};
pub use environment::{ExecutionMode, KernelEnvironment, LaunchParam};
pub use error::Error;
pub use format::Format;
pub use image::{Image, Version};
pub use kind::FileKind;
pub use metadata::{
    GlobalInfo, HiddenParam, InitialValue, KernelInfo, Metadata, NumberKind, Param, ParamKind,
};
pub use pack::Packer;
pub use signature::{DataType, Field, Passing, Scalar, Signature, Signatures, Struct, TypedParam};
pub use target::{Target, Vendor};
pub use verdict::{Loser, Reason, Requirement, Verdict};
// For the runtime and the `offload` command.
#[doc(hidden)]
pub use verdict::Translator;
