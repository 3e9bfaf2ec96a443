//! Queued operations, in storage that is reused.

use crate::event::Event;
use plugin_core::backend::{Callback, Command, Position};
use plugin_core::support::CommandList;
use std::collections::VecDeque;
use std::sync::Arc;

const COMMANDS: usize = 1024;
/// There is room for an event after each command.
const OPERATIONS: usize = 2 * COMMANDS;
const DATA_BYTES: usize = 128 * COMMANDS;

/// Anything that a queue does. `C` is a [`Command`], or stands for one that is stored elsewhere.
pub enum Operation<C> {
    /// A launch, a copy or a fill, and the position at which to report its failure.
    Command(C, Position),
    Call(Callback),
    Record(Arc<Event>),
    Wait(Arc<Event>),
}

impl<C> Operation<C> {
    #[inline(always)]
    fn map_command<D>(self, convert: impl FnOnce(C) -> D) -> Operation<D> {
        match self {
            Self::Command(command, position) => Operation::Command(convert(command), position),
            Self::Call(callback) => Operation::Call(callback),
            Self::Record(event) => Operation::Record(event),
            Self::Wait(event) => Operation::Wait(event),
        }
    }
}

/// Operations in order.
#[derive(Default)]
pub struct Batch {
    /// A command is named here by its index in `commands`.
    operations: VecDeque<Operation<usize>>,
    commands: CommandList,
}

impl Batch {
    /// Empties the batch, and gives it the usual room if it has none yet.
    pub fn prepare(&mut self) {
        if self.operations.capacity() == 0 {
            self.operations = VecDeque::with_capacity(OPERATIONS);
            self.commands = CommandList::with_capacity(COMMANDS, DATA_BYTES);
        }
        self.operations.clear();
        self.commands.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.operations.is_empty()
    }

    /// Whether `operation` can be added without an allocation.
    #[inline(always)]
    pub fn has_room_for(&self, operation: &Operation<&Command<'_>>) -> bool {
        let has_room_for_data = match operation {
            Operation::Command(command, _) => self.commands.has_room_for(command),
            _ => true,
        };
        has_room_for_data && self.operations.len() < self.operations.capacity()
    }

    /// Adds `operation` at the end, with a copy of its data.
    #[inline(always)]
    pub fn push(&mut self, operation: Operation<&Command<'_>>) {
        let stored = operation.map_command(|command| {
            self.commands.push(command);
            self.commands.len() - 1
        });
        self.operations.push_back(stored);
    }

    /// Removes the first operation. A command's data is aligned and padded to whole cache lines.
    #[inline]
    pub fn pop(&mut self) -> Option<Operation<Command<'_>>> {
        let stored = self.operations.pop_front()?;
        Some(stored.map_command(|index| self.commands.get(index).expect("`push` stored it")))
    }

    /// Puts back the wait that [`pop`](Self::pop) has just returned.
    pub fn put_back_wait(&mut self, event: Arc<Event>) {
        self.operations.push_front(Operation::Wait(event));
    }
}
