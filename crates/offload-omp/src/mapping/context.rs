//! Looking a construct's items up in the table, and telling the user what was found.

use super::environment::DataEnvironment;
use super::item::{Item, Role};
use super::table::{ConstructId, Key, Table};
use crate::abi::MapType;
use crate::check::{self, Direction};
use crate::report::{self, Topic};
use crate::source::{Location, Origin};
use offload_support::sync::MutexGuard;
use plugin_core::{Error, Result, error};

/// What a step needs to know of its construct besides the lists.
#[derive(Clone, Copy)]
pub(super) struct Context {
    pub environment: &'static DataEnvironment,
    pub location: Location,
    /// That of the latest step.
    pub id: ConstructId,
}

impl Context {
    #[inline]
    pub fn origin(&self, item: &Item) -> Origin {
        Origin::new(item.name, self.location)
    }

    /// Begins a step: releases the `busy` mappings of the last, and locks the table once none of the
    /// mappings of `items` is busy.
    #[inline]
    pub fn lock(&mut self, items: &[Item], busy: &mut Vec<Key>) -> MutexGuard<'static, Table> {
        let mut table = self.environment.lock_when(|table| {
            table.release(busy);
            let is_busy = |key: Option<Key>| key.is_some_and(|key| table[key].is_busy);
            table.has_busy_mappings()
                && items
                    .iter()
                    .filter(|it| it.role != Role::Literal)
                    .any(|item| {
                        is_busy(table.find(&item.range()))
                            || is_busy(
                                item.pointer_range()
                                    .and_then(|range| table.overlapping(&range)),
                            )
                    })
        });
        self.id = table.next_construct();
        table
    }

    /// The mapping of `item`, which has bytes. Only an implicit item may reach beyond that.
    #[inline]
    pub fn find_storage(&self, table: &Table, item: &Item) -> Result<Option<Key>> {
        if item
            .begin
            .checked_add(item.bytes)
            .is_none_or(|end| end > isize::MAX as usize)
        {
            return Err(self.refusal(
                table,
                item,
                "has a negative or impossible length; check its bounds",
            ));
        }
        match table.overlapping(&item.range()) {
            Some(key) if table[key].contains(&item.range()) => Ok(Some(key)),
            Some(key) if item.kind.has(MapType::IMPLICIT) => Ok(Some(key)),
            Some(key) => {
                let other = &table[key];
                let why = format_args!(
                    "overlaps the mapping of {other}, and does not lie within it; a mapping cannot grow, so map the whole first, or unmap the other"
                );
                Err(self.refusal(table, item, why))
            }
            None => Ok(None),
        }
    }

    /// The mapping that `item` leaves or updates. Programs name whole arrays there of which they have
    /// mapped only a part, so without `present` the item may reach beyond it.
    #[inline]
    pub fn find_existing(&self, table: &Table, item: &Item) -> Result<Option<Key>> {
        let range = item.range();
        let Some(key) = table.find(&range) else {
            return self.note_absent(table, item).map(|()| None);
        };
        if item.role == Role::Storage && !table[key].contains(&range) {
            if item.kind.has(MapType::PRESENT) {
                self.find_storage(table, item)?;
            }
            let (first, rest) = (&table[key], table[key].host.end..range.end);
            if let Some(second) = table.overlapping(&rest).filter(|_| !rest.is_empty()) {
                let (origin, second) = (self.origin(item), &table[second]);
                report::warn_once(format!(
                    "{origin} spans the mappings of {first} and {second}, and only the first is used; name each in an item of its own"
                ));
            }
        }
        Ok(Some(key))
    }

    /// Deals with an `item` that is not mapped, and for which no mapping is made.
    #[inline]
    pub fn note_absent(&self, table: &Table, item: &Item) -> Result<()> {
        if table.is_unified {
            return Ok(());
        }
        if item.kind.has(MapType::PRESENT) {
            let why = "has the modifier `present`, but is not mapped; map it first, with `target enter data` or `target data`";
            return Err(self.refusal(table, item, why));
        }
        let (number, origin) = (self.environment.number(), self.origin(item));
        report::info!(
            MissingMappings,
            number,
            "{origin} does not have a valid device counterpart"
        );
        Ok(())
    }

    #[cold]
    pub fn refusal(&self, table: &Table, item: &Item, why: impl std::fmt::Display) -> Error {
        if Topic::Table.is_wanted() {
            self.environment.print_locked(table);
        }
        let advice = match item.name.text() {
            Some(_) => "",
            None => " (compile with -g to see names and source lines)",
        };
        error!(
            InvalidArgument,
            "on device {}, {} ({} bytes at {:#x}) {why}{advice}",
            self.environment.number(),
            self.origin(item),
            item.bytes as isize,
            item.begin
        )
    }

    /// Tells the user's diagnostics of a copy of `bytes` for `item`.
    #[inline]
    pub fn note_copy(
        &self,
        copied: &mut Vec<(Origin, usize)>,
        item: &Item,
        direction: Direction,
        bytes: usize,
    ) {
        if check::is_on() {
            copied.push((self.origin(item), bytes));
        }
        let way = match direction {
            Direction::ToDevice => "host to device",
            Direction::ToHost => "device to host",
        };
        let (number, origin) = (self.environment.number(), self.origin(item));
        report::info!(
            Copies,
            number,
            "Copying data from {way}: {bytes} bytes of {origin}"
        );
    }
}
