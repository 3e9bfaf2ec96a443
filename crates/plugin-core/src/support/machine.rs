//! What the host has.

use std::sync::OnceLock;

/// The cores that this process may use.
pub fn available_cores() -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
}

/// The machine's physical memory.
pub fn host_memory_bytes() -> u64 {
    static BYTES: OnceLock<u64> = OnceLock::new();
    // SAFETY: `sysconf` only answers. Its -1 for "unknown" becomes no limit.
    let ask = |name| unsafe { libc::sysconf(name) }.cast_unsigned();
    *BYTES.get_or_init(|| ask(libc::_SC_PHYS_PAGES).saturating_mul(ask(libc::_SC_PAGESIZE)))
}
