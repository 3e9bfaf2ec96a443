//! What Linux and the environment say about the machine and its drivers.

use super::privacy::anonymous;
use offload::{Backend, PciAddress};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;

/// The beginnings of the names of variables that change what the runtime or a driver does.
/// Wider ones, such as `AMD_`, could match a variable that holds a secret.
const VARIABLES: &str = "OFFLOAD_ HSA_ ROCR_ ZE_ ZEL_ ROCM_PATH HIP_VISIBLE_DEVICES HIP_LAUNCH_BLOCKING \
    GPU_DEVICE_ORDINAL GPU_MAX_HW_QUEUES AMD_LOG_LEVEL AMD_SERIALIZE_ AMD_DIRECT_DISPATCH \
    CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER CUDA_LAUNCH_BLOCKING CUDA_MODULE_LOADING \
    NEOReadDebugKeys OverrideDefaultFP64Settings LD_PRELOAD";

#[derive(Serialize)]
pub struct System {
    pub kernel: String,
    pub architecture: &'static str,
    pub distribution: Option<String>,
}

/// The trimmed text of a file.
fn read(path: &str) -> Option<String> {
    let bytes = fs::read(path).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim().to_owned())
}

pub fn describe() -> System {
    let release = read("/proc/sys/kernel/osrelease").unwrap_or_default();
    let facts = read("/etc/os-release").or_else(|| read("/usr/lib/os-release"));
    let name = (facts.iter().flat_map(|facts| facts.lines()))
        .find_map(|line| line.strip_prefix("PRETTY_NAME="));
    System {
        kernel: format!("Linux {release}"),
        architecture: std::env::consts::ARCH,
        distribution: name.map(|name| name.trim_matches(['"', '\'']).into()),
    }
}

pub fn variables() -> BTreeMap<String, String> {
    let set = std::env::vars_os().filter_map(|(name, value)| {
        let name = name.into_string().ok()?;
        let matters = VARIABLES.split(' ').any(|start| name.starts_with(start));
        matters.then(|| (name, anonymous(&value.to_string_lossy())))
    });
    set.collect()
}

/// The file names of `backend`'s libraries that this process has loaded.
pub fn loaded_libraries(backend: Backend) -> Vec<String> {
    let starts: &[&str] = match backend {
        Backend::Cuda => &["libcuda.so"],
        Backend::Amdgpu => &["libhsa-runtime64", "libamdhip64"],
        Backend::LevelZero => &["libze_loader", "libze_intel_gpu", "libigc.so"],
        _ => &[],
    };
    let maps = read("/proc/self/maps").unwrap_or_default();
    let names = maps.lines().filter_map(|line| line.rsplit('/').next());
    let wanted = names.filter(|name| starts.iter().any(|start| name.starts_with(start)));
    Vec::from_iter(BTreeSet::from_iter(wanted.map(String::from)))
}

/// The name of the kernel's driver of a device, and its version if it is not the kernel's own.
pub fn kernel_driver(address: PciAddress) -> Option<String> {
    let link = format!("/sys/bus/pci/devices/{address}/driver");
    let name = fs::read_link(&link).ok()?.file_name()?.to_str()?.to_owned();
    Some(match read(&format!("{link}/module/version")) {
        Some(version) => format!("{name} {version}"),
        None => name,
    })
}

/// The numbers of a device's maker and model, as `lspci -n` prints them.
pub fn pci_id(address: PciAddress) -> Option<String> {
    let number = |file| read(&format!("/sys/bus/pci/devices/{address}/{file}"));
    Some(format!("{}:{}", number("vendor")?, number("device")?).replace("0x", ""))
}
