//! Loading HIP, and calling it with Rust's errors.

use super::sys::*;
use crate::system;
use plugin_core::backend::Unavailable;
use plugin_core::support::DriverLibrary;
use plugin_core::{Error, ErrorKind, Result};
use std::ffi::CStr;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};

/// Whether HIP's exit handler has run, or is next. A call would then use freed devices.
static HAS_ENDED: AtomicBool = AtomicBool::new(false);

/// Makes [`Api::running`] fail from now on.
pub fn note_end() {
    HAS_ENDED.store(true, Ordering::Relaxed);
}

#[cold]
fn ended() -> Error {
    Error::new(
        ErrorKind::DeviceLost,
        "HIP's own exit handler has run, so use the GPU before `main` returns, \
         and not in a static destructor or an earlier `atexit` handler",
    )
}

/// A loaded HIP, in the form that `call!` takes.
#[derive(Debug)]
pub struct Api(Functions);

impl Deref for Api {
    type Target = Functions;

    #[inline]
    fn deref(&self) -> &Functions {
        &self.0
    }
}

impl Api {
    /// # Safety
    /// `library` is HIP's.
    pub unsafe fn load(library: &DriverLibrary) -> Result<Self, Unavailable> {
        // SAFETY: the caller's promise, and the library is never unmapped.
        let functions = unsafe { Functions::find(|name| library.symbol(name)) };
        Ok(Self(
            functions.map_err(|name| system::too_old("libamdhip64", name))?,
        ))
    }

    /// Returns this, unless the process is ending and HIP may not be called any more.
    #[inline]
    pub fn running(&self) -> Result<&Self> {
        match HAS_ENDED.load(Ordering::Relaxed) {
            true => Err(ended()),
            false => Ok(self),
        }
    }

    #[inline]
    pub fn check(&self, function: &str, status: hipError_t) -> Result<()> {
        if status == hipSuccess {
            return Ok(());
        }
        Err(self.failure(function, status))
    }

    /// Whether `status` is success, where `no` is an answer and not a failure.
    pub fn answer(&self, function: &str, status: hipError_t, no: hipError_t) -> Result<bool> {
        if status == no {
            self.forget_error();
            return Ok(false);
        }
        self.check(function, status).map(|()| true)
    }

    /// Makes a `call` that queries, allocates or releases, which would otherwise end the capture of a graph
    /// that another library has begun on any thread.
    #[inline]
    pub fn relaxed<T>(&self, call: impl FnOnce() -> T) -> T {
        let mut mode = hipStreamCaptureModeRelaxed;
        // SAFETY: it only swaps a setting of this thread.
        let mut exchange = || unsafe { (self.hipThreadExchangeStreamCaptureMode)(&mut mode) };
        let is_relaxed = exchange() == hipSuccess;
        let outcome = call();
        if is_relaxed {
            exchange();
        }
        outcome
    }

    /// Clears HIP's last error on this thread, so that another library does not take it for its own.
    fn forget_error(&self) {
        // SAFETY: it takes no arguments.
        unsafe { (self.hipGetLastError)() };
    }

    #[cold]
    #[allow(non_upper_case_globals)]
    fn failure(&self, function: &str, status: hipError_t) -> Error {
        let kind = match status {
            hipErrorOutOfMemory => ErrorKind::OutOfMemory,
            hipErrorInvalidImage | hipErrorSharedObjectInitFailed => ErrorKind::InvalidImage,
            hipErrorNoBinaryForGpu => ErrorKind::DoesNotFit,
            hipErrorNotSupported => ErrorKind::Unsupported,
            hipErrorIllegalAddress | hipErrorECCNotCorrectable => ErrorKind::DeviceLost,
            // When a launch returns this status, it was only refused, and the device still works.
            hipErrorLaunchFailure if function != "hipModuleLaunchKernel" => ErrorKind::DeviceLost,
            // After any error of a queue, HIP 7 gives one status for every call, even this harmless one.
            // SAFETY: the call writes one integer.
            _ if unsafe { (self.hipGetDevice)(&mut 0) } == status => ErrorKind::DeviceLost,
            _ => ErrorKind::Driver,
        };
        // SAFETY: HIP has a static name for every number.
        let name = unsafe { CStr::from_ptr((self.hipGetErrorName)(status)) }.to_string_lossy();
        self.forget_error();
        Error::new(kind, format!("{function} gave status {status} ({name})"))
            .with_driver_status(status)
    }
}
