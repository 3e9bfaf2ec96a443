//! The driver's own `printf`, which other compilers' kernels use.
//!
//! The driver prints that output in a wait, but not in a query. So once such an image is loaded, a
//! query that finds its work finished is followed by a wait for an event that has never been recorded,
//! which cannot block.

use crate::device::CudaDevice;
use crate::sys::*;
use offload_support::call;
use plugin_core::Result;
use plugin_core::backend::{EventHandle, Events};
use std::ptr::null_mut;

impl CudaDevice {
    /// Makes that event, if `image` is the first to need it.
    pub fn prepare_printf(&self, image: &[u8]) -> Result<()> {
        if self.printf_event.get().is_some() || memchr::memmem::find(image, b"vprintf").is_none() {
            return Ok(());
        }
        let (driver, mut event) = (self.enter()?, null_mut());
        // SAFETY: a context is current.
        unsafe { call!(driver, cuEventCreate(&mut event, CU_EVENT_DISABLE_TIMING)) }?;
        match self.printf_event.set(EventHandle(event as usize)) {
            Ok(()) => Ok(()),
            // SAFETY: another thread's event was first, so this one is unused.
            Err(spare) => unsafe { self.destroy_event(spare) },
        }
    }

    /// Passes on the answer of a query, and has the driver print if the work `is_finished`.
    #[inline]
    pub fn print_if(&self, is_finished: bool) -> Result<bool> {
        if let Some(event) = self.printf_event.get().filter(|_| is_finished) {
            // SAFETY: the event lives as long as the device.
            unsafe { self.wait_for_event(*event) }?;
        }
        Ok(is_finished)
    }
}
