//! The back end for AMD GPUs, over ROCr (HSA) or HIP. Either is loaded at run time.

mod hip;
mod hsa;
mod services;
mod settings;
mod system;

use plugin_core::backend::{
    Backend, Detail, Device, DeviceInfo, Plugin, Unavailable, UnavailableCause,
};
use plugin_core::{Result, error};
use std::sync::OnceLock;

/// The library through which AMD GPUs are driven.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AmdgpuDriver {
    /// ROCr, the default.
    Hsa,
    /// HIP, for sharing streams with HIP libraries and for kernels that use hostcall.
    Hip,
}

impl AmdgpuDriver {
    fn from_environment() -> Result<Self, Unavailable> {
        let name = std::env::var_os("OFFLOAD_AMDGPU_DRIVER").unwrap_or_default();
        match name.to_string_lossy().trim().to_ascii_lowercase().as_str() {
            "" | "hsa" => Ok(Self::Hsa),
            "hip" => Ok(Self::Hip),
            _ => Err(system::unavailable(
                UnavailableCause::DriverFailed,
                format!("OFFLOAD_AMDGPU_DRIVER is {name:?}; set it to hsa or hip"),
            )),
        }
    }
}

/// One GPU as a driver lists it, before it starts.
trait Listed: Send + Sync + std::fmt::Debug {
    fn info(&self) -> &DeviceInfo;
    fn detail(&self, detail: Detail) -> Option<u64>;
    fn start(&self) -> Result<Box<dyn Device>>;
}

/// The back end for AMD GPUs. By default `OFFLOAD_AMDGPU_DRIVER` (`hsa` or `hip`) chooses its driver.
#[derive(Debug, Default)]
pub struct AmdgpuPlugin {
    driver: Option<AmdgpuDriver>,
    gpus: OnceLock<Vec<Box<dyn Listed>>>,
}

impl AmdgpuPlugin {
    /// Uses `driver`, whatever `OFFLOAD_AMDGPU_DRIVER` says.
    pub fn with_driver(driver: AmdgpuDriver) -> Self {
        Self {
            driver: Some(driver),
            gpus: OnceLock::new(),
        }
    }
}

impl Plugin for AmdgpuPlugin {
    fn backend(&self) -> Backend {
        Backend::Amdgpu
    }

    fn discover(&self) -> Result<Vec<DeviceInfo>, Unavailable> {
        let gpus = match self
            .driver
            .map_or_else(AmdgpuDriver::from_environment, Ok)?
        {
            AmdgpuDriver::Hsa => hsa::discover()?,
            AmdgpuDriver::Hip => hip::discover()?,
        };
        if gpus.is_empty() {
            return Err(system::explain(
                UnavailableCause::NoDevice,
                "ROCm lists no GPU; check ROCR_VISIBLE_DEVICES, HIP_VISIBLE_DEVICES and rocminfo",
            ));
        }
        let gpus = self.gpus.get_or_init(|| gpus);
        Ok(gpus.iter().map(|gpu| gpu.info().clone()).collect())
    }

    fn start(&self, index: usize) -> Result<Box<dyn Device>> {
        let gpu = self.gpus.get().and_then(|gpus| gpus.get(index));
        gpu.ok_or_else(|| error!(NotFound, "there is no AMD GPU {index}"))?
            .start()
    }

    fn detail(&self, index: usize, detail: Detail) -> Option<u64> {
        let gpu = self.gpus.get()?.get(index)?;
        match detail {
            Detail::DefaultSharedBytes => Some(gpu.info().limits.shared_bytes.into()),
            Detail::MaxAllocationBytes => Some(gpu.info().memory_bytes),
            // With XNACK a GPU repeats an access once the kernel driver has mapped its page.
            Detail::UnifiedSharedMemory => {
                Some(gpu.info().target.to_string().contains(":xnack+").into())
            }
            _ => gpu.detail(detail),
        }
    }
}
