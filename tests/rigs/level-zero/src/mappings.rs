//! The application's own memory, which the driver has mapped or imported.

use crate::tables::answer;
use crate::{Status, devices, flaws, require};
use level_zero_sys::*;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ops::Range;

const INVALID: ze_result_t = ZE_RESULT_ERROR_INVALID_ARGUMENT;

/// The end of each imported range, by its start.
static IMPORTS: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());
/// Freed mappings that the driver will give out as host allocations.
static CACHED: Mutex<Vec<Range<usize>>> = Mutex::new(Vec::new());

pub fn import_count() -> usize {
    IMPORTS.lock().len()
}

pub fn is_imported(address: usize) -> bool {
    let imports = IMPORTS.lock();
    (imports.range(..=address).next_back()).is_some_and(|(_, end)| address < *end)
}

pub fn cache(mapping: Range<usize>) {
    CACHED.lock().push(mapping);
}

/// A freed mapping that an allocation of `bytes` would fill by at least a half.
pub fn take_cached(bytes: usize) -> Option<Range<usize>> {
    let mut cached = CACHED.lock();
    let fits = |mapping: &Range<usize>| (bytes..=2 * bytes).contains(&mapping.len());
    let index = cached.iter().position(fits)?;
    Some(cached.swap_remove(index))
}

/// Checks work of `device` on a range, given the mappings that hold its first and its last byte.
pub fn check_use(device: ze_device_handle_t, [first, last]: [Option<Range<usize>>; 2]) -> Status {
    require(
        first == last || !flaws::copies_overrun_mappings(),
        INVALID,
        "a range lies only partly in a mapping",
    )?;
    require(
        first.is_none() || devices::card_of(device) == 0,
        INVALID,
        "a mapping serves only the first card",
    )
}

pub unsafe extern "C" fn import(
    _: ze_driver_handle_t,
    address: *mut c_void,
    bytes: usize,
) -> ze_result_t {
    let (start, end) = (address as usize, address as usize + bytes);
    let mut imports = IMPORTS.lock();
    let is_free = imports
        .range(..end)
        .next_back()
        .is_none_or(|(_, other)| *other <= start);
    let checked = require(
        is_free,
        ZE_RESULT_ERROR_OVERLAPPING_REGIONS,
        "a byte is imported twice",
    );
    // Intel's driver would take it, and then copy the wrong bytes.
    let is_short = u32::try_from(bytes).is_ok();
    let checked = checked.and(require(
        is_short,
        INVALID,
        "an import's offsets need over 32 bits",
    ));
    answer(checked.map(|()| _ = imports.insert(start, end)))
}

pub unsafe extern "C" fn release(_: ze_driver_handle_t, address: *mut c_void) -> ze_result_t {
    let is_known = IMPORTS.lock().remove(&(address as usize)).is_some();
    answer(require(is_known, INVALID, "no import starts there"))
}
