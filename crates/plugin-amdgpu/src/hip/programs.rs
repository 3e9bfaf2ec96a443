//! Loading code objects, and finding their kernels and variables.

use super::sys::*;
use super::{HipDevice, forks, image};
use crate::services::{self, HOSTCALL_BUFFER};
use crate::settings;
use crate::system::c_name;
use offload_image::{KernelInfo, ParamKind};
use offload_support::{call, handle};
use parking_lot::Mutex;
use plugin_core::backend::{
    GlobalHandler, GlobalLocation, KernelHandle, KernelRecord, Kernels, LoadImage, ProgramHandle,
    Setting,
};
use plugin_core::{Result, error};
use std::ptr;

/// The shared memory (LDS) that HIP can add for a `__local` pointer parameter. It reserves an aligned
/// place as large as the pointer, and puts the dynamic shared memory after that.
const SHARED_POINTER_LDS_BYTES: u32 = 32;

/// What a program's handle points to.
struct Module {
    raw: hipModule_t,
    /// Whether its code calls the host. This is found out only on a GPU that cannot.
    has_hostcall_code: bool,
    /// What HIP got in the place of the engine's image.
    _edited: Option<Vec<u128>>,
}

impl Module {
    /// # Safety
    /// `program` is live while the result is in use.
    unsafe fn of<'a>(program: ProgramHandle) -> &'a Self {
        // SAFETY: the handle of a live program is that of a `Module`.
        unsafe { handle::borrow(program.0) }
    }
}

// SAFETY: HIP's functions live as long as their module.
unsafe impl Kernels for HipDevice {
    unsafe fn load(&self, image: &LoadImage<'_>) -> Result<ProgramHandle> {
        // Without atomics, HIP refuses to launch even a kernel that only declares the buffer.
        let hostcall = (!self.has_pcie_atomics).then_some(&image::HIDE_HOSTCALL);
        let edited = image::edited(image.bytes, image::HIDE_CONSTRUCTORS.iter().chain(hostcall));
        let bytes: &[u8] = edited.as_deref().map_or(image.bytes, bytemuck::cast_slice);
        let mut raw: hipModule_t = ptr::null_mut();
        // SAFETY: the image is validated, so the length that HIP reads from its headers is right.
        self.enter_relaxed(|api| unsafe {
            call!(api, hipModuleLoadData(&mut raw, bytes.as_ptr().cast()))
        })?;
        Ok(ProgramHandle(handle::new(Module {
            raw,
            has_hostcall_code: hostcall.is_some() && services::has_hostcall_code(image.bytes),
            _edited: edited,
        })))
    }

    unsafe fn unload(&self, program: ProgramHandle) -> Result<()> {
        // SAFETY: the caller gives up the handle, and the module is unused.
        unsafe {
            let module: Module = handle::take(program.0);
            let api = self.api.running()?;
            api.relaxed(|| call!(api, hipModuleUnload(module.raw)))
        }
    }

    unsafe fn kernel(&self, program: ProgramHandle, info: &KernelInfo) -> Result<KernelRecord> {
        // SAFETY: the program is live.
        let module = unsafe { Module::of(program) };
        if !self.has_pcie_atomics
            && services::uses(info, HOSTCALL_BUFFER, || module.has_hostcall_code)
        {
            return Err(error!(
                Unsupported,
                "kernel {:?} needs hostcall (printf, assert or malloc in device code), which needs PCIe \
                 atomics, and this GPU has none, as in many virtual machines; enable them, \
                 or compile the kernel with `offload build`, whose printf and assert need none",
                info.name
            ));
        }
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
        self.provide_stack(info)?;
        if self.has_pcie_atomics && services::declares(info, HOSTCALL_BUFFER) {
            forks::note_hostcall_thread();
        }
        let (name, mut function) = (c_name(info.name.clone())?, ptr::null_mut());
        // SAFETY: the module is live.
        self.enter(|api| unsafe {
            call!(
                api,
                hipModuleGetFunction(&mut function, module.raw, name.as_ptr())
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
            Setting::StackBytes => Ok(self.stack_bytes()),
            Setting::HeapBytes => self.limit(hipLimitMallocHeapSize),
            _ => Err(settings::unknown(setting)),
        }
    }

    fn set_setting(&self, setting: Setting, bytes: usize) -> Result<()> {
        match setting {
            Setting::StackBytes => self.set_stack_bytes(bytes),
            Setting::HeapBytes => {
                // The limit is the process's, and one thread must not undo what another has raised.
                static RAISING: Mutex<()> = Mutex::new(());
                let _raising = RAISING.lock();
                let bytes = bytes.max(self.limit(hipLimitMallocHeapSize)?);
                self.set_limit(hipLimitMallocHeapSize, bytes)
            }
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
                let module = Module::of(program).raw;
                (api.hipModuleGetGlobal)(&mut address, &mut bytes, module, name.as_ptr())
            };
            api.answer("hipModuleGetGlobal", status, hipErrorNotFound)
        })?;
        Ok(is_found.then_some(GlobalLocation {
            address: address as usize,
            bytes: Some(bytes),
        }))
    }
}
