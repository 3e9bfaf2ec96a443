//! Contexts on x86-64.

use super::Context;
use std::arch::naked_asm;

pub const IS_SUPPORTED: bool = true;
/// rbx, rbp and r12 to r15.
pub const PRESERVED: usize = 6;

/// Switches contexts. It ends in a jump, because the processor predicts that a `ret` leads back to
/// this call, whereas the next work-item goes on from the barrier before it.
///
/// # Safety
/// As for [`super::switch`].
#[unsafe(naked)]
pub unsafe extern "C" fn switch(from: *mut Context, to: *const Context) {
    naked_asm!(
        "pop rax",
        "mov [rdi + 8], rax",
        "mov [rdi], rsp",
        "mov [rdi + 16], rbx",
        "mov [rdi + 24], rbp",
        "mov [rdi + 32], r12",
        "mov [rdi + 40], r13",
        "mov [rdi + 48], r14",
        "mov [rdi + 56], r15",
        "mov rsp, [rsi]",
        "mov rbx, [rsi + 16]",
        "mov rbp, [rsi + 24]",
        "mov r12, [rsi + 32]",
        "mov r13, [rsi + 40]",
        "mov r14, [rsi + 48]",
        "mov r15, [rsi + 56]",
        "jmp [rsi + 8]",
    )
}

/// Enters a new context's `Main`, with a null return address at which backtraces end.
///
/// # Safety
/// Only [`switch`] comes here, with `to` still in its register.
#[unsafe(naked)]
pub unsafe extern "C" fn start() -> ! {
    naked_asm!("mov rdi, rsi", "push 0", "jmp rbx")
}
