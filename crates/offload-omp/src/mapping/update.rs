//! `target update`.

use super::construct::{Construct, Workspace};
use super::item::Role;
use crate::abi::MapType;
use crate::check::Direction;
use plugin_core::{Result, error};

impl Construct {
    /// Makes the copies of its `to` clauses, and then those of its `from` clauses.
    pub fn update(&mut self) -> Result<()> {
        for (bit, direction) in [
            (MapType::TO, Direction::ToDevice),
            (MapType::FROM, Direction::ToHost),
        ] {
            if self.workspace.items.iter().any(|item| item.kind.has(bit)) {
                self.note_updates(bit, direction)?;
                self.copy(direction)?;
                self.finish_uploads()?;
            }
        }
        Ok(())
    }

    fn note_updates(&mut self, bit: MapType, direction: Direction) -> Result<()> {
        let Workspace {
            items,
            transfers,
            copied,
            ..
        } = &mut *self.workspace;
        let mut table = self.context.lock(items);
        let context = &self.context;
        for item in items
            .iter()
            .filter(|it| it.role == Role::Storage && it.kind.has(bit))
        {
            if item.kind.has(MapType::NON_CONTIGUOUS) {
                return Err(error!(Unsupported, "strided updates are not implemented"));
            }
            if item.kind.has(MapType::PRESENT) {
                context.find_storage(&table, item)?;
            }
            let Some(key) = table.overlapping(&item.range()) else {
                context.note_absent(&table, item)?;
                continue;
            };
            table[key].found_by = context.id;
            let range = table[key].clamp(item.range());
            context.note_copy(copied, item, direction, range.len());
            match direction {
                Direction::ToDevice => transfers.add_upload(&table[key], range, false),
                Direction::ToHost => transfers.add_download(&table[key], range),
            }
        }
        Ok(())
    }
}
