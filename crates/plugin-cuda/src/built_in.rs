//! The plugin's own kernels, which a device compiles from PTX on their first use.

use crate::device::CudaDevice;
use plugin_core::backend::{KernelHandle, Kernels, Launch, ProgramHandle};
use std::ffi::CStr;
use std::sync::OnceLock;

/// The place of one such kernel. It holds `None` on a driver without its compiler.
#[derive(Default)]
pub struct BuiltIn(OnceLock<Option<(ProgramHandle, KernelHandle)>>);

impl BuiltIn {
    /// The kernel `name` of `ptx`, which a NUL ends. A place is always asked for the same one.
    pub fn get(&self, device: &CudaDevice, ptx: &str, name: &CStr) -> Option<KernelHandle> {
        let load = || {
            let ptx = CStr::from_bytes_with_nul(ptx.as_bytes()).ok()?;
            // SAFETY: a NUL ends the text, and a program that is unloaded here has no other user.
            unsafe {
                let program = device.compile(ptx.as_ptr().cast()).ok()?;
                let function = device.function(program, name);
                let function = function.inspect_err(|_| _ = device.unload(program)).ok()?;
                Some((program, KernelHandle(function as usize)))
            }
        };
        self.0.get_or_init(load).map(|(_, kernel)| kernel)
    }

    /// # Safety
    /// The place is of `device`, and no unfinished or later work uses its kernel.
    pub unsafe fn unload(&self, device: &CudaDevice) {
        if let Some(&Some((program, _))) = self.0.get() {
            // SAFETY: the program is live and unused.
            _ = unsafe { device.unload(program) };
        }
    }
}

/// One launch of such a kernel, whose parameters are `WORDS` of 64 bits.
pub struct BuiltInRun<const WORDS: usize> {
    pub kernel: KernelHandle,
    pub groups: [u32; 3],
    pub group_size: [u32; 3],
    pub arguments: [[u8; 8]; WORDS],
}

impl<const WORDS: usize> BuiltInRun<WORDS> {
    pub fn launch(&self) -> Launch<'_> {
        let arguments = self.arguments.as_flattened();
        Launch::new(self.kernel, self.groups, self.group_size, arguments)
    }
}
