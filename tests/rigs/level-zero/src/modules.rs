//! Modules and their build logs.

use crate::devices::Context;
use crate::{Status, front, objects, opencl, require};
use level_zero_sys::*;
use std::ffi::{CStr, c_char, c_void};
use std::sync::Arc;

/// Its kernels hold it.
pub struct Module {
    pub program: opencl::Program,
    pub device: ze_device_handle_t,
    exports_globals: bool,
    _context: Arc<Context>,
}

struct Log(String);

pub unsafe fn zeModuleCreate(
    context: ze_context_handle_t,
    device: ze_device_handle_t,
    desc: *const ze_module_desc_t,
    out: *mut ze_module_handle_t,
    log: *mut ze_module_build_log_handle_t,
) -> Status {
    let (desc, context) = (&*desc, objects::get::<Context>(context.0)?);
    let flags = match desc.pBuildFlags.is_null() {
        true => "".into(),
        false => CStr::from_ptr(desc.pBuildFlags).to_string_lossy(),
    };
    let (ours, theirs): (Vec<&str>, Vec<&str>) = flags
        .split_whitespace()
        .partition(|flag| flag.starts_with("-ze-"));
    let image = std::slice::from_raw_parts(desc.pInputModule, desc.inputSize);
    let built = match desc.format {
        ZE_MODULE_FORMAT_IL_SPIRV => {
            front::blocking(|| opencl::Program::build(image, &theirs.join(" ")))
                .map_err(|text| (ZE_RESULT_ERROR_MODULE_BUILD_FAILURE, text))
        }
        _ => Err((
            ZE_RESULT_ERROR_INVALID_NATIVE_BINARY,
            "the rig runs only SPIR-V".to_owned(),
        )),
    };
    if let Some(log) = log.as_mut() {
        let text = built.as_ref().err().map(|(_, text)| text.clone());
        log.0 = objects::insert(Log(text.unwrap_or_default() + "\0"));
    }
    (*out).0 = objects::insert(Module {
        program: built.map_err(|(status, _)| status)?,
        device,
        exports_globals: ours.contains(&"-ze-take-global-address"),
        _context: context,
    });
    Ok(())
}

pub unsafe fn zeModuleDestroy(module: ze_module_handle_t) -> Status {
    objects::remove_unused::<Module>(module.0)
}

pub unsafe fn zeModuleGetGlobalPointer(
    module: ze_module_handle_t,
    name: *const c_char,
    bytes: *mut usize,
    address: *mut *mut c_void,
) -> Status {
    let module = objects::get::<Module>(module.0)?;
    let status = ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    require(
        module.exports_globals,
        status,
        "globals need -ze-take-global-address",
    )?;
    let found = module.program.global(CStr::from_ptr(name));
    (*address, *bytes) = found.ok_or(ZE_RESULT_ERROR_INVALID_GLOBAL_NAME)?;
    Ok(())
}

pub unsafe fn zeModuleBuildLogGetString(
    log: ze_module_build_log_handle_t,
    size: *mut usize,
    out: *mut c_char,
) -> Status {
    let Log(text) = &*objects::get::<Log>(log.0)?;
    if !out.is_null() {
        out.copy_from(text.as_ptr().cast(), text.len().min(*size));
    }
    *size = text.len();
    Ok(())
}

pub unsafe fn zeModuleBuildLogDestroy(log: ze_module_build_log_handle_t) -> Status {
    objects::remove_unused::<Log>(log.0)
}
