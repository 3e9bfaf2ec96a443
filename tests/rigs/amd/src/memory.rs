//! Buffers, and each GPU's page table.
//!
//! One sparse file plays every device node, and holds every buffer that is not the process's own
//! memory. The rig maps a buffer for itself, apart from ROCr's mapping, which for device memory
//! allows the host nothing.

use crate::{Answer, CHIP, DRIVER, GPUS, HAS_PCIE_ATOMICS, TICK, gpu_index, nanoseconds};
use parking_lot::{RwLock, RwLockReadGuard};
use rig_amd_isa::{Chip, Distance, Fault, Platform, Region};
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd};
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::{AtomicU32, AtomicU64};

/// As the topology says.
const DEVICE_MEMORY: u64 = 4 << 30;
const HOST_MEMORY: u64 = 8 << 30;

/// The file begins with the doorbells, which the GPUs share, and a page of device registers.
pub const DOORBELLS: usize = 1024;
const REGISTERS_OFFSET: u64 = 8 * DOORBELLS as u64;
const FIRST_BUFFER_OFFSET: u64 = 1 << 20;

const VRAM: u32 = 1;
const GTT: u32 = 1 << 1;
const USER_POINTER: u32 = 1 << 2;
/// The three flags that make memory coherent or uncached.
const FINE_GRAINED: u32 = 0b111 << 24;
const WRITABLE: u32 = 1 << 31;

/// `kfd_ioctl_alloc_memory_of_gpu_args`.
#[repr(C)]
pub struct Allocation {
    address: u64,
    size: u64,
    handle: u64,
    /// Coming in, a user pointer. Going out, where to map the device file.
    offset: u64,
    gpu: u32,
    flags: u32,
}

struct Buffer {
    region: Region,
    /// The GPU whose memory it takes up.
    owner: Option<usize>,
    /// Whether the bytes are in the file, at the offset that is also its handle.
    is_in_file: bool,
}

#[derive(Default)]
struct Tables {
    buffers: BTreeMap<u64, Buffer>,
    /// Regions by their first address.
    mapped: [BTreeMap<u64, Region>; GPUS],
    used: [u64; GPUS],
    /// Handles and file offsets are never used twice.
    handed_out: u64,
    /// With XNACK, the GPUs also reach every page of the process.
    has_xnack: bool,
}

// SAFETY: the pointers are to memory that all threads share.
unsafe impl Send for Tables {}
// SAFETY: as above.
unsafe impl Sync for Tables {}

pub struct Memory {
    file: File,
    identity: (u64, u64),
    pub doorbells: &'static [AtomicU64; DOORBELLS],
    tables: RwLock<Tables>,
}

fn map(file: &File, offset: u64, size: u64) -> io::Result<*mut u8> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: the kernel chooses an unused address.
    match unsafe {
        libc::mmap(
            std::ptr::null_mut(),
            size as usize,
            access,
            libc::MAP_SHARED,
            file.as_raw_fd(),
            offset as i64,
        )
    } {
        libc::MAP_FAILED => Err(io::Error::last_os_error()),
        bytes => Ok(bytes.cast()),
    }
}

fn is_page_of_process(page: *mut u8) -> bool {
    // SAFETY: this only asks whether the page exists.
    unsafe { libc::msync(page.cast(), 1, libc::MS_ASYNC) == 0 }
}

impl Memory {
    pub fn new() -> io::Result<Self> {
        // SAFETY: the name is a C string, and a new descriptor has no other owner.
        let file = unsafe {
            match libc::memfd_create(c"amd-rig".as_ptr(), libc::MFD_CLOEXEC) {
                -1 => return Err(io::Error::last_os_error()),
                descriptor => File::from_raw_fd(descriptor),
            }
        };
        file.set_len(1 << 56)?;
        let metadata = file.metadata()?;
        // SAFETY: the mapping has this size and is never removed.
        let doorbells = unsafe { &*map(&file, 0, REGISTERS_OFFSET)?.cast() };
        Ok(Self {
            file,
            identity: (metadata.dev(), metadata.ino()),
            doorbells,
            tables: RwLock::default(),
        })
    }

    pub fn open(&self) -> Answer<c_int> {
        self.file
            .try_clone()
            .map(File::into_raw_fd)
            .map_err(|_| libc::EMFILE)
    }

    pub fn is_device(&self, descriptor: c_int) -> bool {
        // SAFETY: zeros are a valid `stat`, and a bad descriptor leaves them.
        let status = unsafe {
            let mut status: libc::stat = std::mem::zeroed();
            libc::fstat(descriptor, &mut status);
            status
        };
        (status.st_dev, status.st_ino) == self.identity
    }

    pub fn available(&self, gpu: usize) -> u64 {
        DEVICE_MEMORY - self.tables.read().used[gpu]
    }

    pub fn allocate(&self, request: &mut Allocation) -> Answer {
        let gpu = gpu_index(request.gpu)?;
        let size = request
            .size
            .checked_next_multiple_of(4096)
            .filter(|&size| size > 0)
            .ok_or(libc::EINVAL)?;
        let owner = (request.flags & VRAM != 0).then_some(gpu);
        let is_in_file = request.flags & (VRAM | GTT) != 0;
        let mut tables = self.tables.write();
        if size > owner.map_or(HOST_MEMORY, |gpu| DEVICE_MEMORY - tables.used[gpu]) {
            return Err(libc::ENOMEM);
        }
        request.handle = FIRST_BUFFER_OFFSET + tables.handed_out;
        let mut region = Region {
            start: request.address,
            size,
            bytes: request.offset as *mut u8,
            writable: request.flags & WRITABLE != 0,
            distance: match owner {
                _ if request.flags & FINE_GRAINED == 0 => Distance::Cache,
                Some(_) => Distance::Fabric,
                None if *HAS_PCIE_ATOMICS => Distance::Host,
                None => Distance::OutOfReach,
            },
        };
        if is_in_file {
            request.offset = request.handle;
            region.bytes = map(&self.file, request.offset, size).map_err(|_| libc::ENOMEM)?;
        } else if request.flags & USER_POINTER == 0 {
            // Doorbells and registers, which only the host writes.
            (request.offset, region.size) = (REGISTERS_OFFSET, 0);
        } else if !is_page_of_process(region.bytes) {
            return Err(libc::EFAULT);
        }
        tables.handed_out += size;
        if let Some(gpu) = owner {
            tables.used[gpu] += size;
        }
        tables.buffers.insert(
            request.handle,
            Buffer {
                region,
                owner,
                is_in_file,
            },
        );
        Ok(())
    }

    /// Returns the addresses that the buffer had.
    pub fn free(&self, handle: u64) -> Answer<Range<u64>> {
        let mut tables = self.tables.write();
        let Buffer {
            region,
            owner,
            is_in_file,
        } = tables.buffers.remove(&handle).ok_or(libc::EINVAL)?;
        for mapped in &mut tables.mapped {
            mapped.remove(&region.start);
        }
        if let Some(gpu) = owner {
            tables.used[gpu] -= region.size;
        }
        if is_in_file {
            // SAFETY: the mapping is the rig's own, and no page table or view has it any more.
            unsafe {
                libc::madvise(region.bytes.cast(), region.size as usize, libc::MADV_REMOVE);
                libc::munmap(region.bytes.cast(), region.size as usize);
            }
        }
        Ok(region.start..region.start + region.size)
    }

    pub fn set_mapped(&self, handle: u64, gpu: usize, is_mapped: bool) -> Answer {
        let mut tables = self.tables.write();
        let &Buffer { region, owner, .. } = tables.buffers.get(&handle).ok_or(libc::EINVAL)?;
        if is_mapped && *CHIP == Chip::Gfx1100 && owner.is_some_and(|owner| owner != gpu) {
            // Only a direct link, or a window onto all of a card's memory, lets a peer reach it.
            return Err(libc::EINVAL);
        }
        match is_mapped {
            true => tables.mapped[gpu].insert(region.start, region),
            false => tables.mapped[gpu].remove(&region.start),
        };
        Ok(())
    }

    /// Turns XNACK on or off as `mode` says, or if that is negative, puts the present mode there.
    pub fn exchange_xnack_mode(&self, mode: &mut i32) -> Answer {
        let has_xnack = &mut self.tables.write().has_xnack;
        match *mode {
            ..0 => *mode = (*has_xnack).into(),
            wanted if wanted > 0 && *CHIP == Chip::Gfx1100 => return Err(libc::EPERM),
            wanted => *has_xnack = wanted > 0,
        }
        Ok(())
    }

    pub fn view(&self, gpu: usize) -> View<'_> {
        View {
            tables: self.tables.read(),
            gpu,
        }
    }
}

/// Memory as one GPU sees it. Nothing is unmapped while a view exists.
pub struct View<'a> {
    tables: RwLockReadGuard<'a, Tables>,
    gpu: usize,
}

impl View<'_> {
    fn aligned<T>(&self, address: u64) -> Result<*mut T, Fault> {
        let place: *mut T = self.locate(address, false)?.0.cast();
        if place.is_aligned() {
            Ok(place)
        } else {
            Err(Fault::Misaligned(address))
        }
    }

    pub fn u32(&self, address: u64) -> Result<&AtomicU32, Fault> {
        // SAFETY: regions are whole pages, so an aligned value lies within one.
        Ok(unsafe { AtomicU32::from_ptr(self.aligned(address)?) })
    }

    pub fn u64(&self, address: u64) -> Result<&AtomicU64, Fault> {
        // SAFETY: as above.
        Ok(unsafe { AtomicU64::from_ptr(self.aligned(address)?) })
    }
}

// SAFETY: the view holds the lock that freeing needs. A process keeps a user pointer's pages while they
// are mapped, and with XNACK any page that its kernels use.
unsafe impl Platform for View<'_> {
    fn region(&self, address: u64) -> Option<Region> {
        let before = self.tables.mapped[self.gpu].range(..=address).next_back();
        let mapped = before.filter(|(start, region)| address - *start < region.size);
        mapped.map(|(_, region)| *region).or_else(|| {
            let start = address & !0xfff;
            let page = Region {
                start,
                size: 4096,
                bytes: start as *mut u8,
                writable: true,
                distance: Distance::Host,
            };
            (self.tables.has_xnack && is_page_of_process(page.bytes)).then_some(page)
        })
    }

    fn interrupt(&self, payload: u32) {
        DRIVER.events.interrupt(payload as u8);
    }

    fn clock(&self) -> u64 {
        nanoseconds() / TICK
    }
}
