//! HIP's versions, and how each behaves.

use crate::{Case, cases};

pub(crate) const CASES: &[Case] = cases! {};
