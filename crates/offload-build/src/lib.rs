//! Compiles kernel sources in C, C++, CUDA, HIP or OpenCL C to a fat binary for any GPUs and the CPU.
//!
//! It needs clang 22 or later, with lld for AMD GPUs, and no vendor SDK. `OFFLOAD_CLANG` names the
//! compiler if the search does not find it. Sources `#include <offload.h>`, which this crate supplies.
//!
//! In `build.rs`:
//!
//! ```no_run
//! # fn main() -> Result<(), offload_build::Error> {
//! offload_build::Build::new("src/kernels.c")
//!     .targets(["sm_70", "gfx942", "spirv64", "host"])
//!     .embed("kernels.offload")?;
//! # Ok(()) }
//! ```
//!
//! The program then has the file as `include_bytes!(concat!(env!("OUT_DIR"), "/kernels.offload"))`.
//! [`Bindings`] also gives it a typed function for each kernel.

mod bindings;
mod bitcode;
mod build;
mod chevrons;
mod clang;
mod compiler;
mod error;
mod front_end;
mod header;
mod hints;
mod ir;
mod language;
mod machine;
mod opencl;
mod passes;
mod pipeline;
mod report;
mod scratch;
mod signature;
mod source;
mod split;
#[cfg(feature = "spirv")]
mod translated;
mod unresolved;
mod user_flags;

pub use bindings::Bindings;
pub use build::Build;
// For the runtime, which compiles bitcode with it.
#[doc(hidden)]
pub use clang::Clang;
pub use error::{Error, ErrorKind};
pub use header::write_header;
pub use language::Language;
#[doc(hidden)]
pub use machine::old_driver_flag;
pub use report::{GroupKernel, Report};
// For the runtime, which runs the system's C compiler in one.
#[doc(hidden)]
pub use scratch::Scratch;
// For the `offload` command, when a signal ends it.
#[doc(hidden)]
pub use scratch::abandon_builds;
// For the runtime, whose caller may be interrupted.
#[doc(hidden)]
pub use scratch::Interrupt;

/// It changes whenever the output for some source may have changed. It is for the runtime's cache.
#[doc(hidden)]
pub const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("SOURCE_HASH"));
