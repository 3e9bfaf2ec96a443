//! The CPU's properties.

use offload_image::Target;
use plugin_core::backend::DeviceInfo;
use plugin_core::support::available_cores;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};

pub const GROUP_ITEMS: u32 = 1024;
/// As much as the largest GPUs have.
pub const SHARED_BYTES: u32 = 256 << 10;

pub fn describe() -> DeviceInfo {
    let [vendor, name] = cpuinfo(["vendor_id", "model name"]);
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
    // With these a grid's groups can be counted in 64 bits, and its items along an axis in 32.
    info.limits.groups = [u32::MAX, 65535, 65535];
    info.limits.grid_items = [u32::MAX.into(); 3];
    info.limits.group_size = [GROUP_ITEMS; 3];
    info.limits.group_items = GROUP_ITEMS;
    info.limits.items_per_unit = GROUP_ITEMS;
    info.limits.shared_bytes = SHARED_BYTES;
    info
}

pub fn clock_mhz() -> Option<u64> {
    let khz = fs::read_to_string("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq").ok()?;
    Some(khz.trim().parse::<u64>().ok()? / 1000)
}

/// Fields of the first processor. The whole file is slow to read on a large machine.
fn cpuinfo<const N: usize>(keys: [&str; N]) -> [Option<String>; N] {
    let file = File::open("/proc/cpuinfo").map(|file| BufReader::with_capacity(512, file));
    let lines = file
        .into_iter()
        .flat_map(|file| file.lines().map_while(Result::ok));
    let lines: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    keys.map(|key| {
        let mut fields = lines.iter().filter_map(|line| line.split_once(':'));
        Some(fields.find(|(name, _)| name.trim() == key)?.1.trim().into())
    })
}
