//! Fills: the driver's own for aligned patterns of up to 4 bytes, and a kernel for the other
//! patterns whose length divides 16.

use crate::built_in::BuiltInRun;
use crate::device::CudaDevice;
use crate::sys::*;
use plugin_core::backend::KernelHandle;
use plugin_core::{Result, error};

const PTX: &str = concat!(include_str!("fill.ptx"), "\0");
const STORE_BYTES: usize = 16;
const GROUP_ITEMS: u32 = 512;
/// A fill that would need more groups has each work-item store several times.
const MOST_GROUPS: usize = 1 << 16;

/// How one fill is done.
pub enum Fill {
    Memset(CUDA_MEMSET_NODE_PARAMS),
    Kernel(BuiltInRun<4>),
}

fn suits_memset(address: usize, pattern_bytes: usize) -> bool {
    matches!(pattern_bytes, 1 | 2 | 4) && address.is_multiple_of(pattern_bytes)
}

fn kernel_for(device: &CudaDevice, pattern_bytes: usize) -> Option<KernelHandle> {
    let suits = STORE_BYTES.is_multiple_of(pattern_bytes);
    suits.then(|| device.fill_kernel.get(device, PTX, c"fill"))?
}

impl Fill {
    pub fn is_possible(device: &CudaDevice, address: usize, pattern_bytes: usize) -> bool {
        suits_memset(address, pattern_bytes) || kernel_for(device, pattern_bytes).is_some()
    }

    pub fn plan(device: &CudaDevice, address: usize, bytes: usize, pattern: &[u8]) -> Result<Self> {
        let length = pattern.len();
        if suits_memset(address, length) {
            let mut value = [0u8; 4];
            value[..length].copy_from_slice(pattern);
            return Ok(Self::Memset(CUDA_MEMSET_NODE_PARAMS {
                dst: address as CUdeviceptr,
                pitch: 0,
                value: u32::from_le_bytes(value),
                elementSize: length as u32,
                width: bytes / length,
                height: 1,
            }));
        }
        let kernel = kernel_for(device, length)
            .ok_or_else(|| error!(Unsupported, "CUDA cannot fill with {length} bytes"))?;
        // The kernel takes the range's start and end, and the pattern as it lies in any aligned store.
        let mut arguments = [address, address + bytes, 0, 0].map(|it| (it as u64).to_le_bytes());
        for (offset, &byte) in pattern.iter().cycle().take(STORE_BYTES).enumerate() {
            arguments[2..].as_flattened_mut()[(address + offset) % STORE_BYTES] = byte;
        }
        let groups = bytes.div_ceil(STORE_BYTES * GROUP_ITEMS as usize);
        Ok(Self::Kernel(BuiltInRun {
            kernel,
            groups: [groups.min(MOST_GROUPS) as u32, 1, 1],
            group_size: [GROUP_ITEMS, 1, 1],
            arguments,
        }))
    }
}
