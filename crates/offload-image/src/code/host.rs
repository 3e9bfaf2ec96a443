//! Shared objects for the CPU device.
//!
//! Kernel `k` is an exported function with a descriptor, `__offload_kernel_k`. That is an array of
//! `u32`: the version, flags, the number of parameters, and each parameter's offset, size and kind.
//! An OpenMP region has no descriptor, so its parameters are not known.

use super::elf::Elf;
use crate::bytes::{Budget, Bytes, name};
use crate::environment::REGION_PREFIX;
use crate::error::{Result, bail, ensure, printable};
use crate::{KernelInfo, Metadata, Param, ParamKind};
use std::collections::HashSet;

const PREFIX: &[u8] = b"__offload_kernel_";
const VERSION: u32 = 1;
/// A kernel runs on fibers (1), and also uses subgroups or the grid's barrier (2).
const KNOWN_FLAGS: u32 = 3;
/// The most that a GPU takes, so a kernel that needs more is not portable anyway.
const MOST_ARGUMENT_BYTES: u64 = 32 << 10;

pub(crate) fn metadata(image: &[u8]) -> Result<Metadata> {
    let elf = Elf::read(image)?;
    elf.check_links()?;
    let exports = elf.exports()?;
    let functions = exports.iter().filter(|symbol| symbol.is_function());
    let functions: HashSet<&[u8]> = functions.map(|symbol| symbol.name).collect();
    let (mut metadata, mut budget) = (Metadata::default(), Budget::for_bytes(image.len()));
    for symbol in exports.iter().filter(|symbol| symbol.is_variable()) {
        let Some(kernel) = symbol.name.strip_prefix(PREFIX) else {
            metadata.globals.push(elf.global(symbol));
            continue;
        };
        ensure!(
            functions.contains(kernel),
            "kernel `{}` has a descriptor, but its function is not exported",
            printable(kernel)
        );
        let descriptor = elf.range_of(symbol).map_or(&[][..], |range| &image[range]);
        budget.spend(descriptor.len())?;
        let place = || format!("the descriptor of kernel `{}`", printable(kernel));
        let params = params(descriptor).map_err(|error| error.within(place()))?;
        metadata.kernels.push(KernelInfo::new(name(kernel), params));
    }
    let regions = functions
        .iter()
        .filter(|it| it.starts_with(REGION_PREFIX.as_bytes()));
    (metadata.kernels).extend(regions.map(|region| KernelInfo::new(name(region), Vec::new())));
    // The dynamic symbol table is in the order of a hash.
    metadata.kernels.sort_by(|a, b| a.name.cmp(&b.name));
    metadata.kernels.dedup_by(|a, b| a.name == b.name);
    Ok(metadata)
}

fn params(descriptor: &[u8]) -> Result<Vec<Param>> {
    let (version, flags) = (descriptor.u32_at(0)?, descriptor.u32_at(4)?);
    ensure!(
        version == VERSION && flags & !KNOWN_FLAGS == 0,
        "it has version {version} and flags {flags:#x}, expected version {VERSION} and flags up to \
         {KNOWN_FLAGS:#x}; compile it with this release's offload.h"
    );
    let count = u64::from(descriptor.u32_at(8)?);
    let entries = descriptor.part(12, 12 * count, "the list of parameters")?;
    let mut end: u64 = 0;
    let param = |(index, entry): (usize, &[u8])| {
        let (offset, size) = (entry.u32_at(0)?, entry.u32_at(4)?);
        ensure!(
            u64::from(offset) >= end,
            "parameter {index} is at offset {offset}, but the one before it ends at {end}"
        );
        end = u64::from(offset) + u64::from(size);
        ensure!(
            end <= MOST_ARGUMENT_BYTES,
            "parameter {index} ends at byte {end}, past the limit of {MOST_ARGUMENT_BYTES}; pass it in a buffer"
        );
        let kind = match (entry.u32_at(8)?, size) {
            (0, _) => ParamKind::Value,
            (1, 8) => ParamKind::Pointer,
            (kind, _) => bail!(
                "parameter {index} has kind {kind} and {size} bytes, expected a value (0) or an 8-byte pointer (1)"
            ),
        };
        Ok(Param::new(offset, size, kind))
    };
    entries.chunks_exact(12).enumerate().map(param).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(words: &[u32]) -> Result<Vec<Param>, String> {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        params(&bytes).map_err(|error| error.to_string())
    }

    #[test]
    fn a_descriptor_gives_the_layout() {
        let expected = [
            Param::new(0, 1, ParamKind::Value),
            Param::new(8, 8, ParamKind::Pointer),
        ];
        assert_eq!(read(&[1, 1, 2, 0, 1, 0, 8, 8, 1]).unwrap(), expected);
        assert_eq!(read(&[1, 0, 0]).unwrap(), []);
    }

    #[test]
    fn a_damaged_descriptor_names_its_fault() {
        let cases: [(&[u32], &str); 6] = [
            (&[2, 0, 0], "version 2"),
            (&[1, 4, 0], "flags 0x4"),
            (&[1, 0, u32::MAX], "the list of parameters"),
            (&[1, 0, 2, 0, 8, 0, 4, 4, 0], "the one before it ends at 8"),
            (&[1, 0, 1, u32::MAX, u32::MAX, 0], "past the limit"),
            (&[1, 0, 1, 0, 4, 1], "kind 1 and 4 bytes"),
        ];
        for (words, cause) in cases {
            let message = read(words).unwrap_err();
            assert!(message.contains(cause), "{message}");
        }
    }
}
