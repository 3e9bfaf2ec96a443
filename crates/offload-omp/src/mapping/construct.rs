//! One run of a construct: what its steps share. `enter`, `exit` and `update` add the steps.

use super::context::Context;
use super::environment::DataEnvironment;
use super::item::{Entries, Item};
use super::pieces::Pieces;
use super::table::Key;
use super::transfers::Transfers;
use crate::abi::MapType;
use crate::check::{self, Direction};
use crate::report::{self, Topic};
use crate::source::{Location, Origin};
use offload_engine::{Device, Memory, Queue};
use plugin_core::Result;
use std::time::Instant;

/// A queue and the lists that a construct needs. It is reused, so that a construct allocates little.
pub(super) struct Workspace {
    pub queue: Queue,
    pub items: Vec<Item>,
    pub pieces: Pieces,
    pub transfers: Transfers,
    /// The mappings that the construct has made, and the block of the small ones.
    pub created: Vec<Key>,
    pub block: Option<Memory>,
    /// The mappings that it keeps busy.
    pub busy: Vec<Key>,
    /// The pointers to upload, each with its mapping.
    pub pointers: Vec<(Key, std::ops::Range<usize>)>,
    /// With `OFFLOAD_OMP_CHECK`, the variables in `pieces` and their sizes.
    pub copied: Vec<(Origin, usize)>,
}

impl Workspace {
    #[cold]
    pub fn new(device: &Device) -> Result<Box<Self>> {
        let queue = Queue::new(device)?;
        // Every launch is followed by a wait, so there is nothing to batch.
        queue.set_batching(false);
        Ok(Box::new(Self {
            queue,
            items: Vec::new(),
            pieces: Pieces::default(),
            transfers: Transfers::default(),
            created: Vec::new(),
            block: None,
            busy: Vec::new(),
            pointers: Vec::new(),
            copied: Vec::new(),
        }))
    }
}

/// An error in any of its steps must end the process, since the table may be half changed.
pub struct Construct {
    pub(super) context: Context,
    pub(super) workspace: Box<Workspace>,
}

impl Construct {
    /// Begins the construct `what`, such as "target update".
    #[inline]
    pub fn new(
        environment: &'static DataEnvironment,
        location: Location,
        entries: &Entries,
        what: &str,
    ) -> Result<Self> {
        let mut workspace = environment.take_workspace()?;
        entries.expand(&mut workspace.items);
        let context = Context {
            environment,
            location,
            id: 0,
        };
        let construct = Self { context, workspace };
        if Topic::Arguments.is_wanted() {
            construct.print_entries(what);
        }
        Ok(construct)
    }

    #[cold]
    fn print_entries(&self, what: &str) {
        let number = self.context.environment.number();
        let entries = || self.workspace.items.iter().filter(|it| it.entry.is_some());
        let line = self
            .context
            .location
            .line()
            .unwrap_or("an unknown line".into());
        report::inform(
            number,
            format_args!(
                "Entering OpenMP {what} at {line} with {} arguments:",
                entries().count()
            ),
        );
        for item in entries() {
            let name = item.name.text().unwrap_or("unknown".into());
            let implicit = if item.kind.has(MapType::IMPLICIT) {
                " (implicit)"
            } else {
                ""
            };
            report::inform(
                number,
                format_args!("{}({name})[{}]{implicit}", item.map_type(), item.bytes),
            );
        }
    }

    /// The queue that has its work.
    #[inline]
    pub fn queue(&self) -> &Queue {
        &self.workspace.queue
    }

    /// Starts the copies that have been noted. Downloads have finished on return.
    #[inline]
    pub(super) fn copy(&mut self, direction: Direction) -> Result<()> {
        let Workspace {
            queue,
            pieces,
            transfers,
            copied,
            ..
        } = &mut *self.workspace;
        if pieces.is_empty() && copied.is_empty() {
            return Ok(());
        }
        let start = check::is_on().then(Instant::now);
        // SAFETY: `Entries::new` was promised the host memory, and the pieces are cleared after a wait.
        unsafe {
            match direction {
                Direction::ToDevice => transfers.upload(queue, pieces),
                Direction::ToHost => transfers.download(queue, pieces),
            }
        }?;
        if let Some(start) = start {
            queue.synchronize()?;
            check::count_copies(copied, direction, start.elapsed());
        }
        Ok(())
    }

    /// Waits for its uploads, and lets other constructs use the mappings that they fill.
    #[inline]
    pub fn finish_uploads(&mut self) -> Result<()> {
        if !self.workspace.pieces.is_empty() {
            self.workspace.queue.synchronize()?;
            self.workspace.pieces.clear();
        }
        if !self.workspace.busy.is_empty() {
            (self.context.environment.table.lock()).release(&mut self.workspace.busy);
        }
        Ok(())
    }

    /// Ends a construct whose work has finished.
    #[inline]
    pub fn end(mut self) {
        let workspace = &mut *self.workspace;
        workspace.items.clear();
        workspace.created.clear();
        workspace.block = None;
        workspace.pieces.clear();
        workspace.transfers.forget_prefetched();
        self.context.environment.put_workspace(self.workspace);
    }
}
