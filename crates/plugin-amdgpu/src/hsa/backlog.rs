//! The operations that a queue keeps for its own thread.

use super::event::Event;
use plugin_core::backend::{Callback, Command, Position};
use plugin_core::support::CommandList;
use std::sync::Arc;

/// A backlog never grows past these sizes, so adding a launch allocates nothing.
const MOST_ENTRIES: usize = 8192;
const MOST_ARGUMENT_BYTES: usize = 1 << 20;

/// One operation that was put off. A position says where its failure is to be reported.
pub enum Deferred<C> {
    Command(C, Position),
    Call(Callback, Position),
    Record(Arc<Event>),
    Wait(Arc<Event>),
}

impl<C> Deferred<C> {
    fn map_command<D>(self, change: impl FnOnce(C) -> Option<D>) -> Option<Deferred<D>> {
        Some(match self {
            Self::Command(command, position) => Deferred::Command(change(command)?, position),
            Self::Call(callback, position) => Deferred::Call(callback, position),
            Self::Record(event) => Deferred::Record(event),
            Self::Wait(event) => Deferred::Wait(event),
        })
    }
}

/// Deferred operations in order. The default one has no room.
#[derive(Default)]
pub struct Backlog {
    /// A command is stored as its index in `commands`.
    entries: Vec<Deferred<usize>>,
    commands: CommandList,
}

impl Backlog {
    pub fn with_room() -> Self {
        Self {
            entries: Vec::with_capacity(MOST_ENTRIES),
            commands: CommandList::with_capacity(MOST_ENTRIES, MOST_ARGUMENT_BYTES),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn has_room_for(&self, operation: &Deferred<Command<'_>>) -> bool {
        match operation {
            _ if self.entries.len() == self.entries.capacity() => false,
            Deferred::Command(command, _) => self.commands.has_room_for(command),
            _ => true,
        }
    }

    pub fn push(&mut self, operation: Deferred<Command<'_>>) {
        self.entries.extend(operation.map_command(|command| {
            self.commands.push(&command);
            Some(self.commands.len() - 1)
        }));
    }

    /// Passes each operation to `run` in order, and leaves the backlog empty.
    pub fn drain(&mut self, run: impl FnMut(Deferred<Command<'_>>)) {
        let entries = self.entries.drain(..);
        entries
            .filter_map(|entry| entry.map_command(|index| self.commands.get(index)))
            .for_each(run);
        self.commands.clear();
    }
}
