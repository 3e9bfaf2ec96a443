//! Which addresses are ours. C names memory by pointer, so this is where ranges are checked.

use crate::device::Device;
use crate::enums::AllocType;
use crate::failure::{Failure, Result, failure};
use crate::handles::Handle;
use plugin_core::backend::MemoryKind;
use plugin_core::common::{BriefLock, Memory};
use std::collections::BTreeMap;

/// By first address. The entries do not overlap.
static BLOCKS: BriefLock<BTreeMap<usize, Block>> = BriefLock::new(BTreeMap::new());

/// A freed block keeps its entry, so that a late use is told from memory of another allocator.
struct Block {
    /// With the pool's rounding.
    end: usize,
    device: Handle<Device>,
    kind: MemoryKind,
    live: Option<Allocation>,
}

#[derive(Clone)]
pub struct Allocation {
    pub memory: Memory,
    pub base: usize,
    pub device: Handle<Device>,
    /// What `olMemAlloc` was asked for, or `None` for a program's variable.
    pub requested: Option<AllocType>,
}

/// Records `memory`, and returns its address.
#[inline]
pub fn insert(memory: Memory, device: Handle<Device>, requested: Option<AllocType>) -> usize {
    let base = memory.expose_address();
    let (end, kind) = (base + memory.reserved_bytes(), memory.kind());
    let live = Some(Allocation {
        memory,
        base,
        device,
        requested,
    });
    let mut blocks = BLOCKS.lock();
    match blocks.get_mut(&base) {
        Some(known) if known.end == end && known.live.is_none() => {
            (known.device, known.kind, known.live) = (device, kind, live);
        }
        _ => insert_new(
            &mut blocks,
            base,
            Block {
                end,
                device,
                kind,
                live,
            },
        ),
    }
    base
}

#[cold]
fn insert_new(blocks: &mut BTreeMap<usize, Block>, base: usize, block: Block) {
    while let Some((&start, known)) = blocks.range(..block.end).next_back()
        && known.end > base
    {
        if known.live.is_some() {
            // Another name for a variable that is already here.
            return;
        }
        blocks.remove(&start);
    }
    if block.end > base {
        blocks.insert(base, block);
    }
}

/// Takes out the allocation that `olMemAlloc` returned as `base`.
#[inline]
pub fn take(base: usize) -> Result<Memory> {
    let is_allocated = |live: &mut Allocation| live.requested.is_some();
    let taken = (BLOCKS.lock().get_mut(&base)).and_then(|block| block.live.take_if(is_allocated));
    taken.map(|it| it.memory).ok_or_else(|| not_allocated(base))
}

#[cold]
fn not_allocated(address: usize) -> Failure {
    let cause = match find(address, 1) {
        Ok(Some(found)) if found.requested.is_none() => "it is a program's variable".into(),
        Ok(Some(found)) => format!("it is {} bytes into one", address - found.base),
        _ => "it was freed before, or came from another allocator".into(),
    };
    failure!(
        INVALID_ARGUMENT,
        "the address is not the start of an allocation of olMemAlloc: {cause}"
    )
}

/// Forgets the variable at `base`, whose program is being destroyed.
pub fn forget_variable(base: usize) {
    let is_variable = |_: &usize, block: &mut Block| matches!(&block.live, Some(live) if live.requested.is_none());
    let _dropped_after_the_lock = BLOCKS.lock().extract_if(base..=base, is_variable).next();
}

pub fn forget_all() {
    let _dropped_after_the_lock = std::mem::take(&mut *BLOCKS.lock());
}

/// The allocation that holds the whole range, or `None` if no part of the range is ours.
#[inline]
pub fn find(start: usize, bytes: usize) -> Result<Option<Allocation>> {
    let end = start.checked_add(bytes).ok_or_else(|| {
        failure!(
            INVALID_SIZE,
            "{bytes} bytes pass the end of the address space; the size may be a negative number"
        )
    })?;
    let blocks = BLOCKS.lock();
    let first = blocks.range(..=start).next_back();
    let first = first.filter(|(_, block)| block.end > start);
    for (&base, block) in first.into_iter().chain(blocks.range(start..end)) {
        match &block.live {
            Some(live) if base <= start && end <= base + live.memory.bytes() => {
                return Ok(Some(live.clone()));
            }
            Some(live) => return Err(out_of_bounds(live, start, bytes)),
            None if block.is_cached(base) => {
                return Err(failure!(
                    INVALID_ARGUMENT,
                    "the range touches an allocation that olMemFree has freed; free it after its last use"
                ));
            }
            // The driver has it back, and may have given it to another allocator.
            None => {}
        }
    }
    Ok(None)
}

impl Block {
    #[cold]
    fn is_cached(&self, base: usize) -> bool {
        let device = self.device.get();
        device.is_ok_and(|device| device.inner.pool_keeps(self.kind, base))
    }
}

#[cold]
fn out_of_bounds(allocation: &Allocation, start: usize, bytes: usize) -> Failure {
    let offset = start.wrapping_sub(allocation.base).cast_signed();
    let size = allocation.memory.bytes();
    let what = allocation
        .requested
        .map_or("a variable", |_| "an allocation");
    failure!(
        INVALID_SIZE,
        "{bytes} bytes at offset {offset} leave {what} of {size} bytes; check the pointer and the size"
    )
}
