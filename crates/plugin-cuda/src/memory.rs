use crate::device::CudaDevice;
use crate::sys::*;
use offload_support::call;
use plugin_core::backend::{Memory, MemoryKind};
use plugin_core::{ErrorKind, Result, error};
use std::ffi::c_void;
use std::ptr::null_mut;

impl CudaDevice {
    /// Lets copies to and from `peer` bypass the host, where the hardware allows it.
    fn link_to(&self, peer: CUdevice) -> Result<()> {
        let driver = self.enter()?;
        let mut context: CUcontext = null_mut();
        // SAFETY: the peer's context is retained during the call that names it.
        unsafe {
            call!(driver, cuDevicePrimaryCtxRetain(&mut context, peer))?;
            let enabled = call!(driver, cuCtxEnablePeerAccess?(context, 0));
            call!(driver, cuDevicePrimaryCtxRelease_v2(peer))?;
            Ok(enabled?)
        }
    }
}

// SAFETY: the driver's allocations are disjoint, aligned to 256 bytes, and live until freed.
// With unified addressing, pinned and managed memory has one address everywhere.
unsafe impl Memory for CudaDevice {
    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<usize> {
        let driver = self.enter_relaxed()?;
        let (mut device, mut host): (CUdeviceptr, *mut c_void) = (0, null_mut());
        let pinned = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
        // SAFETY: a context is current, and the flags are those of each function.
        let allocated = unsafe {
            match kind {
                MemoryKind::Device => call!(driver, cuMemAlloc_v2(&mut device, bytes)),
                MemoryKind::Pinned => call!(driver, cuMemHostAlloc(&mut host, bytes, pinned)),
                MemoryKind::Managed if self.shares_managed_memory => {
                    call!(
                        driver,
                        cuMemAllocManaged(&mut device, bytes, CU_MEM_ATTACH_GLOBAL)
                    )
                }
                _ => return Err(error!(Unsupported, "this GPU has no {kind:?} memory")),
            }
        };
        allocated.map_err(|failure| match failure.status {
            // Only the size can be invalid here, when it is larger than the address space.
            CUDA_ERROR_INVALID_VALUE => failure.into_error(ErrorKind::OutOfMemory, ""),
            _ => failure.into(),
        })?;
        Ok(device as usize | host as usize)
    }

    unsafe fn free(&self, kind: MemoryKind, address: usize, _bytes: usize) -> Result<()> {
        let driver = self.enter_relaxed()?;
        // SAFETY: the caller passes a live allocation of this kind.
        Ok(unsafe {
            match kind {
                MemoryKind::Pinned => call!(driver, cuMemFreeHost(address as *mut c_void)),
                _ => call!(driver, cuMemFree_v2(address as CUdeviceptr)),
            }
        }?)
    }

    // The driver tracks registered ranges by the byte, so two of them may share a page.
    unsafe fn register(&self, address: usize, bytes: usize) -> Result<usize> {
        let driver = self.enter_relaxed()?;
        let host = address as *mut c_void;
        let flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
        let mut mapped: CUdeviceptr = 0;
        // SAFETY: the caller keeps the range valid while it is registered.
        unsafe {
            call!(driver, cuMemHostRegister_v2(host, bytes, flags))?;
            let found = call!(driver, cuMemHostGetDevicePointer_v2(&mut mapped, host, 0));
            found.inspect_err(|_| _ = call!(driver, cuMemHostUnregister(host)))?;
        }
        (self.system.mappings).add(mapped as usize, address..address + bytes);
        Ok(mapped as usize)
    }

    unsafe fn unregister(&self, address: usize, _bytes: usize) -> Result<()> {
        let driver = self.enter_relaxed()?;
        self.system.mappings.remove(address);
        // SAFETY: the caller passes the start of a registered range.
        Ok(unsafe { call!(driver, cuMemHostUnregister(address as *mut c_void)) }?)
    }

    fn allocate_ipc(&self, bytes: usize) -> Result<(usize, Vec<u8>)> {
        self.export_new(bytes)
    }

    unsafe fn open_ipc(&self, handle: &[u8], bytes: usize) -> Result<usize> {
        // SAFETY: the caller's promise.
        unsafe { self.import(handle, bytes) }
    }

    unsafe fn close_ipc(&self, address: usize, _bytes: usize) -> Result<()> {
        let driver = self.enter_relaxed()?;
        // SAFETY: the caller passes an address that was opened.
        Ok(unsafe { call!(driver, cuIpcCloseMemHandle?(address as CUdeviceptr)) }?)
    }

    fn is_pageable(&self, address: usize) -> bool {
        // The driver succeeds and writes 0 for memory that it does not know.
        let mut memory_type = u32::MAX;
        let (mut which, mut value) = (
            CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            (&raw mut memory_type).cast::<c_void>(),
        );
        // SAFETY: there is one attribute, and room for its value.
        let asked = unsafe {
            call!(
                self.system.driver,
                cuPointerGetAttributes?(1, &mut which, &mut value, address as CUdeviceptr)
            )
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
