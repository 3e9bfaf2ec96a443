//! The part of Level Zero that the `offload` runtime calls, loaded at run time.
//!
//! Names are those of Intel's `ze_api.h`, which documents them. Enumerations are plain integers,
//! since a newer driver may return values that this crate does not know.

#![allow(missing_docs, non_camel_case_types, non_snake_case)]

mod api;
mod constants;
mod types;

pub use api::*;
pub use constants::*;
pub use types::*;

/// The loader's file name. The unversioned one exists only with the development package.
pub const LOADER: &str = "libze_loader.so.1";

/// A version number as `ZE_MAKE_VERSION` packs it.
pub const fn make_version(major: u32, minor: u32) -> u32 {
    major << 16 | minor
}
