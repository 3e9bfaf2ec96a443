//! Allocations, and the one address space that they share.

use crate::control::setting;
use crate::status::{self, OUT_OF_MEMORY, Result};
use crate::{devices, ipc, streams};
use std::alloc::{self, Layout};
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Mutex};

/// Set in device addresses, so that the host faults if it uses one.
const DEVICE_BIT: usize = 1 << 48;
const ALIGNMENT: usize = 256;
/// The start of a new allocation holds junk, as reused memory would.
const JUNK_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Device,
    Managed,
    Pinned,
    Registered,
    /// A module's variable.
    Variable,
    /// Another process's memory.
    Opened,
}

pub struct Region {
    pub address: usize,
    pub bytes: usize,
    pub kind: Kind,
    pub device: usize,
}

static REGIONS: Mutex<BTreeMap<usize, Arc<Region>>> = Mutex::new(BTreeMap::new());

/// How far past an aligned address each allocation starts.
pub static SKEW: LazyLock<usize> = LazyLock::new(|| setting("SKEW", 0));

static MAPS_ELSEWHERE: LazyLock<bool> = LazyLock::new(|| setting("MAPS_ELSEWHERE", 0) != 0);

impl Region {
    /// Whether this is host memory that a GPU sees at a device address.
    fn is_mapped_elsewhere(&self) -> bool {
        self.kind == Kind::Registered && *MAPS_ELSEWHERE
    }

    pub fn holds(&self, address: usize, bytes: usize) -> bool {
        let offset = address.wrapping_sub(self.address);
        offset < self.bytes && bytes <= self.bytes - offset
    }

    pub fn is_host(&self) -> bool {
        matches!(self.kind, Kind::Pinned | Kind::Registered)
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        if ipc::is_shareable(self.kind, self.bytes) {
            // SAFETY: `ipc` mapped it.
            unsafe { ipc::unmap(storage(self.address), self.bytes) };
        } else if self.kind != Kind::Registered {
            let layout = Layout::from_size_align(self.bytes + *SKEW, ALIGNMENT).unwrap();
            // SAFETY: `allocate` made it with this layout.
            unsafe { alloc::dealloc(storage(self.address - *SKEW), layout) };
        }
    }
}

/// Where the bytes of an address really are.
pub fn storage(address: usize) -> *mut u8 {
    (address & !DEVICE_BIT) as *mut u8
}

/// The region that holds this whole range.
pub fn find(address: usize, bytes: usize) -> Option<Arc<Region>> {
    let regions = REGIONS.lock().unwrap();
    let at = |address: usize| {
        let (_, region) = regions.range(..=address).next_back()?;
        region.holds(address, bytes).then(|| Arc::clone(region))
    };
    let mapped = || at(address & !DEVICE_BIT).filter(|region| region.is_mapped_elsewhere());
    at(address).or_else(mapped)
}

/// Whether `address` is in ordinary host memory, and the GPUs are set up to reach that.
pub fn is_pageable_for_kernels(address: usize) -> bool {
    let page = (address & !0xfff) as *mut libc::c_void;
    // SAFETY: this only asks whether the page exists.
    let exists = || unsafe { libc::msync(page, 1, libc::MS_ASYNC) } == 0;
    devices::reaches_pageable_memory() && address & DEVICE_BIT == 0 && exists()
}

/// The region of a range that the driver must know. `None` stands for ordinary host memory.
pub fn classify(address: usize, bytes: usize) -> Result<Option<Arc<Region>>> {
    let region = find(address, bytes);
    let is_ordinary = address != 0 && address & DEVICE_BIT == 0 && find(address, 1).is_none();
    require!(
        region.is_some() || is_ordinary,
        INVALID_VALUE,
        "{bytes} bytes at {address:#x} are in no live allocation"
    );
    Ok(region)
}

pub fn bytes_of(kind: Kind, device: Option<usize>) -> usize {
    let counts =
        |region: &&Arc<Region>| region.kind == kind && device.is_none_or(|it| it == region.device);
    REGIONS
        .lock()
        .unwrap()
        .values()
        .filter(counts)
        .map(|region| region.bytes)
        .sum()
}

pub fn live() -> usize {
    REGIONS.lock().unwrap().len()
}

/// Frees all of a device's regions, and counts them.
pub fn clear(device: usize) -> usize {
    REGIONS
        .lock()
        .unwrap()
        .extract_if(.., |_, region| region.device == device)
        .count()
}

pub fn allocate(kind: Kind, bytes: usize) -> Result<usize> {
    let device = devices::current()?;
    require!(bytes > 0, INVALID_VALUE, "the size is 0");
    let taken = |kind| bytes_of(kind, Some(device));
    let used = match kind {
        Kind::Device | Kind::Variable => taken(Kind::Device) + taken(Kind::Variable),
        _ => taken(kind),
    };
    if bytes > devices::memory_bytes().saturating_sub(used) {
        return Err(OUT_OF_MEMORY);
    }
    if ipc::is_shareable(kind, bytes) {
        let start = ipc::map_new(bytes);
        // SAFETY: the junk stays within the mapping.
        unsafe { start.write_bytes(0xa5, JUNK_BYTES) };
        return Ok(add(start as usize, bytes, kind, device));
    }
    // SAFETY: the size is not 0, and the junk stays within it.
    let start = unsafe {
        let start = alloc::alloc(Layout::from_size_align(bytes + *SKEW, ALIGNMENT).unwrap());
        if start.is_null() {
            return Err(OUT_OF_MEMORY);
        }
        start.write_bytes(0xa5, *SKEW + bytes.min(JUNK_BYTES));
        start as usize + *SKEW
    };
    Ok(add(start, bytes, kind, device))
}

/// Makes the storage at `start` a region, and returns its address.
pub fn add(start: usize, bytes: usize, kind: Kind, device: usize) -> usize {
    let address = match kind {
        Kind::Device | Kind::Variable | Kind::Opened => start | DEVICE_BIT,
        _ => start,
    };
    let region = Arc::new(Region {
        address,
        bytes,
        kind,
        device,
    });
    REGIONS.lock().unwrap().insert(address, region);
    address
}

pub fn forget(address: usize) -> Option<Arc<Region>> {
    REGIONS.lock().unwrap().remove(&address)
}

/// The driver waits for the device and then frees. Here the range goes first, so that work which
/// still uses it faults.
pub fn release(address: usize, kinds: &[Kind]) -> Result {
    let device = devices::current()?;
    let region = find(address, 1).filter(|it| it.address == address && kinds.contains(&it.kind));
    require!(
        region.is_some(),
        INVALID_VALUE,
        "{address:#x} starts no live memory of {kinds:?}"
    );
    forget(address);
    streams::drain_to_free(device);
    Ok(())
}

export! {
    fn cuMemAlloc_v2(address: &mut usize, bytes: usize) {
        *address = allocate(Kind::Device, bytes)?;
    }

    fn cuMemAllocManaged(address: &mut usize, bytes: usize, flags: u32) {
        require!(flags == 1, INVALID_VALUE, "the flags {flags} are not CU_MEM_ATTACH_GLOBAL");
        *address = allocate(Kind::Managed, bytes)?;
    }

    fn cuMemHostAlloc(address: &mut usize, bytes: usize, flags: u32) {
        require!(flags & 1 != 0, INVALID_VALUE, "the memory is not portable");
        *address = allocate(Kind::Pinned, bytes)?;
    }

    fn cuMemAllocHost_v2(address: &mut usize, bytes: usize) {
        *address = allocate(Kind::Pinned, bytes)?;
    }

    fn cuMemFree_v2(address: usize) {
        release(address, &[Kind::Device, Kind::Managed])?;
    }

    fn cuMemFreeHost(address: usize) {
        release(address, &[Kind::Pinned])?;
    }

    fn cuMemHostRegister_v2(address: usize, bytes: usize, flags: u32) {
        let (device, kind) = (devices::current()?, Kind::Registered);
        require!(bytes > 0 && flags == 3, INVALID_VALUE, "the range is empty, or not portable and mapped");
        let mut regions = REGIONS.lock().unwrap();
        let before = regions.range(..address + bytes).next_back();
        if before.is_some_and(|(start, region)| start + region.bytes > address) {
            return Err(status::ALREADY_REGISTERED);
        }
        regions.insert(address, Arc::new(Region { address, bytes, kind, device }));
    }

    fn cuMemHostUnregister(address: usize) {
        release(address, &[Kind::Registered])?;
    }

    fn cuMemGetAddressRange_v2(start: &mut usize, bytes: &mut usize, address: usize) {
        devices::current()?;
        let region = find(address, 1).ok_or(status::NOT_FOUND)?;
        (*start, *bytes) = (region.address, region.bytes);
    }

    fn cuMemPrefetchAsync(address: usize, bytes: usize, to: i32, stream: usize) {
        let is_managed = find(address, bytes).is_some_and(|region| region.kind == Kind::Managed);
        require!(is_managed && bytes > 0, INVALID_VALUE, "{bytes} bytes at {address:#x} are not managed");
        require!(to == -1 || to as usize == devices::current()?, INVALID_DEVICE, "it is for device {to}");
        streams::get(stream)?.add(Arc::new(move || crate::copies::hold(address, bytes).map(drop)));
    }

    fn cuPointerGetAttributes(count: u32, which: &u32, values: &mut &mut u32, address: usize) {
        const MEMORY_TYPE: u32 = 2;
        require!(count == 1 && *which == MEMORY_TYPE, INVALID_VALUE, "only the memory type is modelled");
        **values = find(address, 1).map_or(0, |region| if region.is_host() { 1 } else { 2 });
    }

    fn cuMemHostGetDevicePointer_v2(mapped: &mut usize, address: usize, flags: u32) {
        devices::current()?;
        let region = find(address, 1).filter(|region| region.is_host());
        require!(region.is_some() && flags == 0, INVALID_VALUE, "{address:#x} is not page-locked");
        let is_elsewhere = region.is_some_and(|region| region.is_mapped_elsewhere());
        *mapped = if is_elsewhere { address | DEVICE_BIT } else { address };
    }
}
