//! Giving memory to MPI piece by piece, in place where MPI can use it and otherwise through pinned memory.
//!
//! Several pieces are under way at once, so the copy of one overlaps the transfer of another. Pieces
//! also keep MPI's counts, which are `int`s, from limiting a transfer's size.

use crate::progress::until;
use crate::raw::{self, Call, Ending};
use offload::{Event, HostBuffer, Queue, Result, Slice, SliceMut};
use std::collections::VecDeque;
use std::ffi::c_int;
use std::ops::Range;

/// The pieces of one transfer that are under way at once.
const DEPTH: usize = 4;
const SMALLEST_PIECE: usize = 512 << 10;
const LARGEST_PIECE: usize = 4 << 20;

/// Makes a queue for one transfer's copies, whose work follows `queue`'s so far.
///
/// Those copies then do not wait behind the application's later work. A failure of the earlier work
/// reaches the transfer, and `queue` still reports it too.
pub(crate) fn queue_after(queue: &Queue) -> Result<Queue> {
    let own = queue.device().queue()?;
    own.wait_for(&queue.record()?)?;
    Ok(own)
}

/// Ends as [`Queue::synchronize`] would.
pub(crate) async fn finished(queue: &Queue) -> Result<()> {
    let event = queue.record()?;
    until(|| event.is_finished().unwrap_or(true)).await;
    event.wait()
}

/// How a transfer is cut. An empty one has one empty piece.
#[derive(Clone, Copy)]
pub(crate) struct Cut {
    pub(crate) bytes: usize,
    /// It is a power of two, so that no number is cut in half.
    pub(crate) piece_bytes: usize,
}

impl Cut {
    /// Pieces that are few, for memory that MPI uses in place.
    pub(crate) fn in_place(bytes: usize) -> Self {
        let piece_bytes = LARGEST_PIECE;
        Self { bytes, piece_bytes }
    }

    /// Pieces that are enough to overlap.
    pub(crate) fn staged(bytes: usize) -> Self {
        let share = (bytes / DEPTH).clamp(SMALLEST_PIECE, LARGEST_PIECE);
        let piece_bytes = 1 << share.ilog2();
        Self { bytes, piece_bytes }
    }

    pub(crate) fn count(self) -> usize {
        self.bytes.div_ceil(self.piece_bytes).max(1)
    }

    pub(crate) fn range(self, index: usize) -> Range<usize> {
        index * self.piece_bytes..self.bytes.min((index + 1) * self.piece_bytes)
    }
}

/// Memory that a transfer reads or writes, with its address if MPI uses it in place.
pub(crate) struct Side<S> {
    slice: S,
    pub(crate) address: Option<usize>,
}

pub(crate) type Input<'a> = Side<Slice<'a, u8>>;
pub(crate) type Output<'a> = Side<SliceMut<'a, u8>>;

impl<'a> Input<'a> {
    pub(crate) fn new(queue: &Queue, slice: Slice<'a, u8>, on_device: bool) -> Result<Self> {
        let address = queue.lend(slice, on_device)?;
        let address = address.map(|address| address.expose_provenance());
        Ok(Self { slice, address })
    }
}

impl<'a> Output<'a> {
    pub(crate) fn new(queue: &Queue, mut slice: SliceMut<'a, u8>, on_device: bool) -> Result<Self> {
        let address = queue.lend_mut(&mut slice, on_device)?;
        let address = address.map(|address| address.expose_provenance());
        Ok(Self { slice, address })
    }
}

/// What one call of MPI's is given. The address of a side that the transfer lacks is 0.
#[derive(Default)]
pub(crate) struct Piece {
    pub(crate) from: usize,
    pub(crate) to: usize,
    pub(crate) bytes: c_int,
}

/// The pinned memory of the pieces at one place in the rotation.
#[derive(Default)]
struct Slot {
    outgoing: Option<HostBuffer<u8>>,
    incoming: Option<HostBuffer<u8>>,
    /// MPI may use the slot once this has finished.
    copied: Option<Event>,
}

struct Transfer<'a> {
    queue: &'a Queue,
    cut: Cut,
    input: Option<Input<'a>>,
    output: Option<Output<'a>>,
    slots: [Slot; DEPTH],
}

impl Transfer<'_> {
    /// Adds the copy that piece `index` needs before MPI can have it.
    fn prepare(&mut self, index: usize) -> Result<()> {
        let (queue, range) = (self.queue, self.cut.range(index));
        let slot = &mut self.slots[index % DEPTH];
        if index < DEPTH {
            let pinned = |address: Option<usize>| match address {
                Some(_) => Ok(None),
                None => queue.device().alloc_pinned(range.len()).map(Some),
            };
            slot.outgoing = (self.input.as_ref()).map_or(Ok(None), |it| pinned(it.address))?;
            slot.incoming = (self.output.as_ref()).map_or(Ok(None), |it| pinned(it.address))?;
        }
        if let (Some(input), Some(pinned)) = (&self.input, &mut slot.outgoing) {
            queue.copy(pinned.slice_mut(..range.len())?, input.slice.slice(range)?)?;
        }
        if slot.outgoing.is_some() || slot.incoming.is_some() {
            slot.copied = Some(queue.record()?);
        }
        Ok(())
    }

    /// Piece `index`, if its slot is ready.
    fn piece(&mut self, index: usize) -> Result<Option<Piece>> {
        let (slot, range) = (&mut self.slots[index % DEPTH], self.cut.range(index));
        if !slot.copied.as_ref().map_or(Ok(true), Event::is_finished)? {
            return Ok(None);
        }
        let address = |pinned: &mut Option<HostBuffer<u8>>, in_place: Option<usize>| match pinned {
            Some(pinned) => (pinned.as_mut_slice()).map(|it| it.as_mut_ptr().expose_provenance()),
            None => Ok(in_place.map_or(0, |address| address + range.start)),
        };
        let from = self.input.as_ref().and_then(|input| input.address);
        let to = self.output.as_ref().and_then(|output| output.address);
        Ok(Some(Piece {
            from: address(&mut slot.outgoing, from)?,
            to: address(&mut slot.incoming, to)?,
            bytes: range.len() as c_int,
        }))
    }

    /// Adds the copy that piece `index` needs once MPI has written it.
    fn deliver(&mut self, index: usize) -> Result<()> {
        let (slot, range) = (&self.slots[index % DEPTH], self.cut.range(index));
        if let (Some(output), Some(pinned)) = (&mut self.output, &slot.incoming) {
            let pinned = pinned.slice(..range.len())?;
            let to = SliceMut::from(&mut output.slice).slice_mut(range)?;
            self.queue.copy(to, pinned)?;
        }
        Ok(())
    }
}

/// The other ranks count on the remaining pieces by now, and could not be told that none will come.
pub(crate) fn or_abort<T>(outcome: Result<T>) -> T {
    outcome.unwrap_or_else(|error| raw::abort(error.context("in the middle of a transfer")))
}

/// Calls `start` for each piece in order, and waits for those calls and for the copies around them.
///
/// `queue` is the one that the sides were made with, and has [`finished`] since. MPI may use a piece
/// until the call that `start` returns has finished. A failure of the device ends the job.
pub(crate) async fn transfer(
    queue: &Queue,
    cut: Cut,
    input: Option<Input<'_>>,
    output: Option<Output<'_>>,
    start: impl Fn(Piece) -> Call,
) -> Ending {
    let mut transfer = Transfer {
        queue,
        cut,
        input,
        output,
        slots: Default::default(),
    };
    (0..cut.count().min(DEPTH)).for_each(|index| or_abort(transfer.prepare(index)));
    let mut calls: VecDeque<Call> = VecDeque::new();
    let (mut done, mut ending) = (0, Ending::Complete);
    until(|| {
        while let Some(ended) = calls.front_mut().and_then(Call::test) {
            calls.pop_front();
            match ended {
                Ending::Complete => or_abort(transfer.deliver(done)),
                Ending::Incomplete => ending = ended,
            }
            if done + DEPTH < cut.count() {
                or_abort(transfer.prepare(done + DEPTH));
            }
            done += 1;
        }
        while calls.len() < DEPTH.min(cut.count() - done)
            && let Some(piece) = or_abort(transfer.piece(done + calls.len()))
        {
            calls.push_back(start(piece));
        }
        done == cut.count()
    })
    .await;
    or_abort(finished(queue).await);
    ending
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_cover_a_transfer_and_fit_a_count() {
        for bytes in [0, 1, 512 << 10, (512 << 10) + 1, 7_000_003, (5 << 30) + 8] {
            for cut in [Cut::in_place(bytes), Cut::staged(bytes)] {
                let end = (0..cut.count()).fold(0, |start, index| {
                    let range = cut.range(index);
                    assert!(range.start == start && start % 8 == 0);
                    assert!(c_int::try_from(range.len()).is_ok());
                    range.end
                });
                assert_eq!(end, bytes);
            }
        }
        assert_eq!(Cut::staged(2 << 20).count(), DEPTH);
    }
}
