//! The descriptor that a program or shared library registers: its images, and the entries that pair
//! host addresses with names in them.

use plugin_core::{Result, error};
use std::ffi::{CStr, c_char};

/// The kind of an entry that is OpenMP's. The table may also hold CUDA's and HIP's.
const OPENMP: u16 = 1;
const INDIRECT_FUNCTION: u32 = 0x8;
const REQUIRES: u32 = 0x10;
const VIRTUAL_TABLE: u32 = 0x20;

/// `__tgt_bin_desc`.
#[repr(C)]
pub struct RawDescriptor {
    image_count: i32,
    images: *const RawImage,
    entries: [*const u8; 2],
}

/// `__tgt_device_image`.
#[repr(C)]
struct RawImage {
    bytes: [*const u8; 2],
    /// The same as the descriptor's.
    _entries: [*const u8; 2],
}

/// An entry as LLVM 19 writes it. Later versions have the same facts in another order.
#[derive(Clone, Copy)]
#[repr(C)]
struct ShortEntry {
    address: usize,
    name: *const c_char,
    bytes: usize,
    flags: u32,
    data: u32,
}

/// An entry from LLVM 20 on.
#[derive(Clone, Copy)]
#[repr(C)]
struct LongEntry {
    zero: u64,
    version: u16,
    kind: u16,
    flags: u32,
    address: usize,
    name: *const c_char,
    bytes: usize,
    data: u64,
    _auxiliary: usize,
}

/// Something of the host's that has a counterpart in the images.
#[derive(Debug, PartialEq)]
pub struct Entry {
    pub kind: EntryKind,
    /// Its address on the host. That of a region is only a key.
    pub address: usize,
    /// Its name in the images.
    pub name: String,
    pub bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EntryKind {
    Region,
    /// A `declare target` variable. For a `link` variable it is the pointer that mapping attaches.
    Variable,
    /// The images have a variable with the address of this function.
    IndirectFunction,
    /// The images have a variable with the address of this table.
    VirtualTable,
}

/// A descriptor whose bounds are in order. It borrows the memory of a loaded library.
pub struct Descriptor<'a> {
    images: Vec<&'a [u8]>,
    table: &'a [u8],
    has_long_entries: bool,
}

/// # Safety
/// If the bounds are in order, they enclose memory that is constant for `'a`.
unsafe fn between<'a>([start, end]: [*const u8; 2], what: &str) -> Result<&'a [u8]> {
    match end.addr().checked_sub(start.addr()) {
        Some(0) => Ok(&[]),
        // SAFETY: the caller's promise.
        Some(bytes) if !start.is_null() => Ok(unsafe { std::slice::from_raw_parts(start, bytes) }),
        _ => Err(error!(
            InvalidImage,
            "{what} runs from {start:?} to {end:?}; link the program with clang or flang 19 to 23"
        )),
    }
}

/// Whether `table` has the form of LLVM 20 and later, where each entry starts with a zero word and
/// a small version. LLVM 19's starts with a name's address there, even if its first word is zero.
fn has_long_entries(table: &[u8]) -> bool {
    let starts_long = |entry: &[u8; size_of::<LongEntry>()]| {
        entry[..8] == [0; 8] && entry[9] == 0 && entry[11] == 0 && entry[13..16] == [0; 3]
    };
    matches!(table.as_chunks(), (entries, []) if entries.iter().all(starts_long))
}

impl<'a> Descriptor<'a> {
    /// # Safety
    /// `raw` is as a linker writes it, and all that it points to is constant for `'a`.
    pub unsafe fn new(raw: &RawDescriptor) -> Result<Self> {
        let count = if raw.images.is_null() {
            0
        } else {
            raw.image_count.max(0) as usize
        };
        // SAFETY: the caller's promise.
        let image = |index| unsafe { between((*raw.images.add(index)).bytes, "an image") };
        // SAFETY: the caller's promise.
        let table = unsafe { between(raw.entries, "the table of entries") }?;
        let has_long_entries = has_long_entries(table);
        if !has_long_entries && !table.len().is_multiple_of(size_of::<ShortEntry>()) {
            return Err(error!(
                InvalidImage,
                "the table of entries has {} bytes, which are neither LLVM 19's entries nor a later version's; \
                 build all of the program with one version of the compiler",
                table.len()
            ));
        }
        Ok(Self {
            images: (0..count).map(image).collect::<Result<_>>()?,
            table,
            has_long_entries,
        })
    }

    pub fn images(&self) -> &[&'a [u8]] {
        &self.images
    }

    /// OpenMP's entries, all in the short form.
    fn records(&self) -> impl Iterator<Item = ShortEntry> {
        let bytes = match self.has_long_entries {
            true => size_of::<LongEntry>(),
            false => size_of::<ShortEntry>(),
        };
        self.table.chunks_exact(bytes).filter_map(|record| {
            if !self.has_long_entries {
                // SAFETY: the record has the size of the struct, for which any bytes are valid.
                return Some(unsafe { record.as_ptr().cast::<ShortEntry>().read_unaligned() });
            }
            // SAFETY: as above.
            let long = unsafe { record.as_ptr().cast::<LongEntry>().read_unaligned() };
            (long.kind == OPENMP).then_some(ShortEntry {
                address: long.address,
                name: long.name,
                bytes: long.bytes,
                flags: long.flags,
                data: long.data as u32,
            })
        })
    }

    /// The bits of each source file's `requires` directives.
    pub fn requirements(&self) -> impl Iterator<Item = u32> {
        let records = self.records().filter(|record| record.flags == REQUIRES);
        records.map(|record| record.data)
    }

    /// Copies of the entries, which outlive the library.
    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        let is_named = |record: &ShortEntry| record.address != 0 && !record.name.is_null();
        self.records().filter(is_named).map(|record| Entry {
            kind: match record.bytes {
                0 => EntryKind::Region,
                _ if record.flags & VIRTUAL_TABLE != 0 => EntryKind::VirtualTable,
                _ if record.flags & INDIRECT_FUNCTION != 0 => EntryKind::IndirectFunction,
                _ => EntryKind::Variable,
            },
            address: record.address,
            // SAFETY: the promise of `new` makes it a C string.
            name: (unsafe { CStr::from_ptr(record.name) }.to_string_lossy()).into(),
            bytes: record.bytes,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::ptr::null;

    /// A requirement comes first, since LLVM 19 writes a zero as its first word.
    const FACTS: [(usize, &CStr, usize, u32, u32); 7] = [
        (0, c".requires", 0, REQUIRES, 8),
        (0x100, c"region", 0, 0, 0),
        (0x200, c"variable", 24, 0, 0),
        (0x300, c"linked", 8, 1, 0),
        (0x400, c"function", 8, INDIRECT_FUNCTION, 0),
        (0x500, c"table", 40, VIRTUAL_TABLE, 0),
        (0, c".requires", 0, REQUIRES, 12),
    ];

    fn short_entries() -> [ShortEntry; 7] {
        FACTS.map(|(address, name, bytes, flags, data)| ShortEntry {
            address,
            name: name.as_ptr(),
            bytes,
            flags,
            data,
        })
    }

    fn long_entries() -> [LongEntry; 7] {
        short_entries().map(|short| LongEntry {
            zero: 0,
            version: 1,
            kind: OPENMP,
            flags: short.flags,
            address: short.address,
            name: short.name,
            bytes: short.bytes,
            data: short.data.into(),
            _auxiliary: 0,
        })
    }

    fn bounds<T>(items: &[T]) -> [*const u8; 2] {
        let range = items.as_ptr_range();
        [range.start.cast(), range.end.cast()]
    }

    fn read<'a>(images: &'a [RawImage], entries: [*const u8; 2]) -> Result<Descriptor<'a>> {
        let raw = RawDescriptor {
            image_count: images.len() as i32,
            images: images.as_ptr(),
            entries,
        };
        // SAFETY: each test keeps what it passes alive.
        unsafe { Descriptor::new(&raw) }
    }

    #[test]
    fn both_forms_give_the_same_entries() {
        use EntryKind::*;
        let kinds = [Region, Variable, Variable, IndirectFunction, VirtualTable];
        let entry =
            |(kind, &(address, name, bytes, ..)): (_, &(usize, &CStr, usize, u32, u32))| Entry {
                kind,
                address,
                name: name.to_str().unwrap().into(),
                bytes,
            };
        let expected = Vec::from_iter(kinds.into_iter().zip(&FACTS[1..]).map(entry));
        // Seven short entries have the size of four long ones.
        let (short, long) = (short_entries(), long_entries());
        for table in [bounds(&short), bounds(&long)] {
            let descriptor = read(&[], table).unwrap();
            assert_eq!(Vec::from_iter(descriptor.entries()), expected);
            assert_eq!(Vec::from_iter(descriptor.requirements()), [8, 12]);
        }
    }

    #[test]
    fn entries_of_other_languages_are_passed_over() {
        let mut long = long_entries();
        long[0].kind = 2;
        long[1].kind = 4;
        let descriptor = read(&[], bounds(&long)).unwrap();
        assert_eq!(descriptor.entries().next().unwrap().name, "variable");
        assert_eq!(Vec::from_iter(descriptor.requirements()), [12]);
    }

    #[test]
    fn a_descriptor_may_be_empty() {
        let raw = RawDescriptor {
            image_count: 0,
            images: null(),
            entries: [null(); 2],
        };
        // SAFETY: it points to nothing.
        let descriptor = unsafe { Descriptor::new(&raw) }.unwrap();
        assert_eq!(
            (descriptor.images().len(), descriptor.entries().count()),
            (0, 0)
        );
    }

    #[test]
    fn images_are_found_and_wrong_bounds_are_refused() {
        let image = |bytes| RawImage {
            bytes,
            _entries: [null(); 2],
        };
        let [start, end] = bounds(b"first");
        let images = [image([start, end]), image(bounds(b"second"))];
        assert_eq!(
            read(&images, [null(); 2]).unwrap().images(),
            [&b"first"[..], b"second"]
        );
        let refusal = |images, entries| read(images, entries).err().unwrap().to_string();
        let reversed = [image([end, start])];
        assert!(refusal(&reversed, [null(); 2]).contains("an image runs from"));
        assert!(refusal(&[], bounds(&[1_u8; 88])).contains("has 88 bytes"));
    }
}
