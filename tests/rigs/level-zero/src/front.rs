//! The application's side of the real loader. Every call passes through unchanged, but:
//!
//! - the validation layer refuses calls in silence, so a refusal is reported here;
//! - its handle tables have no lock, so one thread at a time is let in;
//! - a test can count calls, and make one fail.

use crate::{controls, object, tables};
use level_zero_sys::*;
use parking_lot::{Mutex, MutexGuard};
use std::cell::Cell;
use std::ffi::{c_char, c_void};
use std::mem::ManuallyDrop;
use std::sync::LazyLock;

static LOADER: LazyLock<Api> = LazyLock::new(|| {
    let path = std::env::var_os("ZE_RIG_LOADER").expect("ZE_RIG_LOADER names the real loader");
    // SAFETY: the rig's setup names a Level Zero loader.
    unsafe { Api::load(libloading::Library::new(path).expect("the real loader opens")) }
        .expect("the real loader has every required function")
});

static LAYERS: Mutex<()> = Mutex::new(());

thread_local! {
    // Neither has a destructor, so that calls from exit handlers still work.
    static TURN: Cell<Option<ManuallyDrop<MutexGuard<'static, ()>>>> = const { Cell::new(None) };
    pub static REACHED_DRIVER: Cell<bool> = const { Cell::new(false) };
}

fn enter_layers() {
    TURN.set(Some(ManuallyDrop::new(LAYERS.lock())));
}

/// Whether this thread was in them.
fn leave_layers() -> bool {
    TURN.take().map(ManuallyDrop::into_inner).is_some()
}

/// Lets other threads call while the driver does something slow.
pub fn blocking<T>(work: impl FnOnce() -> T) -> T {
    let was_inside = leave_layers();
    let result = work();
    if was_inside {
        enter_layers();
    }
    result
}

fn pass(name: &'static str, call: impl FnOnce() -> ze_result_t) -> ze_result_t {
    let failure = controls::count(name);
    // A call that releases something still does so, or no job could end without a leak.
    let releases = name.ends_with("Destroy") || name == "zeMemFree";
    if let Some(status) = failure.filter(|_| !releases) {
        return status;
    }
    enter_layers();
    REACHED_DRIVER.set(false);
    let status = call();
    leave_layers();
    let is_loaders_answer = matches!(
        status,
        ZE_RESULT_SUCCESS | ZE_RESULT_ERROR_UNINITIALIZED | ZE_RESULT_ERROR_UNSUPPORTED_FEATURE
    );
    if !is_loaders_answer && !REACHED_DRIVER.get() {
        object(format_args!(
            "the validation layer refused {name} with {status}"
        ));
    }
    failure.unwrap_or(status)
}

/// The layer never learns of a failed build's log, and takes it for stale. The driver checks it instead.
fn is_untracked_log(name: &str) -> bool {
    name.starts_with("zeModuleBuildLog") && !REACHED_DRIVER.get()
}

macro_rules! exports {
    (
        required { $(fn $name:ident($($parameter:ident: $type:ty),*);)* }
        optional { $(fn $newer:ident($($newer_parameter:ident: $newer_type:ty),*);)* }
    ) => {
        $(
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name($($parameter: $type),*) -> ze_result_t {
                pass(stringify!($name), || match (LOADER.$name)($($parameter),*) {
                    _ if is_untracked_log(stringify!($name)) => tables::$name($($parameter),*),
                    status => status,
                })
            }
        )*
        $(
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $newer($($newer_parameter: $newer_type),*) -> ze_result_t {
                let Some(function) = LOADER.$newer else {
                    return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
                };
                pass(stringify!($newer), || function($($newer_parameter),*))
            }
        )*
    };
}

functions!(exports);
