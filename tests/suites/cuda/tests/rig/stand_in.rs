//! The stand-in's controls, which `tests/rigs/cuda/src/control.rs` describes.

use anyhow::Result;
use libloading::{Library, Symbol};
use std::ffi::{CString, c_char};
use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

// SAFETY: the stand-in has no constructors.
static LIBRARY: LazyLock<Library> =
    LazyLock::new(|| unsafe { Library::new("libcuda.so.1") }.unwrap());

pub fn count(what: &str) -> u64 {
    let what = CString::new(what).unwrap();
    // SAFETY: this is its type, and it gets a C string.
    unsafe {
        let count: Symbol<unsafe extern "C" fn(*const c_char) -> u64> =
            LIBRARY.get("cuda_rig_count").unwrap();
        count(what.as_ptr())
    }
}

/// How many calls of each of the `names` `action` makes. A name stands for all that start with it.
pub fn calls_in<const N: usize>(
    names: [&str; N],
    action: impl FnOnce() -> Result<()>,
) -> Result<[u64; N]> {
    let before = names.map(count);
    action()?;
    Ok(std::array::from_fn(|index| {
        count(names[index]) - before[index]
    }))
}

pub fn fail(nth: u64, status: u32) {
    // SAFETY: this is its type.
    let fail: Symbol<extern "C" fn(u64, u32)> = unsafe { LIBRARY.get("cuda_rig_fail") }.unwrap();
    fail(nth, status);
}

/// Whether a count falls to `most`, once clean-up on other threads has had its time.
pub fn falls_to(what: &str, most: u64) -> bool {
    eventually(|| count(what) <= most)
}

/// Whether `holds` comes true within 20 seconds.
pub fn eventually(holds: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !holds() && start.elapsed() < Duration::from_secs(20) {
        std::thread::sleep(Duration::from_micros(200));
    }
    holds()
}

pub fn configure(process: &mut Command, settings: &[(&str, &str)]) -> Result<()> {
    process.envs(
        settings
            .iter()
            .map(|(name, value)| (format!("CUDA_RIG_{name}"), value)),
    );
    Ok(())
}
