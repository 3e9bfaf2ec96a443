//! The back end for NVIDIA GPUs. It loads `libcuda.so.1` at run time, needs a driver for CUDA 11.0
//! or later, and runs cubins and PTX.
//!
//! Each device uses its primary context, as the CUDA runtime, cuBLAS and cudarc do, so addresses
//! and streams can be shared with them. A context that another library made current stays current.
//!
//! The build needs no CUDA toolkit, and ignores one that is installed.

mod arguments;
mod attributes;
mod boxes;
mod built_in;
mod captures;
mod chains;
mod device;
mod discover;
mod driver;
mod events;
mod fill;
mod graphs;
mod ipc;
mod mappings;
mod memory;
mod printf;
mod programs;
mod queues;
mod status;
mod sys;

use crate::sys::*;
use device::CudaDevice;
use discover::System;
use plugin_core::backend::{Backend, Detail, Device, DeviceInfo, Plugin, Unavailable};
use plugin_core::{Result, error};
use std::fmt;
use std::sync::{Arc, OnceLock};

/// The back end for NVIDIA GPUs.
#[derive(Default)]
pub struct CudaPlugin {
    system: OnceLock<Arc<System>>,
}

impl fmt::Debug for CudaPlugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CudaPlugin").finish_non_exhaustive()
    }
}

impl Plugin for CudaPlugin {
    fn backend(&self) -> Backend {
        Backend::Cuda
    }

    fn discover(&self) -> Result<Vec<DeviceInfo>, Unavailable> {
        let system = System::discover()?;
        let system = self.system.get_or_init(|| Arc::new(system));
        Ok(system.gpus.iter().map(|gpu| gpu.info.clone()).collect())
    }

    fn start(&self, index: usize) -> Result<Box<dyn Device>> {
        let system = self.system.get().filter(|system| index < system.gpus.len());
        let system = system.ok_or_else(|| error!(NotFound, "there is no CUDA device {index}"))?;
        Ok(Box::new(CudaDevice::start(Arc::clone(system), index)?))
    }

    fn detail(&self, index: usize, detail: Detail) -> Option<u64> {
        let system = self.system.get()?;
        let gpu = system.gpus.get(index)?;
        let ask = |which| system.driver.attribute(gpu.id, which).ok().map(u64::from);
        match detail {
            Detail::ClockMhz => Some(ask(CU_DEVICE_ATTRIBUTE_CLOCK_RATE)? / 1000),
            Detail::MemoryClockMhz => Some(ask(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)? / 1000),
            Detail::DefaultSharedBytes => ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
            Detail::MaxAllocationBytes => Some(gpu.info.memory_bytes),
            // `%globaltimer` counts nanoseconds.
            Detail::TimestampHz => Some(1_000_000_000),
            Detail::UnifiedSharedMemory => ask(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS),
            _ => None,
        }
    }
}
