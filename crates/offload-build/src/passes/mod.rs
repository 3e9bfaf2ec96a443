//! Changes to a module of IR, one to a file. `pipeline` has their order.

pub(crate) mod amd_processor;
pub(crate) mod assembly;
pub(crate) mod bfloat;
pub(crate) mod calls;
pub(crate) mod cpu_entries;
pub(crate) mod cpu_target;
pub(crate) mod dynamic_shared;
pub(crate) mod grid_exit;
pub(crate) mod group_needs;
pub(crate) mod half_registers;
pub(crate) mod idle_lanes;
pub(crate) mod inlining;
pub(crate) mod kernels;
pub(crate) mod launch_keys;
pub(crate) mod library;
pub(crate) mod linkage;
pub(crate) mod marks;
pub(crate) mod messages;
pub(crate) mod opencl;
pub(crate) mod restrict;
pub(crate) mod spirv;
pub(crate) mod stop;
pub(crate) mod wide_copies;

use crate::ir::{Function, Module};

/// Why a pass refuses a module.
#[derive(Debug)]
pub(crate) struct Refusal {
    pub(crate) message: String,
    /// The function and the instruction at fault, from which the pipeline finds the source's line.
    pub(crate) at: Option<(String, String)>,
}

impl Refusal {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            at: None,
        }
    }

    pub(crate) fn at(function: &Function, line: &str, message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            at: Some((function.name.clone(), line.into())),
        }
    }

    /// A refusal at the first instruction that names `symbol`.
    pub(crate) fn at_use(module: &Module, symbol: &str, message: impl Into<String>) -> Self {
        let mut functions = module.functions.iter();
        match functions.find_map(|function| Some((function, function.first_use(symbol)?))) {
            Some((function, line)) => Self::at(function, line, message),
            None => Self::new(message),
        }
    }
}
