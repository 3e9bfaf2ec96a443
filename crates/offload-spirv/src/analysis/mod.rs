//! Facts about a function, which passes and outputs share.

mod graph;
mod low_bits;
mod uniform;
mod validate;

pub(crate) use graph::{Graph, Tree};
pub(crate) use low_bits::low_zeros;
pub(crate) use uniform::{Among, Uniformity};
pub(crate) use validate::validate;
