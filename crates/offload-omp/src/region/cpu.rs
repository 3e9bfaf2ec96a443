//! A region of a CPU image, which is an ordinary function that starts its own teams through libomp.

use offload_engine::{Program, Queue};
use plugin_core::Result;
use smallvec::SmallVec;
use std::sync::OnceLock;

/// From this version of the kernel arguments on, the function takes one array of pointers to them.
const FIRST_WITH_ARRAY: u32 = 5;
/// No processor here passes more arguments than this in registers.
const REGISTER_WORDS: usize = 8;

pub struct CpuFunction {
    address: usize,
    label: OnceLock<String>,
    _program: Program,
}

impl CpuFunction {
    /// The function `symbol` of `program`, which it keeps loaded.
    pub fn new(program: Program, symbol: &str) -> Result<Self> {
        Ok(Self {
            address: program.function_address(symbol)?,
            label: OnceLock::new(),
            _program: program,
        })
    }

    /// Gives it the name in the profile that `make` returns, unless it has been given one.
    #[inline]
    pub fn label_once(&self, make: impl FnOnce() -> String) {
        self.label.get_or_init(make);
    }

    /// Runs it on this thread, after the work of `queue`. `version` is that of the kernel arguments.
    ///
    /// # Safety
    /// `words` are its arguments, the dynamic pointer among them.
    pub unsafe fn call(&self, queue: &Queue, words: &[u64], version: u32) -> Result<()> {
        let address_of = |word: &u64| std::ptr::from_ref(word).expose_provenance() as u64;
        let label = self.label.get().map_or("a target region", String::as_str);
        // SAFETY: the caller's promise, and the program is loaded.
        queue.run_on_caller(label, || unsafe {
            if version < FIRST_WITH_ARRAY {
                return call(self.address, words);
            }
            let pointers = SmallVec::<[u64; 32]>::from_iter(words.iter().map(address_of));
            call(
                self.address,
                &[pointers.as_ptr().expose_provenance() as u64],
            );
        })
    }
}

/// # Safety
/// `function` follows C's convention, and takes `words` as integers or pointers.
unsafe fn call(function: usize, words: &[u64]) {
    // A function ignores further arguments. An even number of them keeps the stack aligned.
    let mut words = SmallVec::<[u64; 32]>::from_slice(words);
    words.resize(words.len().max(REGISTER_WORDS).next_multiple_of(2), 0);
    // SAFETY: the caller's promise, and the count is as it must be.
    unsafe { call_padded(function, words.as_ptr(), words.len()) }
}

/// Puts the first six words into registers and the others on the stack. The `.cfi` lines let
/// debuggers and profilers walk through its frame.
///
/// # Safety
/// As for [`call`]. `count` is even, and at least [`REGISTER_WORDS`].
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
unsafe extern "C" fn call_padded(function: usize, words: *const u64, count: usize) {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "2: push qword ptr [rsi + 8 * rdx - 8]",
        "dec rdx",
        "jnz 2b",
        "mov rax, rdi",
        "pop rdi",
        "pop rsi",
        "pop rdx",
        "pop rcx",
        "pop r8",
        "pop r9",
        "call rax",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}

/// The same with eight registers.
///
/// # Safety
/// As for [`call`]. `count` is even, and at least [`REGISTER_WORDS`].
#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
unsafe extern "C" fn call_padded(function: usize, words: *const u64, count: usize) {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, -16]!",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset x29, -16",
        ".cfi_offset x30, -8",
        "mov x29, sp",
        ".cfi_def_cfa_register x29",
        "add x9, x1, x2, lsl 3",
        "2: ldp x10, x11, [x9, -16]!",
        "stp x10, x11, [sp, -16]!",
        "cmp x9, x1",
        "b.ne 2b",
        "mov x16, x0",
        "ldp x0, x1, [sp], 16",
        "ldp x2, x3, [sp], 16",
        "ldp x4, x5, [sp], 16",
        "ldp x6, x7, [sp], 16",
        "blr x16",
        "mov sp, x29",
        "ldp x29, x30, [sp], 16",
        ".cfi_def_cfa sp, 0",
        "ret",
        ".cfi_endproc",
    )
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
unsafe fn call_padded(_function: usize, _words: *const u64, _count: usize) {
    crate::report::fatal("a CPU image runs only on x86-64 and AArch64; build the program for a GPU")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_arrive_in_order_in_registers_and_on_an_aligned_stack() {
        type Seen = ([u64; 10], usize);
        #[repr(align(16))]
        struct Aligned(#[expect(dead_code)] u8);
        #[rustfmt::skip]
        extern "C" fn eleven(a: u64, b: u64, c: u64, d: u64, e: u64, f: u64, g: u64, h: u64, i: u64, j: u64, seen: &mut Seen) {
            let local = Aligned(0);
            *seen = ([a, b, c, d, e, f, g, h, i, j], std::hint::black_box(&raw const local).addr() % 16);
        }
        extern "C" fn one(seen: &mut Seen) {
            seen.1 = 7;
        }
        let mut seen: Seen = ([0; 10], 1);
        let place = (&raw mut seen).expose_provenance() as u64;
        let expected: [u64; 10] = std::array::from_fn(|index| u64::MAX - index as u64);
        // SAFETY: the words are the functions' arguments.
        unsafe {
            call(
                eleven as *const () as usize,
                &[&expected[..], &[place]].concat(),
            );
            assert_eq!(seen, (expected, 0));
            call(one as *const () as usize, &[place]);
        }
        assert_eq!(seen.1, 7);
    }
}
