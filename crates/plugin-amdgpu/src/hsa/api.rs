//! Loading ROCr, and calling it with Rust's errors.

use super::health;
use crate::system;
use bytemuck::Pod;
use hsa_sys::*;
use offload_support::call;
use parking_lot::Mutex;
use plugin_core::backend::{Unavailable, UnavailableCause};
use plugin_core::{Error, ErrorKind, Result};
use std::ffi::{CStr, c_char, c_void};
use std::ops::Deref;
use std::ptr;

const LIBRARY: &str = "libhsa-runtime64.so.1";

/// A started ROCr. It is never shut down, since its event handlers cannot be removed and a lost
/// GPU would block the shutdown.
pub type Api = &'static Rocr;

/// A loaded ROCr, in the form that `call!` takes.
#[derive(Debug)]
pub struct Rocr(Functions);

impl Deref for Rocr {
    type Target = Functions;

    #[inline]
    fn deref(&self) -> &Functions {
        &self.0
    }
}

impl Rocr {
    #[inline]
    pub fn check(&self, function: &str, status: hsa_status_t) -> Result<()> {
        match status {
            HSA_STATUS_SUCCESS => Ok(()),
            _ => Err(failure(self, function, status)),
        }
    }
}

pub fn start() -> Result<Api, Unavailable> {
    static STARTED: Mutex<Option<Api>> = Mutex::new(None);
    let mut started = STARTED.lock();
    if let Some(api) = *started {
        return Ok(api);
    }
    let library = system::open_rocm_library(&[LIBRARY])?;
    // SAFETY: the library is ROCr, and is never unmapped.
    let functions = unsafe { Functions::find(|name| library.symbol(name)) };
    let api = Rocr(functions.map_err(|name| system::too_old(LIBRARY, name))?);
    // A refused handler leaves ROCr started, since version 7 does not start again after a shutdown.
    // SAFETY: the handler needs no data, and a further start only counts.
    let outcome = unsafe {
        call!(api, hsa_init()).and_then(|()| {
            let handler = health::on_system_event;
            call!(
                api,
                hsa_amd_register_system_event_handler(handler, ptr::null_mut())
            )
        })
    };
    outcome.map_err(|error| system::explain(UnavailableCause::DriverFailed, error))?;
    Ok(*started.insert(Box::leak(Box::new(api))))
}

#[cold]
fn failure(api: &Functions, function: &str, status: hsa_status_t) -> Error {
    let kind = match (function, status) {
        (_, HSA_STATUS_ERROR_OUT_OF_RESOURCES)
        // ROCr's answer to a request for more than the pool holds.
        | ("hsa_amd_memory_pool_allocate", HSA_STATUS_ERROR_INVALID_ALLOCATION) => {
            ErrorKind::OutOfMemory
        }
        (_, HSA_STATUS_ERROR_INVALID_CODE_OBJECT | HSA_STATUS_ERROR_VARIABLE_UNDEFINED) => {
            ErrorKind::InvalidImage
        }
        (
            "hsa_executable_load_agent_code_object",
            HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS
            | HSA_STATUS_ERROR_INVALID_ISA
            | HSA_STATUS_ERROR_INVALID_ISA_NAME,
        ) => ErrorKind::DoesNotFit,
        _ => ErrorKind::Driver,
    };
    Error::new(kind, format!("{function} gave {}", describe(api, status)))
        .with_driver_status(status)
}

/// A status's number, and ROCr's words for it.
pub fn describe(api: &Functions, status: hsa_status_t) -> String {
    let mut text: *const c_char = ptr::null();
    // SAFETY: on success `text` is a static C string.
    unsafe {
        if (api.hsa_status_string)(status, &mut text) != HSA_STATUS_SUCCESS || text.is_null() {
            return format!("the unknown status {status:#x}");
        }
        format!(
            "status {status:#x} ({})",
            CStr::from_ptr(text).to_string_lossy()
        )
    }
}

/// Returns the value that one of the `get_info` functions writes.
pub fn read<T: Pod>(get: impl FnOnce(*mut c_void) -> Result<()>) -> Result<T> {
    let mut value = T::zeroed();
    get((&raw mut value).cast())?;
    Ok(value)
}

/// Like [`read`], for an attribute that older runtimes do not know.
pub fn read_if_known<T: Pod>(
    api: Api,
    function: &str,
    get: impl FnOnce(*mut c_void) -> hsa_status_t,
) -> Result<Option<T>> {
    let mut value = T::zeroed();
    match get((&raw mut value).cast()) {
        HSA_STATUS_ERROR_INVALID_ARGUMENT => Ok(None),
        status => api.check(function, status).map(|()| Some(value)),
    }
}

/// Collects the items that one of the `iterate` functions visits.
pub fn collect<T>(iterate: impl FnOnce(Visitor<T>, *mut c_void) -> Result<()>) -> Result<Vec<T>> {
    unsafe extern "C" fn push<T>(item: T, items: *mut c_void) -> hsa_status_t {
        // SAFETY: `items` is the vector below, which nothing else uses during the walk.
        unsafe { (*items.cast::<Vec<T>>()).push(item) };
        HSA_STATUS_SUCCESS
    }
    let mut items: Vec<T> = Vec::new();
    iterate(push::<T>, (&raw mut items).cast())?;
    Ok(items)
}
