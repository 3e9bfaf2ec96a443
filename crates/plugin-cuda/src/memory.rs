use crate::device::CudaDevice;
use crate::status;
use cudarc::driver::sys::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL;
use cudarc::driver::sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
use cudarc::driver::sys::*;
use plugin_core::backend::{Memory, MemoryKind};
use plugin_core::{Error, ErrorKind, Result, error};
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::Ordering;

const ALIGNMENT: usize = 256;

impl CudaDevice {
    /// On Jetson and under WSL, the host crashes if it touches any managed memory while any kernel
    /// runs. Pinned memory keeps the same promises there.
    fn backing(&self, kind: MemoryKind) -> MemoryKind {
        if kind == MemoryKind::Managed && !self.shares_managed_memory {
            self.system.infers_directions.store(true, Ordering::Relaxed);
            return MemoryKind::Pinned;
        }
        kind
    }

    /// Lets copies to and from `peer` bypass the host, where the hardware allows it.
    fn link_to(&self, peer: CUdevice) -> Result<()> {
        let driver = self.enter()?;
        let mut context: CUcontext = null_mut();
        // SAFETY: the peer's context is retained during the call that names it.
        unsafe {
            driver.cuDevicePrimaryCtxRetain(&mut context, peer)?;
            let enabled = driver.cuCtxEnablePeerAccess(context, 0);
            driver.cuDevicePrimaryCtxRelease_v2(peer)?;
            Ok(enabled?)
        }
    }
}

// SAFETY: the driver's allocations are disjoint and live until freed, and their alignment is checked.
// With unified addressing, pinned and managed memory has one address everywhere.
unsafe impl Memory for CudaDevice {
    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<usize> {
        let driver = self.enter()?;
        let (mut device, mut host): (CUdeviceptr, *mut c_void) = (0, null_mut());
        let pinned = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
        // SAFETY: a context is current, and the flags are those of each function.
        let allocated = unsafe {
            match self.backing(kind) {
                MemoryKind::Device => driver.cuMemAlloc_v2(&mut device, bytes),
                MemoryKind::Pinned => driver.cuMemHostAlloc(&mut host, bytes, pinned),
                MemoryKind::Managed => {
                    driver.cuMemAllocManaged(&mut device, bytes, CU_MEM_ATTACH_GLOBAL as u32)
                }
                _ => return Err(error!(Unsupported, "CUDA has no {kind:?} memory")),
            }
        };
        allocated.map_err(|failure| match failure.status {
            // The size is all that can be invalid, by being beyond the address space.
            status::INVALID_VALUE => Error::new(ErrorKind::OutOfMemory, failure.to_string()),
            _ => failure.into(),
        })?;
        let address = device as usize | host as usize;
        if !address.is_multiple_of(ALIGNMENT) {
            // SAFETY: it was allocated just now.
            unsafe { self.free(kind, address, bytes) }?;
            return Err(error!(
                Driver,
                "the driver allocated at {address:#x}, which is not a multiple of {ALIGNMENT}"
            ));
        }
        Ok(address)
    }

    unsafe fn free(&self, kind: MemoryKind, address: usize, _bytes: usize) -> Result<()> {
        let driver = self.enter()?;
        // SAFETY: the caller passes a live allocation of this kind.
        Ok(unsafe {
            match self.backing(kind) {
                MemoryKind::Pinned => driver.cuMemFreeHost(address as *mut c_void),
                _ => driver.cuMemFree_v2(address as CUdeviceptr),
            }
        }?)
    }

    // The driver keeps registrations by the byte, so ranges that share a page need no care.
    unsafe fn register(&self, address: usize, bytes: usize) -> Result<usize> {
        let driver = self.enter()?;
        let host = address as *mut c_void;
        let flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
        let mut mapped: CUdeviceptr = 0;
        // SAFETY: the caller keeps the range valid while it is registered.
        unsafe {
            driver.cuMemHostRegister_v2(host, bytes, flags)?;
            let found = driver.cuMemHostGetDevicePointer_v2(&mut mapped, host, 0);
            found.inspect_err(|_| _ = driver.cuMemHostUnregister(host))?;
        }
        if mapped as usize != address {
            self.system.infers_directions.store(true, Ordering::Relaxed);
        }
        Ok(mapped as usize)
    }

    unsafe fn unregister(&self, address: usize, _bytes: usize) -> Result<()> {
        let driver = self.enter()?;
        // SAFETY: the caller passes the start of a registered range.
        Ok(unsafe { driver.cuMemHostUnregister(address as *mut c_void) }?)
    }

    fn is_pageable(&self, address: usize) -> bool {
        // The driver succeeds and writes 0 for memory that it does not know.
        let mut memory_type = u32::MAX;
        let (which, value) = (
            CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            (&raw mut memory_type).cast::<c_void>(),
        );
        // SAFETY: there is one attribute, and room for its value.
        let asked = unsafe {
            self.system
                .driver
                .cuPointerGetAttributes(1, &which, &value, address as CUdeviceptr)
        };
        asked.is_ok() && memory_type == 0
    }

    fn reaches_peer(&self, peer: usize) -> bool {
        let Some(link) = self.peer_links.get(peer) else {
            return false;
        };
        // Without a link, the driver stages the same copies through the host.
        link.call_once(|| _ = self.link_to(self.system.gpus[peer].id));
        true
    }
}
