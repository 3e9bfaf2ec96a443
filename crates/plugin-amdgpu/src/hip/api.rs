//! Loading HIP, and calling it with Rust's errors.
//!
//! `cubecl-hip-sys` supplies the types, constants and signatures. Its own wrappers are not called:
//! they look their symbol up on every call, end the process if it is missing, and need the
//! unversioned library names that only development packages have.

use crate::system;
use cubecl_hip_sys as sys;
use libloading::Library;
use plugin_core::backend::Unavailable;
use plugin_core::{Error, ErrorKind, Result};
use std::ffi::{CStr, c_char, c_int, c_uint, c_ushort, c_void};
use sys::*;

/// Calls a function of HIP. The caller supplies the `unsafe`.
macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $api.check(stringify!($name), ($api.$name)($($argument),*))
    };
}
pub(super) use call;

macro_rules! functions {
    ($($name:ident($($type:ty),*) -> $result:ty;)*) => {
        #[derive(Debug)]
        #[allow(non_snake_case)]
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($type),*) -> $result,)*
            _library: Library,
        }

        // Each signature must be the one that the bindings have.
        $(const _: unsafe extern "C" fn($($type),*) -> $result = sys::$name;)*

        impl Api {
            pub fn load() -> Result<Self, Unavailable> {
                let library = system::open_rocm_library(&["libamdhip64.so.7", "libamdhip64.so.6"])?;
                Ok(Self {
                    // SAFETY: the library is HIP, and `Self` keeps it.
                    $($name: *unsafe { library.get(stringify!($name)) }
                        .map_err(|_| system::too_old("libamdhip64", stringify!($name)))?,)*
                    _library: library,
                })
            }
        }
    };
}

functions! {
    hipGetErrorName(hipError_t) -> *const c_char;
    hipGetLastError() -> hipError_t;
    hipRuntimeGetVersion(*mut c_int) -> hipError_t;
    hipGetDeviceCount(*mut c_int) -> hipError_t;
    hipGetDevicePropertiesR0600(*mut hipDeviceProp_tR0600, c_int) -> hipError_t;
    hipDeviceGetAttribute(*mut c_int, hipDeviceAttribute_t, c_int) -> hipError_t;
    hipDeviceCanAccessPeer(*mut c_int, c_int, c_int) -> hipError_t;
    hipDeviceEnablePeerAccess(c_int, c_uint) -> hipError_t;
    hipDeviceGetLimit(*mut usize, hipLimit_t) -> hipError_t;
    hipDeviceSetLimit(hipLimit_t, usize) -> hipError_t;
    hipGetDevice(*mut c_int) -> hipError_t;
    hipSetDevice(c_int) -> hipError_t;

    hipMalloc(*mut *mut c_void, usize) -> hipError_t;
    hipMallocManaged(*mut *mut c_void, usize, c_uint) -> hipError_t;
    hipHostMalloc(*mut *mut c_void, usize, c_uint) -> hipError_t;
    hipFree(*mut c_void) -> hipError_t;
    hipHostFree(*mut c_void) -> hipError_t;
    hipHostRegister(*mut c_void, usize, c_uint) -> hipError_t;
    hipHostGetDevicePointer(*mut *mut c_void, *mut c_void, c_uint) -> hipError_t;
    hipHostUnregister(*mut c_void) -> hipError_t;

    hipStreamCreateWithFlags(*mut hipStream_t, c_uint) -> hipError_t;
    hipStreamDestroy(hipStream_t) -> hipError_t;
    hipStreamQuery(hipStream_t) -> hipError_t;
    hipStreamWaitEvent(hipStream_t, hipEvent_t, c_uint) -> hipError_t;
    hipMemcpyAsync(*mut c_void, *const c_void, usize, hipMemcpyKind, hipStream_t) -> hipError_t;
    hipMemsetD8Async(hipDeviceptr_t, u8, usize, hipStream_t) -> hipError_t;
    hipMemsetD16Async(hipDeviceptr_t, c_ushort, usize, hipStream_t) -> hipError_t;
    hipMemsetD32Async(hipDeviceptr_t, c_int, usize, hipStream_t) -> hipError_t;
    hipLaunchHostFunc(hipStream_t, hipHostFn_t, *mut c_void) -> hipError_t;

    hipEventCreateWithFlags(*mut hipEvent_t, c_uint) -> hipError_t;
    hipEventDestroy(hipEvent_t) -> hipError_t;
    hipEventRecord(hipEvent_t, hipStream_t) -> hipError_t;
    hipEventQuery(hipEvent_t) -> hipError_t;
    hipEventElapsedTime(*mut f32, hipEvent_t, hipEvent_t) -> hipError_t;

    hipModuleLoadData(*mut hipModule_t, *const c_void) -> hipError_t;
    hipModuleUnload(hipModule_t) -> hipError_t;
    hipModuleGetFunction(*mut hipFunction_t, hipModule_t, *const c_char) -> hipError_t;
    hipModuleGetGlobal(*mut hipDeviceptr_t, *mut usize, hipModule_t, *const c_char) -> hipError_t;
    hipModuleLaunchKernel(hipFunction_t, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, hipStream_t, *mut *mut c_void, *mut *mut c_void) -> hipError_t;
}

impl Api {
    #[inline]
    pub fn check(&self, function: &str, status: hipError_t) -> Result<()> {
        match status {
            HIP_SUCCESS => Ok(()),
            _ => Err(self.failure(function, status)),
        }
    }

    /// Whether `status` is success, where `no` is an answer and not a failure.
    pub fn answer(&self, function: &str, status: hipError_t, no: hipError_t) -> Result<bool> {
        if status == no {
            self.forget_error();
            return Ok(false);
        }
        self.check(function, status).map(|()| true)
    }

    /// Keeps another library on this thread from finding our status, and taking it for its own.
    fn forget_error(&self) {
        // SAFETY: it takes no arguments.
        unsafe { (self.hipGetLastError)() };
    }

    #[cold]
    #[allow(non_upper_case_globals)]
    fn failure(&self, function: &str, status: hipError_t) -> Error {
        let kind = match status {
            hipError_t_hipErrorOutOfMemory => ErrorKind::OutOfMemory,
            hipError_t_hipErrorInvalidImage | hipError_t_hipErrorSharedObjectInitFailed => {
                ErrorKind::InvalidImage
            }
            hipError_t_hipErrorNoBinaryForGpu => ErrorKind::DoesNotFit,
            hipError_t_hipErrorNotSupported => ErrorKind::Unsupported,
            hipError_t_hipErrorIllegalAddress | hipError_t_hipErrorECCNotCorrectable => {
                ErrorKind::DeviceLost
            }
            // From a launch it only means that the launch was refused.
            hipError_t_hipErrorLaunchFailure if function != "hipModuleLaunchKernel" => {
                ErrorKind::DeviceLost
            }
            _ => ErrorKind::Driver,
        };
        // SAFETY: HIP has a static name for every number.
        let name = unsafe { CStr::from_ptr((self.hipGetErrorName)(status)) }.to_string_lossy();
        self.forget_error();
        Error::new(kind, format!("{function} gave status {status} ({name})"))
    }
}
