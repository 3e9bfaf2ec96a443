//! The C library's standard output. Writing there keeps a kernel's text in order with a C program's
//! own. Rust's has a lock that the application may hold while it waits for another thread's printing.

use std::fmt;

unsafe extern "C" {
    static mut stdout: *mut libc::FILE;
    static mut stderr: *mut libc::FILE;
}

/// As with `printf`, text that cannot be written is lost.
pub(super) fn write(text: &[u8]) {
    // SAFETY: the stream is the C library's, which locks it, and `text` has that length.
    unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout) };
}

pub(super) fn flush() {
    // SAFETY: the stream is the C library's.
    unsafe { libc::fflush(stdout) };
}

/// Writes a line to standard error. Whoever misses output or a result must see it, even without a log.
pub(crate) fn warn(note: fmt::Arguments<'_>) {
    let line = format!("offload: {note}\n");
    // SAFETY: as in `write`.
    unsafe { libc::fwrite(line.as_ptr().cast(), 1, line.len(), stderr) };
}
