//! What the host has.

use std::sync::atomic::{AtomicU64, Ordering};

/// Returns `answer`, which `ask` fills in if it is still 0.
///
/// Several threads may ask at once. A `OnceLock` would make them wait for the first, and a child
/// that was forked meanwhile would wait for ever.
fn remembered(answer: &AtomicU64, ask: impl FnOnce() -> u64) -> u64 {
    if answer.load(Ordering::Relaxed) == 0 {
        // The first answer stays, so that every caller gets the same one.
        _ = answer.compare_exchange(0, ask(), Ordering::Relaxed, Ordering::Relaxed);
    }
    answer.load(Ordering::Relaxed)
}

/// The cores that this process may use.
pub fn available_cores() -> usize {
    static CORES: AtomicU64 = AtomicU64::new(0);
    let ask = || std::thread::available_parallelism().map_or(1, usize::from) as u64;
    remembered(&CORES, ask) as usize
}

/// The machine's physical memory.
pub fn host_memory_bytes() -> u64 {
    static BYTES: AtomicU64 = AtomicU64::new(0);
    // SAFETY: `sysconf` only answers. Its -1 for "unknown" becomes no limit.
    let ask = |name| unsafe { libc::sysconf(name) }.cast_unsigned();
    remembered(&BYTES, || {
        ask(libc::_SC_PHYS_PAGES).saturating_mul(ask(libc::_SC_PAGESIZE))
    })
}
