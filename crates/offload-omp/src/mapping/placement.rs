//! Finding device memory for the mappings that a construct has made.

use super::item::Item;
use super::table::{Key, Mapping, Table};
use crate::abi::MapType;
use offload_engine::{Device, Memory};
use plugin_core::Result;
use plugin_core::backend::{ALIGNMENT, Backend, MemoryKind};

/// Mappings of up to this size share a block, so that one copy can fill them all.
pub const SMALL_BYTES: usize = 64 << 10;
/// From this size on a mapping is aligned as a block is, since kernels read it in wide accesses.
const ALIGNED_BYTES: usize = 1 << 10;
/// The alignment that `malloc` gives.
const LEAST_ALIGNMENT: usize = 16;
/// A type that asks for more than a page does not get it.
const MOST_ALIGNMENT: usize = 4 << 10;

/// New mappings of up to this size in all may stay in host memory.
const TINY_BYTES: usize = 64;

/// How long a construct's new mappings will live.
#[derive(Clone, Copy, PartialEq)]
pub enum Lifetime {
    /// For one region of a single team, whose last run was brief.
    BriefTeam,
    Unknown,
}

/// Whether a brief team reaches the `new` mappings of `items` sooner in pinned host memory than two
/// copies would bring them and take them back. That holds for a few values that it only reads or only
/// writes. It has been measured on NVIDIA's GPUs alone, where atomics work on such memory too.
fn can_stay_on_host(device: &Device, table: &Table, items: &[Item], new: &[Key]) -> bool {
    let goes_one_way = |item: &Item| {
        let is_new = item.mapping.is_some_and(|key| new.contains(&key));
        let has = |bit: MapType| item.kind.has(bit);
        !is_new || has(MapType::TO) != has(MapType::FROM) && !has(MapType::PRIVATE)
    };
    let bytes = new.iter().map(|key| table[*key].host.len());
    device.backend() == Backend::Cuda
        && bytes.fold(0, usize::saturating_add) <= TINY_BYTES
        && items
            .iter()
            .all(|item| item.pointer_at == 0 && goes_one_way(item))
}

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

/// Gives each of the `new` mappings of `items` its memory. It returns the block of the small ones,
/// which is freed with the last of them.
pub fn place(
    device: &Device,
    table: &mut Table,
    items: &[Item],
    new: &[Key],
    lifetime: Lifetime,
) -> Result<Option<Memory>> {
    if new.is_empty() {
        return Ok(None);
    }
    let kind = match lifetime == Lifetime::BriefTeam && can_stay_on_host(device, table, items, new)
    {
        true => MemoryKind::Pinned,
        false => MemoryKind::Device,
    };
    let allocate = |bytes: usize, alignment: usize, first: &Mapping| {
        Memory::allocate_aligned(device, kind, bytes, alignment)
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
