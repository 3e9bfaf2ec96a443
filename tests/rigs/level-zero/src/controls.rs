//! What a test can ask of the rig.

use level_zero_sys::{ZE_RESULT_ERROR_DEVICE_LOST, ze_result_t};
use parking_lot::{Mutex, RwLock};
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};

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

/// Mends the devices, and forgets a planned failure.
#[unsafe(no_mangle)]
extern "C" fn rig_recover() {
    CALLS.lock().planned = None;
    *IS_LOST.write() = false;
}

/// The objects, allocations and registrations that the application holds.
#[unsafe(no_mangle)]
extern "C" fn rig_live() -> usize {
    crate::objects::count() + crate::memory::count()
}
