//! Operations on boxes, which lie anywhere in a buffer and have any gaps.

use crate::cell::{Cell, assert_same};
use crate::worker::Worker;
use crate::world::noise;
use fastrand::Rng;
use offload::{BoxLayout, Result};
use std::ops::Range;

/// A box, and the range of a buffer that holds it.
struct Place {
    range: Range<usize>,
    layout: BoxLayout,
    /// The index in the buffer of each of its bytes.
    bytes: Vec<usize>,
}

impl Place {
    /// It is `None` if the box does not fit into `len` bytes. It stays small, since rigs interpret kernels.
    fn random(rng: &mut Rng, size @ [width, rows, planes]: [usize; 3], len: usize) -> Option<Self> {
        let mut gap = || [0, 0, 3, 8][rng.usize(..4)];
        let row_pitch = width + gap();
        let plane_pitch = row_pitch * rows + gap();
        let start = rng.usize(..=len.checked_sub(plane_pitch * planes)?);
        let starts =
            (0..rows * planes).map(|row| row % rows * row_pitch + row / rows * plane_pitch);
        Some(Self {
            range: start..start + plane_pitch * planes,
            layout: BoxLayout::pitched(size, row_pitch, plane_pitch).unwrap(),
            bytes: starts
                .flat_map(|row| start + row..start + row + width)
                .collect(),
        })
    }

    fn gather(&self, from: &[u8]) -> Vec<u8> {
        self.bytes.iter().map(|index| from[*index]).collect()
    }

    fn scatter(&self, to: &Cell, values: impl IntoIterator<Item = u8>) {
        let mut shadow = to.shadow.lock();
        for (index, value) in self.bytes.iter().zip(values) {
            shadow[*index] = value;
        }
    }
}

impl Worker<'_> {
    /// Copies, fills, writes or reads a box.
    pub fn use_box(&mut self) -> Result<()> {
        let (queue, rng) = (self.queue()?, &mut self.rng);
        let [cell, other, ..] = &mut self.cells[..] else {
            return Ok(());
        };
        let size = [rng.usize(1..=16), rng.usize(1..=4), rng.usize(1..=3)];
        let [Some(place), Some(second)] =
            [cell.len(), other.len()].map(|len| Place::random(rng, size, len))
        else {
            return Ok(());
        };
        let target = cell.storage.slice_mut(place.range.clone())?;
        let ordinary = noise(rng, second.range.end);
        match rng.u32(..5) {
            0 => {
                queue.fill_box(target, place.layout, ordinary[0])?;
                place.scatter(cell, std::iter::repeat(ordinary[0]));
            }
            1 => {
                queue.write_box(
                    target,
                    place.layout,
                    &ordinary[second.range.clone()],
                    second.layout,
                )?;
                place.scatter(cell, second.gather(ordinary));
            }
            2 => {
                let mut found = ordinary.to_vec();
                queue.read_box(
                    &target,
                    place.layout,
                    &mut found[second.range.clone()],
                    second.layout,
                )?;
                assert_same(
                    &second.gather(&found),
                    &place.gather(&cell.shadow.lock()),
                    &cell.storage,
                );
            }
            _ => {
                let source = other.storage.slice(second.range.clone())?;
                queue.copy_box(target, place.layout, source, second.layout)?;
                let values = second.gather(&other.shadow.lock());
                place.scatter(cell, values);
            }
        }
        Ok(())
    }
}
