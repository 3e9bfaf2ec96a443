//! The back-end traits of the `offload` runtime.
//!
//! Applications use the `offload` crate. This one is for writing a plugin: implement the traits of
//! [`backend`], with the help of [`support`].

pub mod backend;
mod error;
pub mod support;

pub use error::{Error, ErrorKind, Result};
