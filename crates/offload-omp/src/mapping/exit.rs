//! The end of a target region or of `target data`, and `target exit data`.

use super::construct::{Construct, Workspace};
use super::context::Context;
use super::item::{Item, Role};
use super::table::{Key, Mapping, Table};
use crate::abi::MapType;
use crate::check::Direction;
use crate::report::{self, Topic};
use plugin_core::Result;

impl Context {
    /// Lowers the count of `mapping` for `item`, unless this construct has done so.
    #[inline]
    fn count_down(&self, mapping: &mut Mapping, item: &Item) {
        let which = usize::from(item.kind.has(MapType::HOLD));
        let is_first = std::mem::replace(&mut mapping.counted_by[which], self.id) != self.id;
        let count = match item.kind.has(MapType::DELETE) {
            true => 0,
            false => mapping.counts[which].saturating_sub(is_first.into()),
        };
        mapping.counts[which] = count;
        if is_first {
            let number = self.environment.number();
            report::info!(
                ExistingMappings,
                number,
                "Mapping exists for {}: {mapping}, count {count}",
                self.origin(item)
            );
        }
    }

    fn remove(&self, table: &mut Table, keys: &mut Vec<Key>) {
        for key in keys.drain(..) {
            let mapping = table.remove(key);
            report::info!(
                Changes,
                self.environment.number(),
                "Removing map entry for {mapping}"
            );
        }
    }
}

impl Construct {
    /// Ends the target region that [`enter`](Self::enter) began. Its queue has finished.
    pub fn exit_region(&mut self) -> Result<()> {
        self.workspace.pieces.clear();
        self.exit(true)?;
        if Topic::Table.is_wanted() {
            self.context.environment.print_table();
        }
        Ok(())
    }

    /// Unmaps the items of a data construct.
    pub fn exit_data(&mut self) -> Result<()> {
        self.exit(false)
    }

    /// Lowers the counts, and copies back and removes what is no longer mapped. With `has_entered`,
    /// each item leaves the mapping that it was counted in.
    fn exit(&mut self, has_entered: bool) -> Result<()> {
        let Workspace {
            items,
            pieces,
            transfers,
            busy,
            copied,
            ..
        } = &mut *self.workspace;
        if has_entered && busy.is_empty() && items.iter().all(|item| item.mapping.is_none()) {
            return Ok(());
        }
        let entered_as = self.context.id;
        let mut table = self.context.lock(items, busy);
        let context = &self.context;
        for item in items.iter_mut() {
            item.mapping = match (has_entered, item.role) {
                (false, Role::Storage | Role::Pointer) => context.find_existing(&table, item)?,
                // Another thread may have deleted it.
                (true, Role::Storage | Role::Pointer | Role::Private) => {
                    item.mapping.filter(|key| table.get(*key).is_some())
                }
                _ => None,
            };
            if let Some(key) = item.mapping.filter(|_| item.role != Role::Private) {
                context.count_down(&mut table[key], item);
            }
        }
        for (item, key) in items.iter().filter_map(|item| Some((item, item.mapping?))) {
            let mapping = &table[key];
            let (is_last, range) = (mapping.is_unreferenced(), mapping.clamp(item.range()));
            let is_wanted = item.role == Role::Storage && item.kind.has(MapType::FROM);
            if is_wanted && (is_last || item.kind.has(MapType::ALWAYS)) {
                context.note_copy(copied, item, Direction::ToHost, range.len());
                let is_untouched = mapping.found_by == entered_as;
                // SAFETY: the queue has finished, and `Entries::new` was promised the host memory.
                if !(is_untouched && unsafe { transfers.take_prefetched(mapping, range.clone()) }) {
                    pieces.add_download(mapping, range);
                }
            }
            if is_last && table.set_busy(key, true) {
                busy.push(key);
            }
        }
        if pieces.is_empty() && copied.is_empty() {
            context.remove(&mut table, busy);
            return Ok(());
        }
        drop(table);
        self.copy(Direction::ToHost)?;
        let table = &mut self.context.environment.table.lock();
        self.context.remove(table, &mut self.workspace.busy);
        Ok(())
    }
}
