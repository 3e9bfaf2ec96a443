//! LLVM's OffloadBinary, versions 1 and 2.

use crate::bytes::{Bytes, name};
use crate::error::{Result, ensure, printable};
use crate::image::Usage;
use crate::source::Region;
use crate::walk::Walker;
use crate::{Format, Signatures};
use std::sync::Arc;

pub(crate) const MAGIC: &[u8] = &[0x10, 0xff, 0x10, 0xad];
pub(crate) const HEADER_BYTES: u64 = 32;
pub(crate) const ENTRY_BYTES: u64 = 40;
pub(crate) const SIGNATURES_KEY: &str = "offload-signatures";
const METADATA_ONLY: u32 = 1;
/// The kind of offloading in an entry that an OpenMP compiler has written.
const OPENMP: &[u8] = &[1, 0];

/// Whether the magic at the start of `bytes` opens a container, and is no stray constant.
pub(super) fn is_plausible(bytes: &[u8]) -> bool {
    matches!(bytes.u32_at(4), Ok(1 | 2)) && bytes.u64_at(16) == Ok(HEADER_BYTES)
}

/// Reads one container, and returns its size.
pub(super) fn read<'a>(walker: &mut Walker<'a, '_>, region: Region<'a, '_>) -> Result<usize> {
    let header = region.bytes.part(0, HEADER_BYTES, "the header")?;
    let (version, size) = (header.u32_at(4)?, header.u64_at(8)?);
    ensure!(
        matches!(version, 1 | 2),
        "the container has version {version}; versions 1 and 2 are read"
    );
    ensure!(
        size >= HEADER_BYTES + ENTRY_BYTES,
        "the container claims {size} bytes, too few for its header"
    );
    let container = region.part(0, size, "the container")?;
    let count = if version == 1 { 1 } else { header.u64_at(24)? };
    let entries = container.bytes.part(
        header.u64_at(16)?,
        count.saturating_mul(ENTRY_BYTES),
        "the table of entries",
    )?;
    for entry in entries.chunks_exact(ENTRY_BYTES as usize) {
        walker.attempt(|walker| read_entry(walker, container, entry, version))?;
    }
    Ok(container.bytes.len())
}

fn read_entry<'a>(
    walker: &mut Walker<'a, '_>,
    container: Region<'a, '_>,
    entry: &[u8],
    version: u32,
) -> Result<()> {
    if version == 2 && entry.u32_at(4)? & METADATA_ONLY != 0 {
        return Ok(());
    }
    let payload = container.part(entry.u64_at(24)?, entry.u64_at(32)?, "the image")?;
    let record_bytes: u64 = if version == 1 { 16 } else { 24 };
    let table_bytes = entry.u64_at(16)?.saturating_mul(record_bytes);
    let records = container
        .bytes
        .part(entry.u64_at(8)?, table_bytes, "the table of strings")?;
    let (mut arch, mut compile, mut link, mut symbols): (&[u8], &[u8], &[u8], _) =
        (b"", b"", b"", None);
    let mut signatures: &[u8] = b"";
    for record in records.chunks_exact(record_bytes as usize) {
        let key = container.bytes.text_at(record.u64_at(0)?, "a key")?;
        let value = match version {
            1 => container.bytes.text_at(record.u64_at(8)?, "a value"),
            _ => container
                .bytes
                .part(record.u64_at(8)?, record.u64_at(16)?, "a value"),
        };
        // An image runs without its signatures, so damage in them is no damage of the entry.
        let is_signatures = key == SIGNATURES_KEY.as_bytes();
        let value = match is_signatures {
            true => value.unwrap_or_default(),
            false => value?,
        };
        walker.spend(record.len() + key.len() + value.len())?;
        match key {
            b"arch" => arch = value,
            b"compile-opts" => compile = value,
            b"link-opts" => link = value,
            b"symbols" => symbols = Some(read_symbols(value)?),
            _ if is_signatures => signatures = value,
            _ => {}
        }
    }
    let first = walker.count();
    super::read_payload(walker, payload)?;
    let options = super::build_options(compile, link);
    if let ([image], [_, ..]) = (walker.since(first), signatures) {
        image.signatures = Signatures::from_bytes(signatures).ok();
    }
    for image in walker.since(first) {
        image.may_be_split = true;
        // Our own fat binaries give this kind to the CPU's images.
        image.is_openmp = &entry[2..4] == OPENMP && image.usage == Usage::Registered;
        image.symbols = image.symbols.take().or_else(|| symbols.clone());
        image.build_options = image.build_options.take().or_else(|| options.clone());
        if matches!(image.format(), Format::Bitcode | Format::LtoIr)
            && !matches!(arch, b"" | b"generic")
        {
            image.identity.target = printable(arch).into();
        }
    }
    Ok(())
}

/// Reads names that are joined by line feeds, or else a table, whose count always holds a NUL.
fn read_symbols(value: &[u8]) -> Result<Arc<[String]>> {
    if !value.iter().take(4).any(|&byte| byte == 0) {
        return Ok(value
            .split(|&byte| byte == b'\n')
            .filter(|line| !line.is_empty())
            .map(name)
            .collect());
    }
    let table = value.part(4, 8 * u64::from(value.u32_at(0)?), "the table of symbols")?;
    let mut budget = crate::bytes::Budget::for_bytes(value.len());
    let symbol = |pair: &[u8]| {
        let text = value.part(
            pair.u32_at(0)?.into(),
            pair.u32_at(4)?.into(),
            "a symbol's name",
        )?;
        budget.spend(text.len())?;
        Ok(name(text))
    };
    table.chunks_exact(8).map(symbol).collect()
}
