//! PTX text as words and punctuation, without comments.

use crate::Error;
use crate::error::{Result, printable};

#[derive(Clone)]
pub(super) struct Tokens<'a> {
    text: &'a [u8],
    position: usize,
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'%')
}

/// The value of an integer in any of PTX's bases.
pub(super) fn integer(token: &[u8]) -> Option<u64> {
    let text = str::from_utf8(token.strip_suffix(b"U").unwrap_or(token)).ok()?;
    match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => u64::from_str_radix(&text[2..], 16).ok(),
        [b'0', b'b' | b'B', ..] => u64::from_str_radix(&text[2..], 2).ok(),
        [b'0', ..] => u64::from_str_radix(text, 8).ok(),
        _ => text.parse().ok(),
    }
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a [u8]) -> Self {
        Self {
            text: super::without_mark(text),
            position: 0,
        }
    }

    /// An error that names the line of the last token.
    pub(super) fn error(&self, cause: impl Into<String>) -> Error {
        let line = 1 + memchr::memchr_iter(b'\n', &self.text[..self.position]).count();
        Error::new(cause).within(format_args!("line {line}"))
    }

    pub(super) fn unexpected(&self, expected: &str, found: &[u8]) -> Error {
        self.error(format!("expected {expected}, found `{}`", printable(found)))
    }

    /// The next token, which must exist.
    pub(super) fn take(&mut self, expected: &str) -> Result<&'a [u8]> {
        self.next().ok_or_else(|| {
            self.error(format!(
                "the text ends before {expected}; the file is cut off"
            ))
        })
    }

    pub(super) fn peek(&self) -> &'a [u8] {
        self.clone().next().unwrap_or_default()
    }

    /// Passes the next token if it is `wanted`.
    pub(super) fn accept(&mut self, wanted: &str) -> bool {
        let mut ahead = self.clone();
        let is_next = ahead.next() == Some(wanted.as_bytes());
        if is_next {
            *self = ahead;
        }
        is_next
    }

    pub(super) fn number(&mut self) -> Result<u64> {
        let token = self.take("a number")?;
        integer(token).ok_or_else(|| self.unexpected("a number", token))
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        loop {
            let rest = &self.text[self.position..];
            let run = |keeps: fn(u8) -> bool| {
                1 + rest[1..].iter().take_while(|&&byte| keeps(byte)).count()
            };
            let (length, is_token) = match rest {
                [] => return None,
                [b'/', b'/', ..] | [b'#', ..] => (
                    memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()),
                    false,
                ),
                [b'/', b'*', inside @ ..] => (
                    memchr::memmem::find(inside, b"*/").map_or(rest.len(), |end| end + 4),
                    false,
                ),
                [b'"', inside @ ..] => (
                    memchr::memchr2(b'"', b'\n', inside).map_or(rest.len(), |end| end + 2),
                    true,
                ),
                [first, ..] if first.is_ascii_whitespace() => {
                    (run(|byte| byte.is_ascii_whitespace()), false)
                }
                // Directives may touch (`.ptr.global`), so only a word that is none runs through dots.
                [b'.', ..] => (run(is_in_word), true),
                [first, ..] if is_in_word(*first) => (
                    run(|byte| is_in_word(byte) || byte == b'.' || byte == b':'),
                    true,
                ),
                _ => (1, true),
            };
            self.position += length;
            if is_token {
                return Some(&rest[..length]);
            }
        }
    }
}
