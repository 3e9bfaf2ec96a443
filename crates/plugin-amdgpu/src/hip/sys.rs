//! The part of HIP that this driver calls, under the names that `hip_runtime_api.h` documents.
//!
//! C's enums are integers here, since a newer runtime may return values that are not listed.
//! The AMD test suite compares these declarations with those of `cubecl-hip-sys`.

#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]

use offload_support::{constants, function_table, structs};
use std::ffi::{c_char, c_int, c_uint, c_void};

pub type hipError_t = u32;
pub type hipDeviceptr_t = *mut c_void;
pub type hipHostFn_t = unsafe extern "C" fn(*mut c_void);

// Each handle points to a type of its own, so that the compiler tells them apart.
pub enum hipArray {}
pub type hipArray_t = *mut hipArray;
pub enum ihipEvent_t {}
pub type hipEvent_t = *mut ihipEvent_t;
pub enum ihipGraph {}
pub type hipGraph_t = *mut ihipGraph;
pub enum hipGraphExec {}
pub type hipGraphExec_t = *mut hipGraphExec;
pub enum ihipModuleSymbol_t {}
pub type hipFunction_t = *mut ihipModuleSymbol_t;
pub enum ihipModule_t {}
pub type hipModule_t = *mut ihipModule_t;
pub enum ihipStream_t {}
pub type hipStream_t = *mut ihipStream_t;

// The keys of a launch's `extra` list are special addresses, for which the bindings have no constants.
pub const HIP_LAUNCH_PARAM_BUFFER_POINTER: usize = 1;
pub const HIP_LAUNCH_PARAM_BUFFER_SIZE: usize = 2;
pub const HIP_LAUNCH_PARAM_END: usize = 3;
// This is a macro in the header, so the bindings lack it too.
pub const hipCpuDeviceId: c_int = -1;

constants! {
    hipSuccess = 0;
    hipErrorInvalidValue = 1;
    hipErrorOutOfMemory = 2;
    hipErrorNoDevice = 100;
    hipErrorInvalidImage = 200;
    hipErrorNoBinaryForGpu = 209;
    hipErrorECCNotCorrectable = 214;
    hipErrorSharedObjectInitFailed = 303;
    hipErrorNotFound = 500;
    hipErrorNotReady = 600;
    hipErrorIllegalAddress = 700;
    hipErrorPeerAccessAlreadyEnabled = 704;
    hipErrorLaunchFailure = 719;
    hipErrorNotSupported = 801;

    hipDeviceAttributeClockRate = 5;
    hipDeviceAttributeHostNativeAtomicSupported = 15;
    hipDeviceAttributeMemoryClockRate = 60;
    hipDeviceAttributeWallClockRate = 10_017;
    hipLimitStackSize = 0;
    hipLimitMallocHeapSize = 2;

    hipHostMallocPortable = 1;
    hipHostMallocMapped = 2;
    hipHostMallocCoherent = 1 << 30;
    hipHostRegisterPortable = 1;
    hipHostRegisterMapped = 2;
    hipMemAdviseSetCoarseGrain = 100;
    hipMemAttachGlobal = 1;
    hipMemcpyDefault = 4;
    hipMemoryTypeDevice = 2;
    HIP_POINTER_ATTRIBUTE_MEMORY_TYPE = 2;

    hipEventDisableTiming = 2;
    hipStreamNonBlocking = 1;
    hipStreamCaptureModeRelaxed = 2;
    hipStreamCaptureStatusNone = 0;
}

structs! {
    hipUUID_t {
        bytes: [c_char; 16];
    }

    HIP_MEMCPY3D {
        srcXInBytes: usize;
        srcY: usize;
        srcZ: usize;
        srcLOD: usize;
        srcMemoryType: u32;
        srcHost: *const c_void;
        srcDevice: hipDeviceptr_t;
        srcArray: hipArray_t;
        srcPitch: usize;
        srcHeight: usize;
        dstXInBytes: usize;
        dstY: usize;
        dstZ: usize;
        dstLOD: usize;
        dstMemoryType: u32;
        dstHost: *mut c_void;
        dstDevice: hipDeviceptr_t;
        dstArray: hipArray_t;
        dstPitch: usize;
        dstHeight: usize;
        WidthInBytes: usize;
        Height: usize;
        Depth: usize;
    }

    hipDeviceProp_tR0600 {
        name: [c_char; 256];
        uuid: hipUUID_t, + _luid: [u8; 16];
        totalGlobalMem: usize;
        sharedMemPerBlock: usize, + _registers: [u8; 4];
        warpSize: c_int, + _pitch: [u8; 8];
        maxThreadsPerBlock: c_int;
        maxThreadsDim: [c_int; 3];
        maxGridSize: [c_int; 3], + _clock_and_alignments: [u8; 40];
        multiProcessorCount: c_int, + _textures_and_bus: [u8; 232];
        maxThreadsPerMultiProcessor: c_int, + _features: [u8; 532];
        gcnArchName: [c_char; 256], + _amd_details: [u8; 56];
    }
}

function_table! {
    /// The functions of `libamdhip64`.
    pub struct Functions;
    required {
        fn hipGetErrorName(status: hipError_t) -> *const c_char;
        fn hipGetLastError() -> hipError_t;
        fn hipRuntimeGetVersion(version: &mut c_int) -> hipError_t;
        fn hipGetDeviceCount(count: &mut c_int) -> hipError_t;
        fn hipGetDevicePropertiesR0600(properties: &mut hipDeviceProp_tR0600, device: c_int) -> hipError_t;
        fn hipDeviceGetAttribute(value: &mut c_int, which: u32, device: c_int) -> hipError_t;
        fn hipDeviceGetPCIBusId(text: *mut c_char, capacity: c_int, device: c_int) -> hipError_t;
        fn hipDeviceCanAccessPeer(is_possible: &mut c_int, device: c_int, peer: c_int) -> hipError_t;
        fn hipDeviceEnablePeerAccess(peer: c_int, flags: c_uint) -> hipError_t;
        fn hipDeviceGetLimit(value: &mut usize, which: u32) -> hipError_t;
        fn hipDeviceSetLimit(which: u32, value: usize) -> hipError_t;
        fn hipGetDevice(device: &mut c_int) -> hipError_t;
        fn hipSetDevice(device: c_int) -> hipError_t;

        fn hipMalloc(address: &mut *mut c_void, bytes: usize) -> hipError_t;
        fn hipMallocManaged(address: &mut *mut c_void, bytes: usize, flags: c_uint) -> hipError_t;
        fn hipMemAdvise(address: *const c_void, bytes: usize, advice: u32, device: c_int) -> hipError_t;
        fn hipHostMalloc(address: &mut *mut c_void, bytes: usize, flags: c_uint) -> hipError_t;
        fn hipFree(address: *mut c_void) -> hipError_t;
        fn hipHostFree(address: *mut c_void) -> hipError_t;
        fn hipHostRegister(address: *mut c_void, bytes: usize, flags: c_uint) -> hipError_t;
        fn hipHostGetDevicePointer(mapped: &mut *mut c_void, address: *mut c_void, flags: c_uint) -> hipError_t;
        fn hipPointerGetAttribute(value: *mut c_void, which: u32, address: hipDeviceptr_t) -> hipError_t;
        fn hipHostUnregister(address: *mut c_void) -> hipError_t;

        fn hipStreamCreateWithFlags(stream: &mut hipStream_t, flags: c_uint) -> hipError_t;
        fn hipStreamDestroy(stream: hipStream_t) -> hipError_t;
        fn hipStreamQuery(stream: hipStream_t) -> hipError_t;
        fn hipStreamSynchronize(stream: hipStream_t) -> hipError_t;
        fn hipStreamWaitEvent(stream: hipStream_t, event: hipEvent_t, flags: c_uint) -> hipError_t;
        fn hipMemcpyAsync(to: *mut c_void, from: *const c_void, bytes: usize, kind: u32, stream: hipStream_t) -> hipError_t;
        fn hipDrvMemcpy3DAsync(copy: &HIP_MEMCPY3D, stream: hipStream_t) -> hipError_t;
        fn hipMemPrefetchAsync(address: *const c_void, bytes: usize, device: c_int, stream: hipStream_t) -> hipError_t;
        fn hipMemsetD8Async(to: hipDeviceptr_t, value: u8, count: usize, stream: hipStream_t) -> hipError_t;
        fn hipMemsetD16Async(to: hipDeviceptr_t, value: u16, count: usize, stream: hipStream_t) -> hipError_t;
        fn hipMemsetD32Async(to: hipDeviceptr_t, value: c_int, count: usize, stream: hipStream_t) -> hipError_t;
        fn hipLaunchHostFunc(stream: hipStream_t, callback: hipHostFn_t, data: *mut c_void) -> hipError_t;

        fn hipStreamBeginCapture(stream: hipStream_t, mode: u32) -> hipError_t;
        fn hipStreamIsCapturing(stream: hipStream_t, status: &mut u32) -> hipError_t;
        fn hipThreadExchangeStreamCaptureMode(mode: &mut u32) -> hipError_t;
        fn hipStreamEndCapture(stream: hipStream_t, graph: &mut hipGraph_t) -> hipError_t;
        fn hipGraphInstantiateWithFlags(runnable: &mut hipGraphExec_t, graph: hipGraph_t, flags: u64) -> hipError_t;
        fn hipGraphLaunch(runnable: hipGraphExec_t, stream: hipStream_t) -> hipError_t;
        fn hipGraphExecDestroy(runnable: hipGraphExec_t) -> hipError_t;
        fn hipGraphDestroy(graph: hipGraph_t) -> hipError_t;

        fn hipEventCreateWithFlags(event: &mut hipEvent_t, flags: c_uint) -> hipError_t;
        fn hipEventDestroy(event: hipEvent_t) -> hipError_t;
        fn hipEventRecord(event: hipEvent_t, stream: hipStream_t) -> hipError_t;
        fn hipEventQuery(event: hipEvent_t) -> hipError_t;
        fn hipEventElapsedTime(milliseconds: &mut f32, start: hipEvent_t, end: hipEvent_t) -> hipError_t;

        fn hipModuleLoadData(module: &mut hipModule_t, image: *const c_void) -> hipError_t;
        fn hipModuleUnload(module: hipModule_t) -> hipError_t;
        fn hipModuleGetFunction(function: &mut hipFunction_t, module: hipModule_t, name: *const c_char) -> hipError_t;
        fn hipModuleGetGlobal(address: &mut hipDeviceptr_t, bytes: &mut usize, module: hipModule_t, name: *const c_char) -> hipError_t;
        fn hipModuleLaunchKernel(
            function: hipFunction_t, groups_x: c_uint, groups_y: c_uint, groups_z: c_uint,
            size_x: c_uint, size_y: c_uint, size_z: c_uint, shared_bytes: c_uint, stream: hipStream_t,
            params: *mut *mut c_void, extra: *mut *mut c_void
        ) -> hipError_t;
    }
    optional {}
}
