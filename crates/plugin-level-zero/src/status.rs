//! Calling the driver, and turning what it returns into errors.

use level_zero_sys::*;
use plugin_core::{Error, ErrorKind, Result};
use std::ops::Deref;

/// The functions of Level Zero's loader, in the form that `call!` takes.
#[derive(Debug)]
pub struct Loader(pub Api);

impl Deref for Loader {
    type Target = Api;

    #[inline]
    fn deref(&self) -> &Api {
        &self.0
    }
}

impl Loader {
    #[inline]
    pub fn check(&self, function: &str, status: ze_result_t) -> Result<()> {
        check(function, status)
    }
}

#[inline]
pub fn check(function: &str, status: ze_result_t) -> Result<()> {
    match status {
        ZE_RESULT_SUCCESS => Ok(()),
        _ => Err(failure(function, status)),
    }
}

/// The answer of a wait that may end early.
#[inline]
pub fn is_ready(function: &str, status: ze_result_t) -> Result<bool> {
    match status {
        ZE_RESULT_NOT_READY => Ok(false),
        _ => check(function, status).map(|()| true),
    }
}

#[cold]
pub fn failure(function: &str, status: ze_result_t) -> Error {
    let kind = match status {
        ZE_RESULT_ERROR_DEVICE_LOST | ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET => {
            ErrorKind::DeviceLost
        }
        ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY
        | ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY
        | ZE_RESULT_ERROR_UNSUPPORTED_SIZE => ErrorKind::OutOfMemory,
        ZE_RESULT_ERROR_MODULE_BUILD_FAILURE
        | ZE_RESULT_ERROR_MODULE_LINK_FAILURE
        | ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED => ErrorKind::BuildFailed,
        ZE_RESULT_ERROR_INVALID_NATIVE_BINARY => ErrorKind::DoesNotFit,
        ZE_RESULT_ERROR_UNSUPPORTED_FEATURE => ErrorKind::Unsupported,
        _ => ErrorKind::Driver,
    };
    Error::new(kind, format!("{function} failed with {status}")).with_driver_status(status.0)
}

/// Asks `query` for a count, and then for that many items.
pub fn list<T: Clone + Default>(query: impl Fn(&mut u32, *mut T) -> Result<()>) -> Result<Vec<T>> {
    let mut count = 0;
    query(&mut count, std::ptr::null_mut())?;
    let mut items = vec![T::default(); count as usize];
    if count > 0 {
        query(&mut count, items.as_mut_ptr())?;
        items.truncate(count as usize);
    }
    Ok(items)
}
