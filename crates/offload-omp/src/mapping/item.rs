//! A construct's entries as one list, in which mappers have been expanded.

use super::table::Key;
use crate::abi::{EntryArrays, MapType};
use crate::source::Name;
use std::ffi::c_void;
use std::ops::Range;

/// The size of a pointer, on the host and on every device.
pub const POINTER_BYTES: usize = size_of::<usize>();

/// The entries of one construct.
#[derive(Clone, Copy)]
pub struct Entries {
    arrays: EntryArrays,
    count: usize,
}

/// What an item asks for.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Its bytes are mapped.
    Storage,
    /// It has no bytes, and names the mapping that it points into, if there is one.
    Pointer,
    /// Only its address on the device is wanted, so it changes no count.
    Address,
    /// A pointer or descriptor is attached, if both ends are mapped.
    Attachment,
    /// A lambda's reference to a variable is attached.
    Capture,
    /// A target region gets a copy of its own.
    Private,
    /// It is a value for the kernel.
    Literal,
}

#[derive(Clone, Copy)]
pub struct Item {
    pub role: Role,
    pub kind: MapType,
    pub name: Name,
    /// The address that the source's expression starts from, such as `p` in `p[2:n]`. If a pointer
    /// holds it, it is known only after [`read_base`](Self::read_base).
    pub base: usize,
    pub begin: usize,
    pub bytes: usize,
    /// The address of the pointer or descriptor that holds `base`, or 0.
    pub pointer_at: usize,
    /// Its index among the construct's entries, unless a mapper pushed it.
    pub entry: Option<u32>,
    /// The mapping that it has been found in.
    pub mapping: Option<Key>,
    /// What stands for `base` on the device, once the construct has been entered.
    pub device_base: usize,
}

impl Item {
    #[inline]
    fn new(base: usize, begin: usize, size: i64, kind: MapType, name: Name) -> Self {
        let bytes = usize::try_from(size).unwrap_or(usize::MAX);
        let has_pointer = kind.has(MapType::POINTER_AND_OBJECT | MapType::ATTACH);
        let role = match () {
            () if kind.has(MapType::LITERAL) && has_pointer => Role::Capture,
            () if kind.has(MapType::LITERAL) => Role::Literal,
            () if kind.has(MapType::PRIVATE) => Role::Private,
            () if kind.has(MapType::ATTACH) => Role::Attachment,
            () if bytes > 0 => Role::Storage,
            () if kind.has(MapType::RETURN_ADDRESS) => Role::Address,
            () => Role::Pointer,
        };
        let (base, pointer_at) = if has_pointer {
            (begin, base)
        } else {
            (base, 0)
        };
        Self {
            role,
            kind,
            name,
            base,
            begin,
            bytes,
            pointer_at,
            entry: None,
            mapping: None,
            device_base: base,
        }
    }

    /// Reads its base from the pointer that holds it. Only the start of a construct may, since at the
    /// end of `target data` the pointer's address may have been replaced with a device's.
    ///
    /// # Safety
    /// It is an entry of a construct that is being entered.
    #[inline]
    pub unsafe fn read_base(&mut self) {
        // A lambda's entry has the captured address already, except that for `this` it has the field's own.
        let is_known = self.role == Role::Capture && self.begin != self.pointer_at;
        if self.pointer_at != 0 && !is_known {
            // SAFETY: the caller's promise.
            self.base = unsafe { (self.pointer_at as *const usize).read_unaligned() };
            self.device_base = self.base;
            if self.role == Role::Capture {
                self.begin = self.base;
            }
        }
    }

    /// The host memory that it names. For an `attach` entry, that is only an address in the pointee.
    #[inline]
    pub fn range(&self) -> Range<usize> {
        match self.kind.has(MapType::ATTACH) {
            true => self.begin..self.begin,
            false => self.begin..self.begin.saturating_add(self.bytes),
        }
    }

    /// The host memory of the pointer or descriptor that holds its base.
    #[inline]
    pub fn pointer_range(&self) -> Option<Range<usize>> {
        let bytes = match self.kind.has(MapType::ATTACH) {
            true => self.bytes.max(POINTER_BYTES),
            false => POINTER_BYTES,
        };
        (self.pointer_at != 0).then(|| self.pointer_at..self.pointer_at.saturating_add(bytes))
    }

    /// Its map type as the source would spell it.
    pub fn map_type(&self) -> &'static str {
        match (
            self.role,
            self.kind.has(MapType::TO),
            self.kind.has(MapType::FROM),
        ) {
            (Role::Literal, ..) | (Role::Private, true, _) => "firstprivate",
            (Role::Private, ..) => "private",
            (Role::Attachment | Role::Capture, ..) => "attach",
            (_, true, true) => "tofrom",
            (_, true, false) => "to",
            (_, false, true) => "from",
            _ if self.kind.has(MapType::DELETE) => "delete",
            (Role::Storage, ..) => "alloc",
            _ => "use_address",
        }
    }
}

impl Entries {
    /// # Safety
    /// The arrays have `count` entries as a compiler writes them, and the host memory that those
    /// name is valid until the construct has ended.
    #[inline]
    pub unsafe fn new(arrays: EntryArrays, count: i32) -> Self {
        let count = usize::try_from(count).unwrap_or(0);
        Self { arrays, count }
    }

    /// Adds them to `items`.
    pub(super) fn expand(&self, items: &mut Vec<Item>) {
        let arrays = &self.arrays;
        for index in 0..self.count {
            // SAFETY: `new` was promised these entries. A mapper takes its own entry and a handle.
            let mut item = unsafe {
                let (base, begin) = (*arrays.bases.add(index), *arrays.begins.add(index));
                let (size, kind) = (*arrays.sizes.add(index), *arrays.types.add(index));
                let name = element(arrays.names, index).unwrap_or_default();
                let mut item = Item::new(base, begin, size, kind, name);
                let mapper = element(arrays.mappers, index).flatten();
                if let (Some(mapper), Role::Storage) = (mapper, item.role)
                    && !kind.has(MapType::NON_CONTIGUOUS)
                {
                    mapper(
                        std::ptr::from_mut(items).cast(),
                        base,
                        begin,
                        size,
                        kind,
                        name,
                    );
                    item.role = Role::Address;
                }
                item
            };
            item.entry = Some(index as u32);
            items.push(item);
        }
    }

    /// Adds what the mapper of `item`, a section with gaps, pushes for each row of `bytes`. It says
    /// whether there is a mapper.
    pub(super) fn expand_rows(
        &self,
        item: &Item,
        rows: impl Iterator<Item = usize>,
        bytes: usize,
        items: &mut Vec<Item>,
    ) -> bool {
        // SAFETY: `new` was promised this entry, and each row is an array of its elements.
        unsafe {
            let of_entry = |index: u32| element(self.arrays.mappers, index as usize).flatten();
            let Some(mapper) = item.entry.and_then(of_entry) else {
                return false;
            };
            let (handle, kind) = (
                std::ptr::from_mut(items),
                item.kind & !MapType::NON_CONTIGUOUS,
            );
            rows.for_each(|row| mapper(handle.cast(), row, row, bytes as i64, kind, item.name));
        }
        true
    }

    /// Gives the caller the addresses that `use_device_ptr` and `use_device_addr` ask for.
    pub(super) fn return_addresses(&self, items: &[Item]) {
        for item in items
            .iter()
            .filter(|it| it.kind.has(MapType::RETURN_ADDRESS))
        {
            if let Some(index) = item.entry {
                // SAFETY: `new` was promised this entry, which the compiler reads after the call.
                unsafe { *self.arrays.bases.add(index as usize) = item.device_base };
            }
        }
    }
}

/// # Safety
/// `array` is null, or has an element at `index`.
#[inline]
unsafe fn element<T: Copy>(array: *const T, index: usize) -> Option<T> {
    // SAFETY: the caller's promise.
    (!array.is_null()).then(|| unsafe { *array.add(index) })
}

/// A mapper adds this to the parent's index in each map type that it pushes. Since that index is
/// not used, it may outgrow its 16 bits.
///
/// # Safety
/// `handle` is the one that the running mapper was given.
#[unsafe(no_mangle)]
unsafe extern "C" fn __tgt_mapper_num_components(handle: *mut c_void) -> i64 {
    // SAFETY: `Entries::expand` made the handle of its list, which it does not use meanwhile.
    unsafe { &*handle.cast::<Vec<Item>>() }.len() as i64
}

/// # Safety
/// `handle` is the one that the running mapper was given, and the rest is an entry.
#[unsafe(no_mangle)]
unsafe extern "C" fn __tgt_push_mapper_component(
    handle: *mut c_void,
    base: usize,
    begin: usize,
    size: i64,
    kind: MapType,
    name: Name,
) {
    // SAFETY: `Entries::expand` made the handle of its list, which it does not use meanwhile.
    unsafe { (*handle.cast::<Vec<Item>>()).push(Item::new(base, begin, size, kind, name)) };
}
