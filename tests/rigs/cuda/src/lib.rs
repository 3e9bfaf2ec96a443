//! A stand-in `libcuda.so.1`: two sm_90 GPUs whose streams are threads and whose kernels are
//! interpreted PTX. It declares the driver's types by itself, so that it also checks the plugin's.
//!
//! It is stricter than the driver. A dead handle, a wrong context, a range out of bounds or a wrong
//! argument size prints `CUDA MISUSE`, which fails the run. The host cannot touch device memory.
//! It is as awkward as the driver too: freeing waits for the device and lets no work be added meanwhile,
//! and callbacks run one at a time.
//!
//! | Variable | Meaning | Default |
//! |---|---|---|
//! | `CUDA_RIG_DEVICES` | GPUs, up to 2 | 2 |
//! | `CUDA_RIG_VERSION` | what `cuDriverGetVersion` says | 13000 |
//! | `CUDA_RIG_MEMORY_MIB` | each GPU's memory | 4096 |
//! | `CUDA_RIG_CONCURRENT_MANAGED` | 0 for a GPU like Jetson's | 1 |
//! | `CUDA_RIG_PAGEABLE` | 1 for a GPU whose kernels can use ordinary host memory | 0 |
//! | `CUDA_RIG_HOST_PAGE_TABLES` | 1 for a GPU like Grace Hopper's, whose copies read ordinary memory only when they run | 0 |
//! | `CUDA_RIG_MAPS_ELSEWHERE` | 1 for a GPU that sees registered memory at another address, as under WSL | 0 |
//! | `CUDA_RIG_FIRST_MAJOR` | the major compute capability that the first GPU states | 9 |
//! | `CUDA_RIG_SKEW` | bytes by which allocations miss their alignment | 0 |
//! | `CUDA_RIG_NEEDS_ROOM` | how the names of the calls start that run out of memory while half of a GPU's is in use | none |
//! | `CUDA_RIG_REFUSES` | the name of a call that is never supported | none |
//! | `CUDA_RIG_LAUNCH_MICROSECONDS` | how long a call that launches a kernel or a graph takes | 0 |
//! | `CUDA_RIG_ITEMS_WITH_RESOURCES` | the largest group that a launch finds resources for | any |
//! | `CUDA_RIG_FAIL_CALL` | the number, from 1, of the call that fails | none |
//! | `CUDA_RIG_FAIL_STATUS` | the status that it fails with | 999 |
//!
//! [`control`] has the functions with which a test counts and injects while it runs.

// The exported functions have the contracts of `cuda.h`, which is all that their `unsafe` rests on.
#![allow(non_snake_case, clippy::too_many_arguments)]

/// Exports driver functions. Each is counted, may be made to fail, and returns its body's status.
macro_rules! export {
    ($(fn $name:ident($($argument:ident: $type:ty),* $(,)?) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> $crate::status::Status {
            $crate::control::call(stringify!($name), || {
                $body;
                Ok(())
            })
        }
    )*};
}

/// Leaves the function with `$status` unless the caller kept the rule.
macro_rules! require {
    ($rule:expr, $status:ident, $($complaint:tt)+) => {
        if !$rule {
            return Err($crate::control::misuse($crate::status::$status, format!($($complaint)+)));
        }
    };
}

mod boxes;
pub mod control;
mod copies;
mod devices;
mod graphs;
mod ipc;
mod launch_attributes;
mod limits;
mod memory;
mod modules;
mod objects;
mod ptx;
mod status;
mod streams;
