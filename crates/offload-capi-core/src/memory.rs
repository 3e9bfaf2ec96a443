//! Allocating, and the pools behind it.

use crate::addresses::{self, Tag};
use crate::arguments::Address;
use crate::device::Device;
use crate::enums::{AllocType, DEVICE_TO_HOST, MemoryProperty, PoolProperty};
use crate::failure::{Result, failure};
use crate::handles::Handle;
use crate::info::{Value, unknown};
use crate::queue::Queue;
use offload_engine::{Mapped, Memory};
use plugin_core::backend::{Backend, MemoryKind, PrefetchTo};

/// The original refuses more than the size of NVIDIA's large pages, and its tests expect that.
const LARGEST_CUDA_ALIGNMENT: usize = 2 << 20;

impl AllocType {
    /// As in the original, an unknown type acts as `MANAGED`.
    pub fn kind(self) -> MemoryKind {
        match self {
            Self::HOST => MemoryKind::Pinned,
            Self::DEVICE => MemoryKind::Device,
            _ => MemoryKind::Managed,
        }
    }
}

#[inline]
pub fn allocate(device: Handle<Device>, requested: AllocType, bytes: usize) -> Result<Address> {
    let memory = Memory::allocate(&device.get()?.inner, requested.kind(), bytes)?;
    Ok(Address(addresses::insert(memory, device, Some(requested))))
}

pub fn allocate_aligned(
    device: Handle<Device>,
    requested: AllocType,
    bytes: usize,
    alignment: usize,
) -> Result<Address> {
    let owner = &device.get()?.inner;
    if owner.backend() == Backend::Cuda && alignment > LARGEST_CUDA_ALIGNMENT {
        return Err(failure!(
            UNSUPPORTED,
            "an alignment of {alignment} is over the {LARGEST_CUDA_ALIGNMENT} that liboffload allows on CUDA; allocate more, and round the address up"
        ));
    }
    let memory = Memory::allocate_aligned(owner, requested.kind(), bytes, alignment)?;
    Ok(Address(addresses::insert(memory, device, Some(requested))))
}

/// Hints that ranges will be used on the queue's device or, by `flags`, on the host. Only the managed
/// memory of that device can move, and the hint is ignored for all other.
pub fn prefetch(queue: &Queue, starts: &[Address], sizes: &[usize], flags: u32) -> Result {
    let to = match flags & DEVICE_TO_HOST {
        0 => PrefetchTo::Device,
        _ => PrefetchTo::Host,
    };
    for (start, &bytes) in starts.iter().zip(sizes).filter(|(_, bytes)| **bytes > 0) {
        let range = addresses::resolve("Mems", start.0, bytes)?;
        // SAFETY: only our own memory moves, which is in bounds and outlives all queued work.
        unsafe { queue.inner.prefetch(range.region()?, to) }?;
    }
    Ok(())
}

pub fn info(address: Address, property: MemoryProperty) -> Result<Value> {
    let Ok(Some(Mapped {
        memory,
        base,
        tag: Tag {
            device,
            requested: Some(requested),
        },
    })) = addresses::find(address.0, 1)
    else {
        return Err(failure!(
            NOT_FOUND,
            "the address lies in no live allocation of olMemAlloc"
        ));
    };
    Ok(match property {
        MemoryProperty::DEVICE => device.into(),
        MemoryProperty::BASE => Value::Address(Address(base)),
        MemoryProperty::SIZE => Value::U64(memory.bytes() as u64),
        MemoryProperty::TYPE => requested.into(),
        _ => return Err(unknown("ol_mem_info_t", property.0)),
    })
}

pub fn pool_info(device: &Device, pool: AllocType, property: PoolProperty) -> Result<usize> {
    let stats = device.inner.pool_stats(pool.kind())?;
    match property {
        PoolProperty::LIVE_BYTES => Ok(stats.live_bytes),
        PoolProperty::CACHED_BYTES => Ok(stats.cached_bytes),
        PoolProperty::LIMIT_BYTES => Ok(stats.limit_bytes),
        _ => Err(unknown("olx_pool_info_t", property.0)),
    }
}
