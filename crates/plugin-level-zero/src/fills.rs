//! Fills.
//!
//! For a pattern of several bytes, Intel's driver makes an allocation that the list keeps. A recent
//! driver releases those when it is asked about the list and finds it idle, but not at an event.

use crate::device::Device;
use crate::list::{List, NO_EVENT};
use crate::status::Loader;
use offload_support::call;
use plugin_core::Result;
use std::ptr::null_mut;

/// The longest pattern. For a longer one, the driver's allocation would take a whole page.
const MAX_PATTERN_BYTES: usize = 64;
/// With this many patterns in a list, each further fill first asks whether the list is idle.
const MOST_KEPT_PATTERNS: u32 = 32;

pub fn can_fill(device: &Device, address: usize, bytes: usize, pattern_bytes: usize) -> bool {
    // The specification aligns a fill to its pattern. The driver stores words, and counts in 32 bits.
    let is_aligned = (address | bytes).is_multiple_of(pattern_bytes.max(4));
    pattern_bytes == 1
        || pattern_bytes.is_power_of_two()
            && pattern_bytes <= device.max_fill_pattern_bytes.min(MAX_PATTERN_BYTES)
            && is_aligned
            && u32::try_from(bytes).is_ok()
            && !device.gpu().driver.flaws.keeps_fill_patterns
}

/// Adds a fill to `list`.
///
/// # Safety
/// [`can_fill`] agreed, and the range stays valid until the fill has finished.
pub unsafe fn append(
    api: &Loader,
    list: &mut List,
    address: usize,
    bytes: usize,
    pattern: &[u8],
) -> Result<()> {
    let is_one_byte = pattern.iter().all(|byte| Some(byte) == pattern.first());
    let length = if is_one_byte { 1 } else { pattern.len() };
    if !is_one_byte {
        if list.kept_patterns >= MOST_KEPT_PATTERNS {
            list.is_idle(api)?;
        }
        list.kept_patterns = list.kept_patterns.saturating_add(1);
    }
    let (to, pattern) = (address as _, pattern.as_ptr().cast());
    // SAFETY: the list is live, the driver copies the pattern, and the caller vouches for the range.
    list.add(api, |list| unsafe {
        call!(
            api,
            zeCommandListAppendMemoryFill(
                list,
                to,
                pattern,
                length,
                bytes,
                NO_EVENT,
                0,
                null_mut()
            )
        )
    })
}
