//! The word through which a loaded library calls a function of another.

use libc::{Elf64_Ehdr, Elf64_Phdr, Elf64_Rela, Elf64_Sym};
use std::ffi::{CStr, c_char};
use std::slice::from_raw_parts;
use std::sync::atomic::{AtomicUsize, Ordering};

// The tags of the dynamic section that are read here. A table of relocations has a start and a size.
const STRINGS: u64 = 5;
const SYMBOLS: u64 = 6;
const RELOCATIONS: [[u64; 2]; 2] = [[23, 2], [7, 8]];

/// The start of the loader's `link_map`.
#[repr(C)]
struct LinkMap {
    base: usize,
    _name: *const c_char,
    /// Pairs of a tag and a value, up to the tag 0.
    dynamic: *const [u64; 2],
}

pub struct Import {
    word: &'static AtomicUsize,
    /// The loader has made its page read-only.
    is_protected: bool,
}

impl LinkMap {
    /// # Safety
    /// It is the loader's record of a 64-bit shared library that stays loaded.
    unsafe fn import(&self, function: &CStr) -> Option<Import> {
        let at = std::ptr::with_exposed_provenance_mut::<u8>;
        // SAFETY: the loader has used the same tables, and a shared library starts with its header.
        unsafe {
            let value = |tag: u64| {
                let pairs = (0..).map(|index| *self.dynamic.add(index));
                let found = pairs
                    .take_while(|pair| pair[0] != 0)
                    .find(|pair| pair[0] == tag);
                found.map(|pair| pair[1] as usize)
            };
            // Some loaders turn the offsets in that section into addresses.
            let table =
                |tag| value(tag).map(|it| at(if it < self.base { self.base + it } else { it }));
            let (names, symbols) = (table(STRINGS)?, table(SYMBOLS)?.cast::<Elf64_Sym>());
            let is_wanted = |relocation: &&Elf64_Rela| {
                let symbol = &*symbols.add((relocation.r_info >> 32) as usize);
                CStr::from_ptr(names.add(symbol.st_name as usize).cast()) == function
            };
            let offset = RELOCATIONS.into_iter().find_map(|[start, bytes]| {
                let count = value(bytes)? / size_of::<Elf64_Rela>();
                let relocations = from_raw_parts(table(start)?.cast::<Elf64_Rela>(), count);
                Some(relocations.iter().find(is_wanted)?.r_offset)
            })?;
            let header = &*at(self.base).cast::<Elf64_Ehdr>();
            let segments = at(self.base + header.e_phoff as usize).cast::<Elf64_Phdr>();
            let protects = |it: &Elf64_Phdr| {
                let pages =
                    page_of(it.p_vaddr as usize)..page_of((it.p_vaddr + it.p_memsz) as usize);
                it.p_type == libc::PT_GNU_RELRO && pages.contains(&(offset as usize))
            };
            Some(Import {
                word: AtomicUsize::from_ptr(at(self.base + offset as usize).cast()),
                is_protected: from_raw_parts(segments, header.e_phnum.into())
                    .iter()
                    .any(protects),
            })
        }
    }
}

fn page_of(address: usize) -> usize {
    // SAFETY: it may be called at any time.
    address & !(unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize - 1)
}

impl Import {
    /// Loads `library` for good, and finds its word for `function`.
    ///
    /// # Safety
    /// The library's constructors are sound.
    pub unsafe fn find(library: &CStr, function: &CStr) -> Option<Self> {
        let mut map: *const LinkMap = std::ptr::null();
        // SAFETY: the caller's promise. The request stores a pointer to the loader's record.
        unsafe {
            let library = libc::dlopen(library.as_ptr(), libc::RTLD_LAZY | libc::RTLD_LOCAL);
            if library.is_null()
                || libc::dlinfo(library, libc::RTLD_DI_LINKMAP, (&raw mut map).cast()) != 0
            {
                // The program must not take our failure for one of its own calls.
                libc::dlerror();
                return None;
            }
            map.as_ref().filter(|it| it.base != 0)?.import(function)
        }
    }

    /// Makes the library call `function` instead, and returns what it has called so far.
    ///
    /// # Safety
    /// `function` is the address of one with the same type.
    pub unsafe fn replace(&self, function: usize) -> Option<usize> {
        let page = self.word.as_ptr().map_addr(page_of).cast();
        // SAFETY: the page holds only data, and stays readable.
        let allow = |access| !self.is_protected || unsafe { libc::mprotect(page, 1, access) } == 0;
        let original = allow(libc::PROT_READ | libc::PROT_WRITE)
            .then(|| self.word.swap(function, Ordering::AcqRel));
        allow(libc::PROT_READ);
        original
    }
}
