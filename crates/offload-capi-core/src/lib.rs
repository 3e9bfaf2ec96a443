//! liboffload's C API on the engine. `docs/c-api.md` says where it differs from the original.
//!
//! `api` lists the exported functions that LLVM 22 and 23 have in common. The crates `offload-capi`
//! and `offload-capi-23` each add those of one release. Every function checks its arguments in the
//! original's order, and calls the module for its kind of object.
//!
//! The public items serve those two crates alone, and may change in any release.

#![doc(hidden)]

pub mod addresses;
mod api;
pub mod arguments;
mod binaries;
mod copy;
pub mod device;
pub mod entry;
pub mod enums;
pub mod failure;
pub mod fork;
pub mod handles;
mod info;
pub mod launch;
pub mod lifetime;
pub mod memory;
pub mod program;
pub mod queue;
pub mod structs;
mod unwritten;
