//! Finding a driver, and telling apart the reasons for its absence.

use crate::backend::{Backend, Unavailable, UnavailableCause};
use libloading::os::unix::{Library, RTLD_LAZY, RTLD_LOCAL};
use std::ffi::{OsStr, c_void};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;

/// A driver's shared library. It is never unmapped, since drivers leave threads and exit handlers
/// behind. The addresses of its symbols therefore stay valid after this value is dropped.
#[derive(Debug)]
pub struct DriverLibrary(Library);

impl DriverLibrary {
    /// Opens the first of `names` that loads. `remedy` says what to install if none does.
    ///
    /// # Safety
    /// Each name is that of a library whose constructors are sound.
    pub unsafe fn open(
        backend: Backend,
        names: &[impl AsRef<OsStr>],
        remedy: &str,
    ) -> Result<Self, Unavailable> {
        // SAFETY: the caller's promise.
        unsafe { open_first(backend, names, remedy) }.map(Self)
    }

    /// The address of the function or variable `name`, if the library has it.
    pub fn symbol(&self, name: &str) -> Option<NonNull<c_void>> {
        // SAFETY: any symbol's address can be read as a raw pointer.
        let symbol = unsafe { self.0.get::<*mut c_void>(name) };
        NonNull::new(*symbol.ok()?)
    }
}

/// Opens the first of `names` that loads, as [`DriverLibrary::open`] does.
///
/// # Safety
/// Each name is that of a library whose constructors are sound.
#[deprecated(note = "use `DriverLibrary::open`, which does not tie a plugin to one libloading")]
pub unsafe fn open_library(
    backend: Backend,
    names: &[impl AsRef<OsStr>],
    remedy: &str,
) -> Result<libloading::Library, Unavailable> {
    // SAFETY: the caller's promise.
    unsafe { open_first(backend, names, remedy) }.map(Into::into)
}

/// # Safety
/// Each name is that of a library whose constructors are sound.
unsafe fn open_first(
    backend: Backend,
    names: &[impl AsRef<OsStr>],
    remedy: &str,
) -> Result<Library, Unavailable> {
    let mut failures: Vec<String> = Vec::new();
    for name in names {
        let flags = RTLD_LAZY | RTLD_LOCAL | libc::RTLD_NODELETE;
        // SAFETY: the caller vouches for the library's constructors.
        match unsafe { Library::open(Some(name.as_ref()), flags) } {
            Ok(library) => return Ok(library),
            // The dynamic loader's message is the source of libloading's error.
            Err(error) => failures.push(
                std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string),
            ),
        }
    }
    let details = format!("{}; {remedy}", failures.join("; "));
    Err(Unavailable::new(
        backend,
        UnavailableCause::NoDriver,
        details,
    ))
}

/// A device node in `folder`, with a name that starts with `prefix`, that this user may not open.
pub fn denied_device_node(folder: impl AsRef<Path>, prefix: &str) -> Option<PathBuf> {
    let is_denied = |path: &PathBuf| {
        let opened = File::options().read(true).write(true).open(path);
        opened.is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
    };
    fs::read_dir(folder)
        .ok()?
        .flatten()
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
        .map(|entry| entry.path())
        .find(is_denied)
}
