//! The destinations of host-to-host copies that still wait in a GPU's queue.
//!
//! An upload on CUDA reads ordinary memory at once. It must wait its turn if an earlier copy has yet
//! to write that memory.

use offload_engine::Region;
use offload_support::sync::Mutex;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The oldest comes first, and is usually the next to end.
static RANGES: Mutex<VecDeque<Range<usize>>> = Mutex::new(VecDeque::new());
/// The length of the list, so that an upload takes no lock while it is empty.
static COUNT: AtomicUsize = AtomicUsize::new(0);

/// A range of host addresses, which is on the list until this is dropped.
pub struct Unwritten(Range<usize>);

impl Unwritten {
    pub fn new(range: Range<usize>) -> Self {
        RANGES.lock().push_back(range.clone());
        COUNT.fetch_add(1, Ordering::Relaxed);
        Self(range)
    }

    /// Whether a copy has yet to write any part of `region`.
    #[inline]
    pub fn touches(region: &Region<'_>) -> bool {
        let is_listed = |start: usize| {
            let end = start + region.bytes();
            (RANGES.lock().iter()).any(|range| range.start < end && start < range.end)
        };
        COUNT.load(Ordering::Acquire) > 0 && region.host_address().is_some_and(is_listed)
    }
}

impl Drop for Unwritten {
    fn drop(&mut self) {
        let mut ranges = RANGES.lock();
        if let Some(index) = ranges.iter().position(|range| *range == self.0) {
            ranges.remove(index);
        }
        COUNT.fetch_sub(1, Ordering::Release);
    }
}
