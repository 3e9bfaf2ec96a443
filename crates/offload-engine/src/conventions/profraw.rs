//! Version 10 of LLVM's raw profile format.

use bytemuck::{Pod, Zeroable};

pub(super) const VERSION: u64 = 10;
const MAGIC: u64 = u64::from_be_bytes(*b"\xfflprofr\x81");
const VALUE_KINDS: usize = 3;

/// What the compiler records of one instrumented function, in images and in files alike.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Record {
    name_hash: u64,
    function_hash: u64,
    /// From this record to its counters, where both lie in memory.
    counters_distance: i64,
    /// Of its MC/DC bitmap, its code and its value profile.
    other_addresses: [u64; 3],
    pub(super) counters: u32,
    value_sites: [u16; VALUE_KINDS],
    padding: u16,
    bitmap_bytes: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    magic: u64,
    version: u64,
    binary_id_bytes: u64,
    records: u64,
    padding_before_counters: u64,
    counters: u64,
    padding_after_counters: u64,
    bitmap_bytes: u64,
    padding_after_bitmap: u64,
    names_bytes: u64,
    /// From the first record to the first counter. The records' own distances are relative to it.
    counters_distance: u64,
    bitmap_distance: u64,
    names_address: u64,
    vtables: u64,
    vtable_names_bytes: u64,
    last_value_kind: u64,
}

fn pad(bytes: &mut Vec<u8>) {
    bytes.resize(bytes.len().next_multiple_of(8), 0);
}

/// A whole file. `counters` holds those of each record in turn, and `version` has the variant's flags.
pub(super) fn encode(version: u64, records: &[Record], counters: &[u64], names: &[u8]) -> Vec<u8> {
    let header = Header {
        magic: MAGIC,
        version,
        records: records.len() as u64,
        counters: counters.len() as u64,
        names_bytes: names.len() as u64,
        last_value_kind: VALUE_KINDS as u64 - 1,
        ..Header::zeroed()
    };
    let mut file: Vec<u8> = bytemuck::bytes_of(&header).into();
    // The device's own layout differs by vendor, so records and counters both start at 0 here.
    let mut distance: i64 = 0;
    for record in records {
        file.extend(bytemuck::bytes_of(&Record {
            counters_distance: distance,
            other_addresses: [0; 3],
            bitmap_bytes: 0,
            ..*record
        }));
        distance += 8 * i64::from(record.counters) - size_of::<Record>() as i64;
    }
    file.extend(bytemuck::cast_slice::<u64, u8>(counters));
    file.extend(names);
    pad(&mut file);
    file.extend(records.iter().flat_map(empty_value_profile));
    file
}

/// Devices profile no values, but a reader expects a list, if an empty one, for each site.
fn empty_value_profile(record: &Record) -> Vec<u8> {
    let kinds = (0..)
        .zip(record.value_sites)
        .filter(|(_, sites)| *sites > 0);
    let mut lists: Vec<u8> = Vec::new();
    for (kind, sites) in kinds.clone() {
        lists.extend(bytemuck::bytes_of::<[u32; 2]>(&[kind, sites.into()]));
        lists.resize(lists.len() + usize::from(sites), 0);
        pad(&mut lists);
    }
    if lists.is_empty() {
        return lists;
    }
    let header: [u32; 2] = [8 + lists.len() as u32, kinds.count() as u32];
    [bytemuck::bytes_of(&header), &lists].concat()
}
