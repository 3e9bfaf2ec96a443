//! Handles are numbers, not addresses, so that a stale or foreign one is found out without being
//! followed. Using an object locks its own slot for reading, and nothing else.

use crate::enums::Code;
use crate::failure::{Failure, Result, failure};
use parking_lot::{MappedRwLockReadGuard, RwLock, RwLockReadGuard};
use std::fmt;
use std::marker::PhantomData;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

// From the low end: 4 zero bits as in an aligned pointer, the kind, the slot, and its generation.
const KIND_SHIFT: u32 = 4;
const SLOT_SHIFT: u32 = 8;
const GENERATION_SHIFT: u32 = 32;
const SLOT_BITS: u32 = GENERATION_SHIFT - SLOT_SHIFT;

#[derive(Clone, Copy)]
pub enum Kind {
    Platform = 1,
    Device,
    Queue,
    Event,
    Program,
    Symbol,
}

impl Kind {
    fn describe(number: u64) -> Option<(&'static str, Code)> {
        let kinds = [
            ("a platform", Code::INVALID_PLATFORM),
            ("a device", Code::INVALID_DEVICE),
            ("a queue", Code::INVALID_QUEUE),
            ("an event", Code::INVALID_EVENT),
            ("a program", Code::INVALID_ARGUMENT),
            ("a symbol", Code::INVALID_ARGUMENT),
        ];
        kinds.get(number.checked_sub(1)? as usize).copied()
    }
}

/// What C holds handles to.
pub trait Object: Sized + 'static {
    const KIND: Kind;
    fn table() -> &'static Table<Self>;
}

/// Gives each type a table, and the kind of its own name.
macro_rules! objects {
    ($($name:ident),*) => {$(
        impl $crate::handles::Object for $name {
            const KIND: $crate::handles::Kind = $crate::handles::Kind::$name;

            #[inline]
            fn table() -> &'static $crate::handles::Table<Self> {
                static TABLE: $crate::handles::Table<$name> = $crate::handles::Table::new();
                &TABLE
            }
        }
    )*};
}
pub(crate) use objects;

#[repr(transparent)]
pub struct Handle<T>(pub u64, PhantomData<fn() -> T>);

/// An object in use. Destroying it waits until this is dropped.
pub type Borrowed<T> = MappedRwLockReadGuard<'static, T>;

pub struct Table<T> {
    /// Chunk `n` holds the slots from `2^n` on, so that no slot ever moves. There is no slot 0.
    chunks: [OnceLock<Box<[Slot<T>]>>; SLOT_BITS as usize],
    slots_made: AtomicU32,
    /// A stack of free slots: the top one, under a count of changes that tells its returns apart.
    free: AtomicU64,
}

/// The alignment keeps objects of different threads out of each other's cache lines.
#[repr(align(64))]
struct Slot<T> {
    /// The handle of its object, or 0.
    handle: AtomicU64,
    generation: AtomicU32,
    next_free: AtomicU32,
    object: RwLock<Option<T>>,
}

impl<T> Table<T> {
    pub(crate) const fn new() -> Self {
        Self {
            chunks: [const { OnceLock::new() }; SLOT_BITS as usize],
            slots_made: AtomicU32::new(0),
            free: AtomicU64::new(0),
        }
    }

    #[inline]
    fn slot(&self, index: u32) -> Option<&Slot<T>> {
        let chunk = index.checked_ilog2()?;
        let slots = self.chunks.get(chunk as usize)?.get()?;
        slots.get((index - (1 << chunk)) as usize)
    }

    /// Replaces the top of the free stack with what `new_top` makes of it, and returns the old one.
    #[inline]
    fn swap_free(&self, new_top: impl Fn(u32) -> Option<u32>) -> Option<u32> {
        let change = |head: u64| {
            let changes = (head >> 32).wrapping_add(1);
            Some(changes << 32 | u64::from(new_top(head as u32)?))
        };
        let head = self.free.fetch_update(AcqRel, Acquire, change).ok()?;
        Some(head as u32)
    }

    #[inline]
    fn take_slot(&self) -> Option<(u32, &Slot<T>)> {
        let reused = self.swap_free(|top| Some(self.slot(top)?.next_free.load(Relaxed)));
        let index = reused.or_else(|| self.make_slot())?;
        Some((index, self.slot(index)?))
    }

    #[cold]
    fn make_slot(&self) -> Option<u32> {
        let count = |made: u32| Some(made + 1).filter(|index| index >> SLOT_BITS == 0);
        let index = self.slots_made.fetch_update(Relaxed, Relaxed, count).ok()? + 1;
        let empty = |_| Slot {
            handle: AtomicU64::new(0),
            generation: AtomicU32::new(1),
            next_free: AtomicU32::new(0),
            object: RwLock::new(None),
        };
        let chunk = index.ilog2();
        self.chunks[chunk as usize].get_or_init(|| (0..1_u32 << chunk).map(empty).collect());
        Some(index)
    }
}

impl<T: Object> Handle<T> {
    #[inline]
    pub fn new(object: T) -> Result<Self> {
        let (index, slot) = T::table().take_slot().ok_or_else(|| {
            failure!(
                OUT_OF_RESOURCES,
                "2^{SLOT_BITS} handles of one kind are alive; destroy those that are done with"
            )
        })?;
        let generation = slot.generation.load(Relaxed);
        slot.generation.store(generation.wrapping_add(1), Relaxed);
        let handle = u64::from(generation) << GENERATION_SHIFT
            | u64::from(index) << SLOT_SHIFT
            | (T::KIND as u64) << KIND_SHIFT;
        *slot.object.write() = Some(object);
        slot.handle.store(handle, Release);
        Ok(Self(handle, PhantomData))
    }

    fn index(self) -> u32 {
        self.0 as u32 >> SLOT_SHIFT
    }

    #[inline]
    pub fn get(self) -> Result<Borrowed<T>> {
        let borrow = |slot: &'static Slot<T>| {
            let object = slot.object.read();
            let is_ours = slot.handle.load(Acquire) == self.0;
            RwLockReadGuard::try_map(object, |object| object.as_ref().filter(|_| is_ours)).ok()
        };
        let found = T::table().slot(self.index()).and_then(borrow);
        found.ok_or_else(|| self.invalid())
    }

    /// Ends the handle, once the calls that use it have returned.
    #[inline]
    pub fn remove(self) -> Result<T> {
        let table = T::table();
        let claim = |slot: &&Slot<T>| {
            let claimed = slot.handle.compare_exchange(self.0, 0, AcqRel, Relaxed);
            claimed.is_ok()
        };
        let slot = table.slot(self.index()).filter(claim);
        let slot = slot.ok_or_else(|| self.invalid())?;
        let object = slot.object.write().take();
        table.swap_free(|top| {
            slot.next_free.store(top, Relaxed);
            Some(self.index())
        });
        object.ok_or_else(|| self.invalid())
    }

    /// Ends every handle of this kind. The generations stay, so none is ever valid again.
    pub fn remove_all() {
        let chunks = T::table().chunks.iter().filter_map(OnceLock::get);
        let handles = chunks.flatten().map(|slot| slot.handle.load(Acquire));
        for handle in handles.filter(|handle| *handle != 0) {
            _ = Self(handle, PhantomData).remove();
        }
    }

    #[cold]
    fn invalid(self) -> Failure {
        let (expected, code) = Kind::describe(T::KIND as u64).unwrap_or(("", Code::UNKNOWN));
        let found = match Kind::describe(u64::from(self.0 as u8 >> KIND_SHIFT)) {
            Some((kind, _)) if kind != expected && self.0 as u8 & 0xf == 0 => {
                format!("it looks like that of {kind}; check the order of the arguments")
            }
            _ => "it was destroyed, alone, with its program or by olShutDown, or never made".into(),
        };
        let details = format_args!("the handle is not that of {expected}: {found}");
        Failure::new(code, details)
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> PartialEq for Handle<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> fmt::Display for Handle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        crate::arguments::Address(self.0 as usize).fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Event(usize);
    objects!(Event);

    #[test]
    fn threads_share_slots_but_never_an_object() {
        let churn = |thread: usize| {
            for round in 0..2000 {
                let values = (0..5).map(|index| thread << 32 | round << 8 | index);
                let make = |value: usize| (value, Handle::new(Event(value)).ok().unwrap());
                for (value, handle) in values.map(make).collect::<Vec<_>>() {
                    assert_eq!(handle.get().ok().unwrap().0, value);
                    assert_eq!(handle.remove().ok().unwrap().0, value);
                    assert!(handle.get().is_err() && handle.remove().is_err());
                }
            }
        };
        std::thread::scope(|scope| {
            (0..4).for_each(|thread| _ = scope.spawn(move || churn(thread)))
        });
        assert!(Event::table().slots_made.load(Relaxed) <= 20);
    }
}
