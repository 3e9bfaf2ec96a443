//! Why a module is refused.

use std::fmt;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// The kinds of refusal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The module is damaged or ill-typed.
    Invalid,
    /// It uses a feature that this compiler or the device lacks.
    Unsupported,
    /// It is beyond one of the [`limits`](crate::limits).
    TooLarge,
}

/// Why a module is refused. Names from the module are escaped in its text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: String) -> Self {
        Self { kind, message }
    }

    /// Its kind.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Says where the fault lies.
    pub(crate) fn within(self, place: impl fmt::Display) -> Self {
        Self::new(self.kind, format!("{place}: {}", self.message))
    }

    pub(crate) fn in_kernel(self, name: &str) -> Self {
        self.within(format_args!("kernel `{}`", name.escape_debug()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Makes an error of the given kind, with a message as `format!` takes it.
macro_rules! error {
    ($kind:ident, $($message:tt)*) => {
        $crate::Error::new($crate::ErrorKind::$kind, format!($($message)*))
    };
}

/// Returns such an error.
macro_rules! bail {
    ($($error:tt)*) => {
        return Err($crate::error::error!($($error)*))
    };
}

pub(crate) use {bail, error};
