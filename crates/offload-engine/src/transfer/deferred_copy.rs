//! Copies that pass through the host without the caller's waiting for them.
//!
//! A queue's device cannot reach every buffer, and the caller usually makes such a copy itself once
//! earlier work has finished. If that work lies behind a host callback, or has failed, the copy is
//! queued instead: each buffer's own device moves it to or from pinned memory, and a callback joins
//! the two.

use super::copy::queue_of_owner;
use super::host_copy::copy_bytes;
use crate::memory::{Memory, Region};
use crate::queue::Queue;
use crate::timeline::{Conflicts, Mode, PATIENCE, Points};
use plugin_core::Result;
use plugin_core::backend::MemoryKind;

/// A deferred copy takes pinned memory of its whole size. A larger one than this is therefore
/// deferred only behind a callback that does not return soon.
const LARGEST_DEFERRED_AT_ONCE: usize = 32 << 20;

impl Queue {
    /// The unfinished work that a copy on this queue must follow.
    pub(super) fn work_before_copy(&self, to: &Region<'_>, from: &Region<'_>) -> Points {
        let mut conflicts = Conflicts::default();
        for access in to
            .access(Mode::Overwrite)
            .into_iter()
            .chain(from.access(Mode::Read))
        {
            access.find_conflicts(Some(&self.timeline), &mut conflicts);
        }
        let mut points = conflicts.unfinished;
        if !self.timeline.has_completed(self.timeline.tail()) {
            points.push(self.timeline.end());
        }
        points
    }

    /// Whether the caller must not wait for the work that a copy on this queue follows.
    pub(super) fn is_held_up(&self, to: &Region<'_>, from: &Region<'_>) -> Result<bool> {
        for point in self
            .work_before_copy(to, from)
            .iter()
            .filter(|it| it.is_held())
        {
            if to.bytes <= LARGEST_DEFERRED_AT_ONCE || !point.wait_until_past_or_stuck(PATIENCE)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// # Safety
    /// As for [`copy`](Self::copy), and `to` is no ordinary memory.
    pub(super) unsafe fn copy_deferred(&self, to: Region<'_>, from: Region<'_>) -> Result<()> {
        let bytes = to.bytes;
        let pinned = |queue: &Self| Memory::allocate(queue.device(), MemoryKind::Pinned, bytes);
        let address = |region: &Region<'_>| region.host_address().unwrap_or(region.address);
        let writer = queue_of_owner(&to)?;
        let stored: Option<Memory> = writer.as_ref().map(pinned).transpose()?;

        let fetched: Option<Memory> = if let Some(reader) = queue_of_owner(&from)? {
            let fetched = pinned(&reader)?;
            reader.wait_for(&self.record()?)?;
            // SAFETY: the caller's promise.
            unsafe { reader.copy(fetched.region(), from) }?;
            Some(fetched)
        } else if from.is_ordinary() {
            let fetched = pinned(self)?;
            // SAFETY: the caller vouches for the source, and no work uses the new memory.
            unsafe { copy_bytes(fetched.region().address, from.address, bytes) };
            Some(fetched)
        } else {
            None
        };

        let source = fetched.as_ref().map_or(from, Memory::region);
        let target = stored.as_ref().map_or(to, Memory::region);
        let accesses = target
            .access(Mode::Overwrite)
            .into_iter()
            .chain(source.access(Mode::Read));
        let target_address = address(&target);
        let source_address = address(&source);
        // SAFETY: the host reaches both, and they are stamped or the caller vouches for them.
        let copy = move || unsafe { copy_bytes(target_address, source_address, bytes) };
        self.timeline.submit_callback(accesses, Box::new(copy))?;

        if let Some(writer) = writer {
            // SAFETY: the caller's promise.
            unsafe { writer.copy(to, target) }?;
            self.wait_for(&writer.record()?)?;
        }
        Ok(())
    }
}
