//! The variables through which OpenMP's device runtime learns where it runs.

use super::setup::Setup;
use crate::device::Device;
use crate::memory::Memory;
use crate::process::number_from_environment;
use bytemuck::{Pod, Zeroable};
use offload_image::Vendor;
use plugin_core::backend::{Detail, MemoryKind, Setting};
use plugin_core::{ErrorKind, Result};
use std::sync::LazyLock;

pub(super) const VARIABLE: &str = "__omp_rtl_device_environment";
/// The address and size of what LLVM 19's `malloc` hands out on AMD GPUs. It never frees.
const HEAP: &str = "__omp_rtl_device_memory_pool";
const HEAP_SIZE: &str = "LIBOMPTARGET_HEAP_SIZE";
const DEFAULT_HEAP_BYTES: u64 = 64 << 20;

/// What only an OpenMP program's host side knows, and the device's side must be told.
#[derive(Clone, Copy, Debug)]
pub struct OpenMpHost<'a> {
    /// What `omp_get_device_num` gives in a kernel.
    pub device_number: u32,
    /// What `omp_get_num_devices` gives in a kernel.
    pub devices: u32,
    /// The image's indirect functions and virtual tables, in any order.
    pub indirect: &'a [IndirectEntry<'a>],
}

/// An indirect function or a virtual table, which kernels reach through its address on the host.
#[derive(Clone, Copy, Debug)]
pub struct IndirectEntry<'a> {
    /// The image's variable that holds its address on the device.
    pub name: &'a str,
    /// Its address on the host.
    pub host_address: usize,
    /// The size of a table. A function has that of one address.
    pub bytes: usize,
}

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

/// The dynamic shared memory that each launch of an OpenMP program gets at least.
pub(super) fn least_shared_bytes() -> usize {
    static BYTES: LazyLock<u64> =
        LazyLock::new(|| number_from_environment("LIBOMPTARGET_SHARED_MEMORY_SIZE").unwrap_or(0));
    *BYTES as usize
}

/// Gives a GPU the stack and the heap that OpenMP's environment variables ask for.
pub(super) fn apply_settings(device: &Device) -> Result<()> {
    for (name, setting) in [
        ("LIBOMPTARGET_STACK_SIZE", Setting::StackBytes),
        (HEAP_SIZE, Setting::HeapBytes),
    ] {
        // These variables only raise a size, and 0 is left for the device to refuse.
        let is_met =
            |&bytes: &u64| (1..=device.setting(setting).unwrap_or(0) as u64).contains(&bytes);
        if let Some(bytes) = number_from_environment(name).filter(|bytes| !is_met(bytes)) {
            (device.set_setting(setting, bytes as usize)).map_err(|error| error.context(name))?;
        }
    }
    Ok(())
}

/// Fills in those that the image has. The memory that it returns must outlive the image's kernels.
pub(super) fn supply(setup: &Setup<'_>, host: Option<&OpenMpHost<'_>>) -> Result<Vec<Memory>> {
    let device = setup.queue.device();
    let metadata = setup.metadata();
    let mut kept: Vec<Memory> = Vec::new();
    let Some(variable) = metadata.global(VARIABLE) else {
        return Ok(kept);
    };
    let mut environment = DeviceEnvironment::of(device);
    if let Some(host) = host {
        (environment.index, environment.devices) = (host.device_number, host.devices);
        environment.dynamic_shared_bytes = least_shared_bytes().try_into().unwrap_or(u32::MAX);
        let pairs = indirect_calls(setup, host.indirect)?;
        if !pairs.is_empty() {
            let table = setup.queue.allocate(size_of_val(&*pairs))?;
            setup.upload(&table, bytemuck::cast_slice(&pairs))?;
            environment.indirect_calls = [table.region().address as u64, pairs.len() as u64];
            kept.push(table);
        }
    }
    // Older versions have only the first fields.
    let bytes = size_of_val(&environment).min(variable.size as usize);
    setup.write(VARIABLE, &bytemuck::bytes_of(&environment)[..bytes])?;

    if device.info().target.vendor() == Vendor::Amd && metadata.global(HEAP).is_some() {
        let bytes = heap_bytes(device)?;
        let heap = Memory::allocate(device, MemoryKind::Device, bytes as usize)?;
        let record: [u64; 2] = [heap.region().address as u64, bytes];
        setup.write(HEAP, bytemuck::bytes_of(&record))?;
        kept.push(heap);
    }
    Ok(kept)
}

/// Pairs of a host address and the device's, sorted for the device runtime's binary search.
/// A virtual table has a pair for each word, since an object may point to any of them.
fn indirect_calls(setup: &Setup<'_>, entries: &[IndirectEntry<'_>]) -> Result<Vec<[u64; 2]>> {
    let mut pairs: Vec<[u64; 2]> = Vec::new();
    // An entry that this image lacks may belong to another image of the file.
    let is_here = |entry: &&IndirectEntry<'_>| setup.metadata().global(entry.name).is_some();
    for entry in entries.iter().filter(is_here) {
        let mut on_device = [0; 8];
        setup.read(entry.name, &mut on_device)?;
        let starts = [entry.host_address as u64, u64::from_le_bytes(on_device)];
        let offsets = (0..entry.bytes as u64).step_by(on_device.len());
        pairs.extend(offsets.map(|offset| starts.map(|start| start.wrapping_add(offset))));
    }
    pairs.sort_unstable();
    Ok(pairs)
}

/// The size that OpenMP's own variable names, or else the default unless the device is set to more.
fn heap_bytes(device: &Device) -> Result<u64> {
    if let Some(bytes) = number_from_environment(HEAP_SIZE) {
        return Ok(bytes);
    }
    match device.setting(Setting::HeapBytes) {
        Err(error) if error.kind() == ErrorKind::Unsupported => Ok(DEFAULT_HEAP_BYTES),
        set => Ok(DEFAULT_HEAP_BYTES.max(set? as u64)),
    }
}
