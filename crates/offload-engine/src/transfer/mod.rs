//! Copies, fills and prefetches.

mod box_overlap;
mod box_plan;
mod boxes;
mod copy;
mod deferred_copy;
mod fill;
mod host_copy;
mod pieces;
mod plan;
mod prefetch;
mod staged_copy;

pub(crate) use box_plan::{BoxFillPlan, add_box_commands, check_box_copy, direct_box_copy};
pub(crate) use copy::needs_copy;
pub(crate) use fill::FillPlan;
