//! Locking ordinary host memory, which core Level Zero cannot do.
//!
//! Mapping is a standard extension that makes whole pages a host allocation. Importing is Intel's
//! older one and takes any range, but recent drivers let only copies reach what it locked.
//! So a range is mapped, unless it is not [`Mappable`] or shares a page with another registration.

use crate::device::Context;
use crate::driver::Driver;
use crate::gpu::Gpu;
use crate::status::check;
use level_zero_sys::*;
use offload_support::call;
use parking_lot::{RwLock, RwLockReadGuard, RwLockUpgradableReadGuard};
use plugin_core::{Result, error};
use std::collections::BTreeMap;
use std::ffi::{CStr, c_void};
use std::mem::transmute;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering};

/// The driver's copies hold an offset into an imported range in 32 bits, counted from its first page.
const MAX_IMPORT_BYTES: usize = (4 << 30) - (64 << 10);

/// The ranges that a GPU's registrations may map.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mappable {
    None,
    /// Those that can share no page with another.
    WholePages,
    All,
}

impl Mappable {
    /// `gpus` are all that the plugin has, in their drivers' order.
    pub fn of(gpus: &[Gpu], gpu: &Gpu) -> Self {
        let driver = &gpu.driver;
        let is_on_card = |other: &Gpu| {
            let card = gpu.info.pci_address;
            other.handle == gpu.handle || card.is_some() && other.info.pci_address == card
        };
        let mut siblings = gpus.iter().filter(|it| it.driver.index == driver.index);
        // A mapping serves only the driver's first card. It also takes the place of an import in its
        // pages, so with several cards it must not cover what another one may register.
        if !driver.has_extension(ZE_EXTERNAL_MEMORY_MAPPING_EXT_NAME)
            || driver.flaws.reuses_mappings && gpu.may_be_xe2_or_later
            || !siblings.next().is_some_and(is_on_card)
        {
            Self::None
        } else if siblings.all(is_on_card) {
            Self::All
        } else {
            Self::WholePages
        }
    }
}

/// The locked ranges of a context.
#[derive(Debug, Default)]
pub struct Registrations {
    /// By the address of their first page. Its upgradable lock lets one thread at a time add a range.
    mapped: RwLock<BTreeMap<usize, Mapping>>,
    /// The end of each range, by its start.
    imported: RwLock<BTreeMap<usize, usize>>,
    /// Whether `imported` has any range, so that most launches need not lock it.
    has_imports: AtomicBool,
}

#[derive(Debug)]
struct Mapping {
    pages: Range<usize>,
    allocation: usize,
}

/// Keeps the mappings as they are, while a copy of imported memory is added.
pub struct Imports<'a>(RwLockReadGuard<'a, BTreeMap<usize, Mapping>>);

impl Imports<'_> {
    /// The offsets at which a range enters or leaves a mapping. A copy must be cut there, since recent
    /// drivers take one that begins or ends in a mapping to lie wholly in it.
    pub fn cuts(&self, address: usize, bytes: usize) -> impl Iterator<Item = usize> {
        let below_end = self.0.range(..address + bytes).rev();
        let pages = below_end.map(|(_, mapping)| &mapping.pages);
        (pages.take_while(move |pages| pages.end > address))
            .flat_map(|pages| [pages.start, pages.end])
            .filter(move |&edge| address < edge && edge < address + bytes)
            .map(move |edge| edge - address)
    }
}

fn page_bytes() -> usize {
    // SAFETY: it only reads a setting.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Whether one of the `imported` ranges has a byte of `range`.
fn is_imported(imported: &BTreeMap<usize, usize>, range: Range<usize>) -> bool {
    let below = imported.range(..range.end).next_back();
    below.is_some_and(|(_, end)| *end > range.start)
}

impl Registrations {
    /// # Safety
    /// That of `Memory::register`.
    pub unsafe fn add(
        &self,
        context: &Context,
        mappable: Mappable,
        address: usize,
        bytes: usize,
    ) -> Result<usize> {
        let (driver, mapped, page) = (&context.driver, self.mapped.upgradable_read(), page_bytes());
        let pages = address / page * page..(address + bytes).next_multiple_of(page);
        let below = mapped.range(..pages.end).next_back();
        let is_taken = below.is_some_and(|(_, other)| other.pages.end > pages.start)
            || is_imported(&self.imported.read(), pages.clone());
        let may_map = match mappable {
            Mappable::None => false,
            Mappable::WholePages => pages.len() == bytes,
            Mappable::All => !is_taken,
        };
        if !may_map {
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
        RwLockUpgradableReadGuard::upgrade(mapped)
            .insert(pages.start, Mapping { pages, allocation });
        Ok(allocation + address % page)
    }

    /// # Safety
    /// The range stays valid until it is removed.
    unsafe fn import(&self, driver: &Driver, address: usize, bytes: usize) -> Result<()> {
        if bytes > MAX_IMPORT_BYTES {
            return Err(error!(
                Unsupported,
                "this driver can register at most {MAX_IMPORT_BYTES} bytes in one range, not \
                 {bytes}; register it in parts"
            ));
        }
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
        // Until the driver has let go of the range, no other thread may map or copy one in its pages.
        let mut mapped = self.mapped.write();
        let mut imported = self.imported.write();
        let was_imported = imported.remove(&address).is_some();
        self.has_imports
            .store(!imported.is_empty(), Ordering::Release);
        drop(imported);
        if !was_imported {
            let mapping = mapped.remove(&(address - address % page_bytes()));
            // SAFETY: the caller promises that no work uses it.
            return mapping.map_or(Ok(()), |it| unsafe { context.free(it.allocation) });
        }
        let name = c"zexDriverReleaseImportedPointer";
        let (function, handle) = intel_extension(&context.driver, name)?;
        // SAFETY: the function of this name has this type, and the range was imported.
        let status = unsafe {
            let release = transmute::<*mut c_void, zexDriverReleaseImportedPointer>(function);
            release(handle, address as *mut c_void)
        };
        check(&name.to_string_lossy(), status)
    }

    /// `None` unless one of `addresses` is imported.
    #[inline]
    pub fn imports_among(&self, addresses: [usize; 2]) -> Option<Imports<'_>> {
        self.first_import(addresses.into_iter())?;
        Some(Imports(self.mapped.read()))
    }

    #[inline]
    fn first_import(&self, mut addresses: impl Iterator<Item = usize>) -> Option<usize> {
        if !self.has_imports.load(Ordering::Acquire) {
            return None;
        }
        let imported = self.imported.read();
        addresses.find(|&address| is_imported(&imported, address..address.saturating_add(1)))
    }

    /// Refuses imported addresses, which the driver would accept and the GPU would fault on.
    #[inline]
    pub fn check_kernel_reaches(&self, addresses: impl Iterator<Item = usize>) -> Result<()> {
        self.first_import(addresses).map_or(Ok(()), |address| {
            Err(error!(
                Unsupported,
                "only copies reach the registered memory at {address:#x}, since the driver is too \
                 old, has several cards, or has another registration in the same page; give the \
                 kernel pinned memory"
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
