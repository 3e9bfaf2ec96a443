//! What the transfers of one communicator share.

use crate::departures::Departures;
use crate::progress::until;
use crate::raw::{self, Comm};
use mpi::{Rank, Tag};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

/// Two copies of the application's communicator, so that its own messages never meet ours.
pub(crate) struct Channel {
    /// It carries each message's header, under the application's tag.
    pub(crate) headers: Comm,
    /// It carries each message's pieces under a tag of their own, and the collectives.
    pub(crate) data: Comm,
    pub(crate) rank: Rank,
    /// A message's tag lies below this one, which is left for `departures`.
    pub(crate) tag_limit: Tag,
    pub(crate) departures: Departures,
    /// The headers that this rank has sent, and that no receive has matched yet.
    pub(crate) unmatched_headers: AtomicUsize,
    messages_sent: AtomicU64,
    collectives_begun: AtomicU64,
    collectives_ended: AtomicU64,
}

impl Channel {
    /// Every rank of `original` calls this.
    pub(crate) fn new(original: Comm) -> Self {
        let (headers, data) = (original.duplicate(), original.duplicate());
        let tag_limit = raw::largest_tag();
        Self {
            headers,
            data,
            rank: original.rank(),
            tag_limit,
            departures: Departures::new(headers, data, tag_limit),
            unmatched_headers: AtomicUsize::new(0),
            messages_sent: AtomicU64::new(0),
            collectives_begun: AtomicU64::new(0),
            collectives_ended: AtomicU64::new(0),
        }
    }

    /// The tag for the pieces of another message. It comes round again only after every other tag has.
    pub(crate) fn next_data_tag(&self) -> Tag {
        let number = self.messages_sent.fetch_add(1, Ordering::Relaxed);
        (number % self.tag_limit as u64) as Tag
    }

    /// Runs `collective` once all that were polled before it have ended. MPI needs every rank to start
    /// its collectives in one order, whichever has its data first.
    pub(crate) async fn in_turn<T>(&self, collective: impl Future<Output = T>) -> T {
        let place = self.collectives_begun.fetch_add(1, Ordering::Relaxed);
        until(|| self.collectives_ended.load(Ordering::Acquire) == place).await;
        let outcome = collective.await;
        self.collectives_ended.fetch_add(1, Ordering::Release);
        outcome
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        // SAFETY: both are duplicates, and each transfer that uses them keeps the channel alive.
        unsafe {
            self.headers.free();
            self.data.free();
        }
    }
}
