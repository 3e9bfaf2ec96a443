//! The back end for Intel GPUs, over Level Zero.

mod absence;
mod atomics;
mod boxes;
mod callbacks;
mod clock;
mod copies;
mod device;
mod driver;
mod events;
mod fills;
mod flaws;
mod gpu;
mod health;
mod kernel;
mod list;
mod memory;
mod programs;
mod queues;
mod registration;
mod status;

use gpu::Gpu;
use plugin_core::backend::{Backend, Detail, Device, DeviceInfo, Plugin, Unavailable};
use plugin_core::{Result, error};
use std::sync::{Arc, OnceLock};

/// The back end for Intel GPUs.
#[derive(Debug, Default)]
pub struct LevelZeroPlugin {
    gpus: OnceLock<Arc<[Gpu]>>,
}

impl Plugin for LevelZeroPlugin {
    fn backend(&self) -> Backend {
        Backend::LevelZero
    }

    fn discover(&self) -> Result<Vec<DeviceInfo>, Unavailable> {
        let found = driver::find_gpus()?;
        let gpus = self.gpus.get_or_init(|| found.into());
        Ok(gpus.iter().map(|gpu| gpu.info.clone()).collect())
    }

    fn start(&self, index: usize) -> Result<Box<dyn Device>> {
        match self.gpus.get() {
            Some(gpus) if index < gpus.len() => Ok(Box::new(device::Device::start(gpus, index)?)),
            _ => Err(error!(NotFound, "there is no Level Zero device {index}")),
        }
    }

    fn detail(&self, index: usize, detail: Detail) -> Option<u64> {
        self.gpus.get()?.get(index)?.detail(detail)
    }
}
