//! Copies of ordinary host memory. Several threads move chunks to or from pinned slots while the
//! device's copy engine moves others, where a driver would use one thread. Only the caller talks to
//! the driver, whose locks would otherwise put the others to sleep.

use super::pieces::{Direction, Pieces, RING};
use super::staging::{Lease, Staging};
use super::{Queue, Route};
use crate::backend::MemoryKind;
use crate::common::Region;
use crate::{Result, error};
use smallvec::SmallVec;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

/// Fewer threads do not fill a PCIe 5 link, and more only contend for memory.
const MOST_HELPERS: usize = 7;
/// A thread takes about as long to wake as the caller does to move this much.
const BYTES_PER_HELPER: usize = 1 << 20;
/// Upload chunks that are open at once, so that threads go on while the caller submits one.
const UPLOADS_AHEAD: usize = 3;
/// When the device holds the copy up for longer, the helpers go back to sleep.
const PATIENCE: Duration = Duration::from_micros(500);

/// The caller's side of one copy.
struct Transfer<'a> {
    queue: &'a Queue,
    staging: &'a Staging,
    region: Region<'a>,
    pieces: &'a Pieces,
    /// The slots of the chunks from `finished` on.
    leases: SmallVec<[Lease<'a>; RING]>,
    /// How many chunks have been opened to the threads, and how many of those are over.
    opened: usize,
    finished: usize,
}

impl Queue {
    /// Copies between `region` and the host memory at `host`, and is done with the latter on return.
    ///
    /// # Safety
    /// This device reaches `region`, which is not empty, and as many bytes at `host` are valid.
    pub(super) unsafe fn copy_staged(
        &self,
        direction: Direction,
        region: Region<'_>,
        host: usize,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        let pieces = &unsafe { Pieces::new(direction, host, region.bytes) };
        let staging = &self.device.start()?.staging;
        let mut transfer = Transfer {
            queue: self,
            staging,
            region,
            pieces,
            leases: SmallVec::new(),
            opened: 0,
            finished: 0,
        };
        let helpers = (region.bytes / BYTES_PER_HELPER).min(MOST_HELPERS);
        let patience = if helpers == 0 {
            Duration::ZERO
        } else {
            PATIENCE
        };
        while transfer.finished < pieces.chunks() {
            transfer.open_chunks(true)?;
            pieces.is_paused.store(false, Ordering::Relaxed);
            self.device
                .shared()
                .copiers
                .run_beside(helpers, &|| pieces.help(), || {
                    let led = transfer.lead(patience);
                    pieces.is_paused.store(true, Ordering::Relaxed);
                    led
                })?;
        }
        if direction == Direction::Download {
            self.timeline.faults.take()
        } else {
            Ok(())
        }
    }
}

impl Transfer<'_> {
    /// Works until the copy is over, or the device has held it up for `patience`.
    fn lead(&mut self, patience: Duration) -> Result<()> {
        let mut stalled_since: Option<Instant> = None;
        loop {
            let has_moved = self.pieces.move_one();
            self.finish_chunks()?;
            if self.finished == self.pieces.chunks() {
                return Ok(());
            }
            self.open_chunks(false)?;
            if has_moved || self.opened > self.finished {
                stalled_since = None;
            } else if stalled_since.get_or_insert_with(Instant::now).elapsed() >= patience {
                return Ok(());
            }
            if !has_moved {
                std::thread::yield_now();
            }
        }
    }

    /// Opens the chunks that are ready. With `may_block`, it waits for one if none is open.
    fn open_chunks(&mut self, may_block: bool) -> Result<()> {
        let is_upload = self.pieces.direction == Direction::Upload;
        let most = if is_upload { UPLOADS_AHEAD } else { RING };
        while self.leases.len() < most.min(self.pieces.chunks() - self.finished)
            && let Some(lease) = self.staging.lease(
                &self.queue.timeline,
                self.pieces.chunk_bytes,
                may_block && self.leases.is_empty(),
            )?
        {
            self.leases.push(lease);
            if !is_upload {
                self.submit(self.leases.len() - 1)?;
            }
        }
        while let Some(lease) = self.leases.get(self.opened - self.finished) {
            if let Some(fetch) = lease.busy_until.as_ref().filter(|_| !is_upload) {
                if may_block && self.opened == self.finished {
                    fetch.timeline.wait(fetch.number)?;
                } else if !fetch.timeline.poll(fetch.number)? {
                    break;
                }
            }
            // SAFETY: at most `RING` chunks have a lease, and no queued copy uses this one's slot.
            unsafe { self.pieces.open(self.opened, lease.address()) };
            self.opened += 1;
        }
        Ok(())
    }

    fn finish_chunks(&mut self) -> Result<()> {
        while self.finished < self.opened && self.pieces.is_done(self.finished) {
            if self.pieces.direction == Direction::Upload {
                self.submit(0)?;
            }
            self.leases.remove(0);
            self.finished += 1;
        }
        Ok(())
    }

    /// Adds the device's copy for the lease at `place`, which then stays busy until that has finished.
    fn submit(&mut self, place: usize) -> Result<()> {
        let (Queue { device, timeline }, lease) = (self.queue, &mut self.leases[place]);
        let (offset, bytes) = self.pieces.span(self.finished + place);
        let part = self.region.part(offset, bytes)?;
        let slot = Region::untracked(device, MemoryKind::Pinned, lease.address(), bytes);
        // An event tells when a download has arrived, or an upload's slot can take a later chunk.
        let (to, from, is_awaited) = match self.pieces.direction {
            Direction::Upload => (part, slot, self.pieces.chunks() > RING),
            Direction::Download => (slot, part, self.pieces.chunks() > 1),
        };
        let way = Route::direct(Route::of(&to, device), Route::of(&from, device));
        let way = way.ok_or_else(|| {
            error!(
                InvalidArgument,
                "{} cannot reach this memory",
                device.label()
            )
        })?;
        // SAFETY: the chunk lies in the region and fits the slot, which the lease keeps.
        let added = unsafe { self.queue.add_copy(to, from, way) };
        let number = added
            .as_ref()
            .map_or_else(|_| timeline.tail(), |number| *number);
        lease.busy_until = Some(timeline.point(number));
        added?;
        if is_awaited {
            timeline.mark(number)?;
        }
        Ok(())
    }
}
