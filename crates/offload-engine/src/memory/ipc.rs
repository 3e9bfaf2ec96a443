//! Memory that several processes use.
//!
//! It never comes from a pool or goes back to one, since another process could then reach whichever
//! buffer took its place.

use super::{DANGLING, IpcHandle, Memory, Origin, allocate_within_total};
use crate::device::{Device, Started};
use crate::timeline::{Cleanup, DeviceQueues, Points};
use plugin_core::backend::{ALIGNMENT, MemoryKind};
use plugin_core::{Result, error};

/// Which process allocated the memory.
#[derive(Clone, Copy)]
pub(super) enum Allocator {
    ThisProcess,
    Other,
}

impl Memory {
    /// Allocates `bytes` of device memory with unspecified contents, and the handle that opens it.
    pub fn allocate_ipc(device: &Device, bytes: usize) -> Result<(Self, IpcHandle)> {
        let started = device.start()?;
        let (address, native) = match bytes {
            0 => (DANGLING, Vec::new()),
            _ => allocate_within_total(started, MemoryKind::Device, bytes, || {
                (started.queues).call_with_memory(|backend| backend.allocate_ipc(bytes))
            })?,
        };
        let handle = IpcHandle {
            backend: device.backend().name().into(),
            bytes,
            native,
        };
        let memory = Self::of_ipc(started, address, bytes, Allocator::ThisProcess)?;
        Ok((memory, handle))
    }

    /// Maps the memory that `handle` names, as device memory of `device`.
    ///
    /// # Safety
    /// The other process keeps that memory until this one has been dropped and its work has finished.
    pub unsafe fn open_ipc(device: &Device, handle: &IpcHandle) -> Result<Self> {
        let IpcHandle { backend, bytes, .. } = handle;
        let label = device.label();
        if backend != device.backend().name() {
            return Err(error!(
                InvalidArgument,
                "the IPC handle is of a {backend} device, and {label} cannot open it; use a {backend} device"
            ));
        }
        let started = device.start()?;
        let address = match bytes {
            0 => DANGLING,
            _ => (started.queues)
                // SAFETY: the caller's promise.
                .call_with_memory(|backend| unsafe { backend.open_ipc(&handle.native, *bytes) })
                .map_err(|error| error.context(format_args!("opening an IPC handle on {label}")))?,
        };
        Self::of_ipc(started, address, *bytes, Allocator::Other)
    }

    fn of_ipc(device: &Started, address: usize, bytes: usize, by: Allocator) -> Result<Self> {
        let origin = match bytes {
            0 => Origin::Nothing,
            _ => Origin::Ipc(by),
        };
        let memory = Self::new(device, MemoryKind::Device, address, bytes, origin);
        if !address.is_multiple_of(ALIGNMENT) {
            return Err(error!(
                Driver,
                "{}: the driver mapped memory at {address:#x}, which is not a multiple of {ALIGNMENT}",
                device.device().label()
            ));
        }
        Ok(memory)
    }
}

/// Frees or closes the `bytes` at `address` after `points`.
pub(super) fn retire(
    cleanup: Cleanup<'_>,
    points: Points,
    address: usize,
    bytes: usize,
    by: Allocator,
) {
    cleanup.retire_and_release(points, 0, move |device: &DeviceQueues| {
        // SAFETY: the back end gave this range, and the work that used it has finished.
        let released = device.call(|backend| unsafe {
            match by {
                Allocator::ThisProcess => backend.free_ipc(address, bytes),
                Allocator::Other => backend.close_ipc(address, bytes),
            }
        });
        if let Err(error) = released {
            tracing::warn!(%error, "releasing memory that processes share failed");
        }
        Box::new(())
    });
}
