//! The start of a target region or of `target data`, and `target enter data`.

use super::attach::attach;
use super::construct::{Construct, Workspace};
use super::context::Context;
use super::item::{Entries, Item, Role};
use super::pieces::{LARGEST_RUN, addresses_of};
use super::placement::{Lifetime, place};
use super::table::{Cause, Key, Mapping, Table};
use super::transfers::is_host_memory;
use crate::abi::MapType;
use crate::addresses::ADDRESSES;
use crate::check::{self, Direction};
use crate::report;
use crate::source::Origin;
use plugin_core::Result;

impl Context {
    /// Finds or makes the mapping of an `item` that has bytes.
    #[inline]
    fn map_storage(
        &self,
        table: &mut Table,
        item: &Item,
        created: &mut Vec<Key>,
    ) -> Result<Option<Key>> {
        if let Some(key) = self.find_storage(table, item)? {
            return Ok(Some(key));
        }
        let is_wanted = match table.is_unified {
            true => item.kind.has(MapType::CLOSE),
            false => !item.kind.has(MapType::PRESENT),
        };
        if !is_wanted {
            return self.note_absent(table, item).map(|()| None);
        }
        if item.begin == 0 && item.kind.has(MapType::TO | MapType::FROM) {
            return Err(self.refusal(
                table,
                item,
                "is to be copied, but its pointer is null; allocate it first",
            ));
        }
        let cause = Cause::Clause(self.origin(item));
        let key = table.insert(Mapping::new(cause, item.range(), item.base, self.id));
        created.push(key);
        Ok(Some(key))
    }

    /// Makes the private copy of `item`. With `attach`, that is a copy of the pointer or descriptor.
    fn map_private(&self, table: &mut Table, item: &Item, created: &mut Vec<Key>) -> Key {
        let (host, base) = match item.pointer_range() {
            Some(pointer) => (pointer, item.pointer_at),
            None => (item.range(), item.base),
        };
        let key = table.insert(Mapping::new(
            Cause::Private(self.origin(item)),
            host,
            base,
            self.id,
        ));
        created.push(key);
        key
    }

    /// Raises the count of `mapping` for `item`, unless this construct has done so.
    #[inline]
    fn count_up(&self, mapping: &mut Mapping, item: &Item) {
        let which = usize::from(item.kind.has(MapType::HOLD));
        if std::mem::replace(&mut mapping.counted_by[which], self.id) == self.id {
            return;
        }
        mapping.counts[which] += 1;
        if mapping.created_by != self.id {
            let (number, count) = (self.environment.number(), mapping.counts[which]);
            report::info!(
                ExistingMappings,
                number,
                "Mapping exists for {}: {mapping}, count {count}",
                self.origin(item)
            );
        }
    }

    /// Gives each item its mapping, if it is to have one, and counts it.
    fn map_items(
        &self,
        table: &mut Table,
        items: &mut [Item],
        created: &mut Vec<Key>,
    ) -> Result<()> {
        for item in items.iter_mut() {
            // SAFETY: the construct is being entered.
            unsafe { item.read_base() };
            match item.role {
                Role::Storage => item.mapping = self.map_storage(table, item, created)?,
                Role::Private => item.mapping = Some(self.map_private(table, item, created)),
                _ => {}
            }
        }
        // A pointer may point into what a later item has mapped.
        for item in items.iter_mut() {
            if matches!(
                item.role,
                Role::Pointer | Role::Address | Role::Attachment | Role::Capture
            ) {
                item.mapping = table.find(&item.range());
                if item.mapping.is_none() && matches!(item.role, Role::Pointer | Role::Address) {
                    self.note_absent(table, item)?;
                }
            }
            if let Some(key) = item.mapping {
                table[key].found_by = self.id;
                if matches!(item.role, Role::Storage | Role::Pointer) {
                    self.count_up(&mut table[key], item);
                }
            }
        }
        Ok(())
    }
}

impl Construct {
    /// Maps the items, and starts their uploads. New mappings stay busy until
    /// [`finish_uploads`](Self::finish_uploads) or [`exit_region`](Self::exit_region).
    pub fn enter(&mut self, lifetime: Lifetime) -> Result<()> {
        let Workspace {
            items,
            pieces,
            created,
            block,
            busy,
            pointers,
            copied,
            ..
        } = &mut *self.workspace;
        if items.iter().all(|item| item.role == Role::Literal) {
            return Ok(());
        }
        let mut table = self.context.lock(items, busy);
        let context = &self.context;
        context.map_items(&mut table, items, created)?;
        *block = place(
            context.environment.engine(),
            &mut table,
            items,
            created,
            lifetime,
        )?;
        for &key in created.iter() {
            let (number, mapping) = (context.environment.number(), &table[key]);
            report::info!(
                Changes,
                number,
                "Creating new map entry for {mapping} at {:#x} on the device",
                mapping.device
            );
        }

        for item in items.iter_mut() {
            match item.mapping {
                Some(key) if item.role == Role::Private => {
                    item.device_base = table[key].translate(table[key].base)
                }
                Some(key) => item.device_base = table[key].translate(item.base),
                None if item.kind.has(MapType::NULL_IF_UNMAPPED) => item.device_base = 0,
                None => {}
            }
            pointers.extend(attach(&mut table, context.id, item, created));
        }

        // The uploads are noted last, since they must carry the attached pointers.
        for item in items.iter().filter(|it| it.kind.has(MapType::TO)) {
            let Some(mapping) = item.mapping.map(|key| &table[key]) else {
                continue;
            };
            let (is_new, range) = (
                mapping.created_by == context.id,
                mapping.clamp(item.range()),
            );
            let has_bytes = matches!(item.role, Role::Storage | Role::Private) && !range.is_empty();
            if has_bytes && (is_new || item.kind.has(MapType::ALWAYS)) {
                context.note_copy(copied, item, Direction::ToDevice, range.len());
                pieces.add_upload(mapping, range, is_new);
            }
        }
        for (key, range) in pointers.drain(..) {
            pieces.add_upload(&table[key], range, table[key].created_by == context.id);
            if table.set_busy(key, true) {
                busy.push(key);
            }
        }
        if !pieces.is_empty() {
            // An upload may also run across the new mappings that it has nothing for.
            busy.extend(created.iter().filter(|key| table.set_busy(**key, true)));
        }
        drop(table);
        self.copy(Direction::ToDevice)
    }

    /// Answers `use_device_ptr` and `use_device_addr`, in the `entries` that it was made of.
    #[inline]
    pub fn return_addresses(&self, entries: &Entries) {
        entries.return_addresses(&self.workspace.items);
    }

    fn parameter_items(&self) -> impl Iterator<Item = &Item> {
        let items = self.workspace.items.iter();
        items.filter(|item| item.entry.is_some() && item.kind.has(MapType::PARAMETER))
    }

    /// The kernel's arguments, once it has been entered.
    #[inline]
    pub fn parameters(&self) -> impl Iterator<Item = u64> {
        self.parameter_items().map(|item| item.device_base as u64)
    }

    /// The kernel's arguments that point to memory of which the device knows nothing.
    pub fn unmapped_pointers(&self) -> Vec<Origin> {
        if self.context.environment.table.lock().is_unified {
            return Vec::new();
        }
        let is_unmapped = |item: &&Item| {
            let is_ours = || {
                ADDRESSES
                    .resolve(item.begin, 1)
                    .is_ok_and(|it| it.device().is_some())
            };
            item.role == Role::Pointer && item.mapping.is_none() && item.begin != 0 && !is_ours()
        };
        let unmapped = self.parameter_items().filter(is_unmapped);
        unmapped.map(|item| self.context.origin(item)).collect()
    }

    /// Starts to download, behind the kernel, the small variables that were mapped for it alone.
    /// They will be copied back unless another construct maps them meanwhile.
    #[inline]
    pub fn prefetch(&mut self) -> Result<()> {
        let Workspace {
            queue,
            items,
            transfers,
            block,
            ..
        } = &mut *self.workspace;
        let Some(block) = block
            .as_ref()
            .filter(|it| !is_host_memory(it) && !check::is_on())
        else {
            return Ok(());
        };
        let in_block = addresses_of(block);
        let wanted = items
            .iter()
            .filter(|it| it.role == Role::Storage && it.kind.has(MapType::FROM));
        let span = wanted
            .map(|item| {
                let start = item
                    .device_base
                    .wrapping_add(item.begin.wrapping_sub(item.base));
                start..start.saturating_add(item.bytes).min(in_block.end)
            })
            .filter(|range| in_block.contains(&range.start))
            .reduce(|all, range| all.start.min(range.start)..all.end.max(range.end));
        match span.filter(|span| span.len() <= LARGEST_RUN) {
            // SAFETY: the workspace keeps the block until the construct has ended.
            Some(span) => unsafe { transfers.prefetch(queue, block, span) },
            None => Ok(()),
        }
    }
}
