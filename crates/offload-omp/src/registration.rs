//! The functions that a program or shared library calls when it is loaded, and when it ends.

use crate::device::Device;
use crate::library::{self, RawDescriptor};
use crate::{check, devices, exit, region, report, source};
use plugin_core::support::catch_panic;

/// Whether this process has copies of another's state, about which it must do nothing.
fn is_forked() -> bool {
    devices::numbered().any(Device::is_inherited)
}

/// The loader calls this after the program's exit handlers, and after the destructors of every
/// library that uses this one.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_END: extern "C" fn() = at_end;

extern "C" fn at_end() {
    _ = catch_panic("the end of the process", || {
        devices::numbered().for_each(|device| device.finish(|_| true));
        if !is_forked() {
            check::report();
        }
        exit::end();
    });
}

/// # Safety
/// `descriptor` is null or as a linker writes it. All that it points to is constant until it is unregistered.
#[unsafe(no_mangle)]
unsafe extern "C" fn __tgt_register_lib(descriptor: Option<&RawDescriptor>) {
    report::or_fatal("__tgt_register_lib", || {
        // With `OMP_PROC_BIND`, libomp is about to bind this thread to one core.
        offload_engine::remember_cores();
        // SAFETY: the caller's promise.
        descriptor.map_or(Ok(()), |it| unsafe { library::register(it) })
    });
}

#[unsafe(no_mangle)]
extern "C" fn __tgt_unregister_lib(descriptor: *const RawDescriptor) {
    let unregister = || {
        // This fails only in a forked child, whose devices are its parent's to clean up.
        if library::unregister(descriptor).is_err() {
            return Ok(());
        }
        source::forget_origins();
        if exit::has_begun() {
            if !is_forked() && !library::registered()?.iter().any(|it| it.has_images()) {
                region::end_tasks();
            }
            devices::numbered().for_each(|device| device.finish(|it| !it.is_registered()));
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

/// Everything starts at its first use, so this has nothing to do.
#[unsafe(no_mangle)]
extern "C" fn __tgt_rtl_init() {}

/// Devices and their numbers last as long as the process.
#[unsafe(no_mangle)]
extern "C" fn __tgt_rtl_deinit() {}

#[unsafe(no_mangle)]
extern "C" fn __tgt_init_all_rtls() {
    devices::offer_all();
}
