//! The text by which one process tells another of a buffer.

use plugin_core::{Error, error};
use std::fmt;
use std::str::FromStr;

/// The first field, which names the form of the others.
const TAG: &str = "offload-ipc-1";
/// No handle is longer, so longer text is refused unread.
const MOST_CHARACTERS: usize = 1024;

/// Names a buffer to the other processes of this machine, for as long as that buffer lives.
///
/// Send it as text: it prints as one word of ASCII, and `parse` reads that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IpcHandle {
    pub(super) backend: String,
    pub(super) bytes: usize,
    /// What the back end gave. It is empty for a buffer of no size.
    pub(super) native: Vec<u8>,
}

impl fmt::Display for IpcHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{TAG}:{}:{}:", self.backend, self.bytes)?;
        (self.native.iter()).try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl IpcHandle {
    fn parse(text: &str) -> Option<Self> {
        let text = (text.len() <= MOST_CHARACTERS).then(|| text.trim().to_ascii_lowercase())?;
        let [TAG, backend, bytes, digits] = text.split(':').collect::<Vec<&str>>()[..] else {
            return None;
        };
        let byte = |at: usize| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
        let native = (0..digits.len()).step_by(2).map(byte);
        Some(Self {
            backend: backend.escape_debug().to_string(),
            bytes: bytes.parse().ok()?,
            native: native.collect::<Option<Vec<u8>>>()?,
        })
    }
}

impl FromStr for IpcHandle {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse(text).ok_or_else(|| {
            let start: String = text.chars().take(40).collect();
            error!(
                InvalidArgument,
                "the text that starts with {start:?} is no IPC handle; expected `{TAG}:BACKEND:BYTES:HEX`, whole, as the other process printed it"
            )
        })
    }
}
