//! The back end for the CPU.
//!
//! A queue borrows a thread while it has work to run. That thread runs the queue's operations in
//! order, and shares the large ones with the device's workers. Kernels are shared objects made with
//! `<offload.h>`, or Rust functions.

mod abi;
mod batch;
mod context;
mod device;
mod event;
mod executor;
mod fibers;
mod grid_barrier;
mod ipc;
mod memory;
mod own_threads;
mod processor;
mod program;
mod queue;
mod stack;
mod subgroup;
mod threads;

use plugin_core::Result;
use plugin_core::backend::{Backend, Detail, Device, DeviceInfo, Plugin, Unavailable};

/// The back end for the CPU. It has one device, which uses every core that the process may.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct HostPlugin;

impl Plugin for HostPlugin {
    fn backend(&self) -> Backend {
        Backend::Host
    }

    fn discover(&self) -> Result<Vec<DeviceInfo>, Unavailable> {
        Ok(vec![processor::describe()])
    }

    fn start(&self, _index: usize) -> Result<Box<dyn Device>> {
        Ok(Box::<device::HostDevice>::default())
    }

    fn detail(&self, _index: usize, detail: Detail) -> Option<u64> {
        match detail {
            Detail::ClockMhz => processor::clock_mhz(),
            Detail::MemoryClockMhz => processor::memory_clock_mhz(),
            Detail::DefaultSharedBytes => Some(processor::SHARED_BYTES.into()),
            Detail::MaxAllocationBytes => Some(plugin_core::support::host_memory_bytes()),
            Detail::UnifiedSharedMemory => Some(1),
            _ => None,
        }
    }
}
