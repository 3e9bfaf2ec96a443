//! The calls that applications make.

use crate::channel::Channel;
use crate::collective::{Caller, Collective};
use crate::pieces::queue_after;
use crate::progress::{self, Permit, join};
use crate::raw::Comm;
use crate::{Destination, Incoming, Number, Reduction, Request, Source, closing, message};
use mpi::{Rank, Tag};
use offload::{BoxLayout, Buffer, Pod, Queue, Result, Slice, SliceMut};
use plugin_core::error;
use std::fmt;
use std::sync::{Arc, Weak};

/// Ranks that pass device memory between them.
///
/// As in MPI, messages from one rank with one tag are received in the order of their calls, and every
/// rank makes the same broadcasts and reductions in the same order. A call that fails on bad input has
/// started nothing. Ranks may differ in their devices, and in whether a call blocks.
///
/// Its messages never meet those that you send with the `mpi` crate. Dropping it does not block, and
/// lets its transfers finish. A rank that still waits for a message or a collective of this one's then
/// gets an error.
pub struct Communicator {
    channel: Weak<Channel>,
    rank: Rank,
    size: Rank,
}

impl Communicator {
    /// Makes one with the ranks of `ranks`, all of which call this. [`run`](crate::run) makes one of
    /// the whole job.
    ///
    /// Unless MPI was initialised with [`Threading::Multiple`](mpi::Threading::Multiple), only its main
    /// thread may use the result, and transfers move only while that thread is in a call of this crate.
    pub fn new(ranks: &impl mpi::traits::Communicator) -> Result<Self> {
        let permit = Permit::new()?;
        let original = Comm(ranks.as_raw());
        if original.has_two_groups() {
            return Err(error!(
                Unsupported,
                "the communicator is between two groups of ranks; merge them first"
            ));
        }
        progress::start_thread(&permit);
        Ok(Self {
            channel: closing::keep_open(&permit, Channel::new(original)),
            rank: ranks.rank(),
            size: ranks.size(),
        })
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> Rank {
        self.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> Rank {
        self.size
    }

    /// Checks the ranks and the tag of a call, and that this thread may make it.
    fn enter(&self, ranks: &[Option<Rank>], tag: Tag) -> Result<(Permit, Arc<Channel>)> {
        let permit = Permit::new()?;
        let channel = self.channel.upgrade();
        let channel = channel.ok_or_else(|| error!(WrongContext, "MPI has been finalised"))?;
        if let Some(rank) = (ranks.iter().flatten()).find(|rank| !(0..self.size).contains(rank)) {
            let last = self.size - 1;
            return Err(error!(
                InvalidArgument,
                "there is no rank {rank}; name one from 0 to {last}"
            ));
        }
        if !(0..channel.tag_limit).contains(&tag) {
            return Err(error!(
                InvalidArgument,
                "the tag {tag} is out of range; choose one from 0 to {}",
                channel.tag_limit - 1
            ));
        }
        Ok((permit, channel))
    }
}

/// Messages between two ranks.
impl Communicator {
    /// Sends `source` to rank `to`, after the work of `queue` so far. It may wait for the receive.
    pub fn send<'a, T: Pod>(
        &self,
        queue: &Queue,
        source: impl Into<Source<'a, T>>,
        to: Rank,
        tag: Tag,
    ) -> Result<()> {
        let source = source.into();
        let (permit, channel) = self.enter(&[Some(to)], tag)?;
        source.read_with(queue, |source| {
            let queue = queue_after(queue)?;
            permit.block_on(message::send(&channel, &queue, source, to, tag))
        })
    }

    /// Receives a message from rank `from` into `destination`, after the work of `queue` so far.
    ///
    /// A message of another length is an error. It is discarded, and `destination` is left alone.
    pub fn receive<'a, T: Pod>(
        &self,
        queue: &Queue,
        destination: impl Into<Destination<'a, T>>,
        from: Rank,
        tag: Tag,
    ) -> Result<()> {
        let destination = destination.into();
        let (permit, channel) = self.enter(&[Some(from)], tag)?;
        destination.write_with(queue, |destination| {
            let queue = queue_after(queue)?;
            let receive = message::receive_into(&channel, &queue, destination, from, tag);
            permit.block_on(receive)
        })
    }

    /// [Sends](Self::send) and [receives](Self::receive) at once, so that ranks cannot wait for each
    /// other in a ring. A rank of `None` leaves that half out, as at the edge of a grid.
    pub fn exchange<'a, T: Pod>(
        &self,
        queue: &Queue,
        source: impl Into<Source<'a, T>>,
        to: impl Into<Option<Rank>>,
        destination: impl Into<Destination<'a, T>>,
        from: impl Into<Option<Rank>>,
        tag: Tag,
    ) -> Result<()> {
        let (source, destination) = (source.into(), destination.into());
        let (to, from) = match (to.into(), from.into()) {
            (Some(to), Some(from)) => (to, from),
            (Some(to), None) => return self.send(queue, source, to, tag),
            (None, Some(from)) => return self.receive(queue, destination, from, tag),
            (None, None) => return Ok(()),
        };
        let (permit, channel) = self.enter(&[Some(to), Some(from)], tag)?;
        source.read_with(queue, |source| {
            destination.write_with(queue, |destination| {
                let (sending, receiving) = (queue_after(queue)?, queue_after(queue)?);
                let (sent, received) = permit.block_on(join(
                    message::send(&channel, &sending, source, to, tag),
                    message::receive_into(&channel, &receiving, destination, from, tag),
                ));
                sent.and(received)
            })
        })
    }

    /// Like [`exchange`](Self::exchange), between two boxes of one buffer, which may overlap.
    #[expect(clippy::too_many_arguments, reason = "they are those of `exchange`")]
    pub fn exchange_within<'a, T: Pod>(
        &self,
        queue: &Queue,
        buffer: impl Into<SliceMut<'a, T>>,
        source: BoxLayout,
        to: impl Into<Option<Rank>>,
        destination: BoxLayout,
        from: impl Into<Option<Rank>>,
        tag: Tag,
    ) -> Result<()> {
        let mut buffer = buffer.into();
        let copy = Source::from((&buffer, source)).copy(queue)?;
        self.exchange(queue, &copy, to, (&mut buffer, destination), from, tag)
    }

    /// Like [`send`](Self::send), but does not block. It sends `source` as the work of `queue` so far
    /// leaves it, whatever later work does.
    pub fn start_send<'a, T: Pod + Send + Sync>(
        &self,
        queue: &Queue,
        source: impl Into<Source<'a, T>>,
        to: Rank,
        tag: Tag,
    ) -> Result<Request> {
        let source = source.into();
        let (permit, channel) = self.enter(&[Some(to)], tag)?;
        let send = send_copy(channel, queue, source, to, tag)?;
        Ok(Request::start(&permit, send))
    }

    /// Begins to receive a message of any length from rank `from`, onto the device of `queue`.
    /// It waits neither for the message nor for the work of `queue`.
    pub fn start_receive<T: Pod + Send + Sync>(
        &self,
        queue: &Queue,
        from: Rank,
        tag: Tag,
    ) -> Result<Incoming<T>> {
        let (permit, channel) = self.enter(&[Some(from)], tag)?;
        let receive = receive_new(channel, queue, from, tag)?;
        Ok(Incoming::start(&permit, async { receive.await.map(Some) }))
    }

    /// Like [`exchange`](Self::exchange), but does not block. It has finished when both halves have.
    ///
    /// ```no_run
    /// # use offload::{BoxLayout, Buffer, Queue};
    /// # fn example(world: &offload_mpi::Communicator, queue: &Queue, mut grid: Buffer<f64>) -> offload::Result<()> {
    /// # let (left, right) = (0, 2);
    /// let whole = BoxLayout::new([66, 64, 64]);
    /// let (face, halo) = (whole.part([64, 0, 0], [1, 64, 64])?, whole.part([0, 0, 0], [1, 64, 64])?);
    /// let incoming = world.start_exchange(queue, (&grid, face), right, left, 0)?;
    /// // Kernels that are launched here run while the face travels.
    /// incoming.wait_into(queue, (&mut grid, halo))?;
    /// # Ok(()) }
    /// ```
    pub fn start_exchange<'a, T: Pod + Send + Sync>(
        &self,
        queue: &Queue,
        source: impl Into<Source<'a, T>>,
        to: impl Into<Option<Rank>>,
        from: impl Into<Option<Rank>>,
        tag: Tag,
    ) -> Result<Incoming<T>> {
        let (source, to, from) = (source.into(), to.into(), from.into());
        let (permit, channel) = self.enter(&[to, from], tag)?;
        let send = to.map(|to| send_copy(Arc::clone(&channel), queue, source, to, tag));
        let receive = from.map(|from| receive_new(channel, queue, from, tag));
        let (send, receive) = (send.transpose()?, receive.transpose()?);
        Ok(Incoming::start(&permit, async {
            let (sent, received) = join(optional(send), optional(receive)).await;
            sent.and(received)
        }))
    }
}

/// Adds a copy of `source` to `queue`, and returns the transfer that sends that copy.
fn send_copy<T: Pod + Send + Sync>(
    channel: Arc<Channel>,
    queue: &Queue,
    source: Source<'_, T>,
    to: Rank,
    tag: Tag,
) -> Result<impl Future<Output = Result<()>> + Send + use<T>> {
    let copy = source.copy(queue)?;
    let queue = queue_after(queue)?;
    Ok(async move { message::send(&channel, &queue, (&copy).into(), to, tag).await })
}

/// Returns the transfer that receives into a new buffer on the device of `queue`.
fn receive_new<T: Pod + Send + Sync>(
    channel: Arc<Channel>,
    queue: &Queue,
    from: Rank,
    tag: Tag,
) -> Result<impl Future<Output = Result<Buffer<T>>> + Send + use<T>> {
    let queue = queue.device().queue()?;
    // This fails where the device cannot be used, before the receive takes a message.
    queue.synchronize()?;
    Ok(async move { message::receive(&channel, &queue, from, tag).await })
}

async fn optional<T>(transfer: Option<impl Future<Output = Result<T>>>) -> Result<Option<T>> {
    match transfer {
        Some(transfer) => transfer.await.map(Some),
        None => Ok(None),
    }
}

/// Calls that every rank makes. If the ranks' lengths, roots or operations differ, or the work in
/// front of one rank's call has failed, all of them get an error and nothing is written.
impl Communicator {
    /// Copies `data` from rank `root` to every other rank, after the work of `queue` so far.
    pub fn broadcast<'a, T: Pod>(
        &self,
        queue: &Queue,
        data: impl Into<Destination<'a, T>>,
        root: Rank,
    ) -> Result<()> {
        let data = data.into();
        let broadcast = Collective::broadcast(root);
        match self.rank == root {
            true => self.collective(broadcast, queue, Some(data.as_source()), None),
            false => self.collective(broadcast, queue, None, Some(data)),
        }
    }

    /// Combines the ranks' `source`s element by element, after the work of `queue` so far, into the
    /// `destination` of rank `root`. The other ranks' is ignored, and may be empty.
    pub fn reduce<'a, T: Number>(
        &self,
        queue: &Queue,
        source: impl Into<Source<'a, T>>,
        destination: impl Into<Destination<'a, T>>,
        reduction: Reduction,
        root: Rank,
    ) -> Result<()> {
        let destination = (self.rank == root).then(|| destination.into());
        let reduce = Collective::reduction::<T>(reduction, Some(root));
        self.collective(reduce, queue, Some(source.into()), destination)
    }

    /// Like [`reduce`](Self::reduce), and every rank gets the result.
    pub fn all_reduce<'a, T: Number>(
        &self,
        queue: &Queue,
        source: impl Into<Source<'a, T>>,
        destination: impl Into<Destination<'a, T>>,
        reduction: Reduction,
    ) -> Result<()> {
        let reduce = Collective::reduction::<T>(reduction, None);
        self.collective(reduce, queue, Some(source.into()), Some(destination.into()))
    }

    /// Like [`broadcast`](Self::broadcast), but does not block. On the other ranks, only the length
    /// of `data` counts. Every rank gets the elements, the root too.
    pub fn start_broadcast<'a, T: Pod + Send + Sync>(
        &self,
        queue: &Queue,
        data: impl Into<Source<'a, T>>,
        root: Rank,
    ) -> Result<Incoming<T>> {
        let data = data.into();
        let (source, len) = match self.rank == root {
            true => (Some(data), None),
            false => (None, Some(data.len())),
        };
        self.start_collective(Collective::broadcast(root), queue, source, len)
    }

    /// Like [`reduce`](Self::reduce), but does not block.
    pub fn start_reduce<'a, T: Number>(
        &self,
        queue: &Queue,
        source: impl Into<Source<'a, T>>,
        reduction: Reduction,
        root: Rank,
    ) -> Result<Incoming<T>> {
        let source = source.into();
        let reduce = Collective::reduction::<T>(reduction, Some(root));
        let len = (self.rank == root).then(|| source.len());
        self.start_collective(reduce, queue, Some(source), len)
    }

    /// Like [`all_reduce`](Self::all_reduce), but does not block. The result may go back into `source`.
    pub fn start_all_reduce<'a, T: Number>(
        &self,
        queue: &Queue,
        source: impl Into<Source<'a, T>>,
        reduction: Reduction,
    ) -> Result<Incoming<T>> {
        let source = source.into();
        let reduce = Collective::reduction::<T>(reduction, None);
        self.start_collective(reduce, queue, Some(source), Some(source.len()))
    }

    fn collective<T: Pod>(
        &self,
        collective: Collective,
        queue: &Queue,
        source: Option<Source<'_, T>>,
        destination: Option<Destination<'_, T>>,
    ) -> Result<()> {
        let (permit, channel) = self.enter(&[collective.root], 0)?;
        if let (Some(source), Some(destination)) = (&source, &destination) {
            destination.check_len(source.len())?;
        }
        let run = |source: Option<Slice<'_, T>>, destination: Option<SliceMut<'_, T>>| {
            let queue = queue_after(queue)?;
            permit.block_on(collective.run(&channel, &queue, source, destination, Caller::Blocks))
        };
        let write = |source: Option<Slice<'_, T>>| match destination {
            Some(destination) => destination.write_with(queue, |it| run(source, Some(it))),
            None => run(source, None),
        };
        match source {
            Some(source) => source.read_with(queue, |it| write(Some(it))),
            None => write(None),
        }
    }

    /// This rank gets `len` new elements if that is given, or else what it broadcasts.
    fn start_collective<T: Pod + Send + Sync>(
        &self,
        collective: Collective,
        queue: &Queue,
        source: Option<Source<'_, T>>,
        len: Option<usize>,
    ) -> Result<Incoming<T>> {
        let (permit, channel) = self.enter(&[collective.root], 0)?;
        let copy = source.map(|source| source.copy(queue)).transpose()?;
        let queue = queue_after(queue)?;
        let mut result = len.map(|len| queue.alloc(len)).transpose()?;
        Ok(Incoming::start(&permit, async move {
            let (from, to) = (
                copy.as_ref().map(Into::into),
                result.as_mut().map(Into::into),
            );
            collective
                .run(&channel, &queue, from, to, Caller::GoesOn)
                .await?;
            Ok(result.or(copy.filter(|_| collective.reduction.is_none())))
        }))
    }
}

impl Drop for Communicator {
    fn drop(&mut self) {
        closing::begin(&self.channel);
    }
}

impl fmt::Debug for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Communicator(rank {} of {})", self.rank, self.size)
    }
}
