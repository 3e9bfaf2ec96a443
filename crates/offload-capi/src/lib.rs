//! The C ABI of LLVM 22's liboffload. `cargo xtask dist` links it as `libLLVMOffload.so.22.1`, and
//! `docs/c-api.md` says where it differs from the original.
//!
//! `api` lists the exported functions. Each checks its arguments in the original's order, and calls
//! the module for its kind of object.

mod addresses;
mod api;
mod arguments;
mod binaries;
mod copy;
mod device;
mod entry;
mod enums;
mod failure;
mod fork;
mod handles;
mod info;
mod lifetime;
mod memory;
mod program;
mod queue;
