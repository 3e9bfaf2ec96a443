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
        // SAFETY: each allocation writes one address, and the other calls get that one.
        self.enter_relaxed(|api| unsafe {
            match kind {
                MemoryKind::Device => call!(api, hipMalloc(&mut address, bytes)),
                MemoryKind::Managed => {
                    call!(
                        api,
                        hipMallocManaged(&mut address, bytes, hipMemAttachGlobal)
                    )?;
                    if self.has_pinned_atomics {
                        return Ok(());
                    }
                    // The GPU would drop its atomics. On coarse-grained memory it runs them in its cache.
                    let advice = hipMemAdviseSetCoarseGrain;
                    call!(api, hipMemAdvise(address, bytes, advice, self.ordinal))
                        .inspect_err(|_| _ = call!(api, hipFree(address)))
                }
                MemoryKind::Pinned => call!(api, hipHostMalloc(&mut address, bytes, PINNED)),
                _ => Err(error!(Unsupported, "HIP has no {kind:?} memory")),
            }
        })?;
        Ok(address as usize)
    }

    unsafe fn free(&self, kind: MemoryKind, address: usize, _: usize) -> Result<()> {
        let api = self.api.running()?;
        // SAFETY: the allocation is live and unused. HIP finds its device from the address.
        api.relaxed(|| unsafe {
            match kind {
                MemoryKind::Device | MemoryKind::Managed => call!(api, hipFree(address as _)),
                _ => call!(api, hipHostFree(address as _)),
            }
        })
    }

    unsafe fn register(&self, address: usize, bytes: usize) -> Result<usize> {
        let (host, mut mapped) = (address as *mut c_void, ptr::null_mut());
        // SAFETY: the range stays valid until it is unregistered.
        self.enter_relaxed(|api| unsafe {
            call!(api, hipHostRegister(host, bytes, REGISTERED))?;
            call!(api, hipHostGetDevicePointer(&mut mapped, host, 0))
                .inspect_err(|_| _ = call!(api, hipHostUnregister(host)))
        })?;
        Ok(mapped as usize)
    }

    unsafe fn unregister(&self, address: usize, _: usize) -> Result<()> {
        let api = self.api.running()?;
        // SAFETY: the range is registered and unused.
        api.relaxed(|| unsafe { call!(api, hipHostUnregister(address as _)) })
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
