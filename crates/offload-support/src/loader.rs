//! What the system's loader knows of the process.

use std::ffi::{CStr, CString};

/// Whether the process has loaded a shared library that goes by `name`, such as `libz.so.1`.
pub fn is_loaded(name: &str) -> bool {
    let Ok(name) = CString::new(name) else {
        return false;
    };
    // SAFETY: this flag loads nothing, so no constructor runs. Only the new reference is given up.
    unsafe {
        let library = libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        !library.is_null() && libc::dlclose(library) == 0
    }
}

/// The path under which the program or shared library that holds `address` was loaded.
///
/// # Safety
/// That file stays loaded during the call.
pub unsafe fn file_holding(address: usize) -> Option<CString> {
    // SAFETY: zeros are a valid record, and one that `dladdr` has filled has a C string as its path.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(address as *const _, &mut found) != 0;
        is_found.then(|| CStr::from_ptr(found.dli_fname).into())
    }
}
