//! What particular releases of Intel's driver do wrong.
//!
//! A release such as 24.17.29377 tells only its last part, the build, which grows from one release to
//! the next. A driver that was compiled without one reports 0, and is taken to have every flaw.

use level_zero_sys::make_version;

/// Intel's driver reports its build as the distance from this number.
const FIRST_VERSION: u32 = 0x0103_0000;

#[derive(Clone, Copy, Debug)]
pub struct Flaws {
    /// Resetting an immediate list gives away a command buffer that the list goes on using.
    pub reset_damages_lists: bool,
    /// A copy takes imported memory for ordinary memory, which the CPU copies while the caller waits.
    pub copies_ignore_imports: bool,
    /// A list keeps an allocation for each fill with a pattern of several bytes, until it is destroyed.
    pub keeps_fill_patterns: bool,
    /// A list keeps every prefetch, and repeats them all for each later command.
    pub keeps_prefetches: bool,
    /// From Xe2 on, a freed mapping of the program's memory can come back as a host allocation.
    pub reuses_mappings: bool,
}

impl Flaws {
    pub fn of(api_version: u32, driver_version: u32) -> Self {
        let build = driver_version.saturating_sub(FIRST_VERSION);
        // Release 24.39 was the first of API 1.6.
        let is_early = api_version < make_version(1, 6);
        Self {
            // Releases 23.09 to 24.13.
            reset_damages_lists: is_early && (build == 0 || (25_594..29_377).contains(&build)),
            // Mended in 23.52.
            copies_ignore_imports: is_early && build < 28_202,
            // Mended in 25.27.
            keeps_fill_patterns: build < 34_303,
            // Mended in 25.44.
            keeps_prefetches: build < 36_015,
            // Mended in August 2026, soon after 26.31, which is build 39395.
            reuses_mappings: build < 40_000,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_driver_without_a_build_has_the_flaws_that_its_api_allows() {
        let flaws = |minor: u32| {
            let flaws = Flaws::of(make_version(1, minor), FIRST_VERSION);
            [
                flaws.reset_damages_lists,
                flaws.copies_ignore_imports,
                flaws.keeps_fill_patterns,
                flaws.keeps_prefetches,
                flaws.reuses_mappings,
            ]
        };
        assert_eq!(flaws(3), [true; 5]);
        assert_eq!(flaws(14), [false, false, true, true, true]);
    }
}
