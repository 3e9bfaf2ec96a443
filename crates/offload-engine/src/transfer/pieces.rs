//! The part of a staged copy that threads share: moving pieces between the caller's memory and the
//! pinned slots. The threads share no lock, because waking a thread that sleeps on a lock takes
//! longer than copying a whole chunk.

use super::host_copy::{copy_bytes, demote, stream_bytes};
use super::plan::{Direction, Plan, RING};
use plugin_core::backend::{BoxCopy, CopyKind, Pitched};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// The caller's memory.
#[derive(Clone, Copy)]
pub(super) enum HostSide {
    /// One range, at this address.
    Range(usize),
    /// A box of this size, whose rows lie end to end in the slots.
    Box(Pitched, [usize; 3]),
}

pub(super) struct Pieces {
    pub(super) direction: Direction,
    host: HostSide,
    bytes: usize,
    pub(super) chunk_bytes: usize,
    piece_bytes: usize,
    demoted_bytes: usize,
    copy: unsafe fn(usize, usize, usize),
    ring: [Chunk; RING],
    /// Pieces before this offset have a slot that is ready for them.
    open: AtomicUsize,
    /// The offset of the first piece that no thread has taken.
    next: AtomicUsize,
    pub(super) is_paused: AtomicBool,
}

#[derive(Default)]
struct Chunk {
    slot: AtomicUsize,
    bytes_left: AtomicUsize,
}

impl Pieces {
    /// # Safety
    /// The `bytes` at `host` are valid for this direction while the result lives, and `plan` is for them.
    pub(super) unsafe fn new(
        direction: Direction,
        host: HostSide,
        bytes: usize,
        plan: &Plan,
    ) -> Self {
        Self {
            direction,
            host,
            bytes,
            chunk_bytes: plan.chunk_bytes,
            piece_bytes: plan.piece_bytes,
            demoted_bytes: plan.demoted_bytes,
            copy: if plan.bypasses_cache {
                stream_bytes
            } else {
                copy_bytes
            },
            ring: Default::default(),
            open: AtomicUsize::new(0),
            next: AtomicUsize::new(0),
            is_paused: AtomicBool::new(false),
        }
    }

    pub(super) fn chunks(&self) -> usize {
        self.bytes.div_ceil(self.chunk_bytes)
    }

    /// The offset and size of chunk `index`.
    pub(super) fn span(&self, index: usize) -> (usize, usize) {
        let offset = index * self.chunk_bytes;
        (offset, self.chunk_bytes.min(self.bytes - offset))
    }

    /// Lets the threads begin to move chunk `index`.
    ///
    /// # Safety
    /// Chunks are opened in order, each after the one [`RING`] before it is done. `slot` holds a
    /// chunk, and is for these threads alone until this one is done.
    pub(super) unsafe fn open(&self, index: usize, slot: usize) {
        let ((offset, bytes), chunk) = (self.span(index), &self.ring[index % RING]);
        chunk.slot.store(slot, Ordering::Relaxed);
        chunk.bytes_left.store(bytes, Ordering::Relaxed);
        self.open.store(offset + bytes, Ordering::Release);
    }

    /// Whether every piece of the open chunk `index` has been moved.
    pub(super) fn is_done(&self, index: usize) -> bool {
        self.ring[index % RING].bytes_left.load(Ordering::Acquire) == 0
    }

    /// The two as destination and source.
    fn in_order<T>(&self, slot: T, host: T) -> (T, T) {
        match self.direction {
            Direction::Upload => (slot, host),
            Direction::Download => (host, slot),
        }
    }

    /// Moves one piece, if there is one to take.
    pub(super) fn move_one(&self) -> bool {
        let take = |next: usize| {
            (next < self.open.load(Ordering::Acquire)).then_some(next + self.piece_bytes)
        };
        let Ok(offset) = self
            .next
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, take)
        else {
            return false;
        };
        let chunk = &self.ring[offset / self.chunk_bytes % RING];
        let bytes = self.piece_bytes.min(self.bytes - offset);
        let slot = chunk.slot.load(Ordering::Relaxed) + offset % self.chunk_bytes;
        // SAFETY: the piece lies in the host's memory and in an open slot, and is this thread's alone.
        unsafe {
            match self.host {
                HostSide::Range(host) => {
                    let (to, from) = self.in_order(slot, host + offset);
                    (self.copy)(to, from, bytes);
                }
                HostSide::Box(host, size @ [width, rows, _]) => {
                    let packed = Pitched::new(slot.wrapping_sub(offset), width, width * rows);
                    let (to, from) = self.in_order(packed, host);
                    let copy = BoxCopy::new(to, from, size, CopyKind::HostToHost);
                    copy.run_on_host(offset..offset + bytes);
                }
            }
        }
        if offset < self.demoted_bytes || self.bytes - offset <= self.demoted_bytes {
            demote(slot, bytes);
        }
        chunk.bytes_left.fetch_sub(bytes, Ordering::Release);
        true
    }

    /// Moves pieces until none is left, or the copy pauses.
    pub(super) fn help(&self) {
        while self.next.load(Ordering::Relaxed) < self.bytes
            && !self.is_paused.load(Ordering::Relaxed)
        {
            if !self.move_one() {
                std::thread::yield_now();
            }
        }
    }
}
