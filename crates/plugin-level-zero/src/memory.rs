//! Device, host and shared allocations.

use crate::device::{Context, Device};
use crate::gpu::Managed;
use crate::status::check;
use level_zero_sys::*;
use offload_support::call;
use plugin_core::backend::{ALIGNMENT, Memory, MemoryKind};
use plugin_core::{Result, error};
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::Ordering;

impl Context {
    pub fn allocate_pinned(&self, bytes: usize) -> Result<usize> {
        let (api, desc, mut pointer) = (&self.driver.api, Default::default(), null_mut());
        // SAFETY: the context is live.
        unsafe {
            call!(
                api,
                zeMemAllocHost(self.handle, &desc, bytes, ALIGNMENT, &mut pointer)
            )?
        };
        Ok(pointer as usize)
    }

    /// # Safety
    /// `address` is that of a live allocation of this context that no unfinished work uses.
    pub unsafe fn free(&self, address: usize) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe {
            call!(
                self.driver.api,
                zeMemFree(self.handle, address as *mut c_void)
            )
        }
    }
}

impl Device {
    fn allocate_resident(&self, bytes: usize) -> Result<usize> {
        let (api, context, gpu) = (&self.api, self.context.handle, self.gpu().handle);
        let (desc, mut pointer) = (Default::default(), null_mut());
        // SAFETY: the handles are live, and nothing else knows the allocation yet.
        unsafe {
            call!(
                api,
                zeMemAllocDevice(context, &desc, bytes, ALIGNMENT, gpu, &mut pointer)
            )?;
            // Without this call the driver takes the pages at first use, so that a lack of memory
            // would fail a later launch instead of this allocation.
            match (api.zeContextMakeMemoryResident)(context, gpu, pointer, bytes) {
                // Not every driver manages residency.
                ZE_RESULT_ERROR_UNINITIALIZED | ZE_RESULT_ERROR_UNSUPPORTED_FEATURE => {}
                status => check("zeContextMakeMemoryResident", status)
                    .inspect_err(|_| _ = self.context.free(pointer as usize))?,
            }
        }
        Ok(pointer as usize)
    }

    fn allocate_shared(&self, bytes: usize) -> Result<usize> {
        let (context, gpu) = (self.context.handle, self.gpu().handle);
        let (device, host, mut pointer) = (Default::default(), Default::default(), null_mut());
        // SAFETY: the handles are live.
        unsafe {
            call!(
                self.api,
                zeMemAllocShared(context, &device, &host, bytes, ALIGNMENT, gpu, &mut pointer)
            )?;
        }
        Ok(pointer as usize)
    }
}

// SAFETY: the driver's allocations have the size and alignment asked for. Every event and
// `is_idle` make finished writes visible to the host.
unsafe impl Memory for Device {
    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<usize> {
        // The driver can relax this limit, but ordinary kernels address a buffer with 32 bits.
        let limit = self.gpu().max_allocation_bytes;
        if bytes as u64 > limit {
            return Err(error!(
                OutOfMemory,
                "this GPU takes at most {limit} bytes in one allocation, not {bytes}; use several buffers"
            ));
        }
        match (kind, self.gpu().managed) {
            (MemoryKind::Device, _) => self.allocate_resident(bytes),
            (MemoryKind::Pinned, _) => self.context.allocate_pinned(bytes),
            (MemoryKind::Managed, Managed::Shared) => self.allocate_shared(bytes),
            (MemoryKind::Managed, Managed::HostWithoutAtomics) => {
                let address = self.context.allocate_pinned(bytes)?;
                self.managed_on_host.fetch_add(1, Ordering::Relaxed);
                Ok(address)
            }
            _ => Err(error!(Unsupported, "this GPU has no {kind:?} memory")),
        }
    }

    unsafe fn free(&self, kind: MemoryKind, address: usize, _bytes: usize) -> Result<()> {
        if (kind, self.gpu().managed) == (MemoryKind::Managed, Managed::HostWithoutAtomics) {
            self.managed_on_host.fetch_sub(1, Ordering::Relaxed);
        }
        // SAFETY: the contracts are the same.
        unsafe { self.context.free(address) }
    }

    unsafe fn register(&self, address: usize, bytes: usize) -> Result<usize> {
        // SAFETY: the contracts are the same.
        unsafe {
            self.context
                .registrations
                .add(&self.context, self.mappable, address, bytes)
        }
    }

    unsafe fn unregister(&self, address: usize, _bytes: usize) -> Result<()> {
        // SAFETY: the contracts are the same.
        unsafe { self.context.registrations.remove(&self.context, address) }
    }

    fn reaches_peer(&self, peer: usize) -> bool {
        let own = self.gpu();
        let Some(peer) = self
            .gpus
            .get(peer)
            .filter(|peer| peer.driver.index == own.driver.index)
        else {
            return false;
        };
        let mut reaches = 0;
        // SAFETY: one driver listed both handles.
        let status =
            unsafe { (self.api.zeDeviceCanAccessPeer)(own.handle, peer.handle, &mut reaches) };
        status == ZE_RESULT_SUCCESS && reaches != 0
    }
}
