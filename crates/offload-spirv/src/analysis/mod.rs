//! Facts about a function, which passes and outputs share.

mod graph;
mod uniform;
mod validate;

pub(crate) use graph::{Graph, Tree};
pub(crate) use uniform::{Among, Uniformity};
pub(crate) use validate::validate;
