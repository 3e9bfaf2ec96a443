//! Messages from one rank to another.
//!
//! A sender first sends a header, before its data is ready. So messages match in the order of their
//! calls, and the receiver learns the length before it accepts a byte. The pieces follow under a tag
//! of their own. A sender whose data has failed sends each piece empty, and a receiver that cannot
//! take the data discards it, so that neither leaves the other waiting.

use crate::channel::Channel;
use crate::pieces::{self, Cut, Input, Output, Piece, finished};
use crate::progress::{self, until};
use crate::raw::Ending;
use crate::support::takes_device_pointers;
use mpi::{Rank, Tag};
use offload::{Buffer, Error, Pod, Queue, Result, Slice, SliceMut};
use plugin_core::error;
use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// A message's bytes, the bytes of each piece, and the tag of the pieces.
type Header = [u64; 3];
const HEADER_BYTES: c_int = size_of::<Header>() as c_int;

/// Sends `from` once the work of `queue` has finished. Its first poll sends the header.
pub(crate) async fn send<T: Pod>(
    channel: &Arc<Channel>,
    queue: &Queue,
    from: Slice<'_, T>,
    to: Rank,
    tag: Tag,
) -> Result<()> {
    let from = from.cast::<u8>()?;
    let input = Input::new(queue, from, takes_device_pointers(&queue.device()))?;
    let cut = match input.address {
        Some(_) => Cut::in_place(from.len()),
        None => Cut::staged(from.len()),
    };
    let data_tag = send_header(channel, cut, to, tag);
    // SAFETY: `transfer` keeps each piece for MPI, and an empty one has no memory.
    let start = |piece: Piece| unsafe { channel.data.send(piece.from, piece.bytes, to, data_tag) };
    if let Err(error) = finished(queue).await {
        for _ in 0..cut.count() {
            start(Piece::default()).finish().await;
        }
        return Err(error.context(format_args!("sending to rank {to} with tag {tag}")));
    }
    pieces::transfer(queue, cut, Some(input), None, start).await;
    Ok(())
}

/// Returns the tag for the pieces. A task of its own waits for the match, which a small send need not.
fn send_header(channel: &Arc<Channel>, cut: Cut, to: Rank, tag: Tag) -> Tag {
    let data_tag = channel.next_data_tag();
    let header: Box<Header> = Box::new([cut.bytes as u64, cut.piece_bytes as u64, data_tag as u64]);
    let address = header.as_ptr().expose_provenance();
    // SAFETY: the task keeps the header until the call has finished.
    let call = unsafe { channel.headers.send_matched(address, HEADER_BYTES, to, tag) };
    channel.unmatched_headers.fetch_add(1, Ordering::Relaxed);
    let channel = Arc::clone(channel);
    progress::add_task(Box::pin(async move {
        call.finish().await;
        drop(header);
        channel.unmatched_headers.fetch_sub(1, Ordering::Relaxed);
    }));
    data_tag
}

/// Receives into `to` once the work of `queue` has finished. Its first poll posts the receive.
pub(crate) async fn receive_into<T: Pod>(
    channel: &Channel,
    queue: &Queue,
    to: SliceMut<'_, T>,
    from: Rank,
    tag: Tag,
) -> Result<()> {
    let message = Announced::wait_for(channel, from, tag).await?;
    let room = to.len();
    match message.len::<T>() {
        Ok(len) if len == room => message.accept(queue, to).await,
        Ok(len) => {
            let error = error!(
                InvalidArgument,
                "the message has {len} elements and its destination {room}, so it was discarded; \
                 give both ranks the same length"
            );
            Err(message.refuse(error).await)
        }
        Err(error) => Err(message.refuse(error).await),
    }
}

/// Receives a message of any length into a new buffer. Its first poll posts the receive.
pub(crate) async fn receive<T: Pod>(
    channel: &Channel,
    queue: &Queue,
    from: Rank,
    tag: Tag,
) -> Result<Buffer<T>> {
    let message = Announced::wait_for(channel, from, tag).await?;
    match message.len::<T>().and_then(|len| queue.alloc(len)) {
        Ok(mut buffer) => message
            .accept(queue, (&mut buffer).into())
            .await
            .map(|()| buffer),
        Err(error) => Err(message.refuse(error).await),
    }
}

/// Discards the messages that have arrived and that no receive matches.
pub(crate) async fn discard_unmatched(channel: &Channel) {
    while let Some((from, tag)) = channel.headers.probe(None)
        && let Ok(message) = Announced::wait_until(channel, from, tag, || false).await
    {
        let error = error!(NotFound, "the communicator was dropped first");
        let error = message.refuse(error).await;
        tracing::warn!(%error, "a message was never received");
    }
}

/// A message whose header has arrived.
struct Announced<'a> {
    channel: &'a Channel,
    from: Rank,
    tag: Tag,
    data_tag: Tag,
    cut: Cut,
}

impl<'a> Announced<'a> {
    /// Waits for the next header from `from` with `tag`, or until that rank has left.
    async fn wait_for(channel: &'a Channel, from: Rank, tag: Tag) -> Result<Self> {
        Self::wait_until(channel, from, tag, || channel.departures.has_left(from)).await
    }

    async fn wait_until(
        channel: &'a Channel,
        from: Rank,
        tag: Tag,
        gives_up: impl Fn() -> bool,
    ) -> Result<Self> {
        let mut header: Box<Header> = Box::default();
        let address = header.as_mut_ptr().expose_provenance();
        // SAFETY: the header is left alone until the call has finished.
        let mut call = unsafe { channel.headers.receive(address, HEADER_BYTES, from, tag) };
        until(|| call.test().is_some() || gives_up()).await;
        call.cancel();
        if call.finish().await == Ending::Incomplete {
            return Err(error!(
                NotFound,
                "rank {from} has ended or dropped its communicator, and sent no message with tag {tag}; \
                 see whether it failed"
            ));
        }
        let [bytes, piece_bytes, data_tag] = header.map(|field| field as usize);
        Ok(Self {
            channel,
            from,
            tag,
            data_tag: data_tag as Tag,
            cut: Cut { bytes, piece_bytes },
        })
    }

    fn len<T>(&self) -> Result<usize> {
        let (bytes, name) = (self.cut.bytes, std::any::type_name::<T>());
        match bytes.is_multiple_of(size_of::<T>()) {
            true => Ok(bytes / size_of::<T>()),
            false => Err(error!(
                InvalidArgument,
                "the message has {bytes} bytes, which are no whole number of {name}, so it was \
                 discarded; give both ranks the same type"
            )),
        }
    }

    fn explain(&self, error: Error) -> Error {
        let Self { from, tag, .. } = self;
        error.context(format_args!("receiving from rank {from} with tag {tag}"))
    }

    /// `to` has the message's length.
    async fn accept<T: Pod>(self, queue: &Queue, to: SliceMut<'_, T>) -> Result<()> {
        let ready = async {
            let output = Output::new(queue, to.cast()?, takes_device_pointers(&queue.device()))?;
            finished(queue).await.map(|()| output)
        };
        let output = match ready.await {
            Ok(output) => output,
            Err(error) => return Err(self.refuse(error).await),
        };
        let (data, from, tag) = (self.channel.data, self.from, self.data_tag);
        // SAFETY: `transfer` keeps each piece for MPI.
        let start = |piece: Piece| unsafe { data.receive(piece.to, piece.bytes, from, tag) };
        match pieces::transfer(queue, self.cut, None, Some(output), start).await {
            Ending::Complete => Ok(()),
            Ending::Incomplete => Err(self.explain(error!(
                Driver,
                "the work that was to write the message failed; that rank has the error"
            ))),
        }
    }

    /// Discards the data, and returns `error`.
    async fn refuse(self, error: Error) -> Error {
        let (data, cut) = (self.channel.data, self.cut);
        let mut scratch = vec![0_u8; cut.range(0).len()];
        let address = scratch.as_mut_ptr().expose_provenance();
        for _ in 0..cut.count() {
            // SAFETY: no piece is longer than the first, and the scratch memory outlives the call.
            let call =
                unsafe { data.receive(address, scratch.len() as c_int, self.from, self.data_tag) };
            call.finish().await;
        }
        self.explain(error)
    }
}
