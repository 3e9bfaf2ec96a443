//! Whether LLVM 23 built the program, for the two calls that changed with it and carry no version.

use offload_support::loader::file_holding;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

/// LLVM 22 and earlier pass a region's arguments in versions below this.
const FIRST_VERSION_OF_23: u32 = 4;

/// The version of the latest region's arguments, or 0 before the first.
static LAUNCH_VERSION: AtomicU32 = AtomicU32::new(0);

#[inline]
pub fn note_launch(version: u32) {
    if LAUNCH_VERSION.load(Ordering::Relaxed) != version {
        LAUNCH_VERSION.store(version, Ordering::Relaxed);
    }
}

/// A launch tells for certain. Before the first, the name under which this library was loaded does.
pub fn is_llvm_23() -> bool {
    static IS_LOADED_AS_23: LazyLock<bool> = LazyLock::new(|| {
        // SAFETY: the address lies in this library, which is never unloaded.
        let path = unsafe { file_holding((&raw const LAUNCH_VERSION).addr()) };
        path.is_some_and(|it| it.to_bytes().ends_with(b".so.23.1"))
    });
    match LAUNCH_VERSION.load(Ordering::Relaxed) {
        0 => *IS_LOADED_AS_23,
        version => version >= FIRST_VERSION_OF_23,
    }
}
