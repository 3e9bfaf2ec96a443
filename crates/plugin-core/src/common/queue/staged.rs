//! Copies of ordinary host memory. Several threads move chunks to or from pinned slots while the
//! device's copy engine moves others, where a driver would use one thread.

use super::copy::copy_bytes;
use super::staging::{LARGEST_SLOT, Lease, MOST_COPIERS};
use super::{Queue, Route};
use crate::backend::MemoryKind;
use crate::common::Region;
use crate::support::{available_cores, catch_panic};
use crate::{Error, Result, error};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Below this, the driver calls for a chunk cost more than another thread saves.
const SMALLEST_CHUNK: usize = 256 << 10;

/// Hands out the chunks of one copy.
struct Chunks {
    bytes: usize,
    size: usize,
    next: AtomicUsize,
    failure: OnceLock<Error>,
}

impl Chunks {
    fn copiers() -> usize {
        available_cores().min(MOST_COPIERS)
    }

    fn new(bytes: usize) -> Self {
        // Two chunks a thread, so that the device starts early and a late thread holds up little.
        let size = (bytes / (2 * Self::copiers()))
            .next_power_of_two()
            .clamp(SMALLEST_CHUNK, LARGEST_SLOT);
        Self {
            bytes,
            size: size.min(bytes),
            next: AtomicUsize::new(0),
            failure: OnceLock::new(),
        }
    }

    fn are_several(&self) -> bool {
        self.bytes > self.size
    }

    fn remain(&self) -> bool {
        self.next.load(Ordering::Relaxed) < self.bytes && self.failure.get().is_none()
    }

    /// The next chunk's offset and size.
    fn take(&self) -> Option<(usize, usize)> {
        let offset = self.next.fetch_add(self.size, Ordering::Relaxed);
        (offset < self.bytes).then(|| (offset, self.size.min(self.bytes - offset)))
    }

    /// Runs `work` on as many threads as the chunks can keep busy.
    fn share(&self, queue: &Queue, work: impl Fn() -> Result<()> + Sync) -> Result<()> {
        let helpers = self.bytes.div_ceil(self.size).min(Self::copiers()) - 1;
        queue.device.shared().copiers.run(helpers, &|| {
            if let Err(error) = catch_panic("a staged copy", &work).flatten() {
                _ = self.failure.set(error);
            }
        });
        self.failure.get().cloned().map_or(Ok(()), Err)
    }
}

impl Queue {
    /// Adds a copy between a slot and `part`, and keeps the slot until it has finished.
    ///
    /// # Safety
    /// `part` is valid, fits the slot, and is memory that this device reaches.
    unsafe fn copy_slot(
        &self,
        lease: &mut Lease<'_>,
        part: Region<'_>,
        is_upload: bool,
    ) -> Result<u64> {
        let slot = Region::untracked(
            &self.device,
            MemoryKind::Pinned,
            lease.address(),
            part.bytes,
        );
        let (to, from) = if is_upload {
            (part, slot)
        } else {
            (slot, part)
        };
        let way = Route::direct(Route::of(&to, &self.device), Route::of(&from, &self.device));
        let way = way.ok_or_else(|| {
            error!(
                InvalidArgument,
                "{} cannot reach this memory",
                self.device.label()
            )
        })?;
        // SAFETY: the caller's promise, and the lease keeps the slot.
        let number = unsafe { self.add_copy(to, from, way) };
        let until = *number.as_ref().unwrap_or(&self.timeline.tail());
        lease.busy_until = Some(self.timeline.point(until));
        number
    }

    /// # Safety
    /// This device reaches `to`, and as many bytes at `source` are readable.
    pub(super) unsafe fn upload_staged(&self, to: Region<'_>, source: usize) -> Result<()> {
        let staging = &self.device.start()?.staging;
        let chunks = Chunks::new(to.bytes);
        chunks.share(self, || {
            while chunks.remain()
                && let Some(mut lease) = staging.lease(&self.timeline, chunks.size, true)?
                && let Some((offset, bytes)) = chunks.take()
            {
                // SAFETY: the chunk lies in the source and in `to`, and the slot is free.
                let number = unsafe {
                    copy_bytes(lease.address(), source + offset, bytes);
                    self.copy_slot(&mut lease, to.part(offset, bytes)?, true)?
                };
                if chunks.remain() {
                    // Whoever takes the slot next waits for this chunk alone.
                    self.timeline.mark(number)?;
                }
            }
            Ok(())
        })
    }

    /// # Safety
    /// `from` is this device's memory, and as many bytes at `target` are writable.
    pub(super) unsafe fn download_staged(&self, target: usize, from: Region<'_>) -> Result<()> {
        let staging = &self.device.start()?.staging;
        let chunks = Chunks::new(from.bytes);
        if chunks.are_several() {
            // One thread is enough to wait for earlier work.
            self.timeline
                .wait(self.timeline.order(from.access(false).into_iter())?)?;
        }
        let request = |may_block: bool| {
            if chunks.remain()
                && let Some(mut lease) = staging.lease(&self.timeline, chunks.size, may_block)?
                && let Some((offset, bytes)) = chunks.take()
            {
                // SAFETY: the chunk lies in `from`, and the slot is free.
                let number =
                    unsafe { self.copy_slot(&mut lease, from.part(offset, bytes)?, false) }?;
                if chunks.are_several() {
                    self.timeline.mark(number)?;
                }
                return Ok(Some((lease, number, offset, bytes)));
            }
            Ok::<_, Error>(None)
        };
        chunks.share(self, || {
            let mut current = request(true)?;
            while let Some((lease, number, offset, bytes)) = current {
                // The device fetches the next chunk while this thread empties the slot.
                let has_spare_chunks = from.bytes - offset > Chunks::copiers() * chunks.size;
                let ahead = if has_spare_chunks {
                    request(false)?
                } else {
                    None
                };
                self.timeline.wait(number)?;
                // SAFETY: the slot holds the chunk, which lies in the target.
                unsafe { copy_bytes(target + offset, lease.address(), bytes) };
                drop(lease);
                current = if ahead.is_some() {
                    ahead
                } else {
                    request(true)?
                };
            }
            Ok(())
        })?;
        self.timeline.faults.take()
    }
}
