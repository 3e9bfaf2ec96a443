//! Device memory that several processes map.

use crate::device::CudaDevice;
use crate::sys::*;
use offload_support::call;
use plugin_core::backend::{Memory, MemoryKind};
use plugin_core::{ErrorKind, Result, error};

/// The driver packs smaller allocations into blocks of this size, and shares whole blocks. Another
/// process would then reach our other buffers.
const BLOCK_BYTES: usize = 2 << 20;

impl CudaDevice {
    pub fn export_new(&self, bytes: usize) -> Result<(usize, Vec<u8>)> {
        let (driver, bytes) = (self.enter()?, bytes.next_multiple_of(BLOCK_BYTES));
        let address = self.allocate(MemoryKind::Device, bytes)?;
        let mut handle = CUipcMemHandle { reserved: [0; 64] };
        // SAFETY: the address starts a live allocation, which nothing uses if it is freed here.
        unsafe {
            let exported = call!(
                driver,
                cuIpcGetMemHandle?(&mut handle, address as CUdeviceptr)
            );
            exported.inspect_err(|_| _ = self.free(MemoryKind::Device, address, bytes))?;
        }
        let handle = handle.reserved.map(|byte| byte.to_ne_bytes()[0]);
        Ok((address, handle.to_vec()))
    }

    /// # Safety
    /// As for [`Memory::open_ipc`].
    pub unsafe fn import(&self, handle: &[u8], bytes: usize) -> Result<usize> {
        let damaged = || error!(InvalidArgument, "the handle is damaged; pass it on whole");
        let handle: [u8; 64] = handle.try_into().map_err(|_| damaged())?;
        let reserved = handle.map(|byte| std::ffi::c_char::from_ne_bytes([byte]));
        let (driver, handle) = (self.enter()?, CUipcMemHandle { reserved });
        let (mut address, mut start, mut mapped_bytes): (CUdeviceptr, CUdeviceptr, usize) =
            (0, 0, 0);
        let flags = CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS;
        // SAFETY: the driver checks the handle, and nothing uses the memory if it is closed here.
        unsafe {
            let opened = call!(driver, cuIpcOpenMemHandle_v2?(&mut address, handle, flags));
            opened.map_err(|failure| match failure.kind() {
                ErrorKind::Driver => failure.into_error(
                    ErrorKind::NotFound,
                    "; another process of this machine must still hold the buffer, on a GPU that this one reaches",
                ),
                _ => failure.into(),
            })?;
            let found = call!(
                driver,
                cuMemGetAddressRange_v2?(&mut start, &mut mapped_bytes, address)
            );
            let checked = match found {
                Ok(()) if bytes as u64 <= start + mapped_bytes as u64 - address => {
                    Ok(address as usize)
                }
                Ok(()) => Err(damaged()),
                Err(failure) => Err(failure.into()),
            };
            checked.inspect_err(|_| _ = self.close_ipc(address as usize, bytes))
        }
    }
}
