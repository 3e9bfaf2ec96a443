//! The variables through which OpenMP's device runtime learns where it runs.

use super::setup::Setup;
use crate::device::Device;
use crate::memory::Memory;
use crate::process::number_from_environment;
use bytemuck::{Pod, Zeroable};
use offload_image::Vendor;
use plugin_core::backend::{Detail, MemoryKind, Setting};
use plugin_core::{ErrorKind, Result};

pub(super) const VARIABLE: &str = "__omp_rtl_device_environment";
/// The address and size of what LLVM 19's `malloc` hands out on AMD GPUs. It never frees.
const HEAP: &str = "__omp_rtl_device_memory_pool";
const DEFAULT_HEAP_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct DeviceEnvironment {
    debug_bits: u32,
    devices: u32,
    index: u32,
    dynamic_shared_bytes: u32,
    clock_hz: u64,
    /// The table that maps host functions to the device's, and its length.
    indirect_calls: [u64; 2],
    resident_warps: u64,
}

impl DeviceEnvironment {
    fn of(device: &Device) -> Self {
        let info = device.info();
        let warps_per_unit = info.limits.items_per_unit / info.warp_size.max(1);
        Self {
            debug_bits: number_from_environment("LIBOMPTARGET_DEVICE_RTL_DEBUG").unwrap_or(0)
                as u32,
            devices: device.backend_devices() as u32,
            index: device.index() as u32,
            clock_hz: device.detail(Detail::TimestampHz).unwrap_or(0),
            resident_warps: u64::from(info.compute_units) * u64::from(warps_per_unit),
            ..Self::zeroed()
        }
    }
}

/// Fills in those that the image has. The heap that it returns must outlive the image's kernels.
pub(super) fn supply(setup: &Setup<'_>) -> Result<Option<Memory>> {
    let device = setup.queue.device();
    let metadata = setup.metadata();
    let Some(variable) = metadata.global(VARIABLE) else {
        return Ok(None);
    };
    let environment = DeviceEnvironment::of(device);
    // Older versions have only the first fields.
    let bytes = size_of_val(&environment).min(variable.size as usize);
    setup.write(VARIABLE, &bytemuck::bytes_of(&environment)[..bytes])?;

    if device.info().target.vendor() != Vendor::Amd || metadata.global(HEAP).is_none() {
        return Ok(None);
    }
    let bytes = heap_bytes(device)?;
    let heap = Memory::allocate(device, MemoryKind::Device, bytes as usize)?;
    let record: [u64; 2] = [heap.region().address as u64, bytes];
    setup.write(HEAP, bytemuck::bytes_of(&record))?;
    Ok(Some(heap))
}

/// The size that OpenMP's own variable names, or else the default unless the device is set to more.
fn heap_bytes(device: &Device) -> Result<u64> {
    if let Some(bytes) = number_from_environment("LIBOMPTARGET_HEAP_SIZE") {
        return Ok(bytes);
    }
    match device.setting(Setting::HeapBytes) {
        Err(error) if error.kind() == ErrorKind::Unsupported => Ok(DEFAULT_HEAP_BYTES),
        set => Ok(DEFAULT_HEAP_BYTES.max(set? as u64)),
    }
}
