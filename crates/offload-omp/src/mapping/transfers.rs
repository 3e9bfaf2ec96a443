//! The copies of one construct, in one direction.
//!
//! Each range is cut into *pieces* at its attached pointers, so that neither side ever holds the
//! other's addresses. Small pieces that lie close together on the device form a *run*, which takes
//! one copy through a buffer.

use super::placement::SMALL_BYTES;
use super::table::Mapping;
use crate::addresses::ADDRESSES;
use offload_engine::{Memory, Queue, Region};
use plugin_core::Result;
use plugin_core::backend::{Backend, MemoryKind};
use smallvec::SmallVec;
use std::ops::Range;

/// Copying a gap of up to this size costs less than a further copy would.
const LARGEST_GAP: usize = 8 << 10;
/// The most that a run spans, and that the pinned buffer holds.
pub const LARGEST_RUN: usize = 1 << 20;

#[derive(Clone)]
struct Piece {
    device: usize,
    bytes: usize,
    /// A host address or, with `is_value`, an offset in [`Transfers::values`].
    host: usize,
    is_value: bool,
    /// Its index in [`Transfers::blocks`].
    block: usize,
    /// The device memory around it in which nothing of worth lies, apart from other pieces.
    spare: Range<usize>,
}

impl Piece {
    fn end(&self) -> usize {
        self.device + self.bytes
    }
}

#[derive(Default)]
pub struct Transfers {
    pieces: Vec<Piece>,
    /// The memory that the pieces lie in, which another thread's construct may unmap meanwhile.
    blocks: Vec<Memory>,
    /// The device's values of attached pointers.
    values: Vec<u8>,
    /// An upload's run is gathered here.
    gathered: Vec<u8>,
    /// Downloads arrive here.
    pinned: Option<Memory>,
    /// The device memory of which `pinned` has a copy; see [`prefetch`](Self::prefetch).
    prefetched: Range<usize>,
}

/// # Safety
/// Both ranges are valid, and do not overlap.
#[inline]
unsafe fn copy_bytes(to: usize, from: usize, bytes: usize) {
    // SAFETY: the caller's promise.
    unsafe { std::ptr::copy_nonoverlapping(from as *const u8, to as *mut u8, bytes) };
}

/// Calls `visit` with each part of `range` in order, and with its value if it is an attached pointer.
#[inline]
fn cut(mapping: &Mapping, range: Range<usize>, mut visit: impl FnMut(Range<usize>, Option<&[u8]>)) {
    let mut done = range.start;
    for (start, value) in mapping.attached_in(range.clone()) {
        let part = start.max(done)..range.end.min(start + value.len());
        if done < part.start {
            visit(done..part.start, None);
        }
        done = part.end;
        visit(
            part.clone(),
            Some(&value[part.start - start..part.end - start]),
        );
    }
    if done < range.end {
        visit(done..range.end, None);
    }
}

/// Runs `copy` with the region of some host memory, which the device reads in place if it is pinned.
pub fn with_host(
    address: usize,
    bytes: usize,
    copy: impl FnOnce(Region<'_>) -> Result<()>,
) -> Result<()> {
    match ADDRESSES.resolve(address, bytes) {
        Ok(resolved) => copy(resolved.region()?),
        Err(_) => copy(Region::ordinary(address, bytes)),
    }
}

impl Transfers {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    /// Forgets all pieces. No queued copy may still use them.
    #[inline]
    pub fn clear(&mut self) {
        self.pieces.clear();
        self.blocks.clear();
        self.values.clear();
    }

    #[inline]
    fn add(&mut self, mapping: &Mapping, part: Range<usize>, value: Option<&[u8]>, is_new: bool) {
        let Some(memory) = &mapping.memory else {
            return;
        };
        let whole = |memory: &Memory| memory.address()..memory.address() + memory.bytes();
        // A mapper's items take turns between an array and its pointees.
        let recent = self.blocks.len().saturating_sub(2)..self.blocks.len();
        let known = recent
            .into_iter()
            .find(|&it| whole(&self.blocks[it]) == whole(memory));
        let block = known.unwrap_or_else(|| {
            self.blocks.push(memory.clone());
            self.blocks.len() - 1
        });
        let device = mapping.translate(part.start);
        let mut spare = device..device + part.len();
        if is_new {
            spare = whole(memory);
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
        cut(mapping, range, |part, value| {
            self.add(mapping, part, value, is_new)
        });
    }

    /// Notes a download of `range`, which `mapping` holds.
    #[inline]
    pub fn add_download(&mut self, mapping: &Mapping, range: Range<usize>) {
        cut(mapping, range, |part, value| {
            if value.is_none() {
                self.add(mapping, part, None, false);
            }
        });
    }

    /// Puts the pieces in order, and takes from each what an earlier one copies too.
    fn sort(&mut self) {
        self.pieces.sort_by_key(|piece| piece.device);
        let mut done: Option<(usize, usize)> = None;
        self.pieces.retain_mut(|piece| {
            // Two associations can name the same device memory, with different host memory.
            let distance = piece.host.wrapping_sub(piece.device);
            let is_same = |&(_, of_last): &(usize, usize)| piece.is_value || of_last == distance;
            let covered = done
                .filter(is_same)
                .map_or(0, |(end, _)| end.saturating_sub(piece.device));
            if covered >= piece.bytes {
                return false;
            }
            piece.device += covered;
            piece.host += covered;
            piece.bytes -= covered;
            done = Some((piece.end(), distance));
            true
        });
    }

    /// The run that starts with the piece at `first`. An upload may only cover gaps that are spare.
    fn run_from(&self, first: usize, is_upload: bool) -> &[Piece] {
        let pieces = &self.pieces[first..];
        let block_of = |piece: &Piece| {
            let block = &self.blocks[piece.block];
            (block.address(), block.bytes())
        };
        let joins = |pair: &[Piece]| {
            let (last, next) = (&pair[0], &pair[1]);
            last.bytes.max(next.bytes) <= SMALL_BYTES
                && (last.end()..=last.end() + LARGEST_GAP).contains(&next.device)
                && next.end() - pieces[0].device <= LARGEST_RUN
                && (!is_upload || next.spare.start <= last.spare.end)
                && block_of(last) == block_of(next)
        };
        &pieces[..=pieces.windows(2).take_while(|pair| joins(pair)).count()]
    }

    fn device_side(&self, run: &[Piece]) -> Result<Region<'_>> {
        let (first, last) = (&run[0], &run[run.len() - 1]);
        self.blocks[first.block].untracked(first.device, last.end() - first.device)
    }

    fn host_address(&self, piece: &Piece) -> usize {
        match piece.is_value {
            true => self.values.as_ptr().expose_provenance() + piece.host,
            false => piece.host,
        }
    }

    /// Adds the uploads to `queue`.
    ///
    /// # Safety
    /// The host memory of the pieces stays valid, and they are not cleared, until `queue` has finished.
    pub unsafe fn upload(&mut self, queue: &Queue) -> Result<()> {
        self.sort();
        let mut gathered = std::mem::take(&mut self.gathered);
        let mut next = 0;
        while next < self.pieces.len() {
            let run = self.run_from(next, true);
            next += run.len();
            let to = self.device_side(run)?;
            // SAFETY: the caller's promise. Each piece lies within its run, and a copy is done with
            // ordinary memory when it returns.
            unsafe {
                match run {
                    [piece] if piece.bytes > SMALL_BYTES => {
                        with_host(self.host_address(piece), piece.bytes, |from| {
                            queue.copy(to, from)
                        })?;
                    }
                    [piece] => {
                        queue.copy(to, Region::ordinary(self.host_address(piece), piece.bytes))?
                    }
                    _ => {
                        gathered.resize(gathered.len().max(to.bytes()), 0);
                        let start = gathered.as_mut_ptr().expose_provenance();
                        for piece in run {
                            let place = start + (piece.device - run[0].device);
                            copy_bytes(place, self.host_address(piece), piece.bytes);
                        }
                        queue.copy(to, Region::ordinary(start, to.bytes()))?;
                    }
                }
            }
        }
        self.gathered = gathered;
        Ok(())
    }

    /// The pinned buffer, with room for `bytes`. No queued copy may still use it.
    fn pinned(&mut self, queue: &Queue, bytes: usize) -> Result<Memory> {
        if let Some(pinned) = self.pinned.as_ref().filter(|it| it.bytes() >= bytes) {
            return Ok(pinned.clone());
        }
        let bytes = bytes.max(SMALL_BYTES).next_power_of_two();
        let pinned = Memory::allocate(queue.device(), MemoryKind::Pinned, bytes)?;
        Ok(self.pinned.insert(pinned).clone())
    }

    /// Makes the downloads behind the work of `queue`, and waits for them.
    ///
    /// # Safety
    /// The host memory of the pieces may be written.
    pub unsafe fn download(&mut self, queue: &Queue) -> Result<()> {
        self.sort();
        self.prefetched = 0..0;
        let is_cpu = queue.device().backend() == Backend::Host;
        let is_direct = |piece: &Piece| is_cpu || piece.bytes > SMALL_BYTES;
        let mut next = 0;
        while let Some(piece) = self.pieces.get(next) {
            if is_direct(piece) {
                let from = self.device_side(std::slice::from_ref(piece))?;
                // SAFETY: the caller's promise, and the queue is waited for below.
                with_host(piece.host, piece.bytes, |to| unsafe {
                    queue.copy(to, from)
                })?;
                next += 1;
                continue;
            }
            // As many runs as fit the buffer share one wait.
            let (first, mut bytes) = (next, 0);
            while self.pieces.get(next).is_some_and(|piece| !is_direct(piece)) {
                let run = self.run_from(next, false);
                let run_bytes = self.device_side(run)?.bytes();
                if bytes + run_bytes > LARGEST_RUN {
                    break;
                }
                (next, bytes) = (next + run.len(), bytes + run_bytes);
            }
            let pinned = self.pinned(queue, bytes)?;
            // SAFETY: the caller's promise, and the runs fit the buffer.
            unsafe { self.download_runs(queue, first..next, &pinned) }?;
        }
        queue.synchronize()
    }

    /// # Safety
    /// As for [`download`](Self::download). `pieces` are whole runs, which fit into `pinned` together.
    unsafe fn download_runs(
        &self,
        queue: &Queue,
        pieces: Range<usize>,
        pinned: &Memory,
    ) -> Result<()> {
        // Each run, with its place in the buffer.
        let mut runs: SmallVec<[(&[Piece], usize); 8]> = SmallVec::new();
        let (mut next, mut place) = (pieces.start, pinned.address());
        while next < pieces.end {
            let run = self.run_from(next, false);
            let from = self.device_side(run)?;
            // SAFETY: both ends are kept until the wait.
            unsafe { queue.copy(pinned.untracked(place, from.bytes())?, from) }?;
            runs.push((run, place));
            (next, place) = (next + run.len(), place + from.bytes());
        }
        queue.synchronize()?;
        for (run, place) in runs {
            for piece in run {
                let arrived_at = place + (piece.device - run[0].device);
                // SAFETY: the caller's promise, and the piece has arrived within its run.
                unsafe { copy_bytes(piece.host, arrived_at, piece.bytes) };
            }
        }
        Ok(())
    }

    /// Adds a download of `span`, which lies in `block`, before it is known to be needed. If it is,
    /// [`take_prefetched`](Self::take_prefetched) saves a second wait for the device.
    ///
    /// # Safety
    /// `block` is kept until `queue` has finished.
    pub unsafe fn prefetch(
        &mut self,
        queue: &Queue,
        block: &Memory,
        span: Range<usize>,
    ) -> Result<()> {
        let pinned = self.pinned(queue, span.len())?;
        let to = pinned.untracked(pinned.address(), span.len())?;
        // SAFETY: the caller's promise, and the buffer is kept in `self`.
        unsafe { queue.copy(to, block.untracked(span.start, span.len())?) }?;
        self.prefetched = span;
        Ok(())
    }

    /// Copies `range` of `mapping` to the host from what has been prefetched, if it is there.
    ///
    /// # Safety
    /// The prefetch has finished, and `range` may be written.
    pub unsafe fn take_prefetched(&self, mapping: &Mapping, range: Range<usize>) -> bool {
        let start = mapping.translate(range.start);
        let is_there = self.prefetched.start <= start && start + range.len() <= self.prefetched.end;
        let Some(pinned) = self.pinned.as_ref().filter(|_| is_there) else {
            return false;
        };
        cut(mapping, range, |part, value| {
            if value.is_none() {
                let offset = mapping.translate(part.start) - self.prefetched.start;
                // SAFETY: the caller's promise, and the part lies within what was prefetched.
                unsafe { copy_bytes(part.start, pinned.address() + offset, part.len()) };
            }
        });
        true
    }

    #[inline]
    pub fn forget_prefetched(&mut self) {
        self.prefetched = 0..0;
    }
}
