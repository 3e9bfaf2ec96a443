//! Finding device memory for the mappings that a construct has made.

use super::table::{Key, Mapping, Table};
use offload_engine::{Device, Memory};
use plugin_core::Result;
use plugin_core::backend::{ALIGNMENT, MemoryKind};

/// Mappings of up to this size share a block, so that one copy can fill them all.
pub const SMALL_BYTES: usize = 64 << 10;
/// From this size on a mapping is aligned as a block is, since kernels read it in wide accesses.
const ALIGNED_BYTES: usize = 1 << 10;
/// The alignment that `malloc` gives.
const LEAST_ALIGNMENT: usize = 16;
/// A type that asks for more than a page does not get it.
const MOST_ALIGNMENT: usize = 4 << 10;

/// The alignment for `mapping`, and how far behind such a boundary it must start. Its type is not
/// known, so its base is aligned on the device at least as it happens to be on the host.
fn alignment_of(mapping: &Mapping) -> (usize, usize) {
    let Mapping { host, base, .. } = mapping;
    let of_base = 1 << (base | MOST_ALIGNMENT).trailing_zeros();
    let alignment = match host.len() >= ALIGNED_BYTES {
        true => of_base.max(ALIGNMENT),
        // A type's size is a multiple of its alignment.
        false if *base == host.start => of_base.min(host.len().next_power_of_two()),
        false => of_base.min(ALIGNMENT),
    };
    let alignment = alignment.max(LEAST_ALIGNMENT);
    let offset = match *base == host.start {
        true => 0,
        false => host.start.wrapping_sub(base - base % LEAST_ALIGNMENT) % alignment,
    };
    (alignment, offset)
}

/// Gives each of `new` its memory. It returns the block of the small ones, which is freed with the last.
pub fn place(device: &Device, table: &mut Table, new: &[Key]) -> Result<Option<Memory>> {
    let allocate = |bytes: usize, alignment: usize, first: &Mapping| {
        Memory::allocate_aligned(device, MemoryKind::Device, bytes, alignment)
            .map_err(|error| error.context(format_args!("mapping {first}")))
    };
    let (mut block_bytes, mut block_alignment) = (0_usize, LEAST_ALIGNMENT);
    let mut first_small: Option<Key> = None;
    for &key in new {
        let mapping = &mut table[key];
        let (alignment, offset) = alignment_of(mapping);
        let bytes = mapping.host.len();
        if bytes > SMALL_BYTES {
            let memory = allocate(bytes.saturating_add(offset), alignment, mapping)?;
            mapping.device = memory.address() + offset;
            mapping.room = memory.address()..mapping.device + bytes;
            mapping.memory = Some(memory);
        } else {
            // These count from the block's start until that is known.
            mapping.device = block_bytes.next_multiple_of(alignment) + offset;
            mapping.room = block_bytes..mapping.device + bytes;
            block_bytes = mapping.room.end;
            block_alignment = block_alignment.max(alignment);
            first_small.get_or_insert(key);
        }
    }
    let Some(first) = first_small else {
        return Ok(None);
    };
    let block = allocate(block_bytes.max(1), block_alignment, &table[first])?;
    let start = block.address();
    for &key in new {
        let mapping = &mut table[key];
        if mapping.memory.is_none() {
            mapping.device += start;
            mapping.room = mapping.room.start + start..mapping.room.end + start;
            mapping.memory = Some(block.clone());
        }
    }
    Ok(Some(block))
}
