//! What is known of a GPU before it starts.

use crate::clock::Clock;
use crate::driver::Driver;
use crate::status::list;
use level_zero_sys::*;
use offload_image::Target;
use offload_support::{call, text};
use plugin_core::Result;
use plugin_core::backend::{Detail, DeviceInfo, PciAddress};
use std::sync::Arc;

const INTEL: u32 = 0x8086;
/// The lowest IP version of the generation Xe2, whose first part is 20.
const XE2: u32 = 20 << 22;

/// What a GPU's managed memory is made of.
///
/// Shared allocations serve only where the host may use them while kernels run. Elsewhere the driver
/// moves them all whenever a kernel is queued, and loses what another thread writes meanwhile.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Managed {
    /// The driver's shared allocations.
    Shared,
    /// Pinned memory, which the engine allocates in its place.
    Pinned,
    /// Host allocations, which the plugin counts so that it can keep atomics away from them.
    HostWithoutAtomics,
}

#[derive(Debug)]
pub struct Gpu {
    pub driver: Arc<Driver>,
    pub handle: ze_device_handle_t,
    pub info: DeviceInfo,
    pub clock: Clock,
    pub max_allocation_bytes: u64,
    pub is_integrated: bool,
    /// Whether it is of Xe2 or a later generation, or the driver does not tell.
    pub may_be_xe2_or_later: bool,
    pub has_host_atomics: bool,
    pub managed: Managed,
    clock_mhz: u32,
    memory_clock_mhz: u32,
}

impl Gpu {
    /// Describes a device, or returns `None` if it is no GPU but, say, an NPU.
    pub fn describe(driver: Arc<Driver>, handle: ze_device_handle_t) -> Result<Option<Self>> {
        let api = &driver.api;
        let mut ip = ze_device_ip_version_ext_t::default();
        let mut device = ze_device_properties_t::default();
        if driver.has_extension(ZE_DEVICE_IP_VERSION_EXT_NAME) {
            device.pNext = (&raw mut ip).cast();
        }
        // With the older structure type, the driver gives the timer's period in whole nanoseconds, which is too coarse.
        if driver.api_version >= make_version(1, 2) {
            device.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2;
        }
        // SAFETY: the driver listed `handle`, and the structures outlive the call.
        unsafe { call!(api, zeDeviceGetProperties(handle, &mut device))? };
        if device.r#type != ZE_DEVICE_TYPE_GPU {
            return Ok(None);
        }
        let mut compute = ze_device_compute_properties_t::default();
        let mut module = ze_device_module_properties_t::default();
        let mut access = ze_device_memory_access_properties_t::default();
        // SAFETY: as above, and `list` passes room for `count` items.
        let memories = unsafe {
            call!(api, zeDeviceGetComputeProperties(handle, &mut compute))?;
            call!(api, zeDeviceGetModuleProperties(handle, &mut module))?;
            call!(api, zeDeviceGetMemoryAccessProperties(handle, &mut access))?;
            list(|count, out| call!(api, zeDeviceGetMemoryProperties(handle, count, out)))?
        };

        // Intel's compiler takes newer SPIR-V than its driver states, so the target sets no limit.
        let has_fp64 = module.flags & ZE_DEVICE_MODULE_FLAG_FP64 != 0;
        let target = Target::intel((ip.ipVersion != 0).then_some(ip.ipVersion)).with_fp64(has_fp64);
        let mut info = DeviceInfo::new(text::from_driver(&device.name), target);
        info.vendor = match device.vendorId {
            INTEL => "Intel".to_owned(),
            other => format!("{other:#06x}"),
        };
        info.vendor_id = device.vendorId;
        info.uid = uuid_text(device.uuid);
        info.pci_address = pci_address(&driver, handle);
        info.driver_version = driver.version.clone();
        info.memory_bytes = memories.iter().map(|memory| memory.totalSize).sum();
        info.has_fp64 = has_fp64;
        describe_execution(&mut info, &device, &compute);
        let is_integrated = device.flags & ZE_DEVICE_PROPERTY_FLAG_INTEGRATED != 0;
        let has_host_atomics = access.hostAllocCapabilities & ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC != 0;
        let shared = access.sharedSingleDeviceAllocCapabilities;
        // An integrated GPU has the host's memory, so nothing moves.
        let managed = if is_integrated || shared & ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT != 0 {
            Managed::Shared
        } else if has_host_atomics {
            Managed::Pinned
        } else {
            Managed::HostWithoutAtomics
        };
        Ok(Some(Self {
            handle,
            info,
            clock: Clock::of(&device),
            max_allocation_bytes: device.maxMemAllocSize,
            is_integrated,
            may_be_xe2_or_later: ip.ipVersion == 0 || ip.ipVersion >= XE2,
            has_host_atomics,
            managed,
            clock_mhz: device.coreClockRate,
            memory_clock_mhz: memories.first().map_or(0, |memory| memory.maxClockRate),
            driver,
        }))
    }

    pub fn detail(&self, detail: Detail) -> Option<u64> {
        let value: u64 = match detail {
            Detail::ClockMhz => self.clock_mhz.into(),
            Detail::MemoryClockMhz => self.memory_clock_mhz.into(),
            Detail::DefaultSharedBytes => self.info.limits.shared_bytes.into(),
            Detail::MaxAllocationBytes => self.max_allocation_bytes,
            Detail::TimestampHz => self.clock.hz,
            _ => 0,
        };
        // The driver reports 0 for what it does not know, such as an integrated GPU's memory clock.
        (value != 0).then_some(value)
    }
}

/// `None` if the driver is too old to tell, or fails because it does not know.
fn pci_address(driver: &Driver, handle: ze_device_handle_t) -> Option<PciAddress> {
    let ask = (driver.api.zeDevicePciGetPropertiesExt)
        .filter(|_| driver.has_extension(ZE_PCI_PROPERTIES_EXT_NAME))?;
    let mut properties = ze_pci_ext_properties_t::default();
    // SAFETY: the driver listed `handle`, and the structure outlives the call.
    let status = unsafe { ask(handle, &mut properties) };
    let found = (status == ZE_RESULT_SUCCESS).then_some(properties.address)?;
    let [bus, device, function] = [found.bus, found.device, found.function].map(u8::try_from);
    Some(PciAddress::new(
        found.domain,
        bus.ok()?,
        device.ok()?,
        function.ok()?,
    ))
}

/// A compute unit is an Xe-core (a sub-slice), since a group runs within one.
fn describe_execution(
    info: &mut DeviceInfo,
    device: &ze_device_properties_t,
    compute: &ze_device_compute_properties_t,
) {
    let sub_group_sizes = compute
        .subGroupSizes
        .iter()
        .take(compute.numSubGroupSizes as usize);
    info.warp_size = sub_group_sizes.copied().fold(1, u32::max);
    info.compute_units = (device.numSlices.saturating_mul(device.numSubslicesPerSlice)).max(1);
    let threads = device
        .numEUsPerSubslice
        .saturating_mul(device.numThreadsPerEU);
    let limits = &mut info.limits;
    limits.groups = [
        compute.maxGroupCountX,
        compute.maxGroupCountY,
        compute.maxGroupCountZ,
    ];
    limits.group_size = [
        compute.maxGroupSizeX,
        compute.maxGroupSizeY,
        compute.maxGroupSizeZ,
    ];
    limits.group_items = compute.maxTotalGroupSize;
    // The driver hands a kernel its global size in 32 bits.
    limits.grid_items = [u32::MAX.into(); 3];
    limits.shared_bytes = compute.maxSharedLocalMemory;
    limits.items_per_unit = threads
        .saturating_mul(info.warp_size)
        .max(limits.group_items);
}

fn uuid_text(uuid: [u8; 16]) -> String {
    let hex = format!("{:032x}", u128::from_be_bytes(uuid));
    [
        &hex[..8],
        &hex[8..12],
        &hex[12..16],
        &hex[16..20],
        &hex[20..],
    ]
    .join("-")
}
