//! Moving a thread from one stack to another.
//!
//! The registers are kept in a [`Context`] rather than on the stack, so that those of a group's
//! work-items lie side by side in memory. The floating-point control state is the thread's, and is not switched.

use std::ffi::c_void;

#[cfg_attr(target_arch = "aarch64", path = "context/aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "context/x86_64.rs")]
mod arch;

pub use arch::IS_SUPPORTED;

/// What a new context runs. It gets the address of that context.
pub type Main = unsafe extern "C" fn(*mut c_void) -> !;

/// The registers that a call preserves, and where to go on.
#[derive(Default)]
#[repr(C)]
pub struct Context {
    stack: usize,
    code: usize,
    /// In a new context, the first is its [`Main`].
    preserved: [usize; arch::PRESERVED],
}

impl Context {
    /// A context that calls `main` on the stack below `top`, which is aligned to 16 bytes.
    pub fn new(top: usize, main: Main) -> Self {
        let mut preserved = [0; arch::PRESERVED];
        preserved[0] = main as usize;
        Self {
            stack: top,
            code: arch::start as *const () as usize,
            preserved,
        }
    }
}

/// Saves the caller in `from` and goes on with `to`. Returns when `from` is switched to.
///
/// # Safety
/// `from` is valid to write. `to` is new or was saved on this thread, has not been switched to
/// since, and its stack is mapped and in no other use.
#[inline]
pub unsafe fn switch(from: *mut Context, to: *const Context) {
    // SAFETY: as for this function.
    unsafe { arch::switch(from, to) }
}
