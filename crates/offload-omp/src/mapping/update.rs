//! `target update`.

use super::construct::{Construct, Workspace};
use super::item::{Entries, Item, Role};
use super::strided;
use super::transfers::with_host;
use crate::abi::MapType;
use crate::check::{self, Direction};
use crate::shape::{Shape, TO};
use offload_engine::Memory;
use plugin_core::{Result, error};
use std::time::Instant;

/// A section with gaps, and the index of the item that now names its span.
type Section = (usize, Shape);

/// A section that is copied at once, and not row by row.
struct WholeSection<'a> {
    item: Item,
    shape: &'a Shape,
    /// Where it starts on the device, and the memory in which that lies.
    device: usize,
    memory: Memory,
}

impl Construct {
    /// Makes the copies of its `to` clauses, and then those of its `from` clauses.
    pub fn update(&mut self, entries: &Entries) -> Result<()> {
        let sections = self.read_sections(entries)?;
        for (bit, direction) in [
            (MapType::TO, Direction::ToDevice),
            (MapType::FROM, Direction::ToHost),
        ] {
            if self.workspace.items.iter().any(|item| item.kind.has(bit)) {
                for section in self.note_updates(&sections, bit, direction)? {
                    self.copy_section(&section, direction)?;
                }
                self.copy(direction)?;
                self.finish_uploads()?;
            }
        }
        Ok(())
    }

    /// Makes each item with gaps name its span. One with a mapper gives way to what that pushes.
    fn read_sections(&mut self, entries: &Entries) -> Result<Vec<Section>> {
        let (items, context) = (&mut self.workspace.items, &self.context);
        let mut sections = Vec::new();
        for index in 0..items.len() {
            let item = items[index];
            if !item.kind.has(MapType::NON_CONTIGUOUS) {
                continue;
            }
            // SAFETY: `Entries::new` was promised this entry, and it has not been changed yet.
            let (begin, shape) = unsafe { strided::read(&item, items) }
                .map_err(|why| error!(InvalidArgument, "{} {why}", context.origin(&item)))?;
            let rows = || (shape.rows()).map(|row| begin.saturating_add(row[TO]));
            let is_done =
                shape.bytes() == 0 || entries.expand_rows(&item, rows(), shape.row_bytes(), items);
            let item = &mut items[index];
            (item.begin, item.bytes) = (begin, shape.span(TO));
            match is_done {
                true => item.role = Role::Address,
                false => sections.push((index, shape)),
            }
        }
        Ok(sections)
    }

    /// Notes the copies of the items with `bit`, apart from the sections that it returns.
    fn note_updates<'a>(
        &mut self,
        sections: &'a [Section],
        bit: MapType,
        direction: Direction,
    ) -> Result<Vec<WholeSection<'a>>> {
        let Workspace {
            items,
            pieces,
            copied,
            busy,
            ..
        } = &mut *self.workspace;
        let mut table = self.context.lock(items, busy);
        let context = &self.context;
        let mut whole_sections = Vec::new();
        for (index, item) in items.iter().enumerate() {
            if item.role != Role::Storage || !item.kind.has(bit) {
                continue;
            }
            let Some(key) = context.find_existing(&table, item)? else {
                continue;
            };
            let mapping = &mut table[key];
            mapping.found_by = context.id;
            let mut add = |range| {
                let range = mapping.clamp(range);
                match direction {
                    Direction::ToDevice => pieces.add_upload(mapping, range.clone(), false),
                    Direction::ToHost => pieces.add_download(mapping, range.clone()),
                }
                range.len()
            };
            let is_plain = || {
                mapping.contains(&item.range())
                    && mapping.attached_in(item.range()).next().is_none()
            };
            let bytes = match (sections.iter().find(|it| it.0 == index), &mapping.memory) {
                (None, _) => add(item.range()),
                (Some((_, shape)), Some(memory)) if is_plain() => {
                    whole_sections.push(WholeSection {
                        item: *item,
                        shape,
                        device: mapping.translate(item.begin),
                        memory: memory.clone(),
                    });
                    continue;
                }
                (Some((_, shape)), _) => (shape.rows())
                    .map(|row| item.begin.saturating_add(row[TO]))
                    .take_while(|start| *start < mapping.host.end)
                    .map(|start| add(start..start + shape.row_bytes()))
                    .sum(),
            };
            context.note_copy(copied, item, direction, bytes);
        }
        Ok(whole_sections)
    }

    fn copy_section(&self, section: &WholeSection<'_>, direction: Direction) -> Result<()> {
        let WholeSection { item, shape, .. } = section;
        let mut copied = Vec::new();
        (self.context).note_copy(&mut copied, item, direction, shape.bytes());
        let (queue, start) = (self.queue(), Instant::now());
        let device = section.memory.untracked(section.device, item.bytes)?;
        // SAFETY: `Entries::new` was promised the host memory, and the section keeps the device's
        // until the wait.
        with_host(item.begin, item.bytes, |host| unsafe {
            match direction {
                Direction::ToDevice => shape.copy(queue, device, host),
                Direction::ToHost => shape.copy(queue, host, device),
            }
        })?;
        queue.synchronize()?;
        check::count_copies(&mut copied, direction, start.elapsed());
        Ok(())
    }
}
