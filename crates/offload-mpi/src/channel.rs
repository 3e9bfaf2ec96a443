//! What the transfers of one communicator share.

use crate::raw::{self, Comm};
use mpi::{Rank, Tag};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};

/// Two copies of the application's communicator, so that its own messages never meet ours.
pub(crate) struct Channel {
    /// It carries each message's header, under the application's tag.
    pub(crate) headers: Comm,
    /// It carries each message's pieces under a tag of their own, and the collectives.
    pub(crate) data: Comm,
    pub(crate) rank: Rank,
    pub(crate) largest_tag: Tag,
    messages_sent: AtomicU64,
    /// The headers that this rank has sent, and that no receive has matched yet.
    pub(crate) unmatched_headers: AtomicUsize,
    pub(crate) collectives_begun: AtomicU64,
    pub(crate) collectives_ended: AtomicU64,
    /// No rank will send another header, and all that were sent are matched.
    pub(crate) is_closed: AtomicBool,
}

impl Channel {
    /// Every rank of `original` calls this.
    pub(crate) fn new(original: Comm) -> Self {
        Self {
            headers: original.duplicate(),
            data: original.duplicate(),
            rank: original.rank(),
            largest_tag: raw::largest_tag(),
            messages_sent: AtomicU64::new(0),
            unmatched_headers: AtomicUsize::new(0),
            collectives_begun: AtomicU64::new(0),
            collectives_ended: AtomicU64::new(0),
            is_closed: AtomicBool::new(false),
        }
    }

    /// The tag for the pieces of another message. It comes round again only after every other tag has.
    pub(crate) fn next_data_tag(&self) -> Tag {
        let number = self.messages_sent.fetch_add(1, Ordering::Relaxed);
        (number % self.largest_tag as u64) as Tag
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
