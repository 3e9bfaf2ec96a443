//! What one construct must copy in one direction.
//!
//! Each range is cut into *pieces* at its attached pointers, so that neither side ever holds the
//! other's addresses. Small pieces that lie close together on the device form a *run*, which takes
//! one copy.

use super::placement::SMALL_BYTES;
use super::table::Mapping;
use offload_engine::{Memory, Region};
use plugin_core::Result;
use std::ops::Range;

/// Copying a gap of up to this size costs less than a further copy would.
const LARGEST_GAP: usize = 8 << 10;
/// The most that a run of several pieces spans.
pub const LARGEST_RUN: usize = 1 << 20;

struct Piece {
    device: usize,
    bytes: usize,
    /// A host address or, with `is_value`, an offset in [`Pieces::values`].
    host: usize,
    is_value: bool,
    /// Its index in [`Pieces::blocks`].
    block: usize,
    /// The device memory around it that the copy may also cover. For an upload, nothing of worth
    /// lies there apart from other pieces.
    spare: Range<usize>,
}

#[derive(Default)]
pub struct Pieces {
    pieces: Vec<Piece>,
    /// The memory that they lie in, which another thread's construct may unmap meanwhile.
    blocks: Vec<Memory>,
    /// The device's values of attached pointers.
    values: Vec<u8>,
}

pub struct Run<'a> {
    pieces: &'a [Piece],
    all: &'a Pieces,
}

impl Piece {
    fn end(&self) -> usize {
        self.device + self.bytes
    }
}

#[inline]
pub fn addresses_of(memory: &Memory) -> Range<usize> {
    memory.address()..memory.address() + memory.bytes()
}

impl Pieces {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    /// Forgets them all. No queued copy may still use them.
    #[inline]
    pub fn clear(&mut self) {
        self.pieces.clear();
        self.blocks.clear();
        self.values.clear();
    }

    /// With `may_cover_block`, the copy may cover anything in the mapping's block.
    #[inline]
    fn add(
        &mut self,
        mapping: &Mapping,
        part: Range<usize>,
        value: Option<&[u8]>,
        may_cover_block: bool,
    ) {
        let Some(memory) = &mapping.memory else {
            return;
        };
        // A mapper's items take turns between an array and its pointees.
        let mut recent = self.blocks.len().saturating_sub(2)..self.blocks.len();
        let known = recent.find(|&it| addresses_of(&self.blocks[it]) == addresses_of(memory));
        let block = known.unwrap_or_else(|| {
            self.blocks.push(memory.clone());
            self.blocks.len() - 1
        });
        let device = mapping.translate(part.start);
        let mut spare = device..device + part.len();
        if may_cover_block {
            spare = addresses_of(memory);
        } else if part.start == mapping.host.start {
            spare.start = mapping.room.start;
        }
        self.pieces.push(Piece {
            device,
            bytes: part.len(),
            host: value.map_or(part.start, |_| self.values.len()),
            is_value: value.is_some(),
            block,
            spare,
        });
        self.values.extend_from_slice(value.unwrap_or_default());
    }

    /// Notes an upload of `range`, which `mapping` holds. With `is_new`, this construct has
    /// allocated the mapping's whole block.
    #[inline]
    pub fn add_upload(&mut self, mapping: &Mapping, range: Range<usize>, is_new: bool) {
        mapping.cut(range, |part, value| self.add(mapping, part, value, is_new));
    }

    /// Notes a download of `range`, which `mapping` holds.
    #[inline]
    pub fn add_download(&mut self, mapping: &Mapping, range: Range<usize>) {
        mapping.cut(range, |part, value| {
            if value.is_none() {
                self.add(mapping, part, None, true);
            }
        });
    }

    /// Puts them in order, and takes from each what an earlier one copies too.
    fn sort(&mut self) {
        self.pieces.sort_by_key(|piece| piece.device);
        // The end of the latest piece, and its distance from the device to the host.
        let mut latest: Option<(usize, usize)> = None;
        self.pieces.retain_mut(|piece| {
            // Two associations can name the same device memory, with different host memory.
            let distance = piece.host.wrapping_sub(piece.device);
            let same = latest.filter(|&(_, other)| piece.is_value || other == distance);
            let covered = same.map_or(0, |(end, _)| end.saturating_sub(piece.device));
            if covered >= piece.bytes {
                return false;
            }
            piece.device += covered;
            piece.host += covered;
            piece.bytes -= covered;
            latest = Some((piece.end(), distance));
            true
        });
    }

    /// The runs that make them up.
    pub fn runs(&mut self) -> impl Iterator<Item = Run<'_>> {
        self.sort();
        let (all, mut rest) = (&*self, &self.pieces[..]);
        std::iter::from_fn(move || {
            let start = rest.first()?.device;
            let block_of = |piece: &Piece| addresses_of(&all.blocks[piece.block]);
            let joins = |[last, next]: &&[Piece; 2]| {
                last.bytes.max(next.bytes) <= SMALL_BYTES
                    && (last.end()..=last.end() + LARGEST_GAP).contains(&next.device)
                    && next.end() - start <= LARGEST_RUN
                    && next.spare.start <= last.spare.end
                    && block_of(last) == block_of(next)
            };
            let pieces = rest.split_off(..=rest.array_windows().take_while(joins).count())?;
            Some(Run { pieces, all })
        })
    }
}

impl<'a> Run<'a> {
    pub fn block(&self) -> &'a Memory {
        &self.all.blocks[self.pieces[0].block]
    }

    /// The device memory from its first byte to its last.
    pub fn on_device(&self) -> Result<Region<'a>> {
        let (start, last) = (self.pieces[0].device, &self.pieces[self.pieces.len() - 1]);
        self.block().untracked(start, last.end() - start)
    }

    /// For each piece, its offset in the run, its address on the host, and its size.
    pub fn parts(&self) -> impl ExactSizeIterator<Item = (usize, usize, usize)> + use<'a> {
        let (start, values) = (
            self.pieces[0].device,
            self.all.values.as_ptr().expose_provenance(),
        );
        self.pieces.iter().map(move |piece| {
            let host = piece.host + if piece.is_value { values } else { 0 };
            (piece.device - start, host, piece.bytes)
        })
    }

    /// Its address on the host, if it is a single piece.
    pub fn on_host(&self) -> Option<usize> {
        let (_, host, _) = self.parts().next().filter(|_| self.pieces.len() == 1)?;
        Some(host)
    }
}
