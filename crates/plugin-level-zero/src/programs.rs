//! Building modules, and finding their kernels and variables.

use crate::atomics::ImageAtomics;
use crate::device::Device;
use crate::kernel::Kernel;
use crate::status::{Loader, check};
use level_zero_sys::*;
use offload_image::{Format, KernelInfo};
use offload_support::{call, handle, text};
use parking_lot::Mutex;
use plugin_core::backend::{
    GlobalHandler, GlobalLocation, KernelHandle, KernelRecord, Kernels, LoadImage, ProgramHandle,
};
use plugin_core::{Error, Result, error};
use std::ffi::CString;
use std::ptr::null_mut;

/// The build option without which the compiler keeps no symbols for variables.
const EXPORT_GLOBALS: &str = "-ze-take-global-address";

struct Program {
    module: ze_module_handle_t,
    /// A module with undefined symbols builds, and only this log says why its kernels do not.
    log: String,
    /// Only on a GPU that has no atomics on host memory.
    atomics: Option<ImageAtomics>,
    kernels: Mutex<Vec<KernelHandle>>,
}

// SAFETY: a program owns its kernels, which do not move.
unsafe impl Kernels for Device {
    unsafe fn load(&self, image: &LoadImage<'_>) -> Result<ProgramHandle> {
        let format = match image.format {
            None | Some(Format::Spirv) => ZE_MODULE_FORMAT_IL_SPIRV,
            Some(Format::Zebin) => ZE_MODULE_FORMAT_NATIVE,
            Some(other) => {
                return Err(error!(
                    DoesNotFit,
                    "Level Zero loads SPIR-V and zebin, not {other}"
                ));
            }
        };
        let flags = CString::new(format!("{EXPORT_GLOBALS} {}", image.options)).map_err(|_| {
            error!(
                InvalidImage,
                "the build options {:?} hold a NUL", image.options
            )
        })?;
        let desc = ze_module_desc_t {
            format,
            inputSize: image.bytes.len(),
            pInputModule: image.bytes.as_ptr(),
            pBuildFlags: flags.as_ptr(),
            ..Default::default()
        };
        let (api, context, gpu) = (&*self.api, self.context.handle, self.gpu().handle);
        let (mut module, mut log) = Default::default();
        // SAFETY: the handles are live, and the image has been validated.
        let (built, log) = unsafe {
            let built = call!(
                api,
                zeModuleCreate(context, gpu, &desc, &mut module, &mut log)
            );
            (built, take_log(api, log))
        };
        built.map_err(|error| with_log(error, &log))?;
        let program = Program {
            module,
            log,
            atomics: (!self.gpu().has_host_atomics).then(|| ImageAtomics::read(image)),
            kernels: Mutex::default(),
        };
        Ok(ProgramHandle(handle::new(program)))
    }

    unsafe fn unload(&self, program: ProgramHandle) -> Result<()> {
        // SAFETY: the handle is live, and no work uses it. Kernels are destroyed before their module.
        unsafe {
            let program = handle::take::<Program>(program.0);
            let kernels = program.kernels.lock();
            let destroyed = kernels
                .iter()
                .map(|kernel| handle::take::<Kernel>(kernel.0).destroy(&self.api));
            let destroyed = destroyed.fold(Ok(()), Result::and);
            destroyed.and(call!(self.api, zeModuleDestroy(program.module)))
        }
    }

    unsafe fn kernel(&self, program: ProgramHandle, info: &KernelInfo) -> Result<KernelRecord> {
        // SAFETY: the program is live.
        let program = unsafe { handle::borrow::<Program>(program.0) };
        let atomics = program.atomics.as_ref().and_then(|it| it.check_of(info));
        // SAFETY: the program's module is live.
        let (kernel, properties) = unsafe { Kernel::new(&self.api, program.module, info, atomics) }
            .map_err(|error| with_log(error, &program.log))?;
        let kernel = KernelHandle(handle::new(kernel));
        program.kernels.lock().push(kernel);
        // A kernel that the compiler gave narrow sub-groups or many registers takes smaller groups.
        let device_items = self.gpu().info.limits.group_items;
        let items = match properties
            .maxNumSubgroups
            .saturating_mul(properties.maxSubgroupSize)
        {
            0 => device_items,
            items => items.min(device_items),
        };
        Ok(KernelRecord::new(kernel, items, properties.localMemSize))
    }
}

// SAFETY: a variable lies in its module's memory.
unsafe impl GlobalHandler for Device {
    unsafe fn global(&self, program: ProgramHandle, name: &str) -> Result<Option<GlobalLocation>> {
        let Ok(name) = CString::new(name) else {
            return Ok(None);
        };
        let (mut bytes, mut pointer) = (0, null_mut());
        // SAFETY: the program is live.
        let status = unsafe {
            let module = handle::borrow::<Program>(program.0).module;
            (self.api.zeModuleGetGlobalPointer)(module, name.as_ptr(), &mut bytes, &mut pointer)
        };
        // Old drivers give the second status for an unknown name.
        if let ZE_RESULT_ERROR_INVALID_GLOBAL_NAME | ZE_RESULT_ERROR_INVALID_ARGUMENT = status {
            return Ok(None);
        }
        check("zeModuleGetGlobalPointer", status)?;
        Ok(Some(GlobalLocation {
            address: pointer as usize,
            bytes: (bytes != 0).then_some(bytes),
        }))
    }
}

/// Reads and destroys a build log. One that cannot be read counts as empty.
///
/// # Safety
/// `log` is null or live.
unsafe fn take_log(api: &Loader, log: ze_module_build_log_handle_t) -> String {
    if log == Default::default() {
        return String::new();
    }
    let mut size = 0;
    // SAFETY: the log is live, and the buffer has the size that the driver asks for.
    unsafe {
        _ = (api.zeModuleBuildLogGetString)(log, &mut size, null_mut());
        let mut bytes: Vec<u8> = vec![0; size];
        if size > 0 {
            _ = (api.zeModuleBuildLogGetString)(log, &mut size, bytes.as_mut_ptr().cast());
        }
        _ = (api.zeModuleBuildLogDestroy)(log);
        text::from_driver(&bytes)
    }
}

fn with_log(error: Error, log: &str) -> Error {
    if log.is_empty() {
        return error;
    }
    let logged = Error::new(error.kind(), format!("{error}; the compiler's log:\n{log}"));
    match error.driver_status() {
        Some(status) => logged.with_driver_status(status),
        None => logged,
    }
}
