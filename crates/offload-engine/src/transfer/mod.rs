//! Copies and fills.

mod copy;
mod deferred_copy;
mod fill;
mod host_copy;
mod pieces;
mod plan;
mod staged_copy;

pub(crate) use copy::needs_copy;
pub(crate) use fill::FillPlan;
