//! gfx11 GPUs, whose waves have 32 lanes.

use crate::{Case, cases};

pub(crate) const CASES: &[Case] = cases! {};
