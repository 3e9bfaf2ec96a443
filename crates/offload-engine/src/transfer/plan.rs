//! How a staged copy is cut up, and how many threads and slots it takes.

/// Chunks that may be under way at once. A copy of more chunks is *long*, and reuses its slots.
pub(super) const RING: usize = 8;
/// What one thread moves at a time.
const PIECE: usize = 64 << 10;
/// The same in a short copy with helpers, where a chunk is done sooner if all threads share it.
const SHORT_PIECE: usize = PIECE / 2;
/// The most that one slot holds.
const LARGEST_CHUNK: usize = 4 << 20;
/// Below this, the driver call for a further chunk costs more than its overlap saves.
const SMALLEST_CHUNK: usize = 256 << 10;

/// A smaller copy gains less from helpers that are awake than it loses by waking those that sleep.
const HELPERS_FROM: usize = 512 << 10;
const BYTES_PER_HELPER: usize = 128 << 10;
/// Fewer threads do not fill a PCIe 5 link, and more only contend for memory.
const MOST_HELPERS: usize = 7;
/// A long upload takes more, because its threads read main memory and not what the device has just written.
const MOST_HELPERS_OF_LONG_UPLOAD: usize = 13;

/// Upload chunks that are open at once, so that threads go on while the caller submits one.
const UPLOADS_AHEAD: usize = 3;
const LONG_UPLOADS_AHEAD: usize = 6;

/// Pinning a slot takes as long as moving about twenty chunks. So a long copy makes only these many,
/// as many again as it finds, and one more for so many chunks.
const FIRST_NEW_SLOTS: usize = 2;
const CHUNKS_PER_NEW_SLOT: usize = 128;

/// The driver itself reads a smaller upload from its slot. A larger one is read by the device, which
/// is slow to read what a core's own cache holds.
const STREAM_UPLOADS_FROM: usize = 32 << 10;
/// A download of this size would not stay in a core's cache anyway.
const STREAM_DOWNLOADS_FROM: usize = 8 << 20;
/// A full ring of the largest slots overflows into the cache that cores share, which the device reads
/// faster than busy main memory. Writing through the cache is slower, and takes this many helpers.
const HELPERS_TO_WRITE_THROUGH_CACHE: usize = 11;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Upload,
    Download,
}

pub(super) struct Plan {
    /// What one slot and one device copy hold. It is a whole number of pieces, or the whole copy.
    pub(super) chunk_bytes: usize,
    pub(super) piece_bytes: usize,
    pub(super) helpers: usize,
    /// The most chunks that hold a slot at once, apart from uploads that the device has.
    pub(super) open_slots: usize,
    /// How many slots it makes, if it is long and can do without more.
    pub(super) new_slots: usize,
    pub(super) bypasses_cache: bool,
    /// This much at each end of the copy is moved out of the cores' own caches, which the device is
    /// slow to read. In between, later chunks push a chunk out before the device comes to it.
    pub(super) demoted_bytes: usize,
}

impl Plan {
    /// The plan for `bytes`, which is not 0, where earlier copies have left `slot_bytes` of slots.
    pub(super) fn new(direction: Direction, bytes: usize, cores: usize, slot_bytes: usize) -> Self {
        let chunk_bytes = (bytes.div_ceil((bytes / SMALLEST_CHUNK).clamp(1, RING)))
            .next_multiple_of(PIECE)
            .min(LARGEST_CHUNK)
            .min(bytes);
        let chunks = bytes.div_ceil(chunk_bytes);
        let (most_helpers, open_slots, stream_from) = match direction {
            Direction::Download => (MOST_HELPERS, RING, STREAM_DOWNLOADS_FROM),
            Direction::Upload if chunks <= RING => {
                (MOST_HELPERS, UPLOADS_AHEAD, STREAM_UPLOADS_FROM)
            }
            Direction::Upload => (MOST_HELPERS_OF_LONG_UPLOAD, LONG_UPLOADS_AHEAD, 0),
        };
        let helpers = match bytes {
            ..HELPERS_FROM => 0,
            _ => (bytes / BYTES_PER_HELPER).min(most_helpers).min(cores - 1),
        };
        let found_slots = slot_bytes / LARGEST_CHUNK;
        let new_slots = FIRST_NEW_SLOTS + found_slots + chunks / CHUNKS_PER_NEW_SLOT;
        let fills_shared_cache =
            helpers >= HELPERS_TO_WRITE_THROUGH_CACHE && found_slots + new_slots >= RING;
        Self {
            chunk_bytes,
            piece_bytes: match chunks <= RING && helpers > 0 {
                true => SHORT_PIECE,
                false => PIECE,
            },
            helpers,
            open_slots,
            new_slots,
            bypasses_cache: bytes >= stream_from && !fills_shared_cache,
            demoted_bytes: if fills_shared_cache {
                RING * LARGEST_CHUNK
            } else {
                0
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Direction::{Download, Upload};
    use super::*;

    const MIB: usize = 1 << 20;

    #[test]
    fn only_a_long_upload_with_many_cores_and_a_full_ring_writes_through_the_cache() {
        for (direction, bytes, cores, slot_bytes, expected) in [
            (Upload, 256 * MIB, 16, 32 * MIB, (13, false)),
            (Upload, 4096 * MIB, 64, 0, (13, false)),
            (Upload, 256 * MIB, 16, 0, (13, true)),
            (Upload, 256 * MIB, 8, 32 * MIB, (7, true)),
            (Upload, 32 * MIB, 16, 32 * MIB, (7, true)),
            (Download, 256 * MIB, 16, 32 * MIB, (7, true)),
            (Download, 256 * MIB, 1, 0, (0, true)),
        ] {
            let plan = Plan::new(direction, bytes, cores, slot_bytes);
            assert_eq!(
                (plan.helpers, plan.bypasses_cache),
                expected,
                "{bytes} on {cores}"
            );
            assert_eq!(plan.demoted_bytes > 0, !plan.bypasses_cache);
        }
    }

    #[test]
    fn a_short_copy_takes_helpers_from_half_a_mebibyte_and_leaves_the_caller_a_core() {
        for direction in [Upload, Download] {
            let helpers = |(bytes, cores)| Plan::new(direction, bytes, cores, 0).helpers;
            let copies = [(MIB / 2 - 1, 16), (MIB / 2, 16), (MIB, 16), (MIB, 2)];
            assert_eq!(copies.map(helpers), [0, 4, 7, 1]);
        }
    }

    #[test]
    fn the_third_long_copy_has_a_full_ring() {
        let grow =
            |slots: usize| slots + Plan::new(Upload, 256 * MIB, 2, slots * 4 * MIB).new_slots;
        assert_eq!([grow(0), grow(2), grow(6).min(RING)], [2, 6, 8]);
    }
}
