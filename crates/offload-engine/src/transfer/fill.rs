//! Fills with a pattern of any size.

use crate::device::Started;
use crate::memory::{Region, Route};
use crate::queue::Queue;
use crate::timeline::{Mode, Operation};
use plugin_core::backend::Command;
use plugin_core::{Result, error};

/// What the host repeats by itself, before the device doubles it.
const SEED_BYTES: usize = 64 << 10;
/// A source of this size stays in the device's cache, so the copies only write.
const LONGEST_STEP: usize = 16 << 20;

pub(crate) enum FillPlan<'a> {
    Nothing,
    /// The back end can do it with this command.
    Native(Command<'a>),
    /// This seed goes to the start of the range, and is copied on from there.
    Doubling(Vec<u8>),
}

/// The shortest pattern that makes the same bytes.
pub(super) fn period(pattern: &[u8]) -> &[u8] {
    let repeats = |&length: &usize| {
        pattern.len().is_multiple_of(length)
            && pattern[length..] == pattern[..pattern.len() - length]
    };
    &pattern[..(1..=pattern.len() / 2)
        .find(repeats)
        .unwrap_or(pattern.len())]
}

/// Checks that `bytes`, which is not 0, are a whole number of patterns.
pub(super) fn check_pattern(bytes: usize, pattern: &[u8]) -> Result<()> {
    if bytes.is_multiple_of(pattern.len()) {
        return Ok(());
    }
    Err(error!(
        InvalidArgument,
        "cannot fill {bytes} bytes with a pattern of {}; the size must be a multiple of the pattern's",
        pattern.len()
    ))
}

impl<'a> FillPlan<'a> {
    pub(crate) fn new(device: &Started, to: &Region<'_>, pattern: &'a [u8]) -> Result<Self> {
        device.driver().check()?;
        let backend = device.driver().backend();
        if to.bytes == 0 {
            return Ok(Self::Nothing);
        }
        check_pattern(to.bytes, pattern)?;
        if let Route::Local(address) = Route::of(to, device) {
            // Drivers write wider patterns faster, so the user's own comes first.
            let mut patterns = [pattern, period(pattern)].into_iter();
            if let Some(pattern) =
                patterns.find(|pattern| backend.can_fill(address, to.bytes, pattern.len()))
            {
                return Ok(Self::Native(Command::Fill {
                    address,
                    bytes: to.bytes,
                    pattern,
                }));
            }
        }
        Ok(Self::Doubling(
            pattern.repeat(to.bytes.min(SEED_BYTES).div_ceil(pattern.len())),
        ))
    }

    /// The copies, as destination and source, that spread a seed over the rest of `to`.
    pub(crate) fn doublings(
        to: Region<'_>,
        seed_bytes: usize,
    ) -> impl Iterator<Item = (Region<'_>, Region<'_>)> {
        let longest = seed_bytes * (LONGEST_STEP / seed_bytes).max(1);
        let mut filled = seed_bytes;
        std::iter::from_fn(move || {
            let bytes = filled.min(longest).min(to.bytes - filled);
            let step = (to.part(filled, bytes).ok()?, to.part(0, bytes).ok()?);
            filled += bytes;
            (bytes > 0).then_some(step)
        })
    }
}

impl Queue {
    /// Adds a fill of `to` with copies of `pattern`.
    ///
    /// # Safety
    /// As for the destination of a [`copy`](Self::copy).
    pub unsafe fn fill(&self, to: Region<'_>, pattern: &[u8]) -> Result<()> {
        let _span = tracing::trace_span!("fill", bytes = to.bytes).entered();
        match FillPlan::new(&self.device, &to, pattern)? {
            FillPlan::Nothing => Ok(()),
            FillPlan::Native(command) => {
                let accesses = to.access(Mode::Overwrite).into_iter();
                // SAFETY: the back end takes this fill. The range is stamped, or the caller vouches for it.
                unsafe { self.timeline.submit(Operation::Command(&command), accesses) }.map(drop)
            }
            // SAFETY: the seed outlives its copy, and the others stay within `to`.
            FillPlan::Doubling(seed) => unsafe {
                self.copy(
                    to.part(0, seed.len())?,
                    Region::ordinary(seed.as_ptr().expose_provenance(), seed.len()),
                )?;
                FillPlan::doublings(to, seed.len()).try_for_each(|(to, from)| self.copy(to, from))
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::period;

    #[test]
    fn a_pattern_shrinks_only_to_a_whole_period() {
        assert_eq!(period(&[0; 24]), [0]);
        assert_eq!(period(&[1, 2, 1, 2, 1, 2]), [1, 2]);
        assert_eq!(period(&[1, 2, 1, 2, 1]), [1, 2, 1, 2, 1]);
    }
}
