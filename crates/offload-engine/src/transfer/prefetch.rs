//! Hints to move managed memory.

use crate::memory::Region;
use crate::queue::Queue;
use crate::timeline::{Mode, Operation};
use plugin_core::Result;
use plugin_core::backend::{Command, MemoryKind, PrefetchTo};

impl Queue {
    /// Adds a hint to move `region`. It does nothing unless that is this device's managed memory, and
    /// the device can move it.
    ///
    /// # Safety
    /// As for the source of a [`copy`](Self::copy).
    pub unsafe fn prefetch(&self, region: Region<'_>, to: PrefetchTo) -> Result<()> {
        let driver = self.timeline.driver();
        driver.check()?;
        let is_managed = region.owner() == Some((&self.device, MemoryKind::Managed));
        if !(is_managed && driver.abilities.prefetches && region.bytes > 0) {
            return Ok(());
        }
        let (address, bytes) = (region.address, region.bytes);
        let command = Command::Prefetch { address, bytes, to };
        let accesses = region.access(Mode::Read).into_iter();
        // SAFETY: the device has opted in. The range is stamped, or the caller vouches for it.
        unsafe { self.timeline.submit(Operation::Command(&command), accesses) }.map(drop)
    }
}
