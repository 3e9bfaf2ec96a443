//! Facts about a function, which passes and outputs share.

mod graph;
mod uniform;

pub(crate) use graph::{Graph, Tree};
pub(crate) use uniform::{Among, Uniformity};
