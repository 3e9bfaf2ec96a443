//! The cases that a driver may refuse as unsupported. Such a case is skipped with the driver's reason.

use crate::shared_streams;
use offload::{Backend, Device};
use std::env;

enum Driver {
    Cpu,
    Cuda,
    Hsa,
    Hip,
    /// Its API's major and minor version, and its build.
    LevelZero([u32; 3]),
}

impl Driver {
    fn of(device: &Device) -> Self {
        let version = &device.info().driver_version;
        match device.backend() {
            Backend::Cuda => Self::Cuda,
            Backend::Amdgpu if version.starts_with("HIP") => Self::Hip,
            Backend::Amdgpu => Self::Hsa,
            Backend::LevelZero => Self::LevelZero(numbers(version)),
            _ => Self::Cpu,
        }
    }
}

/// The first three numbers of a version such as `1.6.33578`, with 0 for any that it lacks.
fn numbers(version: &str) -> [u32; 3] {
    let mut parts = version.split('.').map(str::parse);
    std::array::from_fn(|_| parts.next().and_then(Result::ok).unwrap_or(0))
}

pub fn is_allowed(device: &Device, all_devices: &[Device], case: &str) -> bool {
    let needs_stream = case == "native_streams_go_out_and_in"
        || shared_streams::CASES.iter().any(|it| it.0 == case);
    match Driver::of(device) {
        Driver::Hsa | Driver::Hip if case.starts_with("atomics_on_") => {
            device.drops_pinned_atomics()
        }
        Driver::Cuda | Driver::Hip => false,
        Driver::Cpu | Driver::Hsa => needs_stream,
        Driver::LevelZero([major, minor, _]) if needs_stream => (major, minor) < (1, 6),
        Driver::LevelZero([.., build]) => {
            let is_unmapped = || !intel_maps_memory(device, all_devices, build);
            match case {
                "kernels_use_registered_memory_in_place" => is_unmapped(),
                "atomics_on_registered_memory" => is_unmapped() || !intel_has_host_atomics(device),
                "atomics_on_pinned_memory" | "atomics_on_managed_memory" => {
                    !intel_has_host_atomics(device)
                }
                _ => false,
            }
        }
    }
}

/// Whether Intel's driver can give a kernel registered memory.
fn intel_maps_memory(device: &Device, all_devices: &[Device], build: u32) -> bool {
    let [generation, ..] = numbers(device.info().target.processor());
    let mut gpus = (all_devices.iter()).filter(|other| other.backend() == Backend::LevelZero);
    let is_one_card = gpus.all(|other| other.info().pci_address == device.info().pci_address);
    is_one_card && build >= if generation >= 20 { 40_000 } else { 36_015 }
}

/// DG1, Alchemist and Ponte Vecchio have no atomics on the host's memory.
fn intel_has_host_atomics(device: &Device) -> bool {
    if env::var_os("OFFLOAD_TEST_INTEL_RIG").is_some() {
        return env::var_os("ZE_RIG_NO_HOST_ATOMICS").is_none();
    }
    let version = numbers(device.info().target.processor());
    !matches!(version, [0, ..] | [12, 10 | 55..=61, _])
}
