//! The CPU's properties.

use offload_image::Target;
use plugin_core::backend::DeviceInfo;
use plugin_core::support::available_cores;
use std::fs;

pub const GROUP_ITEMS: u32 = 1024;
/// A group may use as much shared memory as on the largest GPUs.
pub const SHARED_BYTES: u32 = 256 << 10;

pub fn describe() -> DeviceInfo {
    let [vendor, name] = identify();
    let target = Target::host();
    let name = name.unwrap_or_else(|| format!("{target} CPU"));
    let mut info = DeviceInfo::new(name, target);
    (info.vendor, info.vendor_id) = match vendor.as_deref() {
        Some("AuthenticAMD") => ("AMD".into(), 0x1022),
        Some("GenuineIntel") => ("Intel".into(), 0x8086),
        other => (other.unwrap_or("unknown").into(), 0),
    };
    info.uid = "HOST".into();
    info.driver_version = env!("CARGO_PKG_VERSION").into();
    info.memory_bytes = plugin_core::support::host_memory_bytes();
    info.compute_units = available_cores() as u32;
    // With these limits a grid's groups can be counted in 64 bits, and its items along an axis in 32.
    info.limits.groups = [u32::MAX, 65535, 65535];
    info.limits.grid_items = [u32::MAX.into(); 3];
    info.limits.group_size = [GROUP_ITEMS; 3];
    info.limits.group_items = GROUP_ITEMS;
    info.limits.items_per_unit = GROUP_ITEMS;
    info.limits.shared_bytes = SHARED_BYTES;
    info.limits.has_cooperative_launch = true;
    info
}

pub fn clock_mhz() -> Option<u64> {
    let khz = fs::read_to_string("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq").ok()?;
    Some(khz.trim().parse::<u64>().ok()? / 1000)
}

/// The vendor and the model's name. `/proc/cpuinfo` has the same, but some releases of Linux ask
/// every core for its clock when that file is opened, which is slow.
#[cfg(target_arch = "x86_64")]
fn identify() -> [Option<String>; 2] {
    use std::arch::x86_64::__cpuid;
    let text = |words: &[u32]| {
        let text = String::from_utf8_lossy(bytemuck::cast_slice(words));
        let text = text.split('\0').next()?.trim();
        (!text.is_empty()).then(|| text.to_owned())
    };
    let vendor = __cpuid(0);
    // Every 64-bit processor answers these three queries.
    let name = [0x8000_0002, 0x8000_0003, 0x8000_0004].map(__cpuid);
    let name = name.map(|part| [part.eax, part.ebx, part.ecx, part.edx]);
    [
        text(&[vendor.ebx, vendor.edx, vendor.ecx]),
        text(name.as_flattened()),
    ]
}

#[cfg(not(target_arch = "x86_64"))]
fn identify() -> [Option<String>; 2] {
    [None, None]
}
