//! Copying runs between the host and a device. Small ones pass through buffers of our own.

use super::pieces::{LARGEST_RUN, Pieces, Run};
use super::placement::SMALL_BYTES;
use super::table::Mapping;
use crate::addresses::ADDRESSES;
use offload_engine::{Memory, Queue, Region};
use plugin_core::Result;
use plugin_core::backend::{Backend, MemoryKind};
use smallvec::SmallVec;
use std::ops::Range;

/// The sizes of the uploads that a device takes fastest from pinned memory that has just been
/// written. A driver sends a smaller one with its command, and the engine stages a larger one.
const PINNED_UPLOADS: Range<usize> = 128..32 << 10;

/// Pinned memory that grows as it is needed.
#[derive(Default)]
struct PinnedBuffer(Option<Memory>);

#[derive(Default)]
pub struct Transfers {
    /// An upload's run is gathered in one of these two.
    gathered: Vec<u8>,
    outgoing: PinnedBuffer,
    /// Downloads arrive here.
    incoming: PinnedBuffer,
    /// The device memory of which `incoming` has a copy; see [`prefetch`](Self::prefetch).
    prefetched: Range<usize>,
}

impl PinnedBuffer {
    /// Its memory, with room for `bytes`. If that is more than before, no queued copy may still use it.
    #[inline]
    fn reserve(&mut self, queue: &Queue, bytes: usize) -> Result<&Memory> {
        let memory = match self.0.take().filter(|it| it.bytes() >= bytes) {
            Some(memory) => memory,
            None => {
                let bytes = bytes.max(SMALL_BYTES).next_power_of_two();
                Memory::allocate(queue.device(), MemoryKind::Pinned, bytes)?
            }
        };
        Ok(self.0.insert(memory))
    }
}

/// # Safety
/// Both ranges are valid, and do not overlap.
#[inline]
unsafe fn copy_bytes(to: usize, from: usize, bytes: usize) {
    // SAFETY: the caller's promise.
    unsafe { std::ptr::copy_nonoverlapping(from as *const u8, to as *mut u8, bytes) };
}

/// # Safety
/// The host memory of `run` may be read, and `buffer` has room for the run.
#[inline]
unsafe fn gather(run: &Run<'_>, buffer: usize) {
    for (offset, host, bytes) in run.parts() {
        // SAFETY: the caller's promise.
        unsafe { copy_bytes(buffer + offset, host, bytes) };
    }
}

/// # Safety
/// The host memory of `run` may be written, and `buffer` holds the run.
#[inline]
unsafe fn scatter(run: &Run<'_>, buffer: usize) {
    for (offset, host, bytes) in run.parts() {
        // SAFETY: the caller's promise.
        unsafe { copy_bytes(host, buffer + offset, bytes) };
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

/// Whether the calling thread makes the copies of `block` itself, so that a buffer would gain nothing.
#[inline]
pub fn is_host_memory(block: &Memory) -> bool {
    block.kind() == MemoryKind::Pinned || block.device().backend() == Backend::Host
}

impl Transfers {
    /// Adds the uploads of `pieces` to `queue`, which has finished any earlier ones.
    ///
    /// # Safety
    /// The host memory of the pieces stays valid, and they are not cleared, until `queue` has finished.
    pub unsafe fn upload(&mut self, queue: &Queue, pieces: &mut Pieces) -> Result<()> {
        let mut outgoing_bytes = 0;
        for run in pieces.runs() {
            let to = run.on_device()?;
            let bytes = to.bytes();
            let is_pinned = PINNED_UPLOADS.contains(&bytes)
                && outgoing_bytes + bytes <= SMALL_BYTES
                && !is_host_memory(run.block());
            // SAFETY: the caller's promise. Each buffer has room for the run, `outgoing` is not
            // written again before a wait, and a copy is done with ordinary memory when it returns.
            unsafe {
                if is_pinned {
                    let outgoing = self.outgoing.reserve(queue, SMALL_BYTES)?;
                    let place = outgoing.address() + outgoing_bytes;
                    outgoing_bytes += bytes;
                    gather(&run, place);
                    queue.copy(to, outgoing.untracked(place, bytes)?)?;
                } else if let Some(host) = run.on_host() {
                    with_host(host, bytes, |from| queue.copy(to, from))?;
                } else {
                    self.gathered.resize(self.gathered.len().max(bytes), 0);
                    let place = self.gathered.as_mut_ptr().expose_provenance();
                    gather(&run, place);
                    queue.copy(to, Region::ordinary(place, bytes))?;
                }
            }
        }
        Ok(())
    }

    /// Makes the downloads of `pieces` on `queue`, which is idle, and waits for them.
    ///
    /// # Safety
    /// The host memory of the pieces may be written.
    pub unsafe fn download(&mut self, queue: &Queue, pieces: &mut Pieces) -> Result<()> {
        self.forget_prefetched();
        // As many runs as fit the buffer share one wait.
        let (mut waiting, mut waiting_bytes) = (SmallVec::<[Run<'_>; 8]>::new(), 0);
        // SAFETY: the caller's promise, and the queue is waited for below.
        unsafe {
            for run in pieces.runs() {
                let from = run.on_device()?;
                if is_host_memory(run.block()) {
                    for (offset, host, bytes) in run.parts() {
                        queue.copy(Region::ordinary(host, bytes), from.part(offset, bytes)?)?;
                    }
                } else if let Some(host) = run.on_host().filter(|_| from.bytes() > SMALL_BYTES) {
                    with_host(host, from.bytes(), |to| queue.copy(to, from))?;
                } else {
                    if waiting_bytes + from.bytes() > LARGEST_RUN {
                        self.download_runs(
                            queue,
                            &std::mem::take(&mut waiting),
                            std::mem::take(&mut waiting_bytes),
                        )?;
                    }
                    waiting_bytes += from.bytes();
                    waiting.push(run);
                }
            }
            self.download_runs(queue, &waiting, waiting_bytes)
        }
    }

    /// Downloads `runs`, which span `bytes` in all, and waits for the whole of `queue`.
    ///
    /// # Safety
    /// The host memory of the runs may be written.
    unsafe fn download_runs(
        &mut self,
        queue: &Queue,
        runs: &[Run<'_>],
        bytes: usize,
    ) -> Result<()> {
        if runs.is_empty() {
            return queue.synchronize();
        }
        let incoming = self.incoming.reserve(queue, bytes)?;
        let mut place = incoming.address();
        for run in runs {
            let from = run.on_device()?;
            // SAFETY: both ends are kept until the wait.
            unsafe { queue.copy(incoming.untracked(place, from.bytes())?, from) }?;
            place += from.bytes();
        }
        queue.synchronize()?;
        for run in runs.iter().rev() {
            place -= run.on_device()?.bytes();
            // SAFETY: the caller's promise, and the run has arrived there.
            unsafe { scatter(run, place) };
        }
        Ok(())
    }

    /// Adds a download of `span`, which lies in `block`, before it is known to be needed. If it is,
    /// [`take_prefetched`](Self::take_prefetched) saves a second wait for the device.
    ///
    /// # Safety
    /// `block` is kept until `queue` has finished, and that has no unfinished download.
    pub unsafe fn prefetch(
        &mut self,
        queue: &Queue,
        block: &Memory,
        span: Range<usize>,
    ) -> Result<()> {
        let incoming = self.incoming.reserve(queue, span.len())?;
        let to = incoming.untracked(incoming.address(), span.len())?;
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
        let Some(incoming) = self.incoming.0.as_ref().filter(|_| is_there) else {
            return false;
        };
        mapping.cut(range, |part, value| {
            if value.is_none() {
                let offset = mapping.translate(part.start) - self.prefetched.start;
                // SAFETY: the caller's promise, and the part lies within what was prefetched.
                unsafe { copy_bytes(part.start, incoming.address() + offset, part.len()) };
            }
        });
        true
    }

    #[inline]
    pub fn forget_prefetched(&mut self) {
        self.prefetched = 0..0;
    }
}
