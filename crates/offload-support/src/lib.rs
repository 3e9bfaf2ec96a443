//! Plumbing that the `offload` runtime's own crates share.
//!
//! It may change in any release, so those crates depend on one exact version of it. A plugin from
//! outside uses `plugin_core::support` instead.

mod backoff;
mod declarations;
pub mod handle;
mod host_work;
pub mod loader;
pub mod sync;
pub mod text;

pub use backoff::Backoff;
pub use host_work::{HostWork, Unfinished};
