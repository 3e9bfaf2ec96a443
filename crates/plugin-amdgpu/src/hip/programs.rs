use super::HipDevice;
use super::sys::*;
use crate::settings::{self, checked_stack};
use crate::system::c_name;
use offload_image::{KernelInfo, ParamKind};
use offload_support::call;
use plugin_core::backend::{
    GlobalHandler, GlobalLocation, KernelHandle, KernelRecord, Kernels, LoadImage, ProgramHandle,
    Setting,
};
use plugin_core::{Result, error};
use std::ptr;

/// The shared memory (LDS) that HIP can add for a `__local` pointer parameter. It reserves an aligned
/// place as large as the pointer, and puts the dynamic shared memory after that.
const SHARED_POINTER_LDS_BYTES: u32 = 32;

// SAFETY: HIP's functions live as long as their module.
unsafe impl Kernels for HipDevice {
    unsafe fn load(&self, image: &LoadImage<'_>) -> Result<ProgramHandle> {
        let mut module: hipModule_t = ptr::null_mut();
        // SAFETY: the image is validated, so the length that HIP reads from its headers is right.
        self.enter(|api| unsafe {
            call!(
                api,
                hipModuleLoadData(&mut module, image.bytes.as_ptr().cast())
            )
        })?;
        Ok(ProgramHandle(module as usize))
    }

    unsafe fn unload(&self, program: ProgramHandle) -> Result<()> {
        // SAFETY: the module is live and unused.
        (self.api).relaxed(|| unsafe { call!(self.api, hipModuleUnload(program.0 as _)) })
    }

    unsafe fn kernel(&self, program: ProgramHandle, info: &KernelInfo) -> Result<KernelRecord> {
        let pointers = info
            .params
            .iter()
            .filter(|param| param.kind == ParamKind::SharedPointer);
        let padding = match pointers.count() {
            0 => 0,
            1 => SHARED_POINTER_LDS_BYTES,
            count => {
                return Err(error!(
                    Unsupported,
                    "kernel {:?} has {count} __local pointer parameters, and HIP can size only one; \
                     use the HSA driver",
                    info.name
                ));
            }
        };
        let (name, mut function) = (c_name(info.name.clone())?, ptr::null_mut());
        // SAFETY: the module is live.
        self.enter(|api| unsafe {
            call!(
                api,
                hipModuleGetFunction(&mut function, program.0 as _, name.as_ptr())
            )
        })?;
        Ok(KernelRecord::new(
            KernelHandle(function as usize),
            info.max_group_items.unwrap_or(u32::MAX),
            info.static_shared_bytes.saturating_add(padding),
        ))
    }

    fn setting(&self, setting: Setting) -> Result<usize> {
        match setting {
            Setting::StackBytes => Ok(self.limit(hipLimitStackSize)?.min(self.max_stack_bytes)),
            Setting::HeapBytes => self.limit(hipLimitMallocHeapSize),
            _ => Err(settings::unknown(setting)),
        }
    }

    fn set_setting(&self, setting: Setting, bytes: usize) -> Result<()> {
        match setting {
            Setting::StackBytes => match checked_stack(bytes)? as usize {
                bytes if bytes > self.max_stack_bytes => Err(error!(
                    Unsupported,
                    "this HIP gives a work-item at most {} bytes; use the HSA driver, or ROCm 6.4 or later",
                    self.max_stack_bytes
                )),
                bytes => self.raise_limit(hipLimitStackSize, bytes),
            },
            Setting::HeapBytes => self.raise_limit(hipLimitMallocHeapSize, bytes),
            _ => Err(settings::unknown(setting)),
        }
    }
}

// SAFETY: a variable lives as long as its module.
unsafe impl GlobalHandler for HipDevice {
    unsafe fn global(&self, program: ProgramHandle, name: &str) -> Result<Option<GlobalLocation>> {
        let (name, mut address, mut bytes) = (c_name(name.into())?, ptr::null_mut(), 0);
        let is_found = self.enter(|api| {
            // SAFETY: the module is live.
            let status = unsafe {
                (api.hipModuleGetGlobal)(&mut address, &mut bytes, program.0 as _, name.as_ptr())
            };
            api.answer("hipModuleGetGlobal", status, hipErrorNotFound)
        })?;
        Ok(is_found.then_some(GlobalLocation {
            address: address as usize,
            bytes: Some(bytes),
        }))
    }
}
