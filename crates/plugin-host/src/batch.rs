//! Queued operations, in storage that is reused.

use crate::abi::{Block, blocks_for};
use crate::event::Event;
use bytemuck::Zeroable;
use plugin_core::backend::{Callback, KernelHandle};
use std::sync::Arc;

const OPERATIONS: usize = 1024;
const BLOCKS: usize = 2 * OPERATIONS;

/// The shape of a launch.
#[derive(Clone, Copy)]
pub struct Grid {
    pub groups: [u32; 3],
    pub group_size: [u32; 3],
    pub shared_bytes: u32,
}

pub enum Operation {
    /// Its data is the argument block.
    Launch(KernelHandle, Grid),
    Copy {
        to: usize,
        from: usize,
        bytes: usize,
    },
    /// Its data is the pattern.
    Fill {
        address: usize,
        bytes: usize,
    },
    Call(Callback),
    Record(Arc<Event>),
    Wait(Arc<Event>),
}

/// Operations in order, each with the length of its data in `blocks`.
#[derive(Default)]
pub struct Batch {
    operations: Vec<(Operation, usize)>,
    blocks: Vec<Block>,
}

impl Batch {
    pub fn with_room() -> Self {
        Self {
            operations: Vec::with_capacity(OPERATIONS),
            blocks: Vec::with_capacity(BLOCKS),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.operations.is_empty()
    }

    /// Whether adding an operation with `data` allocates nothing.
    pub fn has_room(&self, data: &[u8]) -> bool {
        self.operations.len() < self.operations.capacity()
            && blocks_for(data.len()) <= self.blocks.capacity() - self.blocks.len()
    }

    pub fn push(&mut self, operation: Operation, data: &[u8]) {
        let start = self.blocks.len();
        self.blocks
            .resize(start + blocks_for(data.len()), Block::zeroed());
        bytemuck::cast_slice_mut(&mut self.blocks[start..])[..data.len()].copy_from_slice(data);
        self.operations.push((operation, data.len()));
    }

    /// Empties the batch into `run`. The data is aligned and padded to whole blocks.
    pub fn drain(&mut self, mut run: impl FnMut(Operation, &[u8])) {
        let mut rest: &[Block] = &self.blocks;
        for (operation, bytes) in self.operations.drain(..) {
            run(operation, &bytemuck::cast_slice(rest)[..bytes]);
            rest = &rest[blocks_for(bytes)..];
        }
        self.blocks.clear();
    }
}
