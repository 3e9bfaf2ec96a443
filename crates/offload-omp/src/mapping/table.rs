//! The mappings of one device.

use super::item::POINTER_BYTES;
use crate::source::Origin;
use offload_engine::Memory;
use slab::Slab;
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::ops::{Index, IndexMut, Range};

/// Tells one run of a construct from all others on its device. None has the number 0.
pub type ConstructId = u64;

/// Names a mapping, and no later one that takes its place.
#[derive(Clone, Copy, PartialEq)]
pub struct Key {
    index: u32,
    serial: u32,
}

/// What made a mapping, and so what ends it.
pub enum Cause {
    /// A `map` clause. It ends when both counts are 0.
    Clause(Origin),
    /// A private copy of one target region, which no other construct finds.
    Private(Origin),
    /// A `declare target` variable of this name.
    Global(Box<str>),
    /// `omp_target_associate_ptr`.
    Association,
}

/// The device's value of an attached pointer, or of a whole descriptor.
pub type AttachedValue = SmallVec<[u8; POINTER_BYTES]>;

pub struct Mapping {
    pub cause: Cause,
    pub host: Range<usize>,
    /// The base of the item that made it. A pointer between that and `host` also points "into" it.
    pub base: usize,
    /// Where `host` starts on the device.
    pub device: usize,
    /// The device memory that it has to itself, with any padding.
    pub room: Range<usize>,
    /// It is `None` only until the construct that made it has placed it.
    pub memory: Option<Memory>,
    /// The ordinary count, and that of `ompx_hold`.
    pub counts: [u64; 2],
    /// The latest construct that changed each.
    pub counted_by: [ConstructId; 2],
    pub created_by: ConstructId,
    /// The latest construct or routine that has found it.
    pub found_by: ConstructId,
    pub is_busy: bool,
    /// By the host address at which each pointer ends.
    pub attached: BTreeMap<usize, AttachedValue>,
    serial: u32,
}

impl Mapping {
    /// A mapping that has no count and no device memory yet.
    #[inline]
    pub fn new(cause: Cause, host: Range<usize>, base: usize, created_by: ConstructId) -> Self {
        Self {
            cause,
            host,
            base,
            device: 0,
            room: 0..0,
            memory: None,
            counts: [0; 2],
            counted_by: [0; 2],
            created_by,
            found_by: created_by,
            is_busy: false,
            attached: BTreeMap::new(),
            serial: 0,
        }
    }

    /// What stands for the host's `address` on the device. It may lie outside the mapping.
    #[inline]
    pub fn translate(&self, address: usize) -> usize {
        (self.device).wrapping_add(address.wrapping_sub(self.host.start))
    }

    #[inline]
    pub fn contains(&self, range: &Range<usize>) -> bool {
        self.host.start <= range.start && range.end <= self.host.end
    }

    /// The part of `range` that it holds, which may be empty.
    #[inline]
    pub fn clamp(&self, range: Range<usize>) -> Range<usize> {
        let start = range.start.max(self.host.start);
        start..range.end.min(self.host.end).max(start)
    }

    /// Whether the construct that is leaving it is the last.
    #[inline]
    pub fn is_unreferenced(&self) -> bool {
        match self.cause {
            Cause::Clause(_) | Cause::Private(_) => self.counts == [0; 2],
            Cause::Global(_) | Cause::Association => false,
        }
    }

    /// The attached pointers that overlap `range`, in order, each with its host address.
    #[inline]
    pub fn attached_in(&self, range: Range<usize>) -> impl Iterator<Item = (usize, &[u8])> {
        let later = self.attached.range(range.start + 1..);
        (later.map(|(end, value)| (end - value.len(), &value[..])))
            .take_while(move |(start, _)| *start < range.end)
    }

    /// Calls `visit` with each part of `range` in order, and with its value if it is an attached pointer.
    #[inline]
    pub fn cut(&self, range: Range<usize>, mut visit: impl FnMut(Range<usize>, Option<&[u8]>)) {
        let mut done = range.start;
        for (start, value) in self.attached_in(range.clone()) {
            let part = start.max(done)..range.end.min(start + value.len());
            if done < part.start {
                visit(done..part.start, None);
            }
            done = part.end;
            visit(
                part.clone(),
                Some(&value[part.start - start..part.end - start]),
            );
        }
        if done < range.end {
            visit(done..range.end, None);
        }
    }

    /// Forgets the attached pointers that overlap `range`, and returns whether there were any.
    #[inline]
    pub fn detach(&mut self, range: &Range<usize>) -> bool {
        let end_of = |(start, value): (usize, &[u8])| start + value.len();
        let ends: SmallVec<[usize; 1]> = self.attached_in(range.clone()).map(end_of).collect();
        ends.iter().for_each(|end| _ = self.attached.remove(end));
        !ends.is_empty()
    }
}

/// Reads as "`a[0:n]` at main.c:12 (80 bytes at 0x1000)".
impl Display for Mapping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.cause {
            Cause::Clause(origin) => write!(f, "{origin}"),
            Cause::Private(origin) => write!(f, "the private copy of {origin}"),
            Cause::Global(name) => write!(f, "the `declare target` variable `{name}`"),
            Cause::Association => write!(f, "memory from omp_target_associate_ptr"),
        }?;
        write!(f, " ({} bytes at {:#x})", self.host.len(), self.host.start)
    }
}

#[derive(Default)]
pub struct Table {
    mappings: Slab<Mapping>,
    /// All but the private copies, by the host address at which each ends. They do not overlap.
    by_end: BTreeMap<usize, (usize, Key)>,
    last_serial: u32,
    last_construct: ConstructId,
    busy_mappings: usize,
    /// Kernels use host memory in place, so only `close` makes a mapping.
    pub is_unified: bool,
}

impl Table {
    #[inline]
    pub fn next_construct(&mut self) -> ConstructId {
        self.last_construct += 1;
        self.last_construct
    }

    /// Adds `mapping`, which overlaps no other unless it is a private copy.
    #[inline]
    pub fn insert(&mut self, mut mapping: Mapping) -> Key {
        self.last_serial = self.last_serial.wrapping_add(1);
        mapping.serial = self.last_serial;
        let key = Key {
            index: self.mappings.vacant_key() as u32,
            serial: mapping.serial,
        };
        if !matches!(mapping.cause, Cause::Private(_)) {
            (self.by_end).insert(mapping.host.end, (mapping.host.start, key));
        }
        self.mappings.insert(mapping);
        key
    }

    #[inline]
    pub fn remove(&mut self, key: Key) -> Mapping {
        self.set_busy(key, false);
        let mapping = self.mappings.remove(key.index as usize);
        if !matches!(mapping.cause, Cause::Private(_)) {
            self.by_end.remove(&mapping.host.end);
        }
        mapping
    }

    /// The mapping of `key`, unless it has been removed.
    #[inline]
    pub fn get(&self, key: Key) -> Option<&Mapping> {
        (self.mappings.get(key.index as usize)).filter(|mapping| mapping.serial == key.serial)
    }

    /// The first mapping that shares a byte with `range`, which is not empty.
    #[inline]
    pub fn overlapping(&self, range: &Range<usize>) -> Option<Key> {
        let (_, &(start, key)) = self.by_end.range(range.start.checked_add(1)?..).next()?;
        (start < range.end).then_some(key)
    }

    /// The mapping that holds all of `range`, which is not empty.
    #[inline]
    pub fn containing(&self, range: &Range<usize>) -> Option<Key> {
        (self.overlapping(range)).filter(|key| self[*key].contains(range))
    }

    /// The mapping that a pointer to `address` points into. OpenMP extends each one to its base, so
    /// that `p` is found where `p[2:n]` is mapped.
    #[inline]
    pub fn pointed_into(&self, address: usize) -> Option<Key> {
        let next = self.by_end.range(address.checked_add(1)?..).next();
        match next {
            Some((_, &(start, key))) if start <= address || self[key].base <= address => Some(key),
            _ => {
                let (_, &(_, key)) = self.by_end.range(..=address).next_back()?;
                (address <= self[key].base).then_some(key)
            }
        }
        .filter(|_| address != 0)
    }

    /// The mapping that an item of `range` is looked up in.
    #[inline]
    pub fn find(&self, range: &Range<usize>) -> Option<Key> {
        match range.is_empty() {
            true => self.pointed_into(range.start),
            false => self.overlapping(range),
        }
    }

    #[inline]
    pub fn has_busy_mappings(&self) -> bool {
        self.busy_mappings > 0
    }

    /// Returns whether that is a change.
    #[inline]
    pub fn set_busy(&mut self, key: Key, is_busy: bool) -> bool {
        let was_busy = std::mem::replace(&mut self[key].is_busy, is_busy);
        self.busy_mappings = self.busy_mappings + usize::from(is_busy) - usize::from(was_busy);
        was_busy != is_busy
    }

    /// Makes the mappings in `busy` free for other constructs, and empties it.
    #[inline]
    pub fn release(&mut self, busy: &mut Vec<Key>) {
        busy.drain(..).for_each(|key| _ = self.set_busy(key, false));
    }

    /// All but the private copies, by rising host address.
    pub fn iter(&self) -> impl Iterator<Item = &Mapping> {
        self.by_end.values().map(|(_, key)| &self[*key])
    }
}

impl Index<Key> for Table {
    type Output = Mapping;

    #[inline]
    fn index(&self, key: Key) -> &Mapping {
        &self.mappings[key.index as usize]
    }
}

impl IndexMut<Key> for Table {
    #[inline]
    fn index_mut(&mut self, key: Key) -> &mut Mapping {
        &mut self.mappings[key.index as usize]
    }
}
