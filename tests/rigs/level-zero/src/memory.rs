//! Allocations, which are all ordinary memory, and what the driver knows of an address.

use crate::devices::{self, Context, MAX_ALLOCATION_BYTES, MEMORY_BYTES};
use crate::{Status, controls, flaws, mappings, object, objects, require};
use level_zero_sys::*;
use parking_lot::Mutex;
use std::alloc::{self, Layout};
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;

const PAGE: usize = 4096;

/// Unfinished commands hold the regions that they use.
pub struct Region {
    range: Range<usize>,
    /// The flag that a kernel needs to reach it through an address that is no argument.
    pub indirect_flag: u32,
    /// The owner of device memory.
    device: Option<ze_device_handle_t>,
    /// `None` if the memory is the application's.
    layout: Option<Layout>,
    context: Arc<Context>,
}

impl Drop for Region {
    fn drop(&mut self) {
        if let Some(layout) = self.layout {
            // SAFETY: `allocate` made the range with this layout.
            unsafe { alloc::dealloc(self.range.start as *mut u8, layout) };
        }
    }
}

static REGIONS: Mutex<BTreeMap<usize, Arc<Region>>> = Mutex::new(BTreeMap::new());

pub fn count() -> usize {
    REGIONS.lock().len()
}

pub fn region_at(address: usize) -> Option<Arc<Region>> {
    let regions = REGIONS.lock();
    let (_, region) = regions.range(..=address).next_back()?;
    region.range.contains(&address).then(|| region.clone())
}

/// What the driver takes the memory at `address` for, as a `ze_memory_type_t`.
pub fn type_at(address: usize) -> u32 {
    // Holding the region would make a free on another thread look too early.
    let regions = REGIONS.lock();
    let below = regions.range(..=address).next_back();
    let region = below.filter(|(_, region)| region.range.contains(&address));
    match region.map(|(_, region)| region.indirect_flag) {
        None => ZE_MEMORY_TYPE_UNKNOWN,
        Some(ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE) => ZE_MEMORY_TYPE_DEVICE,
        Some(ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED) => ZE_MEMORY_TYPE_SHARED,
        Some(_) => ZE_MEMORY_TYPE_HOST,
    }
}

/// The range of the mapping that holds `address`.
fn mapping_at(address: usize) -> Option<Range<usize>> {
    let regions = REGIONS.lock();
    let (_, region) = regions.range(..=address).next_back()?;
    (region.layout.is_none() && region.range.contains(&address)).then(|| region.range.clone())
}

/// Checks that a list may use a range. As with Intel's driver, an unknown one counts as host memory.
pub fn access(
    context: &Arc<Context>,
    device: ze_device_handle_t,
    address: usize,
    bytes: usize,
) -> Status<Option<Arc<Region>>> {
    let ends = [address, address + bytes.saturating_sub(1)];
    mappings::check_use(device, ends.map(mapping_at))?;
    let Some(region) = region_at(address).filter(|region| region.layout.is_some()) else {
        return Ok(None);
    };
    let invalid = ZE_RESULT_ERROR_INVALID_ARGUMENT;
    require(
        bytes <= region.range.end - address,
        invalid,
        "a range leaves its allocation",
    )?;
    require(
        Arc::ptr_eq(context, &region.context),
        invalid,
        "memory is of another context",
    )?;
    let is_reached = region
        .device
        .is_none_or(|owner| devices::reaches(device, owner));
    require(is_reached, invalid, "memory is of a GPU that is no peer")?;
    Ok(Some(region))
}

unsafe fn allocate(
    context: ze_context_handle_t,
    indirect_flag: u32,
    device: Option<ze_device_handle_t>,
    (bytes, alignment): (usize, usize),
    out: *mut *mut c_void,
) -> Status {
    let context = objects::get::<Context>(context.0)?;
    if bytes == 0 || bytes > MAX_ALLOCATION_BYTES {
        return Err(ZE_RESULT_ERROR_UNSUPPORTED_SIZE);
    }
    // Whole pages, so that none is shared with memory that the application maps.
    let layout = Layout::from_size_align(bytes.next_multiple_of(PAGE), alignment.max(PAGE));
    let layout = layout.map_err(|_| ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT)?;
    let mut regions = REGIONS.lock();
    let neighbours = regions
        .values()
        .filter(|region| region.device == device && Arc::ptr_eq(&region.context, &context));
    if device.is_some()
        && neighbours.map(|region| region.range.len()).sum::<usize>() + bytes > MEMORY_BYTES
    {
        return Err(ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
    }
    let start = alloc::alloc(layout);
    if start.is_null() {
        return Err(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY);
    }
    // New memory is not zero.
    start.write_bytes(0xa5, bytes.min(1 << 20));
    let region = Region {
        range: start as usize..start as usize + bytes,
        indirect_flag,
        device,
        layout: Some(layout),
        context,
    };
    regions.insert(start as usize, Arc::new(region));
    *out = start.cast();
    Ok(())
}

pub unsafe fn zeMemAllocDevice(
    context: ze_context_handle_t,
    _: *const ze_device_mem_alloc_desc_t,
    bytes: usize,
    alignment: usize,
    device: ze_device_handle_t,
    out: *mut *mut c_void,
) -> Status {
    allocate(
        context,
        ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE,
        Some(device),
        (bytes, alignment),
        out,
    )
}

pub unsafe fn zeMemAllocShared(
    context: ze_context_handle_t,
    _: *const ze_device_mem_alloc_desc_t,
    _: *const ze_host_mem_alloc_desc_t,
    bytes: usize,
    alignment: usize,
    _: ze_device_handle_t,
    out: *mut *mut c_void,
) -> Status {
    allocate(
        context,
        ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED,
        None,
        (bytes, alignment),
        out,
    )
}

pub unsafe fn zeMemAllocHost(
    context: ze_context_handle_t,
    desc: *const ze_host_mem_alloc_desc_t,
    bytes: usize,
    alignment: usize,
    out: *mut *mut c_void,
) -> Status {
    let indirect_flag = ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST;
    let system = (*desc).pNext.cast::<ze_external_memmap_sysmem_ext_desc_t>();
    let asked = system.as_ref().map(|system| {
        let start = system.pSystemMemory as usize;
        start..start + system.size as usize
    });
    let Some(range) = asked.or_else(|| mappings::take_cached(bytes)) else {
        return allocate(context, indirect_flag, None, (bytes, alignment), out);
    };
    let (start, invalid) = (range.start, ZE_RESULT_ERROR_INVALID_ARGUMENT);
    require(
        (start | range.end).is_multiple_of(PAGE),
        invalid,
        "only whole pages can be mapped",
    )?;
    let mut regions = REGIONS.lock();
    let below = regions.range(..range.end).next_back();
    let is_free = below.is_none_or(|(_, other)| other.range.end <= start);
    require(is_free, invalid, "a page is mapped twice")?;
    let region = Region {
        range,
        indirect_flag,
        device: None,
        layout: None,
        context: objects::get(context.0)?,
    };
    regions.insert(start, Arc::new(region));
    *out = start as *mut c_void;
    Ok(())
}

pub unsafe fn zeMemFree(_: ze_context_handle_t, address: *mut c_void) -> Status {
    let region = REGIONS.lock().remove(&(address as usize));
    let is_used = |region: &Arc<Region>| Arc::strong_count(region) > 1;
    if region.as_ref().is_some_and(is_used) && !controls::is_lost() {
        object("memory was freed while unfinished work uses it");
    }
    if let Some(mapping) = region.as_ref().filter(|region| region.layout.is_none())
        && flaws::reuses_freed_mappings()
    {
        mappings::cache(mapping.range.clone());
    }
    require(
        region.is_some(),
        ZE_RESULT_ERROR_INVALID_ARGUMENT,
        "no allocation starts there",
    )
}

pub unsafe fn zeContextMakeMemoryResident(
    context: ze_context_handle_t,
    device: ze_device_handle_t,
    address: *mut c_void,
    bytes: usize,
) -> Status {
    let region = access(&objects::get(context.0)?, device, address as usize, bytes)?;
    require(
        region.is_some(),
        ZE_RESULT_ERROR_INVALID_ARGUMENT,
        "only an allocation can be resident",
    )
}

pub unsafe fn zeMemGetAllocProperties(
    _: ze_context_handle_t,
    address: *const c_void,
    out: *mut ze_memory_allocation_properties_t,
    _: *mut ze_device_handle_t,
) -> Status {
    (*out).r#type = type_at(address as usize);
    Ok(())
}
