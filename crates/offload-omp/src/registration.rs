//! The functions that a program or shared library calls when it is loaded, and when it ends.

use crate::device::Device;
use crate::library::{self, RawDescriptor};
use crate::{check, devices, exit, report, source};
use plugin_core::support::catch_panic;
use std::sync::atomic::{AtomicBool, Ordering};

/// Registers the exit handler that runs after those of every library with device code.
fn prepare_for_exit() {
    extern "C" fn at_exit() {
        // The list of a forked child would be its parent's.
        if !devices::numbered().any(Device::is_inherited) {
            _ = catch_panic("the report at exit", check::report);
        }
        exit::run_deferred_handlers();
    }
    static IS_PREPARED: AtomicBool = AtomicBool::new(false);
    if !IS_PREPARED.swap(true, Ordering::Relaxed) {
        // SAFETY: the handler does not unwind, and this library is never unloaded.
        unsafe { libc::atexit(at_exit) };
    }
}

/// # Safety
/// `descriptor` is null or as a linker writes it. All that it points to is constant until it is unregistered.
#[unsafe(no_mangle)]
unsafe extern "C" fn __tgt_register_lib(descriptor: Option<&RawDescriptor>) {
    prepare_for_exit();
    report::or_fatal("__tgt_register_lib", || {
        // SAFETY: the caller's promise.
        descriptor.map_or(Ok(()), |it| unsafe { library::register(it) })
    });
}

#[unsafe(no_mangle)]
extern "C" fn __tgt_unregister_lib(descriptor: *const RawDescriptor) {
    let unregister = || {
        // This fails only in a forked child, whose devices are its parent's to clean up.
        let Ok(Some(library)) = library::unregister(descriptor) else {
            return Ok(());
        };
        source::forget_origins();
        if exit::has_begun() {
            devices::numbered().for_each(|device| device.finish(|it| std::ptr::eq(it, &*library)));
            return Ok(());
        }
        devices::numbered().try_for_each(|device| device.unload_closed())
    };
    report::attempt("__tgt_unregister_lib", unregister).unwrap_or_else(report::error);
}

/// Compilers before LLVM 19 call this. Later ones put the requirements into the table of entries.
#[unsafe(no_mangle)]
extern "C" fn __tgt_register_requires(bits: i64) {
    /// The bit with which they say that there is no requirement.
    const NONE: i64 = 1;
    if bits & !NONE != 0 {
        report::warn(format_args!(
            "the requirements {bits:#x} of `#pragma omp requires` are ignored, since they come from a compiler before LLVM 19; rebuild the program with a later one"
        ));
    }
}

/// Everything starts at its first use, so this has little to do.
#[unsafe(no_mangle)]
extern "C" fn __tgt_rtl_init() {
    prepare_for_exit();
}

/// Devices and their numbers last as long as the process.
#[unsafe(no_mangle)]
extern "C" fn __tgt_rtl_deinit() {}

#[unsafe(no_mangle)]
extern "C" fn __tgt_init_all_rtls() {
    devices::offer_all();
}
