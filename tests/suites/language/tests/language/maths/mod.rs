//! The functions of `<math.h>`, their fast variants, and CUDA's additions.

mod accuracy;
pub mod arguments;
mod names;
pub mod reference;
mod vectors;

use crate::harness::Subject;
use names::{cuda_names_reach_their_functions, standard_names_reach_their_functions};
use offload::Result;
use vectors::loops_use_vectors_and_call_nothing;

cases![
    functions_stay_within_their_limits,
    standard_names_reach_their_functions,
    cuda_names_reach_their_functions,
    loops_use_vectors_and_call_nothing,
];

/// One case takes both types, because Intel's driver needs seconds to load the program.
fn functions_stay_within_their_limits(subject: &Subject) -> Result<()> {
    accuracy::check::<f32>(subject)?;
    accuracy::check::<f64>(subject)
}
