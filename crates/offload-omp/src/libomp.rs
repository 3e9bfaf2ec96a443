//! What we call of the host's OpenMP runtime.
//!
//! Its functions are looked up at run time, so that this library works beside any version of
//! libomp, and in a program that has none.

use std::ffi::c_void;
use std::sync::LazyLock;

/// Defines a static for each function, which is `None` if the process does not have that.
macro_rules! imports {
    ($($name:ident = $symbol:literal: fn($($parameter:ty),*) $(-> $result:ty)?;)*) => {$(
        pub static $name: LazyLock<Option<unsafe extern "C" fn($($parameter),*) $(-> $result)?>> =
            // SAFETY: the name is a C string, and libomp's function of that name has this type.
            LazyLock::new(|| unsafe {
                let address = libc::dlsym(libc::RTLD_DEFAULT, $symbol.as_ptr());
                std::mem::transmute::<
                    *mut c_void,
                    Option<unsafe extern "C" fn($($parameter),*) $(-> $result)?>,
                >(address)
            });
    )*};
}

/// A `kmp_depend_info`: one item of a `depend` clause. Only libomp reads it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Dependence([std::mem::MaybeUninit<usize>; 3]);

/// A `kmp_task_t`.
#[repr(C)]
pub struct Task {
    /// The room that libomp has allocated for the task's data.
    pub shared: *mut c_void,
    _others: [usize; 4],
}

type TaskCode = unsafe extern "C" fn(i32, *mut Task) -> i32;

imports! {
    ALLOCATE_TASK = c"__kmpc_omp_target_task_alloc": fn(*const c_void, i32, i32, usize, usize, TaskCode, i64) -> *mut Task;
    START_TASK = c"__kmpc_omp_task_with_deps": fn(*const c_void, i32, *mut Task, i32, *mut Dependence, i32, *const Dependence) -> i32;
    WAIT_FOR_TASKS = c"__kmpc_omp_wait_deps": fn(*const c_void, i32, i32, *mut Dependence, i32, *const Dependence);
    DEFAULT_DEVICE = c"omp_get_default_device": fn() -> i32;
    THREAD_NUMBER = c"__kmpc_global_thread_num": fn(*const c_void) -> i32;
    HAS_TASK_TEAM = c"__kmpc_omp_has_task_team": fn(i32) -> bool;
    TASK_HANDLE = c"__kmpc_omp_get_target_async_handle_ptr": fn(i32) -> *mut *mut c_void;
}

/// The device of a construct without a `device` clause.
#[inline]
pub fn default_device() -> i32 {
    // SAFETY: it may be called at any time.
    DEFAULT_DEVICE.map_or(0, |function| unsafe { function() })
}

/// libomp's number for the calling thread, which it registers if need be.
pub fn thread_number() -> Option<i32> {
    // SAFETY: it takes a null location.
    THREAD_NUMBER.map(|function| unsafe { function(std::ptr::null()) })
}

/// The place in the running task for a handle of its unfinished work, if libomp can run that task
/// again. It then calls `__tgt_target_nowait_query` until the place is null.
pub fn task_handle() -> Option<*mut *mut c_void> {
    // libomp looks for that function once, and misses it in a library that was opened privately.
    // SAFETY: a null path names the program, and the symbol's name is a C string.
    static IS_FOUND: LazyLock<bool> = LazyLock::new(|| unsafe {
        let program = libc::dlopen(std::ptr::null(), libc::RTLD_LAZY);
        !libc::dlsym(program, c"__tgt_target_nowait_query".as_ptr()).is_null()
    });
    // SAFETY: the functions take the calling thread's own number.
    unsafe {
        let thread = thread_number()?;
        let can_run_again = *IS_FOUND && thread >= 0 && (*HAS_TASK_TEAM)?(thread);
        let place = (*TASK_HANDLE).filter(|_| can_run_again)?(thread);
        (!place.is_null()).then_some(place)
    }
}
