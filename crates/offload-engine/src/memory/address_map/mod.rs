//! The map from addresses to allocations, for front ends that name memory by pointer.

mod registrations;

use super::{Memory, Region};
use crate::device::{Device, Started};
use crate::pool::Pool;
use crate::sync::BriefLock;
use crate::timeline::Epoch;
use plugin_core::Result;
use registrations::Registrations;
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

/// Which addresses are ours. A front end attaches a `Tag` of its own to each allocation.
///
/// It must not be used in a child that was forked while another thread could be using it.
pub struct AddressMap<Tag> {
    /// By first address. The entries do not overlap.
    entries: BriefLock<BTreeMap<usize, Entry<Tag>>>,
    registrations: Registrations,
}

/// A freed block keeps its entry, so that a late use of it is told from memory of another allocator.
struct Entry<Tag> {
    /// The end of the whole block, which the pool may have rounded up.
    end: usize,
    pool: Weak<Pool>,
    live: Option<Mapped<Tag>>,
}

/// A live allocation in an [`AddressMap`].
#[derive(Clone)]
pub struct Mapped<Tag> {
    /// The allocation.
    pub memory: Memory,
    /// Its first address.
    pub base: usize,
    /// What the front end attached to it.
    pub tag: Tag,
}

/// Why a range of addresses cannot be used.
pub enum BadRange<Tag> {
    /// It passes the end of the address space.
    Wraps,
    /// It touches this allocation, and does not lie within it.
    OutOfBounds(Mapped<Tag>),
    /// It touches a block that has been freed, and that a pool still holds.
    Freed,
}

/// A range of addresses whose owner is known. It keeps our own memory from being freed under a call.
pub struct Resolved {
    owner: RangeOwner,
    address: usize,
    bytes: usize,
}

enum RangeOwner {
    Allocation(Memory),
    /// Registered memory, and the range's offset in it.
    Registered(Memory, usize),
    Foreign(Started),
    Ordinary,
}

impl Resolved {
    /// The range, for a copy or a fill.
    #[inline]
    pub fn region(&self) -> Result<Region<'_>> {
        let Self { address, bytes, .. } = *self;
        Ok(match &self.owner {
            RangeOwner::Allocation(memory) => Region::unordered(memory, address, bytes),
            RangeOwner::Registered(memory, offset) => memory.region().part(*offset, bytes)?,
            RangeOwner::Foreign(device) => Region::foreign(device, address, bytes),
            RangeOwner::Ordinary => Region::ordinary(address, bytes),
        })
    }

    /// The device whose memory it is, or `None` for ordinary host memory.
    pub fn device(&self) -> Option<&Device> {
        match &self.owner {
            RangeOwner::Allocation(memory) | RangeOwner::Registered(memory, _) => {
                Some(memory.device())
            }
            RangeOwner::Foreign(device) => Some(device.device()),
            RangeOwner::Ordinary => None,
        }
    }

    /// Takes a range that the map does not know for another library's memory on `device`.
    #[inline]
    pub fn or_foreign(mut self, device: &Device) -> Result<Self> {
        if matches!(self.owner, RangeOwner::Ordinary) {
            self.owner = RangeOwner::Foreign(device.start()?.clone());
        }
        Ok(self)
    }
}

impl<Tag: Clone> Default for AddressMap<Tag> {
    fn default() -> Self {
        Self::new()
    }
}

impl<Tag: Clone> AddressMap<Tag> {
    /// An empty map.
    pub const fn new() -> Self {
        Self {
            entries: BriefLock::new(BTreeMap::new()),
            registrations: Registrations::new(),
        }
    }

    /// Adds `memory`, and returns its address. If it is a second name for a variable that is already
    /// in the map, the first stays.
    ///
    /// Only work that is added from now on can be given that address, so freeing the memory will not
    /// wait for a queue that gets none.
    #[inline]
    pub fn insert(&self, memory: Memory, tag: Tag) -> usize {
        let base = memory.expose_since(Epoch::current());
        let (pool, end) = match memory.pooled() {
            Some((pool, end)) => (Arc::as_ptr(pool), end),
            None => (std::ptr::null(), base + memory.bytes()),
        };
        let live = Mapped { memory, base, tag };
        let mut entries = self.entries.lock();
        match entries.get_mut(&base) {
            Some(known)
                if known.end == end && known.live.is_none() && known.pool.as_ptr() == pool =>
            {
                known.live = Some(live);
            }
            _ => {
                let duplicate = insert_new(&mut entries, end, live);
                drop((entries, duplicate));
            }
        }
        base
    }

    /// Takes out the allocation that starts at `base`, if `is_wanted` agrees to its tag.
    #[inline]
    pub fn remove(&self, base: usize, is_wanted: impl FnOnce(&Tag) -> bool) -> Option<Memory> {
        let mut entries = self.entries.lock();
        let live = entries
            .get_mut(&base)?
            .live
            .take_if(|live| is_wanted(&live.tag))?;
        if live.memory.pooled().is_none() {
            entries.remove(&base);
        }
        Some(live.memory)
    }

    /// Takes out every allocation and registration.
    pub fn clear(&self) {
        self.registrations.clear();
        let _dropped_after_the_lock = std::mem::take(&mut *self.entries.lock());
    }

    /// The allocation that holds the whole range, or `None` if no part of the range is ours.
    #[inline]
    pub fn find(&self, start: usize, bytes: usize) -> Result<Option<Mapped<Tag>>, BadRange<Tag>> {
        let end = start.checked_add(bytes).ok_or(BadRange::Wraps)?;
        loop {
            let entries = self.entries.lock();
            let before = entries
                .range(..=start)
                .next_back()
                .filter(|(_, entry)| entry.end > start);
            let Some((&base, entry)) = before.or_else(|| entries.range(start..end).next()) else {
                return Ok(None);
            };
            match &entry.live {
                Some(live) if base <= start && end <= base + live.memory.bytes() => {
                    return Ok(Some(live.clone()));
                }
                Some(live) => return Err(BadRange::OutOfBounds(live.clone())),
                None => {
                    let pool = Weak::clone(&entry.pool);
                    drop(entries);
                    self.check_freed(base, &pool)?;
                }
            }
        }
    }

    /// Fails if a pool still holds the freed block at `base`. Otherwise the driver has it back and may
    /// have given it to another allocator, so its entry goes.
    #[cold]
    fn check_freed(&self, base: usize, pool: &Weak<Pool>) -> Result<(), BadRange<Tag>> {
        if pool.upgrade().is_some_and(|pool| pool.keeps(base)) {
            return Err(BadRange::Freed);
        }
        let mut entries = self.entries.lock();
        if entries.get(&base).is_some_and(|entry| entry.live.is_none()) {
            entries.remove(&base);
        }
        Ok(())
    }

    /// Finds the owner of a range. One that is neither allocated nor registered counts as ordinary host memory.
    #[inline]
    pub fn resolve(&self, address: usize, bytes: usize) -> Result<Resolved, BadRange<Tag>> {
        let owner = match self.find(address, bytes)? {
            Some(found) => RangeOwner::Allocation(found.memory),
            None => match self.registrations.find(address, bytes) {
                Some((memory, offset)) => RangeOwner::Registered(memory, offset),
                None => RangeOwner::Ordinary,
            },
        };
        Ok(Resolved {
            owner,
            address,
            bytes,
        })
    }

    /// Adds a use of a range of host memory on `device`, and returns the address at which that reaches
    /// it. With `must_lock`, the driver locks the pages if it can.
    ///
    /// # Safety
    /// The range does not wrap, and stays valid until its last use has been [unregistered](Self::unregister).
    pub unsafe fn register(
        &self,
        device: &Device,
        start: usize,
        bytes: usize,
        must_lock: bool,
    ) -> Result<usize> {
        // SAFETY: the caller's promise.
        unsafe {
            self.registrations
                .add(device, start..start + bytes, must_lock)
        }
    }

    /// Whether `address` lies in a range that is registered on `device`.
    pub fn is_registered(&self, device: &Device, address: usize) -> bool {
        self.registrations.holds(device, address)
    }

    /// Ends one use of the registered range that holds `address`, and says whether there was one.
    /// After the last use, the memory may be freed.
    pub fn unregister(&self, device: &Device, address: usize) -> Result<bool> {
        self.registrations.remove(device, address)
    }
}

/// Makes an entry in place of the freed ones that it overlaps. It returns `live` if it makes none.
#[cold]
fn insert_new<Tag>(
    entries: &mut BTreeMap<usize, Entry<Tag>>,
    end: usize,
    live: Mapped<Tag>,
) -> Option<Mapped<Tag>> {
    while let Some((&start, known)) = entries.range(..end).next_back()
        && known.end > live.base
    {
        if known.live.is_some() {
            return Some(live);
        }
        entries.remove(&start);
    }
    if end == live.base {
        return Some(live);
    }
    let pool = live
        .memory
        .pooled()
        .map_or(Weak::new(), |(pool, _)| Arc::downgrade(pool));
    entries.insert(
        live.base,
        Entry {
            end,
            pool,
            live: Some(live),
        },
    );
    None
}
