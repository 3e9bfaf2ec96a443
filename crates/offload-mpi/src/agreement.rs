//! What the ranks tell each other before each collective, and while they close a channel.
//!
//! A mistake or a failure on one rank is then an error on all of them, before any data has moved.

use crate::channel::Channel;
use mpi::Rank;
use offload::Result;
use plugin_core::error;

/// What one rank is about to do.
#[derive(Default)]
pub(crate) struct Intent {
    /// Numbers for the operation, the root and the type of element, which all ranks must share.
    pub(crate) call: [i64; 3],
    pub(crate) bytes: usize,
    /// It can give MPI its device's memory.
    pub(crate) is_on_device: bool,
    /// The work in front of the collective has failed.
    pub(crate) has_failed: bool,
    /// It makes no more collectives.
    pub(crate) is_closing: bool,
    /// It is closing, and needs nothing more from another rank.
    pub(crate) is_settled: bool,
}

/// What the ranks' intents come to.
pub(crate) struct Agreement {
    /// It is an error if the collective cannot take place.
    pub(crate) outcome: Result<()>,
    pub(crate) all_are_on_device: bool,
    pub(crate) all_are_settled: bool,
}

impl Intent {
    /// Compares it with the other ranks'. The caller has the channel's turn.
    pub(crate) async fn compare(self, channel: &Channel) -> Agreement {
        let rank_if = |is_so: bool| if is_so { channel.rank.into() } else { -1 };
        let [operation, root, datatype] = self.call;
        // Each rank learns the greatest and, through its negative, the least of each number.
        let ours = [
            operation,
            root,
            datatype,
            self.bytes as i64,
            self.is_on_device.into(),
            rank_if(self.has_failed),
            rank_if(self.is_closing),
            self.is_settled.into(),
        ]
        .map(|number| [number, -number]);
        let mut all = ours;
        // SAFETY: both arrays are part of this future, which is pinned, and are left alone meanwhile.
        let call = unsafe { (channel.data).greatest(ours.as_flattened(), all.as_flattened_mut()) };
        call.finish().await;
        let [call @ .., bytes, on_device, failed, closing, settled] =
            all.map(|[greatest, least]| [-least, greatest]);
        Agreement {
            outcome: judge(call, bytes, failed[1] as Rank, closing[1] as Rank),
            all_are_on_device: on_device[0] == 1,
            all_are_settled: settled[0] == 1,
        }
    }
}

/// Each pair is the least and the greatest of a number. A rank of -1 stands for none.
fn judge(call: [[i64; 2]; 3], bytes: [i64; 2], failed: Rank, closing: Rank) -> Result<()> {
    if closing >= 0 {
        return Err(error!(
            NotFound,
            "rank {closing} has ended or dropped its communicator without this call; see whether it failed"
        ));
    }
    for ([least, greatest], what) in
        call.into_iter()
            .zip(["operations", "roots", "types of element"])
    {
        if least != greatest {
            return Err(error!(
                InvalidArgument,
                "the ranks gave different {what}; make the same calls in the same order on every rank"
            ));
        }
    }
    if let [least, greatest] = bytes
        && least != greatest
    {
        return Err(error!(
            InvalidArgument,
            "the ranks gave from {least} to {greatest} bytes; give every rank the same length"
        ));
    }
    if failed >= 0 {
        return Err(error!(
            Driver,
            "the work in front of it failed on rank {failed}, which has the error"
        ));
    }
    Ok(())
}
