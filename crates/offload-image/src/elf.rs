//! The symbols of an ELF image, for the conventions that compilers express through them.

use crate::code::elf::Elf;
use crate::error::Result;

/// The named symbols that an image defines, from both its static and its dynamic table.
#[derive(Clone, Debug)]
pub struct Symbols<'a> {
    by_name: Vec<Symbol<'a>>,
}

/// One function or variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Symbol<'a> {
    /// The name as the image spells it.
    pub name: &'a str,
    /// Size in bytes.
    pub size: u64,
    /// Whether it is code.
    pub is_function: bool,
    /// Its contents, unless the file stores none, as for a variable that starts as zeros.
    pub bytes: Option<&'a [u8]>,
}

impl<'a> Symbols<'a> {
    /// Reads the tables of a 64-bit little-endian ELF image.
    pub fn read(image: &'a [u8]) -> Result<Self> {
        let elf = Elf::read(image)?;
        let by_name = elf.definitions()?.into_iter().filter_map(|symbol| {
            Some(Symbol {
                name: str::from_utf8(symbol.name).ok()?,
                size: symbol.size,
                is_function: symbol.is_function(),
                bytes: elf.range_of(&symbol).map(|range| &image[range]),
            })
        });
        Ok(Self {
            by_name: by_name.collect(),
        })
    }

    /// Every symbol once, in the order of their names.
    pub fn iter(&self) -> impl Iterator<Item = Symbol<'a>> + '_ {
        self.by_name.iter().copied()
    }

    /// The symbol called `name`.
    pub fn get(&self, name: &str) -> Option<Symbol<'a>> {
        let index = self
            .by_name
            .binary_search_by(|symbol| symbol.name.cmp(name));
        index.ok().map(|index| self.by_name[index])
    }
}
