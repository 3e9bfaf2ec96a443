//! What the driver's statuses mean.

use crate::driver::Driver;
use cudarc::driver::sys::CUresult::*;
use plugin_core::{Error, ErrorKind, Result};
use std::fmt;

pub type Status = u32;

pub const SUCCESS: Status = CUDA_SUCCESS as Status;
pub const INVALID_VALUE: Status = CUDA_ERROR_INVALID_VALUE as Status;
pub const NOT_INITIALIZED: Status = CUDA_ERROR_NOT_INITIALIZED as Status;
pub const STUB_LIBRARY: Status = CUDA_ERROR_STUB_LIBRARY as Status;
pub const NO_DEVICE: Status = CUDA_ERROR_NO_DEVICE as Status;
pub const NOT_FOUND: Status = CUDA_ERROR_NOT_FOUND as Status;
pub const NOT_PERMITTED: Status = CUDA_ERROR_NOT_PERMITTED as Status;
pub const NOT_SUPPORTED: Status = CUDA_ERROR_NOT_SUPPORTED as Status;
pub const DRIVER_MISMATCH: Status = CUDA_ERROR_SYSTEM_DRIVER_MISMATCH as Status;
const NOT_READY: Status = CUDA_ERROR_NOT_READY as Status;

/// After one of these, the context runs nothing more.
const STICKY: &[Status] = &[
    CUDA_ERROR_DEINITIALIZED as Status,
    CUDA_ERROR_ECC_UNCORRECTABLE as Status,
    CUDA_ERROR_NVLINK_UNCORRECTABLE as Status,
    CUDA_ERROR_ILLEGAL_ADDRESS as Status,
    CUDA_ERROR_LAUNCH_TIMEOUT as Status,
    CUDA_ERROR_CONTEXT_IS_DESTROYED as Status,
    CUDA_ERROR_ASSERT as Status,
    CUDA_ERROR_HARDWARE_STACK_ERROR as Status,
    CUDA_ERROR_ILLEGAL_INSTRUCTION as Status,
    CUDA_ERROR_MISALIGNED_ADDRESS as Status,
    CUDA_ERROR_INVALID_ADDRESS_SPACE as Status,
    CUDA_ERROR_INVALID_PC as Status,
    CUDA_ERROR_LAUNCH_FAILED as Status,
    CUDA_ERROR_EXTERNAL_DEVICE as Status,
    // Only cudarc's newer version features name these.
    226, // CUDA_ERROR_CONTAINED
    721, // CUDA_ERROR_TENSOR_MEMORY_LEAK
    810, // CUDA_ERROR_MPS_CLIENT_TERMINATED
];

/// The other statuses that say more than that the driver failed.
const KINDS: &[(Status, ErrorKind)] = &[
    (CUDA_ERROR_OUT_OF_MEMORY as Status, ErrorKind::OutOfMemory),
    (CUDA_ERROR_INVALID_IMAGE as Status, ErrorKind::InvalidImage),
    (CUDA_ERROR_INVALID_SOURCE as Status, ErrorKind::InvalidImage),
    (
        CUDA_ERROR_NO_BINARY_FOR_GPU as Status,
        ErrorKind::DoesNotFit,
    ),
    (
        CUDA_ERROR_UNSUPPORTED_PTX_VERSION as Status,
        ErrorKind::DoesNotFit,
    ),
    (CUDA_ERROR_INVALID_PTX as Status, ErrorKind::BuildFailed),
    (
        CUDA_ERROR_JIT_COMPILER_NOT_FOUND as Status,
        ErrorKind::Unsupported,
    ),
    (
        CUDA_ERROR_JIT_COMPILATION_DISABLED as Status,
        ErrorKind::Unsupported,
    ),
    (
        CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED as Status,
        ErrorKind::InvalidArgument,
    ),
    (NOT_FOUND, ErrorKind::NotFound),
    (NOT_SUPPORTED, ErrorKind::Unsupported),
];

/// A call that did not succeed. It costs nothing until it is put into words.
#[derive(Clone, Copy)]
pub struct Failure<'a> {
    pub driver: &'a Driver,
    pub call: &'static str,
    pub status: Status,
}

impl Failure<'_> {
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
        match self.driver.describe(*status) {
            Some((name, text)) => write!(f, "{call} failed with {name} ({status}): {text}"),
            None => write!(f, "{call} failed with the unknown status {status}"),
        }
    }
}

impl From<Failure<'_>> for Error {
    #[cold]
    fn from(failure: Failure<'_>) -> Self {
        Self::new(failure.kind(), failure.to_string())
    }
}

/// The answer of a query, for which "not ready" is no failure.
#[inline]
pub fn is_ready(query: Result<(), Failure<'_>>) -> Result<bool> {
    match query {
        Ok(()) => Ok(true),
        Err(failure) if failure.status == NOT_READY => Ok(false),
        Err(failure) => Err(failure.into()),
    }
}
