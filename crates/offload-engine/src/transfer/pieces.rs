//! The part of a staged copy that threads share: moving pieces between the caller's memory and the
//! pinned slots. The threads share no lock, because waking a thread that sleeps on a lock takes
//! longer than copying a whole chunk.

use super::host_copy::{copy_bytes, stream_bytes};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// Chunks that may be under way at once.
pub(super) const RING: usize = 8;
/// The most that one slot holds.
const LARGEST_CHUNK: usize = 4 << 20;
/// What one thread moves at a time.
const PIECE: usize = 64 << 10;
/// Below this, the driver call for a further chunk costs more than its overlap saves.
const SMALLEST_CHUNK: usize = 256 << 10;
/// The driver itself reads a smaller upload from its slot. A larger one is read by the device, so
/// it is written past the processor's cache.
const STREAM_UPLOADS_FROM: usize = 32 << 10;
/// A download of this size would not stay in a core's cache anyway.
const STREAM_DOWNLOADS_FROM: usize = 8 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Upload,
    Download,
}

pub(super) struct Pieces {
    pub(super) direction: Direction,
    host: usize,
    bytes: usize,
    /// What one slot and one device copy hold. It is a whole number of pieces, or the whole copy.
    pub(super) chunk_bytes: usize,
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
    /// The `bytes` at `host` are valid for this direction while the result lives.
    pub(super) unsafe fn new(direction: Direction, host: usize, bytes: usize) -> Self {
        let chunks = (bytes / SMALLEST_CHUNK).clamp(1, RING);
        let stream_from = match direction {
            Direction::Upload => STREAM_UPLOADS_FROM,
            Direction::Download => STREAM_DOWNLOADS_FROM,
        };
        Self {
            direction,
            host,
            bytes,
            chunk_bytes: bytes
                .div_ceil(chunks)
                .next_multiple_of(PIECE)
                .min(LARGEST_CHUNK)
                .min(bytes),
            copy: if bytes >= stream_from {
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

    /// Moves one piece, if there is one to take.
    pub(super) fn move_one(&self) -> bool {
        let take = |next: usize| (next < self.open.load(Ordering::Acquire)).then_some(next + PIECE);
        let Ok(offset) = self
            .next
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, take)
        else {
            return false;
        };
        let chunk = &self.ring[offset / self.chunk_bytes % RING];
        let bytes = PIECE.min(self.bytes - offset);
        let slot = chunk.slot.load(Ordering::Relaxed) + offset % self.chunk_bytes;
        let host = self.host + offset;
        let (to, from) = if self.direction == Direction::Upload {
            (slot, host)
        } else {
            (host, slot)
        };
        // SAFETY: the piece lies in the host's range and in an open slot, and is this thread's alone.
        unsafe { (self.copy)(to, from, bytes) };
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
