//! The bounds-checked reads that every parser goes through. Integers are little-endian.

use crate::error::{Error, Result, bail, ensure};
use std::fmt::Display;

pub(crate) trait Bytes<'a>: Copy {
    /// The `size` bytes at `offset`, which an error calls `what`.
    fn part(self, offset: u64, size: u64, what: impl Display) -> Result<&'a [u8]>;

    /// The text at `offset`, without the NUL that ends it.
    fn text_at(self, offset: u64, what: impl Display) -> Result<&'a [u8]>;

    fn array_at<const N: usize>(self, offset: u64) -> Result<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(self.part(offset, N as u64, "a field")?);
        Ok(array)
    }

    fn u16_at(self, offset: u64) -> Result<u16> {
        self.array_at(offset).map(u16::from_le_bytes)
    }

    fn u32_at(self, offset: u64) -> Result<u32> {
        self.array_at(offset).map(u32::from_le_bytes)
    }

    fn u64_at(self, offset: u64) -> Result<u64> {
        self.array_at(offset).map(u64::from_le_bytes)
    }
}

impl<'a> Bytes<'a> for &'a [u8] {
    #[inline]
    fn part(self, offset: u64, size: u64, what: impl Display) -> Result<&'a [u8]> {
        match offset.checked_add(size) {
            Some(end) if end <= self.len() as u64 => Ok(&self[offset as usize..end as usize]),
            _ => Err(out_of_bounds(self.len(), offset, size, &what)),
        }
    }

    fn text_at(self, offset: u64, what: impl Display) -> Result<&'a [u8]> {
        self.part(offset, 1, &what)?;
        let tail = &self[offset as usize..];
        match memchr::memchr(0, tail) {
            Some(end) => Ok(&tail[..end]),
            None => bail!("{what} at offset {offset:#x} has no end"),
        }
    }
}

#[cold]
fn out_of_bounds(length: usize, offset: u64, size: u64, what: &dyn Display) -> Error {
    let left = (length as u64).saturating_sub(offset);
    Error::new(format!(
        "{what} needs {size} bytes at offset {offset:#x}, but only {left} are left; \
         the file is cut off or damaged"
    ))
}

/// `bytes` up to its first NUL.
pub(crate) fn until_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

/// A name from an image.
pub(crate) fn name(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Keeps work linear in an input whose tables may point at the same bytes many times.
pub(crate) struct Budget(u64);

impl Budget {
    pub(crate) fn for_bytes(length: usize) -> Self {
        let mut budget = Self(1 << 20);
        budget.allow(length);
        budget
    }

    /// Makes room for `length` further bytes of input.
    pub(crate) fn allow(&mut self, length: usize) {
        self.0 = self.0.saturating_add((length as u64).saturating_mul(32));
    }

    pub(crate) fn spend(&mut self, amount: usize) -> Result<()> {
        let enough = amount as u64 <= self.0;
        self.0 = self.0.saturating_sub(amount as u64);
        ensure!(
            enough,
            "its tables name the same bytes over and over; the file is damaged"
        );
        Ok(())
    }
}
