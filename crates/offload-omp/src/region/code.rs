//! The code of a target region on one device.

use super::cpu::CpuFunction;
use offload_engine::Kernel;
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
