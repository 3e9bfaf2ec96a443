//! Lets a library from sid load with Debian 12's glibc.
//!
//! Sid's own glibc works only under its own loader, which the programs that a test starts would not
//! get. But most libraries ask for a newer glibc only because its headers renamed a few functions,
//! such as `strtol` to `__isoc23_strtol`. So we edit what a library imports, and leave its code alone.

use anyhow::{Context, Result};
use object::read::elf::{ElfFile64, Sym};
use object::{LittleEndian, bytes_of};
use std::fs;
use std::path::Path;

/// Debian 12 has glibc 2.36.
const NEWEST_MINOR_VERSION: u32 = 36;
/// Functions with this prefix differ from the plain ones only in also reading binary numbers.
const C23_PREFIX: &str = "__isoc23_";
/// The first version on x86-64, which each library of glibc has.
const OLDEST_VERSION: &[u8] = b"GLIBC_2.2.5";
/// ELF's `VER_NDX_GLOBAL`.
const ANY_VERSION: u16 = 1;

/// Makes the shared library at `path` import the older namesakes of glibc's newer functions.
/// If one has none, loading the library fails with that function's name.
pub fn run_on_older_glibc(path: &Path) -> Result<()> {
    let mut bytes = fs::read(path)?;
    let edits = edits(&bytes).with_context(|| format!("reading {}", path.display()))?;
    for (offset, new) in edits {
        bytes[offset..][..new.len()].copy_from_slice(&new);
    }
    Ok(fs::write(path, bytes)?)
}

fn is_too_new(version: &[u8]) -> bool {
    let version = String::from_utf8_lossy(version);
    let minor = version.strip_prefix("GLIBC_2.").map(str::parse::<u32>);
    matches!(minor, Some(Ok(minor)) if minor > NEWEST_MINOR_VERSION)
}

/// The bytes to replace, each with their offset in the file.
fn edits(bytes: &[u8]) -> Result<Vec<(usize, Vec<u8>)>> {
    let (file, endian) = (ElfFile64::<LittleEndian>::parse(bytes)?, LittleEndian);
    let (sections, symbols) = (file.elf_section_table(), file.elf_dynamic_symbol_table());
    let mut edits = Vec::new();
    let mut replace = |field: &[u8], new: &[u8]| {
        edits.push((field.as_ptr().addr() - bytes.as_ptr().addr(), new.to_vec()));
    };
    let (Some((mut libraries, _)), Some((versions, _))) = (
        sections.gnu_verneed(endian, bytes)?,
        sections.gnu_versym(endian, bytes)?,
    ) else {
        return Ok(Vec::new());
    };

    let (mut too_new, mut oldest) = (Vec::new(), None);
    while let Some((_, mut needs)) = libraries.next()? {
        while let Some(need) = needs.next()? {
            match need.name(endian, symbols.strings())? {
                OLDEST_VERSION => oldest = Some(need),
                name if is_too_new(name) => too_new.push(need),
                _ => {}
            }
        }
    }
    // The loader checks each version in this list, even one that no symbol has any more.
    for need in &too_new {
        let oldest = oldest.context("it imports nothing of glibc's first version")?;
        replace(bytes_of(&need.vna_name), bytes_of(&oldest.vna_name));
        replace(bytes_of(&need.vna_hash), bytes_of(&oldest.vna_hash));
    }
    for (symbol, version) in symbols.iter().zip(versions) {
        let version = bytes_of(version);
        if !(too_new.iter()).any(|need| bytes_of(&need.vna_other) == version) {
            continue;
        }
        replace(version, &ANY_VERSION.to_le_bytes());
        if (symbol.name(endian, symbols.strings())?).starts_with(C23_PREFIX.as_bytes()) {
            // A name is an offset into a table of strings, so a later offset drops the prefix.
            let name = symbol.st_name(endian) + C23_PREFIX.len() as u32;
            replace(bytes_of(&symbol.st_name), &name.to_le_bytes());
        }
    }
    Ok(edits)
}
