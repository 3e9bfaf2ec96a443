//! Code objects, their kernels and their variables.

use super::api::{Api, read};
use super::arguments::Layout;
use super::device::HsaDevice;
use super::ring::MAX_KERNARG_BYTES;
use super::services;
use crate::settings::{self, MAX_PRIVATE_BYTES, checked_stack};
use crate::system::c_name;
use bytemuck::Pod;
use hsa_sys::*;
use offload_image::KernelInfo;
use offload_support::{call, handle};
use parking_lot::Mutex;
use plugin_core::backend::{
    GlobalHandler, GlobalLocation, KernelHandle, KernelRecord, Kernels, Launch, LoadImage,
    ProgramHandle, Setting,
};
use plugin_core::{Result, error};
use std::ptr;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

const MAX_GROUP_ITEMS: u32 = 1024;

#[derive(Debug)]
pub struct Kernel {
    pub object: u64,
    pub layout: Layout,
    fixed_private_bytes: u32,
    /// The GPU's setting, if the kernel has a dynamic stack.
    stack_bytes: Option<Arc<AtomicU32>>,
    /// Its launches may take more scratch memory than ROCr has in reserve, so each is first
    /// [promised](super::scratch) its room.
    pub needs_promise: bool,
}

impl Kernel {
    /// # Safety
    /// The launch's kernel is live, and stays so while the result is in use.
    #[inline]
    pub unsafe fn of<'a>(launch: &Launch<'_>) -> &'a Self {
        // SAFETY: the caller's promise.
        unsafe { handle::borrow(launch.kernel.0) }
    }

    /// The scratch memory that each work-item of a launch needs.
    #[inline]
    pub fn private_bytes(&self) -> u32 {
        let spare = MAX_PRIVATE_BYTES.saturating_sub(self.fixed_private_bytes);
        let stack_bytes = self.stack_bytes.as_ref().map_or(0, |it| it.load(Relaxed));
        self.fixed_private_bytes + stack_bytes.min(spare)
    }
}

struct Program {
    api: Api,
    /// The engine keeps the image in place until the program is unloaded.
    image: *const [u8],
    code_object_version: u8,
    reader: hsa_code_object_reader_t,
    executable: hsa_executable_t,
    has_hostcall_code: OnceLock<bool>,
    kernels: Mutex<Vec<KernelHandle>>,
}

impl Program {
    fn symbol(&self, agent: hsa_agent_t, name: String, kind: u32) -> Result<Option<Symbol>> {
        let (api, name) = (self.api, c_name(name)?);
        let mut symbol = Symbol(api, hsa_executable_symbol_t::default());
        // SAFETY: the executable is live, and the type is an enum.
        unsafe {
            match (api.hsa_executable_get_symbol_by_name)(
                self.executable,
                name.as_ptr(),
                &agent,
                &mut symbol.1,
            ) {
                HSA_STATUS_ERROR_INVALID_SYMBOL_NAME => return Ok(None),
                status => api.check("hsa_executable_get_symbol_by_name", status)?,
            }
            Ok((symbol.get::<u32>(HSA_EXECUTABLE_SYMBOL_INFO_TYPE)? == kind).then_some(symbol))
        }
    }

    fn destroy(self) -> Result<()> {
        let api = self.api;
        // SAFETY: nothing uses the program, and each part is destroyed only if it was made.
        unsafe {
            for kernel in self.kernels.into_inner() {
                drop(handle::take::<Kernel>(kernel.0));
            }
            let executable = match self.executable.handle {
                0 => Ok(()),
                _ => call!(api, hsa_executable_destroy(self.executable)),
            };
            executable.and(call!(api, hsa_code_object_reader_destroy(self.reader)))
        }
    }
}

struct Symbol(Api, hsa_executable_symbol_t);

impl Symbol {
    /// # Safety
    /// `T` is at least as large as the attribute.
    unsafe fn get<T: Pod>(&self, attribute: u32) -> Result<T> {
        // SAFETY: the caller vouches for the size.
        read(|value| unsafe {
            call!(
                self.0,
                hsa_executable_symbol_get_info(self.1, attribute, value)
            )
        })
    }
}

// SAFETY: a program owns its kernels, and lives until it is unloaded.
unsafe impl Kernels for HsaDevice {
    unsafe fn load(&self, image: &LoadImage<'_>) -> Result<ProgramHandle> {
        self.gpu.check()?;
        let (api, agent, bytes) = (self.gpu.agent.api, self.gpu.agent.handle, image.bytes);
        let version = image.metadata.code_object_version;
        let mut program = Program {
            api,
            image: bytes,
            code_object_version: version
                .ok_or_else(|| error!(InvalidImage, "the image is no AMDGPU code object"))?,
            reader: Default::default(),
            executable: Default::default(),
            has_hostcall_code: OnceLock::new(),
            kernels: Mutex::default(),
        };
        let Program {
            reader, executable, ..
        } = &mut program;
        // SAFETY: the image is validated, and outlives the reader.
        let loaded = unsafe {
            call!(
                api,
                hsa_code_object_reader_create_from_memory(
                    bytes.as_ptr().cast(),
                    bytes.len(),
                    reader
                )
            )?;
            let (rounding, no_options) = (HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, ptr::null());
            call!(
                api,
                hsa_executable_create_alt(HSA_PROFILE_FULL, rounding, no_options, executable)
            )
            .and_then(|()| {
                call!(
                    api,
                    hsa_executable_load_agent_code_object(
                        *executable,
                        agent,
                        *reader,
                        no_options,
                        ptr::null_mut()
                    )
                )
            })
            .and_then(|()| call!(api, hsa_executable_freeze(*executable, no_options)))
        };
        if let Err(error) = loaded {
            _ = program.destroy();
            return Err(error);
        }
        Ok(ProgramHandle(handle::new(program)))
    }

    unsafe fn unload(&self, program: ProgramHandle) -> Result<()> {
        // SAFETY: the caller gives up the handle.
        let program = unsafe { handle::take::<Program>(program.0) };
        // A queue's backlog may still name the kernels of a lost GPU, so they are never freed.
        if self.gpu.health.is_lost() {
            return Ok(());
        }
        program.destroy()
    }

    unsafe fn kernel(&self, program: ProgramHandle, info: &KernelInfo) -> Result<KernelRecord> {
        // SAFETY: the program is live.
        let program = unsafe { handle::borrow::<Program>(program.0) };
        // SAFETY: so is its image.
        let scan = || services::has_hostcall_code(unsafe { &*program.image });
        services::check(info, || *program.has_hostcall_code.get_or_init(scan))?;

        let name = &info.name;
        let symbol = program
            .symbol(
                self.gpu.agent.handle,
                format!("{name}.kd"),
                HSA_SYMBOL_KIND_KERNEL,
            )?
            .ok_or_else(|| {
                error!(
                    InvalidImage,
                    "kernel {name:?} has metadata, but no descriptor"
                )
            })?;
        // SAFETY: the object is a `u64`, the flag a `bool`, and the sizes are `u32`s.
        let (object, kernarg_bytes, lds_bytes, fixed_private_bytes, has_dynamic_stack) = unsafe {
            (
                symbol.get::<u64>(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT)?,
                symbol.get::<u32>(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE)?,
                symbol.get::<u32>(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE)?,
                symbol.get::<u32>(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE)?,
                symbol.get::<u32>(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK)? != 0,
            )
        };
        let layout = Layout::new(info, program.code_object_version, kernarg_bytes, lds_bytes);
        if layout.bytes > MAX_KERNARG_BYTES {
            return Err(error!(
                Unsupported,
                "kernel {name:?} takes {} bytes of arguments, and the most is {MAX_KERNARG_BYTES}; pass a buffer instead",
                layout.bytes
            ));
        }
        let static_lds_bytes = layout.static_lds_bytes;
        let needs_promise =
            has_dynamic_stack || !self.gpu.agent.scratch.fits_reserve(fixed_private_bytes);
        let kernel = KernelHandle(handle::new(Kernel {
            object,
            layout,
            fixed_private_bytes,
            stack_bytes: has_dynamic_stack.then(|| Arc::clone(&self.gpu.stack_bytes)),
            needs_promise,
        }));
        let mut record = KernelRecord::new(
            kernel,
            info.max_group_items.unwrap_or(MAX_GROUP_ITEMS),
            static_lds_bytes,
        );
        record.may_refuse_grids = needs_promise;
        program.kernels.lock().push(kernel);
        Ok(record)
    }

    fn setting(&self, setting: Setting) -> Result<usize> {
        match setting {
            Setting::StackBytes => Ok(self.gpu.stack_bytes.load(Relaxed) as usize),
            Setting::HeapBytes => Ok(self.gpu.heap_bytes.load(Relaxed)),
            _ => Err(settings::unknown(setting)),
        }
    }

    fn set_setting(&self, setting: Setting, bytes: usize) -> Result<()> {
        match setting {
            Setting::StackBytes => self.gpu.stack_bytes.store(checked_stack(bytes)?, Relaxed),
            Setting::HeapBytes => _ = self.gpu.heap_bytes.fetch_max(bytes, Relaxed),
            _ => return Err(settings::unknown(setting)),
        }
        Ok(())
    }
}

// SAFETY: a variable lies in the executable's memory, which lives until it is unloaded.
unsafe impl GlobalHandler for HsaDevice {
    unsafe fn global(&self, program: ProgramHandle, name: &str) -> Result<Option<GlobalLocation>> {
        // SAFETY: the program is live.
        let program = unsafe { handle::borrow::<Program>(program.0) };
        let agent = &self.gpu.agent;
        let Some(symbol) = program.symbol(agent.handle, name.into(), HSA_SYMBOL_KIND_VARIABLE)?
        else {
            return Ok(None);
        };
        // SAFETY: the address is a `u64`, and the size a `u32`.
        let (address, bytes) = unsafe {
            (
                symbol.get::<u64>(HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS)? as usize,
                symbol.get::<u32>(HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE)? as usize,
            )
        };

        Ok(Some(GlobalLocation {
            address,
            bytes: Some(bytes),
        }))
    }
}
