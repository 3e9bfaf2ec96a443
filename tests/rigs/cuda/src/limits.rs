//! A context's sizes of stack and heap. They are only remembered, since no kernel here makes calls.

use crate::status::{INVALID_VALUE, Result};
use crate::{devices, streams};
use std::sync::atomic::{AtomicUsize, Ordering};

const STACK_SIZE: u32 = 0;
const MALLOC_HEAP_SIZE: u32 = 2;
const LARGEST_STACK: usize = 511 << 10;

static STACKS: [AtomicUsize; 2] = [const { AtomicUsize::new(1 << 10) }; 2];
static HEAPS: [AtomicUsize; 2] = [const { AtomicUsize::new(8 << 20) }; 2];

fn place(limit: u32) -> Result<&'static AtomicUsize> {
    require!(
        matches!(limit, STACK_SIZE | MALLOC_HEAP_SIZE),
        INVALID_VALUE,
        "the stand-in lacks limit {limit}"
    );
    let places = if limit == STACK_SIZE { &STACKS } else { &HEAPS };
    Ok(&places[devices::current()?])
}

export! {
    fn cuCtxGetLimit(value: &mut usize, limit: u32) {
        *value = place(limit)?.load(Ordering::Relaxed);
    }

    fn cuCtxSetLimit(limit: u32, value: usize) {
        if limit == STACK_SIZE && value > LARGEST_STACK {
            return Err(INVALID_VALUE);
        }
        streams::drain(devices::current()?);
        place(limit)?.store(value, Ordering::Relaxed);
    }
}
