//! The places in a region at which an item stops, so that others can run.

use super::order::{Order, any_within};
use super::regions::Region;
use crate::ir::{Block, Function, Lanes, Op, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in super::super) enum Wait {
    /// A barrier, or an operation of a subgroup.
    At(Value),
    /// The jumps back to this loop's header. Lanes wait there for those that are still in the loop's body,
    /// so that an operation of a subgroup finds all lanes of one round together.
    Repeat(Block),
    /// The same, where the loop polls memory. The other subgroups then get a turn too.
    Poll(Block),
}

impl Wait {
    pub fn position(self, order: &Order) -> u32 {
        match self {
            Self::At(value) => order.position(value),
            Self::Repeat(header) | Self::Poll(header) => {
                order.loop_at(header).map_or(0, |span| *span.end())
            }
        }
    }
}

/// The waits of `region`, in the order in which their lanes are let go. `polling` is sorted.
pub(super) fn find(
    function: &Function,
    order: &Order,
    region: &Region,
    polling: &[Block],
) -> Vec<Wait> {
    let (mut waits, mut needs_its_round) = (Vec::new(), Vec::new());
    for &value in region.blocks.iter().flat_map(|&it| &function[it].body) {
        let op = function[value].op;
        if op.waits() {
            waits.push(Wait::At(value));
        }
        if let Op::Ballot(lanes) | Op::Shuffle(lanes) | Op::SubgroupBarrier(lanes) = op
            && lanes == Lanes::Active
        {
            needs_its_round.push(order.position(value));
        }
    }
    // Of two loops that end together, the inner one comes first.
    for &header in region.blocks.iter().rev() {
        if polling.binary_search(&header).is_ok() {
            waits.push(Wait::Poll(header));
        } else if (order.loop_at(header)).is_some_and(|it| any_within(&needs_its_round, &it)) {
            waits.push(Wait::Repeat(header));
        }
    }
    waits.sort_by_key(|wait| wait.position(order));
    waits
}
