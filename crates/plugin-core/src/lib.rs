//! The back-end traits of the `offload` runtime, and the layer that all back ends share.

pub mod backend;
mod error;
pub mod support;

pub use error::{Error, ErrorKind, Result};
