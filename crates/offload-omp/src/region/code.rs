//! The code of a target region on one device.

use offload_engine::Kernel;
use plugin_core::{Result, error};
use std::sync::atomic::AtomicBool;

pub struct Region {
    /// Its name in the image.
    pub symbol: String,
    pub code: Code,
    /// Whether its latest run was over so soon that no other thread would mind waiting for one.
    pub(super) was_brief: AtomicBool,
}

pub enum Code {
    Gpu(Kernel),
    Cpu(CpuFunction),
}

impl Region {
    pub fn new(symbol: String, code: Code) -> Self {
        Self {
            symbol,
            code,
            was_brief: AtomicBool::new(false),
        }
    }
}

/// A region of a CPU image.
pub struct CpuFunction;

impl CpuFunction {
    /// Runs it on this thread. `version` is that of the kernel arguments.
    ///
    /// # Safety
    /// `words` are its arguments, the dynamic pointer among them.
    pub unsafe fn call(
        &self,
        _queue: &offload_engine::Queue,
        _words: &[u64],
        _version: u32,
    ) -> Result<()> {
        Err(error!(Unsupported, "not yet"))
    }
}
