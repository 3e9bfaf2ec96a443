//! What particular builds of Intel's driver do wrong, as its source shows.

use crate::SETTINGS;

/// From 23.09 to 24.13, a reset gives away a command buffer that the list goes on using.
pub fn reset_damages_a_list() -> bool {
    (25_812..29_377).contains(&SETTINGS.build)
}

/// Before 23.30, only a wait of half a second finds that the GPU has hung.
pub fn lacks_device_status() -> bool {
    SETTINGS.build < 26_918
}

/// Before 23.52, a copy takes imported memory for ordinary memory.
pub fn copies_ignore_imports() -> bool {
    SETTINGS.build < 28_202
}

/// Before 25.27, a list keeps the patterns of its fills until it is destroyed.
pub fn keeps_fill_patterns() -> bool {
    SETTINGS.build < 34_303
}

/// Before 25.44, a list repeats every prefetch that it has had for each later command.
pub fn repeats_prefetches() -> bool {
    SETTINGS.build < 36_015
}

/// From 26.09, a copy that begins or ends in a mapping is taken to lie wholly in it.
pub fn copies_overrun_mappings() -> bool {
    SETTINGS.build >= 37_435
}

/// Up to 26.31, a freed mapping goes into the cache of host allocations that newer GPUs have.
pub fn reuses_freed_mappings() -> bool {
    SETTINGS.is_xe2 && SETTINGS.build <= 39_395
}
