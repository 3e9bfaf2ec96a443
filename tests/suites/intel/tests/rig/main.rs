//! The back end under Intel's loader and validation layer, on a driver that computes results.

// Every launch here is of our own kernels, within the buffers that they are given.
#![allow(clippy::undocumented_unsafe_blocks)]

/// Defines a test for the current driver and one for the old.
macro_rules! on_both_drivers {
    ($($test:ident),*) => {$(
        mod $test {
            #[test]
            fn new_driver() {
                offload_suite_intel::isolated(&[], super::$test);
            }

            #[test]
            fn old_driver() {
                offload_suite_intel::isolated(crate::OLD_DRIVER, super::$test);
            }
        }
    )*};
}

mod alarms;
mod atomics;
mod commands;
mod discovery;
mod faults;
mod fills;
mod headers;
mod images;
mod lists;
mod plugin;
mod registration;
mod waits;
mod work;

const OLD_DRIVER: &[(&str, &str)] = &[("ZE_RIG_OLD", "1")];

/// A file that cannot load hides any loader that the machine has.
fn folder_with_broken_loader() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(level_zero_sys::LOADER), "").unwrap();
    folder
}
