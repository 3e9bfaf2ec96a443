//! The HIP driver's declarations against those of `cubecl-hip-sys`, which are generated from AMD's headers.

extern crate self as offload_support;

#[path = "../../../cuda/tests/declarations/compare.rs"]
mod compare;
#[allow(dead_code)]
#[path = "../../../../../crates/plugin-amdgpu/src/hip/sys.rs"]
mod ours;

#[doc(hidden)]
#[macro_export]
macro_rules! reference_function {
    ($($argument:ty),*) => { unsafe extern "C" fn($($argument),*) -> _ };
}

/// The bindings put the name of its enum before each value.
mod reference {
    pub use cubecl_hip_sys::{
        hipDeviceAttribute_t_hipDeviceAttributeClockRate as hipDeviceAttributeClockRate,
        hipDeviceAttribute_t_hipDeviceAttributeHostNativeAtomicSupported as hipDeviceAttributeHostNativeAtomicSupported,
        hipDeviceAttribute_t_hipDeviceAttributeMemoryClockRate as hipDeviceAttributeMemoryClockRate,
        hipDeviceAttribute_t_hipDeviceAttributeWallClockRate as hipDeviceAttributeWallClockRate,
        hipError_t_hipErrorECCNotCorrectable as hipErrorECCNotCorrectable,
        hipError_t_hipErrorIllegalAddress as hipErrorIllegalAddress,
        hipError_t_hipErrorInvalidImage as hipErrorInvalidImage,
        hipError_t_hipErrorInvalidValue as hipErrorInvalidValue,
        hipError_t_hipErrorLaunchFailure as hipErrorLaunchFailure,
        hipError_t_hipErrorNoBinaryForGpu as hipErrorNoBinaryForGpu,
        hipError_t_hipErrorNoDevice as hipErrorNoDevice,
        hipError_t_hipErrorNotFound as hipErrorNotFound,
        hipError_t_hipErrorNotReady as hipErrorNotReady,
        hipError_t_hipErrorNotSupported as hipErrorNotSupported,
        hipError_t_hipErrorOutOfMemory as hipErrorOutOfMemory,
        hipError_t_hipErrorPeerAccessAlreadyEnabled as hipErrorPeerAccessAlreadyEnabled,
        hipError_t_hipErrorSharedObjectInitFailed as hipErrorSharedObjectInitFailed,
        hipError_t_hipSuccess as hipSuccess,
        hipLimit_t_hipLimitMallocHeapSize as hipLimitMallocHeapSize,
        hipLimit_t_hipLimitStackSize as hipLimitStackSize,
        hipMemcpyKind_hipMemcpyDefault as hipMemcpyDefault,
        hipMemoryAdvise_hipMemAdviseSetCoarseGrain as hipMemAdviseSetCoarseGrain,
        hipMemoryType_hipMemoryTypeDevice as hipMemoryTypeDevice,
        hipPointer_attribute_HIP_POINTER_ATTRIBUTE_MEMORY_TYPE as HIP_POINTER_ATTRIBUTE_MEMORY_TYPE,
        hipStreamCaptureMode_hipStreamCaptureModeRelaxed as hipStreamCaptureModeRelaxed,
        hipStreamCaptureStatus_hipStreamCaptureStatusNone as hipStreamCaptureStatusNone, *,
    };
}
