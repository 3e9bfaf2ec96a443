//! The driver's functions. A status is an integer here, since newer drivers add new ones.

use crate::status::{self, Failure, Status};
use cudarc::driver::sys::*;
use libloading::Library;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};

pub type StreamCallback = unsafe extern "C" fn(CUstream, Status, *mut c_void);
type DescribeStatus = unsafe extern "C" fn(Status, *mut *const c_char) -> Status;

macro_rules! driver {
    (@required required) => { true };
    (@required optional) => { false };
    ($($need:ident $name:ident($($argument:ident: $type:ty),*);)*) => {
        #[allow(non_snake_case)]
        pub struct Driver {
            $($name: Option<unsafe extern "C" fn($($type),*) -> Status>,)*
            error_name: Option<DescribeStatus>,
            error_text: Option<DescribeStatus>,
            _library: Library,
        }

        #[allow(non_snake_case, clippy::too_many_arguments)]
        impl Driver {
            /// # Safety
            /// `library` is a CUDA driver.
            pub unsafe fn new(library: Library) -> Self {
                // SAFETY: each type is the one that `cuda.h` gives the symbol, and the table keeps the library.
                unsafe {
                    Self {
                        $($name: library.get(stringify!($name)).ok().map(|symbol| *symbol),)*
                        error_name: library.get("cuGetErrorName").ok().map(|symbol| *symbol),
                        error_text: library.get("cuGetErrorString").ok().map(|symbol| *symbol),
                        _library: library,
                    }
                }
            }

            /// The first function that this driver lacks and the plugin cannot do without.
            pub fn missing_function(&self) -> Option<&'static str> {
                [$((stringify!($name), driver!(@required $need) && self.$name.is_none())),*]
                    .into_iter()
                    .find_map(|(name, is_missing)| is_missing.then_some(name))
            }

            $(
                /// # Safety
                /// As `cuda.h` says. An absent function fails with `NOT_SUPPORTED`.
                #[inline]
                pub unsafe fn $name(&self, $($argument: $type),*) -> Result<(), Failure<'_>> {
                    let status = match self.$name {
                        // SAFETY: the caller keeps the function's contract.
                        Some(function) => unsafe { function($($argument),*) },
                        None => status::NOT_SUPPORTED,
                    };
                    match status {
                        status::SUCCESS => Ok(()),
                        _ => {
                            std::hint::cold_path();
                            Err(Failure { driver: self, call: stringify!($name), status })
                        }
                    }
                }
            )*
        }
    };
}

driver! {
    required cuInit(flags: c_uint);
    required cuDriverGetVersion(version: &mut c_int);
    required cuDeviceGetCount(count: &mut c_int);
    required cuDeviceGet(device: &mut CUdevice, ordinal: c_int);
    required cuDeviceGetName(name: *mut c_char, capacity: c_int, device: CUdevice);
    required cuDeviceGetUuid(uuid: &mut CUuuid, device: CUdevice);
    optional cuDeviceGetUuid_v2(uuid: &mut CUuuid, device: CUdevice);
    required cuDeviceTotalMem_v2(bytes: &mut usize, device: CUdevice);
    required cuDeviceGetAttribute(value: &mut c_int, which: CUdevice_attribute, device: CUdevice);
    required cuDevicePrimaryCtxRetain(context: &mut CUcontext, device: CUdevice);
    required cuDevicePrimaryCtxRelease_v2(device: CUdevice);

    required cuCtxGetCurrent(context: &mut CUcontext);
    required cuCtxSetCurrent(context: CUcontext);
    required cuCtxPushCurrent_v2(context: CUcontext);
    required cuCtxPopCurrent_v2(context: &mut CUcontext);
    optional cuCtxEnablePeerAccess(peer: CUcontext, flags: c_uint);

    required cuMemAlloc_v2(address: &mut CUdeviceptr, bytes: usize);
    required cuMemAllocManaged(address: &mut CUdeviceptr, bytes: usize, flags: c_uint);
    required cuMemFree_v2(address: CUdeviceptr);
    required cuMemHostAlloc(address: &mut *mut c_void, bytes: usize, flags: c_uint);
    required cuMemFreeHost(address: *mut c_void);
    required cuMemHostRegister_v2(address: *mut c_void, bytes: usize, flags: c_uint);
    required cuMemHostUnregister(address: *mut c_void);
    required cuMemHostGetDevicePointer_v2(mapped: &mut CUdeviceptr, address: *mut c_void, flags: c_uint);
    optional cuPointerGetAttributes(
        count: c_uint, which: &CUpointer_attribute, values: &*mut c_void, address: CUdeviceptr
    );

    required cuMemcpyAsync(to: CUdeviceptr, from: CUdeviceptr, bytes: usize, stream: CUstream);
    required cuMemcpyHtoDAsync_v2(to: CUdeviceptr, from: *const c_void, bytes: usize, stream: CUstream);
    required cuMemcpyDtoHAsync_v2(to: *mut c_void, from: CUdeviceptr, bytes: usize, stream: CUstream);
    required cuMemcpyDtoDAsync_v2(to: CUdeviceptr, from: CUdeviceptr, bytes: usize, stream: CUstream);
    required cuMemsetD8Async(to: CUdeviceptr, value: u8, count: usize, stream: CUstream);
    required cuMemsetD16Async(to: CUdeviceptr, value: u16, count: usize, stream: CUstream);
    required cuMemsetD32Async(to: CUdeviceptr, value: u32, count: usize, stream: CUstream);

    required cuStreamCreate(stream: &mut CUstream, flags: c_uint);
    required cuStreamDestroy_v2(stream: CUstream);
    required cuStreamQuery(stream: CUstream);
    required cuStreamGetCtx(stream: CUstream, context: &mut CUcontext);
    required cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: c_uint);
    required cuStreamAddCallback(stream: CUstream, callback: StreamCallback, data: *mut c_void, flags: c_uint);

    required cuEventCreate(event: &mut CUevent, flags: c_uint);
    required cuEventDestroy_v2(event: CUevent);
    required cuEventRecord(event: CUevent, stream: CUstream);
    required cuEventQuery(event: CUevent);
    required cuEventSynchronize(event: CUevent);
    required cuEventElapsedTime(milliseconds: &mut f32, start: CUevent, end: CUevent);

    required cuModuleLoadData(module: &mut CUmodule, image: *const c_void);
    required cuModuleLoadDataEx(
        module: &mut CUmodule, image: *const c_void,
        count: c_uint, options: *mut CUjit_option, values: *mut *mut c_void
    );
    required cuModuleUnload(module: CUmodule);
    required cuModuleGetFunction(function: &mut CUfunction, module: CUmodule, name: *const c_char);
    required cuModuleGetGlobal_v2(address: &mut CUdeviceptr, bytes: &mut usize, module: CUmodule, name: *const c_char);
    required cuFuncGetAttribute(value: &mut c_int, which: CUfunction_attribute, function: CUfunction);
    required cuFuncSetAttribute(function: CUfunction, which: CUfunction_attribute, value: c_int);
    required cuOccupancyMaxActiveBlocksPerMultiprocessor(
        groups: &mut c_int, function: CUfunction, group_items: c_int, shared_bytes: usize
    );
    required cuOccupancyMaxPotentialBlockSize(
        groups: &mut c_int, group_items: &mut c_int, function: CUfunction,
        shared_for_size: CUoccupancyB2DSize, shared_bytes: usize, most_items: c_int
    );
    required cuLaunchKernel(
        function: CUfunction, groups_x: c_uint, groups_y: c_uint, groups_z: c_uint,
        size_x: c_uint, size_y: c_uint, size_z: c_uint, shared_bytes: c_uint, stream: CUstream,
        params: *mut *mut c_void, extra: *mut *mut c_void
    );

    // Every driver keeps the unsuffixed kernel-node functions, which take the first layout.
    optional cuGraphCreate(graph: &mut CUgraph, flags: c_uint);
    optional cuGraphDestroy(graph: CUgraph);
    optional cuGraphAddKernelNode(
        node: &mut CUgraphNode, graph: CUgraph, after: *const CUgraphNode, count: usize,
        params: &CUDA_KERNEL_NODE_PARAMS_v1
    );
    optional cuGraphAddMemcpyNode(
        node: &mut CUgraphNode, graph: CUgraph, after: *const CUgraphNode, count: usize,
        params: &CUDA_MEMCPY3D, context: CUcontext
    );
    optional cuGraphAddMemsetNode(
        node: &mut CUgraphNode, graph: CUgraph, after: *const CUgraphNode, count: usize,
        params: &CUDA_MEMSET_NODE_PARAMS, context: CUcontext
    );
    optional cuGraphInstantiateWithFlags(runnable: &mut CUgraphExec, graph: CUgraph, flags: u64);
    optional cuGraphExecKernelNodeSetParams(
        runnable: CUgraphExec, node: CUgraphNode, params: &CUDA_KERNEL_NODE_PARAMS_v1
    );
    optional cuGraphLaunch(runnable: CUgraphExec, stream: CUstream);
    optional cuGraphExecDestroy(runnable: CUgraphExec);
}

impl Driver {
    /// Whether a graph that this driver builds can also be changed, run and destroyed.
    pub fn has_graphs(&self) -> bool {
        self.cuGraphInstantiateWithFlags.is_some()
            && self.cuGraphExecKernelNodeSetParams.is_some()
            && self.cuGraphLaunch.is_some()
            && self.cuGraphExecDestroy.is_some()
            && self.cuGraphDestroy.is_some()
    }

    pub fn attribute(&self, gpu: CUdevice, which: CUdevice_attribute) -> Result<u32, Failure<'_>> {
        let mut value: c_int = 0;
        // SAFETY: the driver checks the device's number.
        unsafe { self.cuDeviceGetAttribute(&mut value, which, gpu) }?;
        Ok(value.max(0).cast_unsigned())
    }

    /// The driver's name and explanation of `status`, if it knows them.
    pub fn describe(&self, status: Status) -> Option<(String, String)> {
        let ask = |function: Option<DescribeStatus>| {
            let mut text: *const c_char = std::ptr::null();
            // SAFETY: any status may be asked about, and the answer is a static C string or null.
            unsafe {
                let is_known = function?(status, &mut text) == status::SUCCESS && !text.is_null();
                is_known.then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
            }
        };
        Some((ask(self.error_name)?, ask(self.error_text)?))
    }
}
