//! The back end under Intel's loader and validation layer, on a driver that computes results.

// Every launch here is of our own kernels, within the buffers that they are given.
#![allow(clippy::undocumented_unsafe_blocks)]

mod alarms;
mod commands;
mod discovery;
mod faults;
mod headers;
mod images;
mod plugin;
mod work;

const OLD_DRIVER: &[(&str, &str)] = &[("ZE_RIG_OLD", "1")];

/// A file that cannot load hides any loader that the machine has.
fn folder_with_broken_loader() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(level_zero_sys::LOADER), "").unwrap();
    folder
}
