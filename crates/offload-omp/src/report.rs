//! Errors, warnings, and the lines of `LIBOMPTARGET_INFO`. All go to the standard error stream.

use offload_support::sync::Mutex;
use plugin_core::Result;
use plugin_core::support::catch_panic;
use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::Write;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

const INFO_VARIABLE: &str = "LIBOMPTARGET_INFO";

/// One write keeps the lines of different threads apart.
pub fn print(text: impl Display) {
    _ = std::io::stderr().write_all(format!("{text}\n").as_bytes());
}

#[cold]
pub fn warn(text: impl Display) {
    print(format_args!("omptarget warning: {text}"));
}

/// Prints `warning` unless it has been printed before.
#[cold]
pub fn warn_once(warning: String) {
    static PRINTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if PRINTED.lock().insert(warning.clone()) {
        warn(warning);
    }
}

/// Reports a failure that the caller also learns of from a result.
#[cold]
pub fn error(text: impl Display) {
    print(format_args!("omptarget error: {text}"));
}

/// Reports a failure that the program cannot learn of, and ends the process.
#[cold]
pub fn fatal(text: impl Display) -> ! {
    crate::exit::wait_if_ending();
    // SAFETY: a null stream means all of them. What the program has printed so far is then not lost.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    error(text);
    std::process::abort()
}

/// Does the `work` of the exported `function`, and turns a panic into an error.
#[inline]
pub fn attempt<T>(function: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_panic(function, work).flatten()
}

/// Like [`attempt`], for a function that cannot return a failure.
#[inline]
pub fn or_fatal<T>(function: &str, work: impl FnOnce() -> Result<T>) -> T {
    attempt(function, work).unwrap_or_else(|error| fatal(error))
}

/// The bits of `LIBOMPTARGET_INFO`.
#[derive(Clone, Copy)]
pub enum Topic {
    Arguments = 0x1,
    ExistingMappings = 0x2,
    Table = 0x4,
    Changes = 0x8,
    Launches = 0x10,
    Copies = 0x20,
    MissingMappings = 0x40,
}

static TOPICS: LazyLock<AtomicU32> = LazyLock::new(|| {
    let given = std::env::var_os(INFO_VARIABLE).unwrap_or_default();
    let bits = match given.to_string_lossy().trim() {
        "" => 0,
        text => text.parse::<i64>().unwrap_or_else(|_| {
            warn(format_args!(
                "{INFO_VARIABLE} is ignored: it is {given:?}, and must be a sum of bits in decimal, or -1 for all"
            ));
            0
        }),
    };
    AtomicU32::new(bits as u32)
});

impl Topic {
    #[inline]
    pub fn is_wanted(self) -> bool {
        TOPICS.load(Ordering::Relaxed) & self as u32 != 0
    }
}

#[unsafe(no_mangle)]
extern "C" fn __tgt_set_info_flag(bits: u32) {
    TOPICS.store(bits, Ordering::Relaxed);
}

#[cold]
pub fn inform(device: usize, text: impl Display) {
    print(format_args!("omptarget device {device} info: {text}"));
}

/// Prints a line about a device if `LIBOMPTARGET_INFO` has the bit of a [`Topic`].
macro_rules! info {
    ($topic:ident, $device:expr, $($format:tt)+) => {
        if $crate::report::Topic::$topic.is_wanted() {
            $crate::report::inform($device, format_args!($($format)+));
        }
    };
}
pub(crate) use info;
