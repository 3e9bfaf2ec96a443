//! The `omp_target_*` and `llvm_omp_target_*` routines, which programs call themselves.
//!
//! All share one contract: their arguments are as OpenMP specifies. A failure is printed with its
//! cause, and the routine then returns as OpenMP says that a failed one does.

mod allocation;
mod copy;
mod presence;
mod transfer;

use crate::abi::{FAILURE, SUCCESS};
use crate::device::Device;
use crate::{devices, report};
use offload_engine::BadRange;
use plugin_core::{Error, Result, error};

/// Does the `work` of `routine`. If that fails, it says why and returns `failed`.
#[inline]
fn answer<T>(routine: &str, failed: T, work: impl FnOnce() -> Result<T>) -> T {
    report::attempt(routine, work).unwrap_or_else(|error| {
        report::error(format_args!("{routine}: {error}"));
        failed
    })
}

/// Like [`answer`], for a routine that returns only a status.
#[inline]
fn status(routine: &str, work: impl FnOnce() -> Result<()>) -> i32 {
    answer(routine, FAILURE, || work().map(|()| SUCCESS))
}

/// The device that a routine is given, or `None` for the host.
#[inline]
fn device(number: i32) -> Result<Option<&'static Device>> {
    devices::resolve(number.into())
}

/// Fails if the `parameter` is null.
#[inline]
fn not_null(parameter: &str, address: usize) -> Result<usize> {
    match address {
        0 => Err(error!(InvalidArgument, "{parameter} is null")),
        _ => Ok(address),
    }
}

/// Explains why the `bytes` at `start`, which the `parameter` leads to, cannot be used.
#[cold]
fn bad_range(why: BadRange<()>, parameter: &str, start: usize, bytes: usize) -> Error {
    let why = match why {
        BadRange::Wraps => "they pass the end of the address space; a size may be negative".into(),
        BadRange::Freed => {
            "they touch memory that has been freed; free it after its last use".into()
        }
        BadRange::OutOfBounds(found) => format!(
            "they leave the allocation of {} bytes at {:#x}; check the offsets and sizes",
            found.memory.bytes(),
            found.base
        ),
    };
    error!(
        InvalidArgument,
        "{parameter} names {bytes} bytes at {start:#x}, but {why}"
    )
}
