//! A copy engine's ring, with the packets that ROCr writes.

use crate::engine::{Queue, Ring, Turn};
use crate::memory::View;
use crate::{CHIP, DRIVER};
use rig_amd_isa::{Chip, Fault, Platform};
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Instant;

const NOP: u8 = 0;
const COPY: u8 = 1;
const FENCE: u8 = 5;
const TRAP: u8 = 6;
const POLL: u8 = 8;
const ATOMIC_ADD: u8 = 10;
const FILL: u8 = 11;
const TIMESTAMP: u8 = 13;
/// Flushes the GPU's caches, which from gfx10 on the copy engines go around.
const CACHE_CONTROL: u8 = 17;
/// The variant of [`COPY`] that moves a box.
const RECTANGLE: u8 = 4;

pub struct SdmaQueue {
    ring: Ring,
    /// Bytes consumed.
    read: u64,
    /// When the copy at the head may start.
    start_time: Option<Instant>,
}

impl SdmaQueue {
    pub fn new(ring: Ring) -> Self {
        Self {
            ring,
            read: 0,
            start_time: None,
        }
    }

    /// Runs the packet at the head and returns its length in words, unless it has to wait.
    fn execute(&mut self, turn: &mut Turn) -> Result<Option<u32>, Fault> {
        let (memory, packet) = (turn.memory, self.ring.base + self.read % self.ring.size);
        let word = |index: u64| memory.read(packet + 4 * index).map(u32::from_le_bytes);
        let pair = |index: u64| memory.read(packet + 4 * index).map(u64::from_le_bytes);
        let count = |index: u64| word(index).map(|count| u64::from(count & 0x3fff_ffff));
        let header = word(0)?;
        let [operation, variant, ..] = header.to_le_bytes();
        if matches!(operation, COPY | FILL) {
            if *self
                .start_time
                .get_or_insert_with(|| turn.jitter.start_time())
                > Instant::now()
            {
                return Ok(None);
            }
            self.start_time = None;
        }
        Ok(Some(match (operation, variant) {
            (NOP, _) => 1 + (header >> 16 & 0x3fff),
            (COPY, 0) => {
                copy(memory, pair(5)?, pair(3)?, count(1)? + 1)?;
                7
            }
            (COPY, RECTANGLE) => {
                let mut words = [0; 13];
                for (index, place) in (0..).zip(&mut words) {
                    *place = word(index)?.into();
                }
                copy_rectangle(memory, words)?;
                13
            }
            (FILL, _) => {
                let (start, value) = (pair(1)?, word(3)?);
                for offset in (0..=count(4)?).step_by(4) {
                    memory.u32(start + offset)?.store(value, Release);
                }
                5
            }
            (FENCE, _) => {
                memory.u32(pair(1)?)?.store(word(3)?, Release);
                4
            }
            (TRAP, _) => {
                // ROCr may have destroyed the event on seeing the signal's new value.
                _ = DRIVER.events.set(word(1)? & 0xfff_ffff);
                2
            }
            (POLL, _) => {
                // The other kind polls a register, to flush a cache.
                let is_in_memory = header >> 31 != 0;
                if is_in_memory && memory.u32(pair(1)?)?.load(Acquire) & word(4)? != word(3)? {
                    return Ok(None);
                }
                6
            }
            (ATOMIC_ADD, _) => {
                memory.u64(pair(1)?)?.fetch_add(pair(3)?, Release);
                8
            }
            (TIMESTAMP, _) => {
                memory.u64(pair(1)?)?.store(memory.clock(), Release);
                3
            }
            (CACHE_CONTROL, _) if *CHIP == Chip::Gfx1100 => 5,
            _ => {
                return Err(Fault::Unsupported(
                    format!("SDMA packet {header:#x}").into(),
                ));
            }
        }))
    }
}

impl Queue for SdmaQueue {
    fn advance(&mut self, turn: &mut Turn) -> Result<bool, Fault> {
        let before = self.read;
        while self.read < turn.doorbell
            && let Some(words) = self.execute(turn)?
        {
            self.read += 4 * u64::from(words);
            turn.memory
                .u64(self.ring.read_pointer)?
                .store(self.read, Release);
        }
        Ok(self.read != before)
    }
}

/// Runs a packet with the layout that GPUs before gfx12 have. Its numbers count elements of 1 to 16
/// bytes, and the sizes and pitches are stored less one.
fn copy_rectangle(memory: &View, words: [u64; 13]) -> Result<(), Fault> {
    let field = |word: usize, low: u32, bits: u32| words[word] >> low & ((1 << bits) - 1);
    let element: u64 = 1 << field(0, 29, 3);
    // Each end takes five words. The engine ignores the two lowest bits of its base.
    let start = |end: usize, row: u64, plane: u64| {
        let base = (words[end] | words[end + 1] << 32) & !3;
        let [x, y, z] = [
            field(end + 2, 0, 14),
            field(end + 2, 16, 14),
            field(end + 3, 0, 11),
        ];
        let (row_pitch, plane_pitch) = (field(end + 3, 13, 19) + 1, field(end + 4, 0, 28) + 1);
        base + (x + (y + row) * row_pitch + (z + plane) * plane_pitch) * element
    };
    let bytes = (field(11, 0, 14) + 1) * element;
    for plane in 0..=field(12, 0, 11) {
        for row in 0..=field(11, 16, 14) {
            copy(memory, start(6, row, plane), start(1, row, plane), bytes)?;
        }
    }
    Ok(())
}

fn copy(memory: &View, to: u64, from: u64, size: u64) -> Result<(), Fault> {
    let mut done = 0;
    while done < size {
        let (source, readable) = memory.locate(from + done, false)?;
        let (destination, writable) = memory.locate(to + done, true)?;
        let part = (size - done).min(readable).min(writable);
        // SAFETY: both regions have `part` more bytes.
        unsafe { std::ptr::copy(source, destination, part as usize) };
        done += part;
    }
    Ok(())
}
