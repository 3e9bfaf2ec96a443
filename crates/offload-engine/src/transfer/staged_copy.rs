//! Copies of ordinary host memory, which pass through pinned *slots* in chunks.
//!
//! Several threads move chunks to or from the slots while the device's copy engine moves others,
//! where a driver would use one thread. Only the caller talks to the driver, because the driver's
//! locks would put the other threads to sleep.

use super::pieces::{HostSide, Pieces};
use super::plan::{Direction, Plan, RING};
use crate::memory::{Memory, Region, Route};
use crate::queue::Queue;
use crate::timeline::PATIENCE;
use plugin_core::backend::MemoryKind;
use plugin_core::support::available_cores;
use plugin_core::{Result, error};
use smallvec::SmallVec;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

/// When the device holds the copy up for longer than this, the helpers go back to sleep.
const HELPER_PATIENCE: Duration = Duration::from_micros(500);
/// Slots have this size times a power of two, so that copies of many sizes share them.
const SMALLEST_SLOT: usize = 64 << 10;
/// An upload of up to this size never waits for a slot.
const SMALL_UPLOAD_BYTES: usize = 1 << 20;

struct Slot {
    memory: Memory,
    /// The operation that fills it, in a download.
    fetch: Option<u64>,
}

/// The caller's side of one copy.
struct StagedCopy<'a> {
    queue: &'a Queue,
    region: Region<'a>,
    pieces: &'a Pieces,
    /// The slots of the chunks from `finished` on.
    slots: SmallVec<[Slot; RING]>,
    /// How many chunks have been opened to the threads, and how many of those are over.
    opened: usize,
    finished: usize,
    /// The last operation that it has added.
    last_number: u64,
    /// Whether it may wait for the queue to be done with a slot, instead of taking more memory.
    may_wait: bool,
    /// The most that `slots` may hold.
    open_slots: usize,
    /// How many more slots it makes, if it is long and can do without.
    new_slots: usize,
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
        host: HostSide,
    ) -> Result<()> {
        let slot_bytes = self.device.staging.stats().cached_bytes;
        let plan = Plan::new(direction, region.bytes, available_cores(), slot_bytes);
        // SAFETY: the caller's promise.
        let pieces = &unsafe { Pieces::new(direction, host, region.bytes, &plan) };
        let mut copy = StagedCopy {
            queue: self,
            region,
            pieces,
            slots: SmallVec::new(),
            opened: 0,
            finished: 0,
            last_number: 0,
            open_slots: plan.open_slots,
            new_slots: plan.new_slots,
            may_wait: direction == Direction::Download || region.bytes > SMALL_UPLOAD_BYTES,
        };
        let patience = if plan.helpers == 0 {
            Duration::ZERO
        } else {
            HELPER_PATIENCE
        };
        while copy.finished < pieces.chunks() {
            copy.open_chunks(true)?;
            pieces.is_paused.store(false, Ordering::Relaxed);
            self.device
                .shared
                .copiers
                .run_beside(plan.helpers, &|| pieces.help(), || {
                    let worked = copy.work(patience);
                    pieces.is_paused.store(true, Ordering::Relaxed);
                    worked
                })?;
        }
        match direction {
            Direction::Download => self.timeline.take_failure(copy.last_number),
            Direction::Upload => Ok(()),
        }
    }
}

impl StagedCopy<'_> {
    /// Works until the copy is over, or the device has held it up for `patience`.
    fn work(&mut self, patience: Duration) -> Result<()> {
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
        while self.slots.len() < self.open_slots.min(self.pieces.chunks() - self.finished)
            && let Some(memory) = self.take_slot(may_block && self.slots.is_empty())?
        {
            self.slots.push(Slot {
                memory,
                fetch: None,
            });
            if !is_upload {
                let place = self.slots.len() - 1;
                self.slots[place].fetch = Some(self.submit(place)?);
            }
        }
        let timeline = &self.queue.timeline;
        while let Some(slot) = self.slots.get(self.opened - self.finished) {
            if let Some(fetch) = slot.fetch {
                if may_block && self.opened == self.finished {
                    timeline.wait_as_owner(fetch)?;
                } else if !timeline.poll(fetch)? {
                    break;
                }
            }
            // SAFETY: at most `RING` chunks have a slot, and no queued copy uses this one's.
            unsafe { self.pieces.open(self.opened, slot.memory.region().address) };
            self.opened += 1;
        }
        Ok(())
    }

    /// Pinned memory for one chunk, which no work uses. It is `None` if the right thing is to wait
    /// for a slot, and `may_block` forbids that.
    ///
    /// The only slots that it ever waits for are those of this queue's earlier copies.
    fn take_slot(&mut self, may_block: bool) -> Result<Option<Memory>> {
        let Queue {
            device, timeline, ..
        } = self.queue;
        let size = self
            .pieces
            .chunk_bytes
            .max(SMALLEST_SLOT)
            .next_power_of_two();
        let is_long = self.pieces.chunks() > RING;
        loop {
            if let Some(idle) = device.staging.take_idle(size) {
                return Ok(Some(Memory::of_staging(device, idle)));
            }
            let own = device.staging.oldest_of_queue(size, timeline);
            // A short copy behind a callback takes more memory at once, and a long one only if that is stuck.
            let own = own.filter(|(_, point)| self.may_wait && (is_long || !point.is_held()));
            // More slots than a full ring would not make a long copy faster.
            let has_enough = is_long
                && match &own {
                    Some((count, _)) => self.new_slots == 0 || count + self.slots.len() >= RING,
                    None if self.new_slots == 0 && self.may_wait && !self.slots.is_empty() => {
                        return Ok(None);
                    }
                    None => false,
                };
            if !has_enough && let Some(new) = device.staging.grow_within_limit(size)? {
                self.new_slots = self.new_slots.saturating_sub(1);
                return Ok(Some(Memory::of_staging(device, new)));
            }
            match own {
                None => {
                    return Memory::allocate_for(device, MemoryKind::Pinned, size, None).map(Some);
                }
                Some(_) if !may_block => return Ok(None),
                Some((_, point)) if point.is_held() => {
                    self.may_wait = point.wait_until_past_or_stuck(PATIENCE)?
                }
                Some((_, point)) => timeline.wait_as_owner(point.number)?,
            }
        }
    }

    fn finish_chunks(&mut self) -> Result<()> {
        while self.finished < self.opened && self.pieces.is_done(self.finished) {
            if self.pieces.direction == Direction::Upload {
                self.submit(0)?;
            }
            self.slots.remove(0);
            self.finished += 1;
        }
        Ok(())
    }

    /// Adds the device's copy for the slot at `place`, and returns its number.
    fn submit(&mut self, place: usize) -> Result<u64> {
        let Queue {
            device, timeline, ..
        } = self.queue;
        let (offset, bytes) = self.pieces.span(self.finished + place);
        let part = self.region.part(offset, bytes)?;
        let slot = self.slots[place].memory.region().part(0, bytes)?;
        // A marker tells when a download has arrived, or when an upload's slot can take a later chunk.
        let (to, from, needs_marker) = match self.pieces.direction {
            Direction::Upload => (part, slot, self.pieces.chunks() > RING),
            Direction::Download => (slot, part, self.pieces.chunks() > 1),
        };
        let command = Route::direct_copy(Route::of(&to, device), Route::of(&from, device), bytes);
        let command = command.ok_or_else(|| {
            error!(
                InvalidArgument,
                "{} cannot reach this memory",
                device.driver().label
            )
        })?;
        // SAFETY: the chunk lies in the region and fits the slot, which is stamped.
        self.last_number = unsafe { self.queue.add_copy(&command, to, from) }?;
        if needs_marker {
            device
                .queues
                .with_memory(|| timeline.mark(self.last_number))?;
        }
        Ok(self.last_number)
    }
}
