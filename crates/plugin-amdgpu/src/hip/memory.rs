use super::HipDevice;
use super::sys::*;
use offload_support::call;
use plugin_core::backend::{Memory, MemoryKind};
use plugin_core::{Result, error};
use std::ffi::{c_int, c_void};
use std::ptr;

const PINNED: u32 = hipHostMallocPortable | hipHostMallocMapped | hipHostMallocCoherent;
const REGISTERED: u32 = hipHostRegisterPortable | hipHostRegisterMapped;

// SAFETY: HIP aligns allocations to 256 bytes, and coherent host memory shows finished writes.
unsafe impl Memory for HipDevice {
    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<usize> {
        let mut address: *mut c_void = ptr::null_mut();
        // SAFETY: each call writes one address.
        self.enter(|api| unsafe {
            match kind {
                MemoryKind::Device => call!(api, hipMalloc(&mut address, bytes)),
                MemoryKind::Managed => call!(
                    api,
                    hipMallocManaged(&mut address, bytes, hipMemAttachGlobal)
                ),
                MemoryKind::Pinned => call!(api, hipHostMalloc(&mut address, bytes, PINNED)),
                _ => Err(error!(Unsupported, "HIP has no {kind:?} memory")),
            }
        })?;
        Ok(address as usize)
    }

    unsafe fn free(&self, kind: MemoryKind, address: usize, _: usize) -> Result<()> {
        // SAFETY: the allocation is live and unused. HIP finds its device from the address.
        self.api.relaxed(|| unsafe {
            match kind {
                MemoryKind::Device | MemoryKind::Managed => call!(self.api, hipFree(address as _)),
                _ => call!(self.api, hipHostFree(address as _)),
            }
        })
    }

    unsafe fn register(&self, address: usize, bytes: usize) -> Result<usize> {
        let (host, mut mapped) = (address as *mut c_void, ptr::null_mut());
        // SAFETY: the range stays valid until it is unregistered.
        self.enter(|api| unsafe {
            call!(api, hipHostRegister(host, bytes, REGISTERED))?;
            call!(api, hipHostGetDevicePointer(&mut mapped, host, 0))
                .inspect_err(|_| _ = call!(api, hipHostUnregister(host)))
        })?;
        Ok(mapped as usize)
    }

    unsafe fn unregister(&self, address: usize, _: usize) -> Result<()> {
        // SAFETY: the range is registered and unused.
        unsafe { call!(self.api, hipHostUnregister(address as _)) }
    }

    fn reaches_peer(&self, peer: usize) -> bool {
        let (peer, mut is_possible) = (peer as c_int, 0);
        // SAFETY: these calls take and write only integers.
        let enabled = self.enter(|api| unsafe {
            call!(
                api,
                hipDeviceCanAccessPeer(&mut is_possible, self.ordinal, peer)
            )?;
            if is_possible != 0 {
                let status = (api.hipDeviceEnablePeerAccess)(peer, 0);
                api.answer(
                    "hipDeviceEnablePeerAccess",
                    status,
                    hipErrorPeerAccessAlreadyEnabled,
                )?;
            }
            Ok(())
        });
        enabled.is_ok() && is_possible != 0
    }
}
