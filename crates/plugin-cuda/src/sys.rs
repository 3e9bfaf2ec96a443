//! The part of CUDA's driver API that this plugin calls, under the names that `cuda.h` documents.
//!
//! C's enums are integers here, since a newer driver may return values that are not listed.
//! The CUDA test suite compares these declarations with cudarc's.

#![allow(non_camel_case_types, non_snake_case)]

use offload_support::{constants, function_table, structs};
use std::ffi::{c_char, c_int, c_uint, c_void};

pub type CUresult = u32;
pub type CUdevice = c_int;
pub type CUdeviceptr = u64;
pub type CUdevice_attribute = u32;
pub type CUfunction_attribute = u32;
pub type CUjit_option = u32;
pub type CUlaunchAttributeID = u32;
pub type CUlimit = u32;
pub type CUmemorytype = u32;
pub type CUpointer_attribute = u32;
pub type CUstreamCaptureMode = u32;
pub type CUstreamCaptureStatus = u32;
pub type CUoccupancyB2DSize = Option<unsafe extern "C" fn(c_int) -> usize>;
pub type CUstreamCallback = unsafe extern "C" fn(CUstream, CUresult, *mut c_void);

// Each handle points to a type of its own, so that the compiler tells them apart.
pub enum CUarray_st {}
pub type CUarray = *mut CUarray_st;
pub enum CUctx_st {}
pub type CUcontext = *mut CUctx_st;
pub enum CUevent_st {}
pub type CUevent = *mut CUevent_st;
pub enum CUfunc_st {}
pub type CUfunction = *mut CUfunc_st;
pub enum CUgraph_st {}
pub type CUgraph = *mut CUgraph_st;
pub enum CUgraphExec_st {}
pub type CUgraphExec = *mut CUgraphExec_st;
pub enum CUgraphNode_st {}
pub type CUgraphNode = *mut CUgraphNode_st;
pub enum CUmod_st {}
pub type CUmodule = *mut CUmod_st;
pub enum CUstream_st {}
pub type CUstream = *mut CUstream_st;

// These two streams are special addresses, for which cudarc has no constants.
pub const CU_STREAM_LEGACY: usize = 1;
pub const CU_STREAM_PER_THREAD: usize = 2;
/// The number that stands for the host where a call takes a device. cudarc lacks it too.
pub const CU_DEVICE_CPU: CUdevice = -1;

/// A union in `cuda.h`. Each member that we set is a run of 32-bit words at its start.
#[repr(C, align(8))]
#[derive(Clone, Copy)]
pub struct CUlaunchAttributeValue {
    pub words: [u32; 16],
}

constants! {
    CUDA_SUCCESS = 0;
    CUDA_ERROR_INVALID_VALUE = 1;
    CUDA_ERROR_OUT_OF_MEMORY = 2;
    CUDA_ERROR_NOT_INITIALIZED = 3;
    CUDA_ERROR_DEINITIALIZED = 4;
    CUDA_ERROR_STUB_LIBRARY = 34;
    CUDA_ERROR_NO_DEVICE = 100;
    CUDA_ERROR_INVALID_IMAGE = 200;
    CUDA_ERROR_NO_BINARY_FOR_GPU = 209;
    CUDA_ERROR_ECC_UNCORRECTABLE = 214;
    CUDA_ERROR_INVALID_PTX = 218;
    CUDA_ERROR_NVLINK_UNCORRECTABLE = 220;
    CUDA_ERROR_JIT_COMPILER_NOT_FOUND = 221;
    CUDA_ERROR_UNSUPPORTED_PTX_VERSION = 222;
    CUDA_ERROR_JIT_COMPILATION_DISABLED = 223;
    CUDA_ERROR_CONTAINED = 226;
    CUDA_ERROR_INVALID_SOURCE = 300;
    CUDA_ERROR_NOT_FOUND = 500;
    CUDA_ERROR_NOT_READY = 600;
    CUDA_ERROR_ILLEGAL_ADDRESS = 700;
    CUDA_ERROR_LAUNCH_TIMEOUT = 702;
    CUDA_ERROR_CONTEXT_IS_DESTROYED = 709;
    CUDA_ERROR_ASSERT = 710;
    CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED = 712;
    CUDA_ERROR_HARDWARE_STACK_ERROR = 714;
    CUDA_ERROR_ILLEGAL_INSTRUCTION = 715;
    CUDA_ERROR_MISALIGNED_ADDRESS = 716;
    CUDA_ERROR_INVALID_ADDRESS_SPACE = 717;
    CUDA_ERROR_INVALID_PC = 718;
    CUDA_ERROR_LAUNCH_FAILED = 719;
    CUDA_ERROR_TENSOR_MEMORY_LEAK = 721;
    CUDA_ERROR_NOT_PERMITTED = 800;
    CUDA_ERROR_NOT_SUPPORTED = 801;
    CUDA_ERROR_SYSTEM_DRIVER_MISMATCH = 803;
    CUDA_ERROR_MPS_CLIENT_TERMINATED = 810;
    CUDA_ERROR_STREAM_CAPTURE_IMPLICIT = 906;
    CUDA_ERROR_EXTERNAL_DEVICE = 911;
    CUDA_ERROR_INVALID_CLUSTER_SIZE = 912;

    CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 1;
    CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X = 2;
    CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y = 3;
    CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z = 4;
    CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X = 5;
    CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y = 6;
    CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z = 7;
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK = 8;
    CU_DEVICE_ATTRIBUTE_WARP_SIZE = 10;
    CU_DEVICE_ATTRIBUTE_CLOCK_RATE = 13;
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16;
    CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE = 36;
    CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR = 39;
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75;
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76;
    CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS = 88;
    CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS = 89;
    CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH = 95;
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97;
    CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES = 100;

    CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0;
    CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1;
    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8;
    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH = 11;
    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT = 12;
    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH = 13;
    CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED = 14;
    CU_LAUNCH_ATTRIBUTE_COOPERATIVE = 2;
    CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION = 4;
    CU_LIMIT_STACK_SIZE = 0;
    CU_LIMIT_MALLOC_HEAP_SIZE = 2;
    CU_JIT_ERROR_LOG_BUFFER = 5;
    CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6;

    CU_MEMHOSTREGISTER_PORTABLE = 1;
    CU_MEMHOSTALLOC_PORTABLE = 1;
    CU_MEMHOSTREGISTER_DEVICEMAP = 2;
    CU_MEMHOSTALLOC_DEVICEMAP = 2;
    CU_MEMORYTYPE_HOST = 1;
    CU_MEMORYTYPE_DEVICE = 2;
    CU_MEMORYTYPE_UNIFIED = 4;
    CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS = 1;
    CU_MEM_ATTACH_GLOBAL = 1;
    CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2;

    CU_EVENT_BLOCKING_SYNC = 1;
    CU_EVENT_DISABLE_TIMING = 2;
    CU_STREAM_NON_BLOCKING = 1;
    CU_STREAM_CAPTURE_MODE_RELAXED = 2;
    CU_STREAM_CAPTURE_STATUS_NONE = 0;
    CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH = 1;

    CU_LAUNCH_PARAM_END_AS_INT = 0;
    CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT = 1;
    CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT = 2;
}

structs! {
    CUuuid {
        bytes: [c_char; 16];
    }

    CUipcMemHandle {
        reserved: [c_char; 64];
    }

    CUlaunchAttribute {
        id: CUlaunchAttributeID;
        pad: [c_char; 4];
        value: CUlaunchAttributeValue;
    }

    CUlaunchConfig {
        gridDimX: c_uint;
        gridDimY: c_uint;
        gridDimZ: c_uint;
        blockDimX: c_uint;
        blockDimY: c_uint;
        blockDimZ: c_uint;
        sharedMemBytes: c_uint;
        hStream: CUstream;
        attrs: *mut CUlaunchAttribute;
        numAttrs: c_uint;
    }

    CUDA_KERNEL_NODE_PARAMS_v1 {
        func: CUfunction;
        gridDimX: c_uint;
        gridDimY: c_uint;
        gridDimZ: c_uint;
        blockDimX: c_uint;
        blockDimY: c_uint;
        blockDimZ: c_uint;
        sharedMemBytes: c_uint;
        kernelParams: *mut *mut c_void;
        extra: *mut *mut c_void;
    }

    CUDA_MEMSET_NODE_PARAMS {
        dst: CUdeviceptr;
        pitch: usize;
        value: c_uint;
        elementSize: c_uint;
        width: usize;
        height: usize;
    }

    CUDA_MEMCPY3D {
        srcXInBytes: usize;
        srcY: usize;
        srcZ: usize;
        srcLOD: usize;
        srcMemoryType: CUmemorytype;
        srcHost: *const c_void;
        srcDevice: CUdeviceptr;
        srcArray: CUarray;
        reserved0: *mut c_void;
        srcPitch: usize;
        srcHeight: usize;
        dstXInBytes: usize;
        dstY: usize;
        dstZ: usize;
        dstLOD: usize;
        dstMemoryType: CUmemorytype;
        dstHost: *mut c_void;
        dstDevice: CUdeviceptr;
        dstArray: CUarray;
        reserved1: *mut c_void;
        dstPitch: usize;
        dstHeight: usize;
        WidthInBytes: usize;
        Height: usize;
        Depth: usize;
    }
}

function_table! {
    /// The functions that explain why a driver cannot be used. Even the oldest drivers have them.
    pub struct Diagnostics;
    required {
        fn cuDriverGetVersion(version: &mut c_int) -> CUresult;
    }
    optional {
        fn cuGetErrorName(status: CUresult, name: &mut *const c_char) -> CUresult;
        fn cuGetErrorString(status: CUresult, text: &mut *const c_char) -> CUresult;
    }
}

function_table! {
    /// The functions that do the work.
    pub struct Functions;
    required {
        fn cuInit(flags: c_uint) -> CUresult;
        fn cuDeviceGetCount(count: &mut c_int) -> CUresult;
        fn cuDeviceGet(device: &mut CUdevice, ordinal: c_int) -> CUresult;
        fn cuDeviceGetName(name: *mut c_char, capacity: c_int, device: CUdevice) -> CUresult;
        fn cuDeviceGetUuid(uuid: &mut CUuuid, device: CUdevice) -> CUresult;
        fn cuDeviceTotalMem_v2(bytes: &mut usize, device: CUdevice) -> CUresult;
        fn cuDeviceGetAttribute(value: &mut c_int, which: CUdevice_attribute, device: CUdevice) -> CUresult;
        fn cuDevicePrimaryCtxRetain(context: &mut CUcontext, device: CUdevice) -> CUresult;
        fn cuDevicePrimaryCtxRelease_v2(device: CUdevice) -> CUresult;

        fn cuCtxGetCurrent(context: &mut CUcontext) -> CUresult;
        fn cuCtxSetCurrent(context: CUcontext) -> CUresult;
        fn cuCtxPushCurrent_v2(context: CUcontext) -> CUresult;
        fn cuCtxPopCurrent_v2(context: &mut CUcontext) -> CUresult;

        fn cuMemAlloc_v2(address: &mut CUdeviceptr, bytes: usize) -> CUresult;
        fn cuMemAllocManaged(address: &mut CUdeviceptr, bytes: usize, flags: c_uint) -> CUresult;
        fn cuMemFree_v2(address: CUdeviceptr) -> CUresult;
        fn cuMemHostAlloc(address: &mut *mut c_void, bytes: usize, flags: c_uint) -> CUresult;
        fn cuMemFreeHost(address: *mut c_void) -> CUresult;
        fn cuMemHostRegister_v2(address: *mut c_void, bytes: usize, flags: c_uint) -> CUresult;
        fn cuMemHostUnregister(address: *mut c_void) -> CUresult;
        fn cuMemHostGetDevicePointer_v2(mapped: &mut CUdeviceptr, address: *mut c_void, flags: c_uint) -> CUresult;

        fn cuMemcpyAsync(to: CUdeviceptr, from: CUdeviceptr, bytes: usize, stream: CUstream) -> CUresult;
        fn cuMemcpyHtoDAsync_v2(to: CUdeviceptr, from: *const c_void, bytes: usize, stream: CUstream) -> CUresult;
        fn cuMemcpyDtoHAsync_v2(to: *mut c_void, from: CUdeviceptr, bytes: usize, stream: CUstream) -> CUresult;
        fn cuMemcpyDtoDAsync_v2(to: CUdeviceptr, from: CUdeviceptr, bytes: usize, stream: CUstream) -> CUresult;
        fn cuMemsetD8Async(to: CUdeviceptr, value: u8, count: usize, stream: CUstream) -> CUresult;
        fn cuMemsetD16Async(to: CUdeviceptr, value: u16, count: usize, stream: CUstream) -> CUresult;
        fn cuMemsetD32Async(to: CUdeviceptr, value: u32, count: usize, stream: CUstream) -> CUresult;

        fn cuStreamCreate(stream: &mut CUstream, flags: c_uint) -> CUresult;
        fn cuStreamDestroy_v2(stream: CUstream) -> CUresult;
        fn cuStreamQuery(stream: CUstream) -> CUresult;
        fn cuStreamGetCtx(stream: CUstream, context: &mut CUcontext) -> CUresult;
        fn cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: c_uint) -> CUresult;
        fn cuStreamAddCallback(stream: CUstream, callback: CUstreamCallback, data: *mut c_void, flags: c_uint) -> CUresult;

        fn cuEventCreate(event: &mut CUevent, flags: c_uint) -> CUresult;
        fn cuEventDestroy_v2(event: CUevent) -> CUresult;
        fn cuEventRecord(event: CUevent, stream: CUstream) -> CUresult;
        fn cuEventQuery(event: CUevent) -> CUresult;
        fn cuEventSynchronize(event: CUevent) -> CUresult;
        fn cuEventElapsedTime(milliseconds: &mut f32, start: CUevent, end: CUevent) -> CUresult;

        fn cuModuleLoadData(module: &mut CUmodule, image: *const c_void) -> CUresult;
        fn cuModuleLoadDataEx(
            module: &mut CUmodule, image: *const c_void,
            count: c_uint, options: *mut CUjit_option, values: *mut *mut c_void
        ) -> CUresult;
        fn cuModuleUnload(module: CUmodule) -> CUresult;
        fn cuModuleGetFunction(function: &mut CUfunction, module: CUmodule, name: *const c_char) -> CUresult;
        fn cuModuleGetGlobal_v2(address: &mut CUdeviceptr, bytes: &mut usize, module: CUmodule, name: *const c_char) -> CUresult;
        fn cuFuncGetAttribute(value: &mut c_int, which: CUfunction_attribute, function: CUfunction) -> CUresult;
        fn cuFuncSetAttribute(function: CUfunction, which: CUfunction_attribute, value: c_int) -> CUresult;
        fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
            groups: &mut c_int, function: CUfunction, group_items: c_int, shared_bytes: usize
        ) -> CUresult;
        fn cuOccupancyMaxPotentialBlockSize(
            groups: &mut c_int, group_items: &mut c_int, function: CUfunction,
            shared_for_size: CUoccupancyB2DSize, shared_bytes: usize, most_items: c_int
        ) -> CUresult;
        fn cuLaunchKernel(
            function: CUfunction, groups_x: c_uint, groups_y: c_uint, groups_z: c_uint,
            size_x: c_uint, size_y: c_uint, size_z: c_uint, shared_bytes: c_uint, stream: CUstream,
            params: *mut *mut c_void, extra: *mut *mut c_void
        ) -> CUresult;
    }
    optional {
        fn cuDeviceGetUuid_v2(uuid: &mut CUuuid, device: CUdevice) -> CUresult;
        fn cuCtxEnablePeerAccess(peer: CUcontext, flags: c_uint) -> CUresult;
        fn cuDeviceGetPCIBusId(text: *mut c_char, capacity: c_int, device: CUdevice) -> CUresult;
        fn cuCtxGetLimit(value: &mut usize, limit: CUlimit) -> CUresult;
        fn cuCtxSetLimit(limit: CUlimit, value: usize) -> CUresult;
        fn cuMemcpy3DAsync_v2(copy: &CUDA_MEMCPY3D, stream: CUstream) -> CUresult;
        fn cuMemPrefetchAsync(address: CUdeviceptr, bytes: usize, to: CUdevice, stream: CUstream) -> CUresult;
        fn cuMemGetAddressRange_v2(start: &mut CUdeviceptr, bytes: &mut usize, address: CUdeviceptr) -> CUresult;
        fn cuIpcGetMemHandle(handle: &mut CUipcMemHandle, address: CUdeviceptr) -> CUresult;
        fn cuIpcOpenMemHandle_v2(address: &mut CUdeviceptr, handle: CUipcMemHandle, flags: c_uint) -> CUresult;
        fn cuIpcCloseMemHandle(address: CUdeviceptr) -> CUresult;
        fn cuLaunchKernelEx(
            config: &CUlaunchConfig, function: CUfunction, params: *mut *mut c_void, extra: *mut *mut c_void
        ) -> CUresult;
        fn cuOccupancyMaxActiveClusters(clusters: &mut c_int, function: CUfunction, config: &CUlaunchConfig) -> CUresult;
        fn cuPointerGetAttributes(
            count: c_uint, which: &mut CUpointer_attribute, values: &mut *mut c_void, address: CUdeviceptr
        ) -> CUresult;

        // Every driver keeps the kernel-node functions without a suffix, which take the `_v1` struct.
        fn cuGraphCreate(graph: &mut CUgraph, flags: c_uint) -> CUresult;
        fn cuGraphDestroy(graph: CUgraph) -> CUresult;
        fn cuGraphAddKernelNode(
            node: &mut CUgraphNode, graph: CUgraph, after: *const CUgraphNode, count: usize,
            params: &CUDA_KERNEL_NODE_PARAMS_v1
        ) -> CUresult;
        fn cuGraphKernelNodeSetAttribute(
            node: CUgraphNode, which: CUlaunchAttributeID, value: &CUlaunchAttributeValue
        ) -> CUresult;
        fn cuGraphAddMemcpyNode(
            node: &mut CUgraphNode, graph: CUgraph, after: *const CUgraphNode, count: usize,
            params: &CUDA_MEMCPY3D, context: CUcontext
        ) -> CUresult;
        fn cuGraphAddMemsetNode(
            node: &mut CUgraphNode, graph: CUgraph, after: *const CUgraphNode, count: usize,
            params: &CUDA_MEMSET_NODE_PARAMS, context: CUcontext
        ) -> CUresult;
        fn cuGraphAddChildGraphNode(
            node: &mut CUgraphNode, graph: CUgraph, after: *const CUgraphNode, count: usize, child: CUgraph
        ) -> CUresult;
        fn cuStreamBeginCapture_v2(stream: CUstream, mode: CUstreamCaptureMode) -> CUresult;
        fn cuStreamIsCapturing(stream: CUstream, status: &mut CUstreamCaptureStatus) -> CUresult;
        fn cuThreadExchangeStreamCaptureMode(mode: &mut CUstreamCaptureMode) -> CUresult;
        fn cuStreamEndCapture(stream: CUstream, graph: &mut CUgraph) -> CUresult;
        fn cuGraphInstantiateWithFlags(runnable: &mut CUgraphExec, graph: CUgraph, flags: u64) -> CUresult;
        fn cuGraphExecKernelNodeSetParams(
            runnable: CUgraphExec, node: CUgraphNode, params: &CUDA_KERNEL_NODE_PARAMS_v1
        ) -> CUresult;
        fn cuGraphLaunch(runnable: CUgraphExec, stream: CUstream) -> CUresult;
        fn cuGraphExecDestroy(runnable: CUgraphExec) -> CUresult;
    }
}
