//! Finds the loops in which an item may be waiting for another item to write memory.
//!
//! A group's items share one thread, so such a loop must let the others run.

use super::order::{Order, any_within};
use crate::ir::{Atomic, Block, End, Function, Op, Value};

/// The headers of the loops that poll memory, and leave depending on what they find.
pub(super) fn polling_loops(function: &Function, order: &Order) -> Vec<Block> {
    let mut depends_on_poll = vec![false; function.values.len()];
    let (mut polls, mut retries, mut headers) = (Vec::new(), Vec::new(), Vec::new());
    order.each_block(|block, loops| {
        let innermost = loops.last().and_then(|&header| order.loop_at(header));
        let is_inside = |position: u32| innermost.as_ref().is_some_and(|it| it.contains(&position));
        for &value in &function[block].body {
            let (op, args) = (function[value].op, &function[value].args);
            // A loop that expects a new value each time only repeats an update, and waits for no one.
            if matches!(op, Op::Atomic(Atomic::CompareExchange, _))
                && is_inside(order.position(args[1]))
            {
                retries.push(order.position(value));
            } else if is_poll(function, value) {
                polls.push(order.position(value));
                depends_on_poll[value.index()] = true;
            } else {
                depends_on_poll[value.index()] = args.iter().any(|it| depends_on_poll[it.index()]);
            }
        }
        match &function[block].end {
            End::Jump(next, args) => {
                for (param, arg) in function[*next].params.iter().zip(args) {
                    depends_on_poll[param.index()] |= depends_on_poll[arg.index()];
                }
            }
            End::Branch(condition, both) if depends_on_poll[condition.index()] => {
                let leaves = both.iter().any(|&it| !is_inside(order.start(it)));
                headers.extend(loops.last().filter(|_| leaves));
            }
            _ => {}
        }
    });
    headers.sort_unstable();
    headers.dedup();
    headers.retain(|&header| {
        let span = order.loop_at(header);
        span.is_some_and(|span| any_within(&polls, &span) && !any_within(&retries, &span))
    });
    headers
}

fn is_poll(function: &Function, value: Value) -> bool {
    match function[value].op {
        Op::Load(access) => access.is_volatile,
        // An item that counts takes a ticket or a piece of work, and makes progress each time.
        Op::Atomic(Atomic::Add, _) => function.constant(function[value].args[1]) == Some(0),
        Op::Atomic(atomic, _) => atomic != Atomic::Store,
        _ => false,
    }
}
