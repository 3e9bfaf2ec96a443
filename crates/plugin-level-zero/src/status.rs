//! Calling the driver, and turning what it returns into errors and text.

use level_zero_sys::*;
use plugin_core::{Error, ErrorKind, Result};

/// Calls a function of the table. It belongs in an `unsafe` block.
macro_rules! call {
    ($api:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $crate::status::check(stringify!($function), ($api.$function)($($argument),*))
    };
}
pub(crate) use call;

#[inline]
pub fn check(function: &str, status: ze_result_t) -> Result<()> {
    match status {
        ZE_RESULT_SUCCESS => Ok(()),
        _ => Err(failure(function, status)),
    }
}

/// The answer of a wait that may end early.
#[inline]
pub fn is_ready(function: &str, status: ze_result_t) -> Result<bool> {
    match status {
        ZE_RESULT_NOT_READY => Ok(false),
        _ => check(function, status).map(|()| true),
    }
}

#[cold]
pub fn failure(function: &str, status: ze_result_t) -> Error {
    let kind = match status {
        ZE_RESULT_ERROR_DEVICE_LOST | ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET => {
            ErrorKind::DeviceLost
        }
        ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY
        | ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY
        | ZE_RESULT_ERROR_UNSUPPORTED_SIZE => ErrorKind::OutOfMemory,
        ZE_RESULT_ERROR_MODULE_BUILD_FAILURE
        | ZE_RESULT_ERROR_MODULE_LINK_FAILURE
        | ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED => ErrorKind::BuildFailed,
        ZE_RESULT_ERROR_INVALID_NATIVE_BINARY => ErrorKind::DoesNotFit,
        ZE_RESULT_ERROR_UNSUPPORTED_FEATURE => ErrorKind::Unsupported,
        _ => ErrorKind::Driver,
    };
    Error::new(kind, format!("{function} failed with {status}"))
}

/// Asks `query` for a count, and then for that many items.
pub fn list<T: Clone + Default>(query: impl Fn(&mut u32, *mut T) -> Result<()>) -> Result<Vec<T>> {
    let mut count = 0;
    query(&mut count, std::ptr::null_mut())?;
    let mut items = vec![T::default(); count as usize];
    if count > 0 {
        query(&mut count, items.as_mut_ptr())?;
        items.truncate(count as usize);
    }
    Ok(items)
}

/// The text before the first NUL, safe to print: a compiler's log quotes names from the image.
pub fn text(bytes: &[u8]) -> String {
    let bytes = bytes.split(|byte| *byte == 0).next().unwrap_or_default();
    let mut text = String::new();
    for character in String::from_utf8_lossy(bytes).trim().chars() {
        if character.is_control() && character != '\n' {
            text.extend(character.escape_default());
        } else {
            text.push(character);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_keeps_its_lines_but_no_terminal_codes() {
        assert_eq!(text(b"a\x1b[2J\nb\n\0junk"), "a\\u{1b}[2J\nb");
    }
}
