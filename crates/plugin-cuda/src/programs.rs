//! A program is a module, and a kernel one of its functions.

use crate::attributes::with_config;
use crate::device::CudaDevice;
use crate::sys::*;
use offload_image::{Format, KernelInfo, ParamKind};
use offload_support::{call, text};
use plugin_core::backend::{
    GlobalHandler, GlobalLocation, KernelHandle, KernelRecord, Kernels, Launch, LoadImage,
    ProgramHandle, Setting,
};
use plugin_core::{ErrorKind, Result, error};
use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr::null_mut;

const LOG_BYTES: usize = 16 << 10;

impl CudaDevice {
    /// Compiles and loads PTX.
    ///
    /// # Safety
    /// A NUL ends `ptx`.
    pub unsafe fn compile(&self, ptx: *const c_void) -> Result<ProgramHandle> {
        let driver = self.enter()?;
        let mut log: Vec<u8> = vec![0; LOG_BYTES + 1];
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values: [*mut c_void; 2] = [log.as_mut_ptr().cast(), LOG_BYTES as *mut c_void];
        let (options, values) = (options.as_mut_ptr(), values.as_mut_ptr());
        let mut module: CUmodule = null_mut();
        // SAFETY: there are two options with their values, and the log is as long as stated.
        let loaded = unsafe {
            call!(
                driver,
                cuModuleLoadDataEx(&mut module, ptx, 2, options, values)
            )
        };
        loaded.map_err(|failure| failure.into_error(failure.kind(), &indented(&log)))?;
        Ok(ProgramHandle(module as usize))
    }

    /// # Safety
    /// `program` is live.
    pub unsafe fn function(&self, program: ProgramHandle, name: &CStr) -> Result<CUfunction> {
        let driver = self.enter()?;
        let mut function: CUfunction = null_mut();
        // SAFETY: the module is live.
        unsafe {
            call!(
                driver,
                cuModuleGetFunction(&mut function, program.0 as CUmodule, name.as_ptr())
            )
        }?;
        Ok(function)
    }
}

/// The compiler's log, with each of its lines on a new, indented line.
fn indented(log: &[u8]) -> String {
    let log = text::from_driver(log);
    log.lines().flat_map(|line| ["\n  ", line]).collect()
}

/// The driver's name for `setting`, and what to do if it refuses a value.
fn limit_of(setting: Setting) -> Result<(CUlimit, &'static str)> {
    match setting {
        Setting::StackBytes => Ok((CU_LIMIT_STACK_SIZE, "; a work-item has under 512 KiB")),
        Setting::HeapBytes => Ok((
            CU_LIMIT_MALLOC_HEAP_SIZE,
            "; set it before any kernel that uses the heap is loaded",
        )),
        _ => Err(error!(Unsupported, "CUDA has no {setting:?}")),
    }
}

fn c_name(name: &str) -> Result<CString> {
    CString::new(name).map_err(|_| error!(InvalidArgument, "the name {name:?} holds a NUL"))
}

// SAFETY: a function lives as long as its module.
unsafe impl Kernels for CudaDevice {
    unsafe fn load(&self, image: &LoadImage<'_>) -> Result<ProgramHandle> {
        self.prepare_printf(image.bytes)?;
        let bytes: *const c_void = image.bytes.as_ptr().cast();
        if image.format == Some(Format::Ptx) {
            // SAFETY: a NUL follows the image.
            return unsafe { self.compile(bytes) };
        }
        let mut module: CUmodule = null_mut();
        let driver = self.enter()?;
        // SAFETY: the cubin has been validated, so the driver reads within it.
        unsafe { call!(driver, cuModuleLoadData(&mut module, bytes)) }?;
        Ok(ProgramHandle(module as usize))
    }

    unsafe fn unload(&self, program: ProgramHandle) -> Result<()> {
        self.destroy_all_chains();
        self.signatures.remove(program);
        let driver = self.enter_relaxed()?;
        // SAFETY: the module is live and unused.
        Ok(unsafe { call!(driver, cuModuleUnload(program.0 as CUmodule)) }?)
    }

    unsafe fn kernel(&self, program: ProgramHandle, info: &KernelInfo) -> Result<KernelRecord> {
        let mut kinds = info.params.iter().map(|param| param.kind);
        if kinds.any(|kind| kind == ParamKind::SharedPointer) {
            return Err(error!(
                Unsupported,
                "{:?} takes a pointer to shared memory, which CUDA cannot pass; use an extern shared array",
                info.name
            ));
        }
        // SAFETY: the caller passes a live program.
        let function = unsafe { self.function(program, &c_name(&info.name)?) }?;
        let driver = self.enter()?;
        let ask = |which| -> Result<u32> {
            let mut value: c_int = 0;
            // SAFETY: the function is live.
            unsafe { call!(driver, cuFuncGetAttribute(&mut value, which, function)) }?;
            Ok(value.max(0).cast_unsigned())
        };
        let group_items = ask(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
        let static_bytes = ask(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
        // A kernel must opt into large dynamic shared memory. This only raises its limit, and each
        // launch still takes just what it asks for.
        let limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        let device_bytes = self.gpu().info.limits.shared_bytes;
        let dynamic_bytes = device_bytes.saturating_sub(static_bytes);
        if dynamic_bytes > ask(limit)? {
            // SAFETY: the function is live.
            unsafe {
                call!(
                    driver,
                    cuFuncSetAttribute(function, limit, dynamic_bytes.cast_signed())
                )
            }?;
        }
        let handle = KernelHandle(function as usize);
        self.signatures.add(program, handle, info);
        let mut record = KernelRecord::new(handle, group_items, static_bytes);
        if self.gpu().info.limits.has_clusters {
            if let width @ 1.. = ask(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH)? {
                let height = ask(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT)?.max(1);
                let depth = ask(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)?.max(1);
                record.required_cluster_size = Some([width, height, depth]);
                record.may_refuse_grids = true;
            }
            // Without this, a cluster has at most 8 groups even on a GPU that holds 16.
            let larger = CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED;
            // SAFETY: the function is live.
            unsafe { call!(driver, cuFuncSetAttribute(function, larger, 1)) }?;
        }
        Ok(record)
    }

    unsafe fn groups_per_unit(
        &self,
        kernel: KernelHandle,
        group_items: u32,
        shared_bytes: u32,
    ) -> Result<Option<u32>> {
        let (driver, function) = (self.enter()?, kernel.0 as CUfunction);
        let (items, shared) = (group_items.cast_signed(), shared_bytes as usize);
        let mut groups: c_int = 0;
        // SAFETY: the function is live.
        unsafe {
            call!(
                driver,
                cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut groups, function, items, shared)
            )
        }?;
        Ok(u32::try_from(groups).ok())
    }

    unsafe fn best_group_items(
        &self,
        kernel: KernelHandle,
        shared_bytes: u32,
    ) -> Result<Option<u32>> {
        let (driver, function) = (self.enter()?, kernel.0 as CUfunction);
        let shared = shared_bytes as usize;
        let mut items: c_int = 0;
        // SAFETY: the function is live. A limit of 0 means the kernel's own.
        unsafe {
            call!(
                driver,
                cuOccupancyMaxPotentialBlockSize(&mut 0, &mut items, function, None, shared, 0)
            )
        }?;
        Ok(u32::try_from(items).ok().filter(|&items| items > 0))
    }

    unsafe fn groups_at_once(&self, launch: &Launch<'_>) -> Result<Option<u32>> {
        let Some(size) = launch.cluster_size else {
            return Ok(None);
        };
        let (driver, function) = (self.enter()?, launch.kernel.0 as CUfunction);
        let mut one_cluster = *launch;
        (one_cluster.groups, one_cluster.is_cooperative) = (size, false);
        let mut clusters: c_int = 0;
        // SAFETY: the function is live.
        let asked = with_config(&one_cluster, null_mut(), |config| unsafe {
            call!(
                driver,
                cuOccupancyMaxActiveClusters?(&mut clusters, function, config)
            )
        });
        match asked {
            Ok(()) => {
                let clusters = clusters.max(0).cast_unsigned();
                Ok(Some(size.into_iter().fold(clusters, u32::saturating_mul)))
            }
            Err(failure) if failure.status == CUDA_ERROR_INVALID_CLUSTER_SIZE => Ok(Some(0)),
            Err(failure) => Err(failure.into()),
        }
    }

    fn setting(&self, setting: Setting) -> Result<usize> {
        let (driver, mut bytes) = (self.enter()?, 0);
        // SAFETY: a context is current.
        unsafe { call!(driver, cuCtxGetLimit?(&mut bytes, limit_of(setting)?.0)) }?;
        Ok(bytes)
    }

    // The value never falls, since launches that the driver does not have yet may need the old one.
    fn set_setting(&self, setting: Setting, bytes: usize) -> Result<()> {
        if bytes <= self.setting(setting)? {
            return Ok(());
        }
        let (driver, (limit, advice)) = (self.enter()?, limit_of(setting)?);
        // SAFETY: a context is current.
        let changed = unsafe { call!(driver, cuCtxSetLimit?(limit, bytes)) };
        changed.map_err(|failure| match failure.status {
            CUDA_ERROR_INVALID_VALUE => failure.into_error(ErrorKind::InvalidArgument, advice),
            _ => failure.into(),
        })
    }
}

// SAFETY: a variable lives as long as its module.
unsafe impl GlobalHandler for CudaDevice {
    unsafe fn global(&self, program: ProgramHandle, name: &str) -> Result<Option<GlobalLocation>> {
        let (driver, module, name) = (self.enter()?, program.0 as CUmodule, c_name(name)?);
        let (mut address, mut bytes): (CUdeviceptr, usize) = (0, 0);
        // SAFETY: the module is live.
        match unsafe {
            call!(
                driver,
                cuModuleGetGlobal_v2(&mut address, &mut bytes, module, name.as_ptr())
            )
        } {
            Ok(()) => Ok(Some(GlobalLocation {
                address: address as usize,
                bytes: Some(bytes),
            })),
            Err(failure) if failure.status == CUDA_ERROR_NOT_FOUND => Ok(None),
            Err(failure) => Err(failure.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::indented;

    #[test]
    fn a_log_is_indented_and_cannot_steer_a_terminal() {
        let quoted = indented(b"line 3; error: '\x1b[2J'\r\nfatal\n\0stale");
        assert_eq!(quoted, "\n  line 3; error: '\\u{1b}[2J'\n  fatal");
        assert_eq!(indented(b"\0"), "");
    }
}
