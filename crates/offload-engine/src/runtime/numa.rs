//! Which of the machine's NUMA nodes a device is plugged into.

use plugin_core::backend::PciAddress;

/// The node that Linux gives for `address`. It writes -1 where the firmware names none.
pub(super) fn node_of(address: PciAddress) -> Option<u32> {
    let text = std::fs::read_to_string(format!("/sys/bus/pci/devices/{address}/numa_node"));
    text.ok()?.trim().parse().ok()
}
