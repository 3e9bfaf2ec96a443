use std::path::Path;
use std::{fmt, io};

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// There is no clang 22 or later.
    NoCompiler,
    /// A target's name is wrong, or there is no target.
    BadTarget,
    /// The compiler refused the source. The text has its log.
    Refused,
    /// A file could not be read or written.
    Io,
}

/// A failure, with text that names the cause.
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// Escapes control characters. A compiler's log quotes the source, which could otherwise send
/// commands to the terminal.
pub(crate) fn printable(text: &str) -> String {
    offload_support::text::escaped(text, &['\n', '\t'])
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, text: impl AsRef<str>) -> Self {
        let message = printable(text.as_ref());
        Self { kind, message }
    }

    pub(crate) fn io(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| {
            let message = format!("cannot {verb} {}: {cause}", path.display());
            Self::new(ErrorKind::Io, message)
        }
    }

    /// Adds `note`, which is our own text, to the message.
    pub(crate) fn followed_by(mut self, note: &str) -> Self {
        self.message += note;
        self
    }

    /// The class of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// Build scripts print with `Debug`, and the derived form would put a compiler's log on one line.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
