//! What a test can ask of the rig.

use crate::Status;
use level_zero_sys::{ZE_RESULT_ERROR_DEVICE_LOST, ze_result_t};
use parking_lot::{Mutex, RwLock};
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

struct Calls {
    counts: BTreeMap<&'static str, u64>,
    /// The function to fail, the calls of it to let pass first, and the status.
    planned: Option<(String, u64, ze_result_t)>,
}

static CALLS: Mutex<Calls> = Mutex::new(Calls {
    counts: BTreeMap::new(),
    planned: None,
});

/// Work runs under the read lock, so none does once this is set.
pub static IS_LOST: RwLock<bool> = RwLock::new(false);

pub fn is_lost() -> bool {
    *IS_LOST.read()
}

/// The kernel driver has ended all work, and Intel's driver does not know that yet.
static HAS_HUNG: AtomicBool = AtomicBool::new(false);

pub fn has_hung() -> bool {
    HAS_HUNG.load(Ordering::Acquire)
}

/// Asks the kernel driver whether it has ended the work, as only some calls do.
pub fn look_for_hang() -> Status {
    if has_hung() {
        *IS_LOST.write() = true;
    }
    match is_lost() {
        true => Err(ZE_RESULT_ERROR_DEVICE_LOST),
        false => Ok(()),
    }
}

/// How many patterns of fills the lists hold.
pub static KEPT_PATTERNS: AtomicUsize = AtomicUsize::new(0);

/// Counts something that the driver did within a call. A test asks for it as for a function's calls.
pub fn note(what: &'static str) {
    *CALLS.lock().counts.entry(what).or_default() += 1;
}

/// Counts a call, and returns the status with which it is to fail.
pub fn count(name: &'static str) -> Option<ze_result_t> {
    let mut calls = CALLS.lock();
    *calls.counts.entry(name).or_default() += 1;
    let (_, skip, status) = calls.planned.as_mut().filter(|plan| plan.0 == name)?;
    if *skip > 0 {
        *skip -= 1;
        return None;
    }
    let status = *status;
    calls.planned = None;
    drop(calls);
    if status == ZE_RESULT_ERROR_DEVICE_LOST {
        *IS_LOST.write() = true;
    }
    Some(status)
}

/// How often the application has called `function`.
#[unsafe(no_mangle)]
unsafe extern "C" fn rig_calls(function: *const c_char) -> u64 {
    let name = CStr::from_ptr(function).to_string_lossy();
    CALLS.lock().counts.get(&*name).copied().unwrap_or(0)
}

/// Makes one call of `function` fail, after `skip` that succeed. `DEVICE_LOST` also stops all work.
#[unsafe(no_mangle)]
unsafe extern "C" fn rig_fail(function: *const c_char, skip: u64, status: ze_result_t) {
    let name = CStr::from_ptr(function).to_string_lossy().into_owned();
    CALLS.lock().planned = Some((name, skip, status));
}

/// Whether the planned failure has come about.
#[unsafe(no_mangle)]
extern "C" fn rig_has_failed() -> bool {
    CALLS.lock().planned.is_none()
}

/// Stops all work that has not begun, as a reset of the GPU does. No call fails by itself.
#[unsafe(no_mangle)]
extern "C" fn rig_hang() {
    HAS_HUNG.store(true, Ordering::Release);
}

#[unsafe(no_mangle)]
extern "C" fn rig_kept_patterns() -> usize {
    KEPT_PATTERNS.load(Ordering::Relaxed)
}

/// Mends the devices, and forgets a planned failure.
#[unsafe(no_mangle)]
extern "C" fn rig_recover() {
    CALLS.lock().planned = None;
    HAS_HUNG.store(false, Ordering::Release);
    *IS_LOST.write() = false;
}

/// The objects, allocations and registrations that the application holds.
#[unsafe(no_mangle)]
extern "C" fn rig_live() -> usize {
    crate::objects::count() + crate::memory::count() + crate::mappings::import_count()
}
