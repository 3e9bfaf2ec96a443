//! A device's data environment, and what routines and registration do with it.

use super::construct::Workspace;
use super::table::{Cause, Key, Mapping, Table};
use crate::report;
use offload_engine::{Device, Memory, Queue};
use offload_support::Backoff;
use offload_support::sync::{Mutex, MutexGuard};
use offload_support::text::escaped;
use plugin_core::{Result, error};
use std::ops::Range;
use std::time::Duration;

/// A wait for a busy mapping spins for the first of these times, and yields until the second.
const BUSY_WAIT: [Duration; 2] = [Duration::from_micros(5), Duration::from_micros(500)];

pub struct DataEnvironment {
    engine: Device,
    number: usize,
    pub(super) table: Mutex<Table>,
    /// Those that no construct is using. Each is boxed, since it moves out for every construct.
    #[expect(clippy::vec_box)]
    workspaces: Mutex<Vec<Box<Workspace>>>,
}

impl DataEnvironment {
    /// An empty one for OpenMP's device `number`. It does not start `engine`.
    pub fn new(engine: Device, number: usize) -> Self {
        Self {
            engine,
            number,
            table: Mutex::default(),
            workspaces: Mutex::default(),
        }
    }

    #[inline]
    pub fn engine(&self) -> &Device {
        &self.engine
    }

    #[inline]
    pub fn number(&self) -> usize {
        self.number
    }

    /// Makes kernels use host memory in place, as `requires unified_shared_memory` asks.
    pub fn set_unified(&self) {
        self.table.lock().is_unified = true;
    }

    #[inline]
    pub(super) fn take_workspace(&self) -> Result<Box<Workspace>> {
        let spare = self.workspaces.lock().pop();
        spare.map_or_else(|| Workspace::new(&self.engine), Ok)
    }

    /// Keeps `workspace`, whose queue is idle, for a later construct.
    #[inline]
    pub(super) fn put_workspace(&self, workspace: Box<Workspace>) {
        self.workspaces.lock().push(workspace);
    }

    /// Runs `work` with a queue that no one else uses, and waits for what it has added.
    pub fn with_queue<T>(&self, work: impl FnOnce(&Queue) -> Result<T>) -> Result<T> {
        let workspace = self.take_workspace()?;
        let (worked, waited) = (work(&workspace.queue), workspace.queue.synchronize());
        self.put_workspace(workspace);
        worked.and_then(|value| waited.map(|()| value))
    }

    /// Locks the table at a moment when `must_wait` finds no busy mapping in the way.
    #[inline]
    pub(super) fn lock_when(
        &self,
        mut must_wait: impl FnMut(&mut Table) -> bool,
    ) -> MutexGuard<'_, Table> {
        let mut backoff: Option<Backoff> = None;
        loop {
            let mut table = self.table.lock();
            if !table.has_busy_mappings() || !must_wait(&mut table) {
                return table;
            }
            drop(table);
            (backoff.get_or_insert_with(|| Backoff::new(BUSY_WAIT[0], BUSY_WAIT[1]))).pause();
        }
    }

    /// The locked table, and the first mapping that overlaps `range`, once that is not busy.
    fn lock_at(&self, range: Range<usize>) -> (MutexGuard<'_, Table>, Option<Key>) {
        let table = self.lock_when(|table| {
            table
                .overlapping(&range)
                .is_some_and(|key| table[key].is_busy)
        });
        let key = table.overlapping(&range);
        (table, key)
    }

    /// What stands for the host's `address` on the device, if it is mapped.
    pub fn device_address(&self, address: usize) -> Option<usize> {
        let (mut table, key) = self.lock_at(address..address.saturating_add(1));
        let (key, routine) = (key?, table.next_construct());
        table[key].found_by = routine;
        Some(table[key].translate(address))
    }

    /// Maps `bytes` at `host` to `device`, which lies in `memory`, until they are removed. Doing
    /// the same again has no effect.
    fn add_permanent(
        &self,
        cause: Cause,
        host: usize,
        bytes: usize,
        memory: Memory,
        device: usize,
    ) -> Result<()> {
        memory.untracked(device, bytes)?;
        let mut mapping = Mapping::new(cause, host..host.saturating_add(bytes), host, 0);
        let (mut table, known) = self.lock_at(mapping.host.clone());
        match known.map(|key| &table[key]) {
            Some(known) if known.host == mapping.host && known.device == device => Ok(()),
            Some(known) => Err(error!(
                InvalidArgument,
                "{mapping} overlaps {known}, which is mapped on device {}; unmap that first",
                self.number
            )),
            None if bytes == 0 => Ok(()),
            None => {
                (mapping.device, mapping.room) = (device, device..device + bytes);
                mapping.memory = Some(memory);
                report::info!(
                    Changes,
                    self.number,
                    "Creating new map entry for {mapping} at {device:#x} on the device"
                );
                table.insert(mapping);
                Ok(())
            }
        }
    }

    /// Removes the mapping that starts at `host` if `is_wanted` agrees to it.
    fn remove_permanent(
        &self,
        host: usize,
        is_wanted: impl FnOnce(&Mapping) -> Result<()>,
    ) -> Result<()> {
        let (mut table, key) = self.lock_at(host..host.saturating_add(1));
        let key = key.filter(|key| table[*key].host.start == host).ok_or_else(|| {
            error!(NotFound, "no mapping starts at {host:#x} on device {}; pass the address that was associated", self.number)
        })?;
        is_wanted(&table[key])?;
        let mapping = table.remove(key);
        drop(table);
        report::info!(Changes, self.number, "Removing map entry for {mapping}");
        Ok(())
    }

    /// Maps the `declare target` variable at `host` to all of `memory`.
    pub fn add_global(&self, host: usize, memory: Memory, name: &str) -> Result<()> {
        let (device, bytes) = (memory.address(), memory.bytes());
        self.add_permanent(
            Cause::Global(escaped(name, &[]).into()),
            host,
            bytes,
            memory,
            device,
        )
    }

    /// Undoes [`add_global`](Self::add_global), if that was done.
    pub fn remove_global(&self, host: usize) {
        _ = self.remove_permanent(host, |mapping| match mapping.cause {
            Cause::Global(_) => Ok(()),
            _ => Err(error!(
                InvalidArgument,
                "{mapping} is no variable of an image"
            )),
        });
    }

    /// Maps `bytes` at `host` to `device`, which lies in `memory`, as `omp_target_associate_ptr` does.
    pub fn associate(
        &self,
        host: usize,
        bytes: usize,
        memory: Memory,
        device: usize,
    ) -> Result<()> {
        self.add_permanent(Cause::Association, host, bytes, memory, device)
    }

    /// Undoes [`associate`](Self::associate).
    pub fn disassociate(&self, host: usize) -> Result<()> {
        self.remove_permanent(host, |mapping| match (&mapping.cause, mapping.counts) {
            (Cause::Association, [_, 0]) => Ok(()),
            (Cause::Association, _) => Err(error!(
                InvalidArgument,
                "{mapping} is held by `ompx_hold`; leave that construct first"
            )),
            _ => Err(error!(
                InvalidArgument,
                "{mapping} was not associated; unmap it with `target exit data`"
            )),
        })
    }

    /// Prints every mapping.
    pub fn print_table(&self) {
        self.print_locked(&self.table.lock());
    }

    #[cold]
    pub(super) fn print_locked(&self, table: &Table) {
        let count = table.iter().count();
        report::inform(
            self.number,
            format_args!("OpenMP Host-Device pointer mappings: {count}"),
        );
        for mapping in table.iter() {
            let counts = match (&mapping.cause, mapping.counts) {
                (Cause::Clause(_), [count, held]) => format!("count {count}, held {held}"),
                _ => "permanent".into(),
            };
            report::inform(
                self.number,
                format_args!("  {mapping} is at {:#x}, {counts}", mapping.device),
            );
        }
    }
}
