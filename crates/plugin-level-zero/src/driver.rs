//! Opening the loader, and finding its drivers and what each can do.

use crate::absence;
use crate::device::Context;
use crate::flaws::Flaws;
use crate::gpu::Gpu;
use crate::status::{Loader, check, list};
use level_zero_sys::*;
use offload_support::{call, text};
use parking_lot::Mutex;
use plugin_core::Result;
use plugin_core::backend::{Backend, Unavailable, UnavailableCause};
use plugin_core::support::DriverLibrary;
use std::ffi::CStr;
use std::path::Path;
use std::sync::{Arc, Weak};

#[derive(Debug)]
pub struct Driver {
    pub api: Arc<Loader>,
    pub handle: ze_driver_handle_t,
    /// Its place in the loader's list.
    pub index: usize,
    pub api_version: u32,
    /// As Intel's release notes write it, such as `1.6.32224`.
    pub version: String,
    pub flaws: Flaws,
    extensions: Vec<String>,
    /// What its started devices share.
    pub context: Mutex<Weak<Context>>,
}

/// The GPUs of every driver. One that fails does not hide the others.
pub fn find_gpus() -> Result<Vec<Gpu>, Unavailable> {
    let failed = |details: String| {
        Unavailable::new(Backend::LevelZero, UnavailableCause::DriverFailed, details)
    };
    let absent = |finding: &str| absence::explain(Path::new("/"), finding);
    let remedy = "install the Level Zero loader (package libze1) and Intel's GPU driver";
    // SAFETY: the library of this name is the Level Zero loader, and is never unmapped.
    let api = unsafe {
        let library = DriverLibrary::open(Backend::LevelZero, &[LOADER], remedy)?;
        Api::find(|name| library.symbol(name))
    };
    let api = api.map_err(|name| failed(format!("{LOADER} lacks {name}; update it")))?;
    let api = Arc::new(Loader(api));

    let handles = match drivers_of_new_loader(&api) {
        Some(handles) => handles,
        // SAFETY: it takes only flags.
        None => match unsafe { (api.zeInit)(ZE_INIT_FLAG_GPU_ONLY) } {
            ZE_RESULT_ERROR_UNINITIALIZED => return Err(absent("no GPU driver starts")),
            status => check("zeInit", status)
                // SAFETY: `list` passes room for `count` items.
                .and_then(|()| list(|count, out| unsafe { call!(api, zeDriverGet(count, out)) }))
                .map_err(|error| failed(error.to_string()))?,
        },
    };
    let (mut gpus, mut failure) = (Vec::new(), None);
    for (index, handle) in handles.into_iter().enumerate() {
        match Driver::new(api.clone(), handle, index).and_then(Driver::gpus) {
            Ok(found) => gpus.extend(found),
            Err(error) => failure = Some(error),
        }
    }
    match failure {
        _ if !gpus.is_empty() => Ok(gpus),
        Some(error) => Err(failed(error.to_string())),
        None => Err(absent("its drivers list no GPU")),
    }
}

/// `None` if the loader or its drivers are older than `zeInitDrivers`.
fn drivers_of_new_loader(api: &Loader) -> Option<Vec<ze_driver_handle_t>> {
    let init = api.zeInitDrivers?;
    let handles = list(|count, out| {
        let mut wanted = ze_init_driver_type_desc_t {
            flags: ZE_INIT_DRIVER_TYPE_FLAG_GPU,
            ..Default::default()
        };
        // SAFETY: `list` passes room for `count` items.
        check("zeInitDrivers", unsafe { init(count, out, &mut wanted) })
    });
    handles.ok().filter(|handles| !handles.is_empty())
}

impl Driver {
    fn new(api: Arc<Loader>, handle: ze_driver_handle_t, index: usize) -> Result<Self> {
        let mut api_version = 0;
        let mut properties = ze_driver_properties_t::default();
        // SAFETY: the loader listed `handle`, and each result has room.
        let extensions = unsafe {
            call!(api, zeDriverGetApiVersion(handle, &mut api_version))?;
            call!(api, zeDriverGetProperties(handle, &mut properties))?;
            list(|count, out| call!(api, zeDriverGetExtensionProperties(handle, count, out)))?
        };
        let (major, minor) = (api_version >> 16, api_version & 0xffff);
        Ok(Self {
            api,
            handle,
            index,
            api_version,
            version: format!("{major}.{minor}.{}", properties.driverVersion & 0xffff),
            flaws: Flaws::of(api_version, properties.driverVersion),
            extensions: extensions
                .iter()
                .map(|item| text::from_driver(&item.name))
                .collect(),
            context: Mutex::default(),
        })
    }

    fn gpus(self) -> Result<Vec<Gpu>> {
        // SAFETY: `list` passes room for `count` items.
        let handles =
            list(|count, out| unsafe { call!(self.api, zeDeviceGet(self.handle, count, out)) })?;
        let driver = Arc::new(self);
        let describe = |handle| Gpu::describe(driver.clone(), handle).transpose();
        handles.into_iter().filter_map(describe).collect()
    }

    pub fn has_extension(&self, name: &CStr) -> bool {
        self.extensions
            .iter()
            .any(|known| known.as_bytes() == name.to_bytes())
    }

    /// `zeCommandListHostSynchronize`, if the driver also has in-order lists.
    ///
    /// An older driver accepts the in-order flag and ignores it, so support is judged by the version.
    /// Intel's driver had both features before it first reported 1.6.
    pub fn list_synchronize(&self) -> Option<ListSynchronize> {
        (self.api.zeCommandListHostSynchronize).filter(|_| self.api_version >= make_version(1, 6))
    }
}

pub type ListSynchronize = unsafe extern "C" fn(ze_command_list_handle_t, u64) -> ze_result_t;
