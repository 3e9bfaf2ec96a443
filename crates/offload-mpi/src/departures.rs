//! Telling a rank that waits for a message that its sender has closed the channel.
//!
//! With its first receive from a rank, the receiver asks that rank for a notice. A rank that is closing
//! answers every such question. So only ranks that talk to each other anyway exchange notices.

use crate::raw::{Call, Comm};
use mpi::{Rank, Tag};
use offload_support::sync::Mutex;
use std::collections::HashMap;

pub(crate) struct Departures {
    /// A notice travels here, so that it cannot arrive before one of its sender's headers.
    headers: Comm,
    /// The questions travel here.
    data: Comm,
    /// No other message has it.
    tag: Tag,
    /// For each rank that was asked, the receive of its notice and the send of the question.
    asked: Mutex<HashMap<Rank, [Call; 2]>>,
}

impl Departures {
    pub(crate) fn new(headers: Comm, data: Comm, tag: Tag) -> Self {
        let asked = Mutex::default();
        Self {
            headers,
            data,
            tag,
            asked,
        }
    }

    /// Whether `rank` has closed the channel, and all its headers have arrived.
    pub(crate) fn has_left(&self, rank: Rank) -> bool {
        // SAFETY: an empty message has no memory.
        let ask = || unsafe {
            let notice = self.headers.receive(0, 0, rank, self.tag);
            [notice, self.data.send(0, 0, rank, self.tag)]
        };
        let mut asked = self.asked.lock();
        let [notice, _] = asked.entry(rank).or_insert_with(ask);
        notice.test().is_some()
    }

    /// Whether every rank that was asked has answered.
    pub(crate) fn all_have_left(&self) -> bool {
        let mut asked = self.asked.lock();
        asked.values_mut().flatten().all(|it| it.test().is_some())
    }

    /// Tells each rank that has asked so far that this one sends no more messages.
    pub(crate) async fn answer(&self) {
        while let Some((rank, tag)) = self.data.probe(Some(self.tag)) {
            // SAFETY: an empty message has no memory.
            unsafe {
                self.data.receive(0, 0, rank, tag).finish().await;
                self.headers.send(0, 0, rank, tag).finish().await;
            }
        }
    }
}
