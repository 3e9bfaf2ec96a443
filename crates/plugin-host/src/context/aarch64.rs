//! Contexts on AArch64.

use super::Context;
use std::arch::naked_asm;

pub const IS_SUPPORTED: bool = true;
/// x19 to x28, d8 to d15, and x29.
pub const PRESERVED: usize = 19;

/// Switches contexts. It ends in `ret`, because an image that was built with branch protection
/// allows no jump into the middle of a function.
///
/// # Safety
/// As for [`super::switch`].
#[unsafe(naked)]
pub unsafe extern "C" fn switch(from: *mut Context, to: *const Context) {
    naked_asm!(
        "mov x2, sp",
        "stp x2, x30, [x0]",
        "stp x19, x20, [x0, 16]",
        "stp x21, x22, [x0, 32]",
        "stp x23, x24, [x0, 48]",
        "stp x25, x26, [x0, 64]",
        "stp x27, x28, [x0, 80]",
        "stp d8, d9, [x0, 96]",
        "stp d10, d11, [x0, 112]",
        "stp d12, d13, [x0, 128]",
        "stp d14, d15, [x0, 144]",
        "str x29, [x0, 160]",
        "ldp x2, x30, [x1]",
        "ldp x19, x20, [x1, 16]",
        "ldp x21, x22, [x1, 32]",
        "ldp x23, x24, [x1, 48]",
        "ldp x25, x26, [x1, 64]",
        "ldp x27, x28, [x1, 80]",
        "ldp d8, d9, [x1, 96]",
        "ldp d10, d11, [x1, 112]",
        "ldp d12, d13, [x1, 128]",
        "ldp d14, d15, [x1, 144]",
        "ldr x29, [x1, 160]",
        "mov sp, x2",
        "ret",
    )
}

/// Enters a new context's `Main`, with a null return address at which backtraces end.
///
/// # Safety
/// Only [`switch`] comes here, with `to` still in its register.
#[unsafe(naked)]
pub unsafe extern "C" fn start() -> ! {
    naked_asm!("mov x0, x1", "mov x30, xzr", "mov x16, x19", "br x16")
}
