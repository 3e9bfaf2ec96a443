//! Tells ThreadSanitizer about the fence in `Arc`, since it ignores fences.
//!
//! The last owner of an `Arc` follows its releasing decrement with an acquiring fence. The linker
//! sends every decrement here, and only such a last one acquires. Suppressing races in destructors
//! instead would hide the very code that is to be checked.

/// `memory_order_release`.
const RELEASE: i32 = 3;

unsafe extern "C" {
    fn __real___tsan_atomic64_fetch_sub(counter: *mut u64, amount: u64, order: i32) -> u64;
    fn __tsan_acquire(counter: *mut u64);
}

/// # Safety
/// `counter` is a live atomic.
#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap___tsan_atomic64_fetch_sub(
    counter: *mut u64,
    amount: u64,
    order: i32,
) -> u64 {
    // SAFETY: the caller's promise. The checker uses the second address only as a name.
    unsafe {
        let before = __real___tsan_atomic64_fetch_sub(counter, amount, order);
        if (before, amount, order) == (1, 1, RELEASE) {
            __tsan_acquire(counter);
        }
        before
    }
}
