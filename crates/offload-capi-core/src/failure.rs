//! Errors, as Rust passes them up and as C receives them.

use crate::enums::Code;
use offload_engine::PerProcess;
use offload_support::sync::Mutex;
use plugin_core::ErrorKind;
use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char};

/// C never frees an error, so a program that fails for ever in new ways must not grow for ever.
const KEPT_TEXT_BYTES: usize = 16 << 20;
const NO_ROOM: &CStr = c"no details: this process already holds 16 MiB of different error texts";

pub type Result<T = ()> = std::result::Result<T, Failure>;

pub struct Failure {
    pub code: Code,
    pub details: Box<str>,
}

/// Builds a [`Failure`] from a [`Code`] and format arguments.
macro_rules! failure {
    ($code:ident, $($format:tt)+) => {{
        std::hint::cold_path();
        $crate::failure::Failure::new($crate::enums::Code::$code, format_args!($($format)+))
    }};
}
pub(crate) use failure;

/// `ol_error_struct_t`.
#[repr(C)]
pub struct Published {
    code: Code,
    details: *const c_char,
}

// SAFETY: the text is never changed or freed.
unsafe impl Sync for Published {}

impl Failure {
    #[cold]
    pub fn new(code: Code, details: std::fmt::Arguments<'_>) -> Self {
        let details = details.to_string().into();
        Self { code, details }
    }

    /// The object that C gets. It lives for ever, and equal failures share it.
    #[cold]
    pub fn publish(&self) -> &'static Published {
        type Known = BTreeMap<(Code, &'static CStr), &'static Published>;
        static KNOWN: PerProcess<Mutex<(Known, usize)>> = PerProcess::new();

        let text = CString::new(self.details.replace('\0', "\\0")).unwrap_or_default();
        let (known, kept_bytes) = &mut *KNOWN.get_or_init(Mutex::default).lock();
        let lookup: &BTreeMap<(Code, &CStr), &'static Published> = known;
        if let Some(published) = lookup.get(&(self.code, &text)) {
            return published;
        }
        let text: &'static CStr = if *kept_bytes < KEPT_TEXT_BYTES {
            *kept_bytes += text.count_bytes();
            Box::leak(text.into_boxed_c_str())
        } else {
            NO_ROOM
        };
        let (code, details) = (self.code, text.as_ptr());
        known
            .entry((code, text))
            .or_insert_with(|| Box::leak(Box::new(Published { code, details })))
    }
}

impl From<plugin_core::Error> for Failure {
    #[cold]
    fn from(error: plugin_core::Error) -> Self {
        let code = match error.kind() {
            ErrorKind::InvalidArgument => Code::INVALID_ARGUMENT,
            ErrorKind::NotFound => Code::NOT_FOUND,
            ErrorKind::DoesNotFit | ErrorKind::InvalidImage => Code::INVALID_BINARY,
            ErrorKind::BuildFailed => Code::COMPILE_FAILURE,
            ErrorKind::Unsupported => Code::UNSUPPORTED,
            ErrorKind::WrongContext => Code::BACKEND_FAILURE,
            ErrorKind::Io => Code::HOST_IO,
            // The original gives this for all that a driver reports, lack of memory included.
            _ => Code::UNKNOWN,
        };
        Self::new(code, format_args!("{error}"))
    }
}
