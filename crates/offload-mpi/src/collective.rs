//! Broadcasts and reductions.

use crate::agreement::Intent;
use crate::channel::Channel;
use crate::pieces::{self, Cut, Input, Output, Piece, finished};
use crate::raw::{Call, pointer};
use crate::support::takes_device_pointers;
use mpi::Rank;
use mpi::datatype::{Equivalence, SystemDatatype};
use mpi::ffi::{self, MPI_Datatype, MPI_Op, MPI_Request};
use mpi::raw::AsRaw;
use offload::{Pod, Queue, Result, Slice, SliceMut};
use std::ffi::c_int;

/// Where MPI has the devices' memory and blocks, pieces only keep its counts within an `int`.
const BLOCKING_PIECE: usize = 1 << 30;

/// How a reduction combines the ranks' elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reduction {
    /// Their sum. The rounding of floats can depend on the number of ranks.
    Sum,
    /// Their product.
    Product,
    /// The least.
    Min,
    /// The greatest.
    Max,
}

impl Reduction {
    fn operation(self) -> MPI_Op {
        // SAFETY: they are constants.
        unsafe {
            match self {
                Self::Sum => ffi::RSMPI_SUM,
                Self::Product => ffi::RSMPI_PROD,
                Self::Min => ffi::RSMPI_MIN,
                Self::Max => ffi::RSMPI_MAX,
            }
        }
    }
}

/// An element that can be reduced: an integer of up to 64 bits, `f32` or `f64`.
pub trait Number: Pod + Send + Sync + sealed::Sealed {}

mod sealed {
    pub trait Sealed: super::Equivalence<Out = super::SystemDatatype> {}
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl sealed::Sealed for $number {}
        impl Number for $number {}
    )*};
}
numbers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64);

/// What every rank must agree on.
#[derive(Clone, Copy)]
pub(crate) struct Collective {
    /// It is `None` for a broadcast.
    pub(crate) reduction: Option<Reduction>,
    /// It is `None` for a reduction whose result every rank gets.
    pub(crate) root: Option<Rank>,
    datatype: fn() -> MPI_Datatype,
    element_bytes: usize,
}

/// Whether the caller stays in the collective until it has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Caller {
    Blocks,
    GoesOn,
}

impl Collective {
    pub(crate) fn broadcast(root: Rank) -> Self {
        Self::of::<u8>(None, Some(root))
    }

    pub(crate) fn reduction<T: Number>(reduction: Reduction, root: Option<Rank>) -> Self {
        Self::of::<T>(Some(reduction), root)
    }

    fn of<T: Number>(reduction: Option<Reduction>, root: Option<Rank>) -> Self {
        Self {
            reduction,
            root,
            datatype: || T::equivalent_datatype().as_raw(),
            element_bytes: size_of::<T>(),
        }
    }

    /// Runs it once the work of `queue` has finished. Its first poll takes its place among the
    /// channel's collectives. A rank that gives no data or gets none lacks that side.
    pub(crate) async fn run<T: Pod>(
        self,
        channel: &Channel,
        queue: &Queue,
        from: Option<Slice<'_, T>>,
        to: Option<SliceMut<'_, T>>,
        caller: Caller,
    ) -> Result<()> {
        let from = from.map(Slice::cast).transpose()?;
        let to = to.map(SliceMut::cast).transpose()?;
        let outcome = channel
            .in_turn(self.run_in_turn(channel, queue, from, to, caller))
            .await;
        outcome.map_err(|error| match self.reduction {
            Some(_) => error.context("reducing"),
            None => error.context("broadcasting"),
        })
    }

    async fn run_in_turn(
        self,
        channel: &Channel,
        queue: &Queue,
        from: Option<Slice<'_, u8>>,
        mut to: Option<SliceMut<'_, u8>>,
        caller: Caller,
    ) -> Result<()> {
        let bytes = from.map_or(to.as_ref().map_or(0, SliceMut::len), |from| from.len());
        // Open MPI takes device pointers only in the collectives that block. A rank may enter one of
        // those only if all do, since a rank that does not block may wait for something else first.
        let may_lend = caller == Caller::Blocks && takes_device_pointers(&queue.device());
        let ready = async {
            let on_host = addresses(&sides(queue, from, &mut to, false)?);
            let anywhere = addresses(&sides(queue, from, &mut to, may_lend)?);
            finished(queue).await?;
            Ok(anywhere.filter(|_| on_host.is_none()))
        };
        let on_device: Result<Option<[usize; 2]>> = ready.await;
        let intent = Intent {
            call: self.numbers(),
            bytes,
            is_on_device: matches!(on_device, Ok(Some(_))),
            has_failed: on_device.is_err(),
            ..Intent::default()
        };
        let agreement = intent.compare(channel).await;
        let on_device = on_device?.filter(|_| agreement.all_are_on_device);
        agreement.outcome?;
        if bytes == 0 {
            return Ok(());
        }
        if let Some(addresses) = on_device {
            let piece_bytes = BLOCKING_PIECE;
            let cut = Cut { bytes, piece_bytes };
            for range in (0..cut.count()).map(|index| cut.range(index)) {
                let [from, to] = addresses.map(|it| if it == 0 { 0 } else { it + range.start });
                let bytes = range.len() as c_int;
                // SAFETY: the memory is borrowed and its work has finished, and MPI takes its addresses.
                unsafe { self.call(channel, Piece { from, to, bytes }, None) };
            }
            return Ok(());
        }
        let (input, output) = pieces::or_abort(sides(queue, from, &mut to, false));
        // SAFETY: `transfer` keeps each piece for MPI.
        let start = |piece| unsafe { Call::start(|it| self.call(channel, piece, Some(it))) };
        pieces::transfer(queue, Cut::staged(bytes), input, output, start).await;
        Ok(())
    }

    /// Its operation, root and type of element, as numbers that mean the same on every rank.
    fn numbers(self) -> [i64; 3] {
        // SAFETY: the type is one of MPI's own.
        let datatype = unsafe { ffi::RSMPI_Type_c2f((self.datatype)()) };
        let operation = self.reduction.map_or(-1, |reduction| reduction as i64);
        [operation, self.root.map_or(-1, i64::from), datatype.into()]
    }

    /// Has MPI do one piece: in the background if there is a `request` to write, and otherwise now.
    ///
    /// # Safety
    /// MPI can use the piece until it is done with it.
    unsafe fn call(
        self,
        channel: &Channel,
        piece: Piece,
        request: Option<*mut MPI_Request>,
    ) -> c_int {
        let (from, to, comm) = (pointer(piece.from), pointer(piece.to), channel.data.0);
        let (count, of) = (piece.bytes / self.element_bytes as c_int, (self.datatype)());
        let either = if from.is_null() { to } else { from };
        let root = self.root.unwrap_or_default();
        // SAFETY: the caller's promise.
        unsafe {
            match (self.reduction.map(Reduction::operation), self.root, request) {
                (None, _, None) => ffi::MPI_Bcast(either, count, of, root, comm),
                (None, _, Some(it)) => ffi::MPI_Ibcast(either, count, of, root, comm, it),
                (Some(op), None, None) => ffi::MPI_Allreduce(from, to, count, of, op, comm),
                (Some(op), None, Some(it)) => {
                    ffi::MPI_Iallreduce(from, to, count, of, op, comm, it)
                }
                (Some(op), Some(_), None) => ffi::MPI_Reduce(from, to, count, of, op, root, comm),
                (Some(op), Some(_), Some(it)) => {
                    ffi::MPI_Ireduce(from, to, count, of, op, root, comm, it)
                }
            }
        }
    }
}

type Sides<'a> = (Option<Input<'a>>, Option<Output<'a>>);

fn sides<'a>(
    queue: &Queue,
    from: Option<Slice<'a, u8>>,
    to: &'a mut Option<SliceMut<'_, u8>>,
    on_device: bool,
) -> Result<Sides<'a>> {
    let input = from.map(|from| Input::new(queue, from, on_device));
    let output = (to.as_mut()).map(|to| Output::new(queue, to.into(), on_device));
    Ok((input.transpose()?, output.transpose()?))
}

/// The address of each side, or 0 for a missing one, if MPI uses them all in place.
fn addresses((input, output): &Sides<'_>) -> Option<[usize; 2]> {
    let from = input.as_ref().map_or(Some(0), |input| input.address)?;
    let to = output.as_ref().map_or(Some(0), |output| output.address)?;
    Some([from, to])
}
