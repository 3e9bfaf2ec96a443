//! Allocating, and the pools behind it.

use crate::addresses::{self, Tag};
use crate::arguments::Address;
use crate::device::Device;
use crate::enums::{AllocType, MemoryProperty, PoolProperty};
use crate::failure::{Result, failure};
use crate::handles::Handle;
use crate::info::{Value, unknown};
use offload_engine::{Mapped, Memory};
use plugin_core::backend::MemoryKind;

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
