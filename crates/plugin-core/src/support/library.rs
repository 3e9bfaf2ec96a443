//! Finding a driver, and telling apart the reasons for its absence.

use crate::backend::{Backend, Unavailable, UnavailableCause};
use libloading::os::unix::{Library, RTLD_LAZY, RTLD_LOCAL};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// Opens the first of `names` that loads. It is never unmapped, since drivers leave threads and
/// exit handlers behind. `remedy` says what to install.
///
/// # Safety
/// Each name is that of a library whose constructors are sound.
pub unsafe fn open_library(
    backend: Backend,
    names: &[impl AsRef<OsStr>],
    remedy: &str,
) -> Result<libloading::Library, Unavailable> {
    let mut failures: Vec<String> = Vec::new();
    for name in names {
        let flags = RTLD_LAZY | RTLD_LOCAL | libc::RTLD_NODELETE;
        // SAFETY: the caller vouches for the library's constructors.
        match unsafe { Library::open(Some(name.as_ref()), flags) } {
            Ok(library) => return Ok(library.into()),
            // The loader's own words are in the source.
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
