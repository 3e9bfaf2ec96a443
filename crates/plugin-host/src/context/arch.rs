//! Any other architecture. Kernels that need fibers are refused there, so nothing is switched.

use super::Context;

pub const IS_SUPPORTED: bool = false;
pub const PRESERVED: usize = 1;

/// # Safety
/// As for [`super::switch`].
pub unsafe fn switch(_from: *mut Context, _to: *const Context) {
    start()
}

pub fn start() -> ! {
    unreachable!("a kernel that needs fibers was not refused")
}
