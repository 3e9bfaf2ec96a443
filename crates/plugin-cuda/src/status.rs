//! What the driver's statuses mean.

use crate::sys::*;
use plugin_core::{Error, ErrorKind, Result};
use std::ffi::{CStr, c_char};
use std::fmt;

/// After one of these, the context runs nothing more.
const STICKY: &[CUresult] = &[
    CUDA_ERROR_DEINITIALIZED,
    CUDA_ERROR_ECC_UNCORRECTABLE,
    CUDA_ERROR_NVLINK_UNCORRECTABLE,
    CUDA_ERROR_ILLEGAL_ADDRESS,
    CUDA_ERROR_LAUNCH_TIMEOUT,
    CUDA_ERROR_CONTEXT_IS_DESTROYED,
    CUDA_ERROR_ASSERT,
    CUDA_ERROR_HARDWARE_STACK_ERROR,
    CUDA_ERROR_ILLEGAL_INSTRUCTION,
    CUDA_ERROR_MISALIGNED_ADDRESS,
    CUDA_ERROR_INVALID_ADDRESS_SPACE,
    CUDA_ERROR_INVALID_PC,
    CUDA_ERROR_LAUNCH_FAILED,
    CUDA_ERROR_EXTERNAL_DEVICE,
    CUDA_ERROR_CONTAINED,
    CUDA_ERROR_TENSOR_MEMORY_LEAK,
    CUDA_ERROR_MPS_CLIENT_TERMINATED,
];

/// The other statuses that say more than that the driver failed.
const KINDS: &[(CUresult, ErrorKind)] = &[
    (CUDA_ERROR_OUT_OF_MEMORY, ErrorKind::OutOfMemory),
    (CUDA_ERROR_INVALID_IMAGE, ErrorKind::InvalidImage),
    (CUDA_ERROR_INVALID_SOURCE, ErrorKind::InvalidImage),
    (CUDA_ERROR_NO_BINARY_FOR_GPU, ErrorKind::DoesNotFit),
    (CUDA_ERROR_UNSUPPORTED_PTX_VERSION, ErrorKind::DoesNotFit),
    (CUDA_ERROR_INVALID_PTX, ErrorKind::BuildFailed),
    (CUDA_ERROR_JIT_COMPILER_NOT_FOUND, ErrorKind::Unsupported),
    (CUDA_ERROR_JIT_COMPILATION_DISABLED, ErrorKind::Unsupported),
    (
        CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED,
        ErrorKind::InvalidArgument,
    ),
    (CUDA_ERROR_NOT_FOUND, ErrorKind::NotFound),
    (CUDA_ERROR_NOT_SUPPORTED, ErrorKind::Unsupported),
];

/// A call that did not succeed. Its message is built only if it is shown.
#[derive(Clone, Copy)]
pub struct Failure<'a> {
    diagnostics: &'a Diagnostics,
    call: &'static str,
    pub status: CUresult,
}

impl Diagnostics {
    #[inline]
    pub fn check(&self, call: &'static str, status: CUresult) -> Result<(), Failure<'_>> {
        if status == CUDA_SUCCESS {
            return Ok(());
        }
        std::hint::cold_path();
        Err(self.failure(call, status))
    }

    #[inline]
    pub fn failure(&self, call: &'static str, status: CUresult) -> Failure<'_> {
        Failure {
            diagnostics: self,
            call,
            status,
        }
    }

    /// The driver's name and explanation of `status`, if it knows them.
    fn describe(&self, status: CUresult) -> Option<(String, String)> {
        let [name, text] = [self.cuGetErrorName, self.cuGetErrorString].map(|function| {
            let mut text: *const c_char = std::ptr::null();
            // SAFETY: any status may be asked about, and the answer is a static C string or null.
            unsafe {
                let is_known = function?(status, &mut text) == CUDA_SUCCESS && !text.is_null();
                is_known.then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
            }
        });
        name.zip(text)
    }
}

impl Failure<'_> {
    /// An error of `kind`, whose message ends with `more`.
    pub fn into_error(self, kind: ErrorKind, more: &str) -> Error {
        Error::new(kind, format!("{self}{more}")).with_driver_status(self.status)
    }

    pub fn kind(&self) -> ErrorKind {
        if STICKY.contains(&self.status) {
            return ErrorKind::DeviceLost;
        }
        let known = KINDS.iter().find(|(status, _)| *status == self.status);
        known.map_or(ErrorKind::Driver, |(_, kind)| *kind)
    }
}

impl fmt::Display for Failure<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { call, status, .. } = self;
        match self.diagnostics.describe(*status) {
            Some((name, text)) => write!(f, "{call} failed with {name} ({status}): {text}"),
            None => write!(f, "{call} failed with the unknown status {status}"),
        }
    }
}

impl From<Failure<'_>> for Error {
    #[cold]
    fn from(failure: Failure<'_>) -> Self {
        let advice = match failure.status {
            CUDA_ERROR_LAUNCH_FAILED => {
                "; a kernel may have trapped, as `this_grid().sync()` does unless its launch is cooperative"
            }
            CUDA_ERROR_DEINITIALIZED => {
                "; the driver's own exit handler has run, so use the GPU before `main` returns, and not in a static destructor or an earlier `atexit` handler"
            }
            _ => "",
        };
        failure.into_error(failure.kind(), advice)
    }
}

/// The answer of a query, for which "not ready" is no failure.
#[inline]
pub fn is_ready(query: Result<(), Failure<'_>>) -> Result<bool> {
    match query {
        Ok(()) => Ok(true),
        Err(failure) if failure.status == CUDA_ERROR_NOT_READY => Ok(false),
        Err(failure) => Err(failure.into()),
    }
}
