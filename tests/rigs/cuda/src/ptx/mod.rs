//! An interpreter for the PTX of simple kernels: no calls, and nothing across a warp.
//! An instruction that it lacks fails the module's load, with the instruction's name in the log.

mod arithmetic;
mod instruction;
mod machine;
mod parser;

pub use machine::{Grid, run};
pub use parser::{NO_ROOM, parse};

use instruction::Instruction;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

// Each state space has a window among the generic addresses, so `cvta` changes nothing.
const WINDOW_BYTES: u64 = 1 << 24;
const SHARED_BASE: u64 = WINDOW_BYTES;
const LOCAL_BASE: u64 = 2 * WINDOW_BYTES;
const PARAM_BASE: u64 = 3 * WINDOW_BYTES;
/// Where dynamic shared memory starts. It has its own window, so that its bounds are checked.
const DYNAMIC_BASE: u64 = 4 * WINDOW_BYTES;

/// With `.x`, `.y` and `.z`, these are the first registers of every kernel.
const SPECIAL_REGISTERS: [&str; 4] = ["%tid", "%ntid", "%ctaid", "%nctaid"];

#[derive(Default)]
pub struct Program {
    pub kernels: Vec<Arc<Kernel>>,
    /// Addresses and sizes.
    pub variables: HashMap<String, (usize, usize)>,
}

impl Drop for Program {
    fn drop(&mut self) {
        for (address, _) in self.variables.values() {
            crate::memory::forget(*address);
        }
    }
}

#[derive(Default)]
pub struct Kernel {
    pub name: String,
    pub params: Vec<Range<usize>>,
    pub shared_bytes: u32,
    pub most_items: u32,
    /// The groups in a cluster, along x, or 0 if it has none.
    pub cluster_width: u32,
    local_bytes: usize,
    registers: usize,
    code: Vec<Instruction>,
}
