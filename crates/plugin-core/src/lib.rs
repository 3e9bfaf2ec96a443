//! The back-end traits of the `offload` runtime, and the layer that all back ends share.
//!
//! Applications use the `offload` crate. This one is for writing a plugin: implement the traits of
//! [`backend`], with the help of [`support`].

pub mod backend;
#[doc(hidden)]
pub mod common;
mod error;
pub mod support;

pub use error::{Error, ErrorKind, Result};
