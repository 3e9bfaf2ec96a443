//! Noticing that a kernel has tried to call the host through LLVM's RPC, for which there is no server.
//!
//! A device's images share one port in pinned memory. A kernel that opens it writes the mask of its
//! lanes into the port's header, where the host can still read it after the device is lost.

use plugin_core::backend::{self, MemoryKind};
use plugin_core::{Result, error};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

/// Where the header lies in the port. The mailbox is at its start.
pub(crate) const HEADER_OFFSET: usize = 64;
/// LLVM 18 has the packet behind the header, with 64 bytes for each of up to 64 lanes.
const PORT_BYTES: usize = 8 << 10;

const CALLED: &str = "A kernel called the host through LLVM's RPC, and this runtime has no RPC \
    server. Link without LLVM's GPU C library (-nogpulibc), or take the calls of it and of \
    `__llvm_omp_host_call` out of device code";
const MAY_HAVE_CALLED: &str = "Check their pointers and indices. A call of the host through \
    LLVM's RPC also ends like this, since this runtime has no RPC server: for that, link without \
    LLVM's GPU C library (-nogpulibc)";

/// What one device knows of such calls.
#[derive(Default)]
pub(crate) struct HostCalls {
    port: OnceLock<usize>,
    /// Some image has a client that could not be given the port.
    has_unknown_client: AtomicBool,
}

impl HostCalls {
    /// The address of the port, which the first call allocates from `backend`.
    pub(crate) fn port(&self, backend: &dyn backend::Device) -> Result<usize> {
        if let Some(port) = self.port.get() {
            return Ok(*port);
        }
        let fresh = backend.allocate(MemoryKind::Pinned, PORT_BYTES)?;
        // SAFETY: it is fresh pinned memory of that size.
        unsafe { std::ptr::with_exposed_provenance_mut::<u8>(fresh).write_bytes(0, PORT_BYTES) };
        let port = *self.port.get_or_init(|| fresh);
        if port != fresh {
            // SAFETY: another thread was first, so nothing uses this allocation.
            unsafe { backend.free(MemoryKind::Pinned, fresh, PORT_BYTES) }?;
        }
        Ok(port)
    }

    pub(crate) fn note_unknown_client(&self) {
        self.has_unknown_client.store(true, Ordering::Relaxed);
    }

    #[inline]
    fn was_called(&self) -> bool {
        self.port.get().is_some_and(|port| {
            let mask = std::ptr::with_exposed_provenance_mut(port + HEADER_OFFSET);
            // SAFETY: the word is aligned and lives as long as `self`, and the host only loads it.
            unsafe { AtomicU64::from_ptr(mask) }.load(Ordering::Relaxed) != 0
        })
    }

    /// Fails once a kernel has made a call. One without data, such as `abort`, causes no fault.
    #[inline]
    pub(crate) fn check(&self, device: &str) -> Result<()> {
        if !self.was_called() {
            return Ok(());
        }
        std::hint::cold_path();
        Err(error!(
            Unsupported,
            "the results of {device} are not to be trusted. {CALLED}. The device works again in a new process"
        ))
    }

    /// What to tell the user of a lost device, if such a call is or may be the cause.
    pub(crate) fn advice(&self) -> Option<&'static str> {
        let is_possible = self.has_unknown_client.load(Ordering::Relaxed);
        (self.was_called().then_some(CALLED)).or(is_possible.then_some(MAY_HAVE_CALLED))
    }

    /// Frees the port.
    ///
    /// # Safety
    /// It came from `backend`, which has no unfinished work.
    pub(super) unsafe fn close(self, backend: &dyn backend::Device) {
        if let Some(port) = self.port.into_inner() {
            // SAFETY: the caller's promise.
            _ = unsafe { backend.free(MemoryKind::Pinned, port, PORT_BYTES) };
        }
    }
}
