use std::fmt;

/// The result of a runtime call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for a program to act on. The [`Error`]'s text has the details.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument, size or range is wrong. Nothing was queued.
    InvalidArgument,
    /// No device, kernel or variable has that name.
    NotFound,
    /// The file is sound, but none of its code runs on this device.
    DoesNotFit,
    /// The file is damaged, or holds no device code.
    InvalidImage,
    /// A compiler refused the image. The text has its log.
    BuildFailed,
    /// Memory ran out, even after the pools were emptied.
    OutOfMemory,
    /// The device or its driver cannot do this.
    Unsupported,
    /// A kernel faulted or the device went away. Every later call on that device fails.
    DeviceLost,
    /// The driver reported another failure.
    Driver,
    /// A host callback or a Rust kernel panicked.
    Panicked,
    /// The call came from a place where devices cannot be used: a host callback, or a forked child.
    WrongContext,
    /// A file could not be read or written.
    Io,
}

/// A failure, with text that names the cause.
#[derive(Clone, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// An error whose `message` names the thing, what was expected and found, and what to do.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Details { kind, message }))
    }

    /// The class of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Puts what was being done in front of the message.
    #[cold]
    #[must_use]
    pub fn context(mut self, doing: impl fmt::Display) -> Self {
        self.0.message = format!("{doing}: {}", self.0.message);
        self
    }
}

/// `main` and `unwrap` print with `Debug`, so it stays readable.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.0.kind, self.0.message)
    }
}

/// Builds an [`Error`] from an [`ErrorKind`] variant and format arguments.
#[macro_export]
macro_rules! error {
    ($kind:ident, $($format:tt)+) => {{
        ::std::hint::cold_path();
        $crate::Error::new($crate::ErrorKind::$kind, ::std::format!($($format)+))
    }};
}
