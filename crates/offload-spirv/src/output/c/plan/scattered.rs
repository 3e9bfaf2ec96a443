//! Finds the uniform loops that each item had better run on its own.
//!
//! A uniform loop normally holds the loops over the items. But if each item walks through memory of its
//! own, every round would then touch a cache line for each item, which is many times slower.

use super::order::{Order, any_within};
use super::{Kind, Kinds, Regions};
use crate::ir::{Block, Function, Space, Type};

/// Accesses of neighbouring items that lie further apart than this share no cache line.
const LINE_BYTES: u64 = 64;

/// The blocks that leave such loops. A loop in which items wait is never one.
pub(super) fn exits(
    function: &Function,
    order: &Order,
    regions: &Regions,
    kinds: &Kinds,
) -> Vec<Block> {
    let (mut waits, mut scattered) = (Vec::new(), Vec::new());
    order.each_block(|block, _| {
        for &value in &function[block].body {
            let (op, args) = (function[value].op, &function[value].args);
            waits.extend(op.waits().then(|| order.position(value)));
            // Shared memory is small enough to stay in the cache.
            if op.reaches_memory() && function[args[0]].ty != Type::Pointer(Space::Shared) {
                let is_scattered = match kinds[args[0]] {
                    Kind::Group => false,
                    Kind::Linear(step) => step.unsigned_abs() >= LINE_BYTES,
                    Kind::Item => true,
                };
                scattered.extend(is_scattered.then(|| order.position(args[0])));
            }
        }
    });
    scattered.sort_unstable();
    let mut exits = Vec::new();
    order.each_block(|block, loops| {
        let innermost = loops.last().and_then(|&header| order.loop_at(header));
        if let Some(span) = innermost.filter(|_| !regions.contains(block))
            && any_within(&scattered, &span)
            && !any_within(&waits, &span)
            && (function[block].end.successors().iter())
                .any(|&next| !span.contains(&order.start(next)))
        {
            exits.push(block);
        }
    });
    exits
}
