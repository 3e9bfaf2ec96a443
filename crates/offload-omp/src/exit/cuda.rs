//! Putting off the exit handler of NVIDIA's driver, after which that driver refuses every call.
//!
//! `cuInit` registers it. LLVM's library calls that before `main`, so a program's static destructors
//! can still use the GPU. We call it later, and get the same order by taking the handlers that it
//! registers and running them when the program's own have run.

use super::Handler;
use super::import::Import;
use offload_engine::PerProcess;
use offload_support::sync::Mutex;
use std::ffi::{c_int, c_void};

/// Each handler with its argument, in the order of their registration.
fn deferred() -> &'static Mutex<Vec<(Handler, usize)>> {
    static DEFERRED: PerProcess<Mutex<Vec<(Handler, usize)>>> = PerProcess::new();
    DEFERRED.get_or_init(Mutex::default)
}

/// Runs `start`, and defers the exit handlers that the driver registers meanwhile. It registers none
/// if another library has started it.
pub fn defer_cuda_handlers<T>(start: impl FnOnce() -> T) -> T {
    extern "C" fn defer(handler: Handler, argument: *mut c_void, _library: *mut c_void) -> c_int {
        deferred()
            .lock()
            .push((handler, argument.expose_provenance()));
        0
    }
    // SAFETY: the name is that of NVIDIA's driver, which the back end is about to load anyway.
    let Some(import) = (unsafe { Import::find(c"libcuda.so.1", c"__cxa_atexit") }) else {
        return start();
    };
    // SAFETY: `defer` has the type of `__cxa_atexit`.
    let original = unsafe { import.replace(defer as *const () as usize) };
    let started = start();
    if let Some(original) = original {
        // SAFETY: it is what was there before.
        unsafe { import.replace(original) };
    }
    started
}

/// Whether NVIDIA's driver works until the [end](super::end).
pub fn has_deferred_handlers() -> bool {
    !deferred().lock().is_empty()
}

pub(super) fn run_deferred_handlers() {
    let handlers = std::mem::take(&mut *deferred().lock());
    for (handler, argument) in handlers.into_iter().rev() {
        // SAFETY: the driver has asked for this call at exit, and is never unloaded.
        unsafe { handler(std::ptr::with_exposed_provenance_mut(argument)) };
    }
}
