//! The driver, its GPUs and their properties.

use crate::{SETTINGS, Status, controls, flaws, mappings, objects, require};
use level_zero_sys::*;
use std::ffi::{CStr, c_char, c_void};
use std::sync::LazyLock;
use std::time::Instant;

pub const MEMORY_BYTES: usize = 2 << 30;
pub const MAX_ALLOCATION_BYTES: usize = 1 << 30;
pub const MAX_GROUP_ITEMS: u32 = 1024;
pub const SHARED_BYTES: u32 = 64 << 10;
pub const MAX_PATTERN_BYTES: usize = 16;
/// The copy engines come first, to catch an application that takes group 0 for granted.
pub const COMPUTE_GROUP: u32 = 1;
pub const ENGINES_PER_GROUP: u32 = 2;
const TIMER_HZ: u64 = 12_500_000;
const TIMER_BITS: u32 = 36;
const FIRST_DEVICE: usize = 0x1000;

/// The loader reads a driver's handle as the address of its tables.
static DRIVER: [usize; 4] = [0; 4];

/// Whatever is made in a context holds it.
pub struct Context;

/// The timer wraps a second after its first use.
pub fn timer_ticks() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    let ticks = START.elapsed().as_nanos() as u64 / (1_000_000_000 / TIMER_HZ);
    ticks.wrapping_sub(TIMER_HZ) % (1 << TIMER_BITS)
}

/// Answers a query that takes a count and an optional array.
unsafe fn enumerate<T: Copy>(items: &[T], count: *mut u32, out: *mut T) -> Status {
    if *count == 0 || *count as usize > items.len() {
        let is_query = *count == 0;
        *count = items.len() as u32;
        if is_query {
            return Ok(());
        }
    }
    if !out.is_null() {
        out.copy_from(items.as_ptr(), *count as usize);
    }
    Ok(())
}

fn name(text: &[u8]) -> [u8; 256] {
    std::array::from_fn(|index| text.get(index).copied().unwrap_or(0))
}

pub unsafe fn zeInit(_flags: u32) -> Status {
    (SETTINGS.devices > 0)
        .then_some(())
        .ok_or(ZE_RESULT_ERROR_UNINITIALIZED)
}

pub unsafe fn zeDriverGet(count: *mut u32, out: *mut ze_driver_handle_t) -> Status {
    zeInit(0)?;
    enumerate(&[ze_driver_handle_t(DRIVER.as_ptr() as usize)], count, out)
}

pub unsafe fn zeInitDrivers(
    count: *mut u32,
    out: *mut ze_driver_handle_t,
    _desc: *mut ze_init_driver_type_desc_t,
) -> Status {
    zeDriverGet(count, out)
}

pub unsafe fn zeDriverGetApiVersion(_: ze_driver_handle_t, out: *mut u32) -> Status {
    *out = SETTINGS.api_version();
    Ok(())
}

pub unsafe fn zeDriverGetProperties(
    _: ze_driver_handle_t,
    out: *mut ze_driver_properties_t,
) -> Status {
    (*out).driverVersion = 0x0103_0000 + SETTINGS.build;
    Ok(())
}

pub unsafe fn zeDriverGetExtensionProperties(
    _: ze_driver_handle_t,
    count: *mut u32,
    out: *mut ze_driver_extension_properties_t,
) -> Status {
    let all = [
        ZE_DEVICE_IP_VERSION_EXT_NAME,
        ZE_EXTERNAL_MEMORY_MAPPING_EXT_NAME,
        ZE_PCI_PROPERTIES_EXT_NAME,
    ]
    .map(|text| ze_driver_extension_properties_t {
        name: name(text.to_bytes()),
        version: make_version(1, 0),
    });
    enumerate(if SETTINGS.is_old { &[] } else { &all }, count, out)
}

pub unsafe fn zeDriverGetExtensionFunctionAddress(
    _: ze_driver_handle_t,
    name: *const c_char,
    out: *mut *mut c_void,
) -> Status {
    *out = match CStr::from_ptr(name).to_bytes() {
        b"zexDriverImportExternalPointer" => {
            mappings::import as zexDriverImportExternalPointer as _
        }
        b"zexDriverReleaseImportedPointer" => {
            mappings::release as zexDriverReleaseImportedPointer as _
        }
        _ => return Err(ZE_RESULT_ERROR_INVALID_ARGUMENT),
    };
    Ok(())
}

pub unsafe fn zeDeviceGet(
    _: ze_driver_handle_t,
    count: *mut u32,
    out: *mut ze_device_handle_t,
) -> Status {
    let devices = (FIRST_DEVICE..)
        .map(ze_device_handle_t)
        .take(SETTINGS.devices);
    enumerate(&devices.collect::<Vec<_>>(), count, out)
}

pub unsafe fn zeDeviceGetProperties(
    device: ze_device_handle_t,
    out: *mut ze_device_properties_t,
) -> Status {
    let ze_device_properties_t { stype, pNext, .. } = *out;
    let states_rate = stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2 && !SETTINGS.is_old;
    *out = ze_device_properties_t {
        stype,
        pNext,
        r#type: ZE_DEVICE_TYPE_GPU,
        vendorId: 0x8086,
        flags: u32::from(SETTINGS.is_integrated) * ZE_DEVICE_PROPERTY_FLAG_INTEGRATED,
        coreClockRate: 1600,
        maxMemAllocSize: MAX_ALLOCATION_BYTES as u64,
        numThreadsPerEU: 8,
        physicalEUSimdWidth: 16,
        numEUsPerSubslice: 8,
        numSubslicesPerSlice: 2,
        numSlices: 2,
        timerResolution: if states_rate {
            TIMER_HZ
        } else {
            1_000_000_000 / TIMER_HZ
        },
        timestampValidBits: TIMER_BITS,
        kernelTimestampValidBits: 32,
        uuid: (0x8086 << 112 | (device.0 - FIRST_DEVICE) as u128).to_be_bytes(),
        name: name(b"Level Zero rig"),
        ..Default::default()
    };
    if let Some(ip) = pNext.cast::<ze_device_ip_version_ext_t>().as_mut()
        && ip.stype == ZE_STRUCTURE_TYPE_DEVICE_IP_VERSION_EXT
    {
        ip.ipVersion = match SETTINGS.is_xe2 {
            true => 20 << 22 | 1 << 14,
            false => 12 << 22 | 60 << 14 | 7,
        };
    }
    Ok(())
}

/// The index of the card that holds `device`.
pub fn card_of(device: ze_device_handle_t) -> u32 {
    u32::from(SETTINGS.has_separate_cards) * (device.0 - FIRST_DEVICE) as u32
}

pub unsafe fn zeDeviceGetStatus(_: ze_device_handle_t) -> Status {
    match flaws::lacks_device_status() {
        true => Err(ZE_RESULT_ERROR_UNSUPPORTED_FEATURE),
        false => controls::look_for_hang(),
    }
}

pub unsafe fn zeDevicePciGetPropertiesExt(
    device: ze_device_handle_t,
    out: *mut ze_pci_ext_properties_t,
) -> Status {
    (*out).address = ze_pci_address_ext_t {
        domain: 2,
        bus: 0x9a + card_of(device),
        device: 3,
        function: 1,
    };
    Ok(())
}

pub unsafe fn zeDeviceGetComputeProperties(
    _: ze_device_handle_t,
    out: *mut ze_device_compute_properties_t,
) -> Status {
    *out = ze_device_compute_properties_t {
        maxTotalGroupSize: MAX_GROUP_ITEMS,
        maxGroupSizeX: MAX_GROUP_ITEMS,
        maxGroupSizeY: MAX_GROUP_ITEMS,
        maxGroupSizeZ: MAX_GROUP_ITEMS,
        maxGroupCountX: u32::MAX,
        maxGroupCountY: u32::MAX,
        maxGroupCountZ: u32::MAX,
        maxSharedLocalMemory: SHARED_BYTES,
        numSubGroupSizes: 2,
        subGroupSizes: [16, 32, 0, 0, 0, 0, 0, 0],
        ..*out
    };
    Ok(())
}

pub unsafe fn zeDeviceGetModuleProperties(
    _: ze_device_handle_t,
    out: *mut ze_device_module_properties_t,
) -> Status {
    (*out).spirvVersionSupported = make_version(1, 2);
    (*out).flags = if SETTINGS.has_fp64 {
        ZE_DEVICE_MODULE_FLAG_FP64
    } else {
        0
    };
    (*out).maxArgumentsSize = 2048;
    Ok(())
}

pub unsafe fn zeDeviceGetMemoryProperties(
    _: ze_device_handle_t,
    count: *mut u32,
    out: *mut ze_device_memory_properties_t,
) -> Status {
    let memory = ze_device_memory_properties_t {
        maxClockRate: 3200,
        totalSize: MEMORY_BYTES as u64,
        ..Default::default()
    };
    enumerate(&[memory], count, out)
}

pub unsafe fn zeDeviceGetMemoryAccessProperties(
    _: ze_device_handle_t,
    out: *mut ze_device_memory_access_properties_t,
) -> Status {
    let is_concurrent = !SETTINGS.is_old && SETTINGS.has_host_atomics;
    let concurrent = u32::from(is_concurrent) * ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT;
    let (plain, atomic) = (
        ZE_MEMORY_ACCESS_CAP_FLAG_RW,
        ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC,
    );
    (*out).hostAllocCapabilities = plain | (u32::from(SETTINGS.has_host_atomics) * atomic);
    (*out).deviceAllocCapabilities = plain | atomic;
    (*out).sharedSingleDeviceAllocCapabilities = plain | atomic | concurrent;
    Ok(())
}

pub unsafe fn zeDeviceGetCommandQueueGroupProperties(
    _: ze_device_handle_t,
    count: *mut u32,
    out: *mut ze_command_queue_group_properties_t,
) -> Status {
    let group = |flags: u32, pattern_bytes: usize| ze_command_queue_group_properties_t {
        flags: flags | ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY,
        maxMemoryFillPatternSize: pattern_bytes,
        numQueues: ENGINES_PER_GROUP,
        ..Default::default()
    };
    let compute = group(
        ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE,
        MAX_PATTERN_BYTES,
    );
    enumerate(&[group(0, 1), compute], count, out)
}

/// The old driver's GPUs do not reach each other.
pub fn reaches(device: ze_device_handle_t, peer: ze_device_handle_t) -> bool {
    device == peer || !SETTINGS.is_old
}

pub unsafe fn zeDeviceCanAccessPeer(
    device: ze_device_handle_t,
    peer: ze_device_handle_t,
    out: *mut u8,
) -> Status {
    *out = reaches(device, peer).into();
    Ok(())
}

pub unsafe fn zeContextCreate(
    _: ze_driver_handle_t,
    desc: *const ze_context_desc_t,
    out: *mut ze_context_handle_t,
) -> Status {
    require(
        (*desc).flags == 0,
        ZE_RESULT_ERROR_INVALID_ENUMERATION,
        "a context has no flags",
    )?;
    (*out).0 = objects::insert(Context);
    Ok(())
}

pub unsafe fn zeContextDestroy(context: ze_context_handle_t) -> Status {
    objects::remove_unused::<Context>(context.0)
}
