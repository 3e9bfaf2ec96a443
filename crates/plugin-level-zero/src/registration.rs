//! Locking ordinary host memory, which core Level Zero cannot do.
//!
//! Mapping is a standard extension that makes whole pages a host allocation. Importing is Intel's
//! older one and takes any range, but recent drivers let only copies reach what it locked.
//! So a range is mapped, unless the driver cannot or one of its pages is mapped already.

use crate::device::Context;
use crate::driver::Driver;
use crate::status::check;
use level_zero_sys::*;
use offload_support::call;
use parking_lot::{Mutex, RwLock};
use plugin_core::{Result, error};
use std::collections::BTreeMap;
use std::ffi::{CStr, c_void};
use std::mem::transmute;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering};

/// The locked ranges of a context, by their host address.
#[derive(Debug, Default)]
pub struct Registrations {
    mapped: Mutex<BTreeMap<usize, Mapping>>,
    /// The end of each range.
    imported: RwLock<BTreeMap<usize, usize>>,
    /// Whether `imported` has any range, so that most launches need not lock it.
    has_imports: AtomicBool,
}

#[derive(Debug)]
struct Mapping {
    pages: Range<usize>,
    allocation: usize,
}

impl Registrations {
    /// # Safety
    /// That of `Memory::register`.
    pub unsafe fn add(&self, context: &Context, address: usize, bytes: usize) -> Result<usize> {
        let (driver, mut mapped) = (&context.driver, self.mapped.lock());
        // SAFETY: it only reads a setting.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let pages = address / page * page..(address + bytes).next_multiple_of(page);
        let below = mapped.range(..pages.end).next_back();
        let is_taken = below.is_some_and(|(_, other)| other.pages.end > pages.start);
        if is_taken || !driver.has_extension(ZE_EXTERNAL_MEMORY_MAPPING_EXT_NAME) {
            // SAFETY: as the caller promises.
            return unsafe { self.import(driver, address, bytes) }.map(|()| address);
        }
        let mut system = ze_external_memmap_sysmem_ext_desc_t {
            pSystemMemory: pages.start as *mut c_void,
            size: pages.len() as u64,
            ..Default::default()
        };
        let desc = ze_host_mem_alloc_desc_t {
            pNext: (&raw mut system).cast(),
            ..Default::default()
        };
        let mut pointer = null_mut();
        // SAFETY: each page holds a byte of the caller's range, so it stays mapped.
        unsafe {
            call!(
                driver.api,
                zeMemAllocHost(context.handle, &desc, pages.len(), 0, &mut pointer)
            )?
        };
        let allocation = pointer as usize;
        mapped.insert(address, Mapping { pages, allocation });
        Ok(allocation + address % page)
    }

    /// # Safety
    /// The range stays valid until it is removed.
    unsafe fn import(&self, driver: &Driver, address: usize, bytes: usize) -> Result<()> {
        let name = c"zexDriverImportExternalPointer";
        let (function, handle) = intel_extension(driver, name)?;
        // SAFETY: the function of this name has this type.
        let status = unsafe {
            let import = transmute::<*mut c_void, zexDriverImportExternalPointer>(function);
            import(handle, address as *mut c_void, bytes)
        };
        check(&name.to_string_lossy(), status)?;
        let mut imported = self.imported.write();
        imported.insert(address, address + bytes);
        self.has_imports.store(true, Ordering::Release);
        Ok(())
    }

    /// # Safety
    /// That of `Memory::unregister`.
    pub unsafe fn remove(&self, context: &Context, address: usize) -> Result<()> {
        if let Some(mapping) = self.mapped.lock().remove(&address) {
            // SAFETY: the caller promises that no work uses it.
            return unsafe { context.free(mapping.allocation) };
        }
        let mut imported = self.imported.write();
        imported.remove(&address);
        self.has_imports
            .store(!imported.is_empty(), Ordering::Release);
        drop(imported);
        let name = c"zexDriverReleaseImportedPointer";
        let (function, handle) = intel_extension(&context.driver, name)?;
        // SAFETY: the function of this name has this type, and the range was imported.
        let status = unsafe {
            let release = transmute::<*mut c_void, zexDriverReleaseImportedPointer>(function);
            release(handle, address as *mut c_void)
        };
        check(&name.to_string_lossy(), status)
    }

    /// Refuses imported addresses, which the driver would accept and the GPU would fault on.
    #[inline]
    pub fn check_kernel_reaches(&self, mut addresses: impl Iterator<Item = usize>) -> Result<()> {
        if !self.has_imports.load(Ordering::Acquire) {
            return Ok(());
        }
        let imported = self.imported.read();
        let is_imported = |address: &usize| {
            let below = imported.range(..=address).next_back();
            below.is_some_and(|(_, end)| address < end)
        };
        addresses.find(is_imported).map_or(Ok(()), |address| {
            Err(error!(
                Unsupported,
                "only copies reach the registered memory at {address:#x}, since the driver is too \
                 old or another registration shares a page with it; give the kernel pinned memory"
            ))
        })
    }
}

/// One of Intel's own functions, and the driver's handle as the driver itself knows it.
fn intel_extension(driver: &Driver, name: &CStr) -> Result<(*mut c_void, ze_driver_handle_t)> {
    let missing = || {
        error!(
            Unsupported,
            "this driver cannot register host memory; use pinned memory"
        )
    };
    let find = driver
        .api
        .zeDriverGetExtensionFunctionAddress
        .ok_or_else(missing)?;
    let translate = driver.api.zelLoaderTranslateHandle.ok_or_else(missing)?;
    let (mut function, mut handle) = (null_mut(), null_mut());
    // SAFETY: the driver's handle is live, and the name ends in a NUL.
    unsafe {
        match find(driver.handle, name.as_ptr(), &mut function) {
            ZE_RESULT_ERROR_INVALID_ARGUMENT | ZE_RESULT_ERROR_UNSUPPORTED_FEATURE => {}
            status => check("zeDriverGetExtensionFunctionAddress", status)?,
        }
        let status = translate(
            ZEL_HANDLE_DRIVER,
            driver.handle.0 as *mut c_void,
            &mut handle,
        );
        check("zelLoaderTranslateHandle", status)?;
    }
    if function.is_null() {
        return Err(missing());
    }
    Ok((function, ze_driver_handle_t(handle as usize)))
}
