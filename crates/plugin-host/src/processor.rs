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

/// The highest clock where Linux controls it. Elsewhere, as in most virtual machines, it is the
/// rate that Linux has measured.
pub fn clock_mhz() -> Option<u64> {
    let highest = || {
        let khz =
            fs::read_to_string("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq").ok()?;
        Some(khz.trim().parse::<u64>().ok()? / 1000).filter(|mhz| *mhz > 0)
    };
    highest().or_else(|| measured_mhz(&fs::read_to_string("/proc/cpuinfo").ok()?))
}

fn measured_mhz(cpuinfo: &str) -> Option<u64> {
    let rate = |line: &str| {
        let (_, mhz) = line.strip_prefix("cpu MHz")?.split_once(':')?;
        Some(mhz.trim().parse::<f64>().ok()?.round() as u64)
    };
    cpuinfo
        .lines()
        .filter_map(rate)
        .max()
        .filter(|mhz| *mhz > 0)
}

/// The memory's clock by the firmware's table. Only root may read the table, but udev keeps a copy
/// that anyone may.
pub fn memory_clock_mhz() -> Option<u64> {
    configured_memory_mhz(&fs::read_to_string("/run/udev/data/+dmi:id").ok()?)
}

fn configured_memory_mhz(properties: &str) -> Option<u64> {
    let rate = |line: &str| {
        let (_, transfers) = line.split_once("_CONFIGURED_SPEED_MTS=")?;
        // Double data rate memory makes two transfers in each cycle.
        Some(transfers.parse::<u64>().ok()? / 2)
    };
    properties
        .lines()
        .filter_map(rate)
        .max()
        .filter(|mhz| *mhz > 0)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_measured_clock_is_that_of_the_fastest_core() {
        let cpuinfo = "cpu family\t: 25\ncpu MHz\t\t: 2445.412\n\ncpu MHz\t\t: 2999.998\n";
        assert_eq!(measured_mhz(cpuinfo), Some(3000));
        assert_eq!(measured_mhz("cpu MHz\t\t: 0.000\n"), None);
        assert_eq!(measured_mhz("BogoMIPS\t: 50.00\n"), None);
    }

    #[test]
    fn the_memory_clock_is_half_the_configured_transfer_rate() {
        let properties = "E:MEMORY_DEVICE_0_PRESENT=0\nE:MEMORY_DEVICE_1_SPEED_MTS=5600\n\
                          E:MEMORY_DEVICE_1_CONFIGURED_SPEED_MTS=4800\n";
        assert_eq!(configured_memory_mhz(properties), Some(2400));
        assert_eq!(configured_memory_mhz("E:MEMORY_DEVICE_0_TYPE=RAM\n"), None);
    }
}
