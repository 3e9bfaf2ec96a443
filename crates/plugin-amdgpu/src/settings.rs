//! The sizes of the stack and the heap, as far as both drivers share them.

use plugin_core::backend::Setting;
use plugin_core::{Error, Result, error};

/// The stack of a work-item whose calls the compiler could not bound, until the user sets another size.
/// It is far above HIP's 1 KiB, because nothing notices when a stack overflows.
pub const DYNAMIC_STACK_BYTES: u32 = 16 << 10;
/// The most scratch memory, where the stack lies, that a work-item can have on every GPU.
pub const MAX_PRIVATE_BYTES: u32 = 131_056;

/// A stack of at least `bytes` that keeps its frames aligned, if a GPU can have one.
pub fn checked_stack(bytes: usize) -> Result<u32> {
    if bytes > MAX_PRIVATE_BYTES as usize {
        return Err(error!(
            InvalidArgument,
            "a work-item of an AMD GPU has at most {MAX_PRIVATE_BYTES} bytes; keep large data in a buffer"
        ));
    }
    Ok((bytes as u32).next_multiple_of(16))
}

/// The error for a setting that came after this back end.
pub fn unknown(setting: Setting) -> Error {
    error!(Unsupported, "AMD GPUs have no setting {setting:?}")
}
