//! Allocations, which outlive the work that uses them.

mod pool;
mod region;

pub use pool::PoolStats;
pub(super) use pool::{Block, Pool};
pub use region::Region;

use super::timeline::{self, Point, Points, Usage};
use super::{Device, Program, background, process};
use crate::backend::MemoryKind;
use crate::support::host_memory_bytes;
use crate::{ErrorKind, Result, error};
use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// The address of memory of no size: not null, and aligned for any element.
const DANGLING: usize = 4096;

/// A range of memory that a device can use. Clones are the same memory.
#[derive(Clone)]
pub struct Memory(pub(super) Arc<Allocation>);

pub(super) struct Allocation {
    device: Device,
    kind: MemoryKind,
    address: usize,
    bytes: usize,
    origin: Origin,
    usage: Usage,
    /// Its address may have reached a queue by a way that `usage` does not see.
    has_escaped: AtomicBool,
}

enum Origin {
    Pool(Block),
    /// Ordinary memory at `host`, which `owner` keeps valid.
    Registered {
        host: usize,
        owner: Box<dyn Any + Send + Sync>,
    },
    /// Someone else's memory, which is valid while this is alive.
    Kept(Box<dyn Any + Send + Sync>),
    Nothing,
}

impl Device {
    /// Allocates `bytes` with unspecified contents.
    pub fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<Memory> {
        let pool = self.start()?.pool(kind);
        if bytes == 0 {
            return Ok(self.memory(kind, DANGLING, 0, Origin::Nothing));
        }
        // Asking for more managed memory than a card has can hang it.
        let total = if kind == MemoryKind::Pinned {
            host_memory_bytes()
        } else {
            self.info().memory_bytes
        };
        let is_possible = bytes as u64 <= total;
        let block = match is_possible.then(|| pool.take(bytes)) {
            Some(Err(error)) if error.kind() == ErrorKind::OutOfMemory => {
                self.empty_pools().and_then(|()| pool.take(bytes))
            }
            Some(taken) => taken,
            None => Err(error!(OutOfMemory, "that is more than there is")),
        };
        let block = block.map_err(|error| {
            let (label, live) = (self.label(), pool.stats().live_bytes);
            error.context(format_args!(
                "allocating {bytes} bytes of {kind:?} memory for {label}, with {live} of {total} bytes in live buffers"
            ))
        })?;
        Ok(self.memory(kind, block.address, bytes, Origin::Pool(block)))
    }

    /// Locks ordinary host memory, so that it works as pinned memory does on this device.
    ///
    /// # Safety
    /// The range stays valid until what `owner` returns is dropped, and shares no byte with another
    /// registered one. `owner` is called only on success.
    pub unsafe fn register(
        &self,
        host: usize,
        bytes: usize,
        owner: impl FnOnce() -> Box<dyn Any + Send + Sync>,
    ) -> Result<Memory> {
        let driver = &self.start()?.driver;
        let address = if bytes == 0 {
            host
        } else {
            // SAFETY: the caller's promise.
            driver.call(|backend| unsafe { backend.register(host, bytes) })?
        };
        Ok(self.memory(
            MemoryKind::Pinned,
            address,
            bytes,
            Origin::Registered {
                host,
                owner: owner(),
            },
        ))
    }

    /// Wraps memory that another library allocated. `owner` is dropped after the last work on it.
    ///
    /// # Safety
    /// The range is memory of `kind` on this device, and stays so until `owner` is dropped.
    pub unsafe fn adopt(
        &self,
        kind: MemoryKind,
        address: usize,
        bytes: usize,
        owner: Box<dyn Any + Send + Sync>,
    ) -> Result<Memory> {
        self.start()?;
        Ok(self.memory(kind, address, bytes, Origin::Kept(owner)))
    }

    pub(super) fn global_memory(&self, program: Program, address: usize, bytes: usize) -> Memory {
        self.memory(
            MemoryKind::Device,
            address,
            bytes,
            Origin::Kept(Box::new(program)),
        )
    }

    #[inline]
    fn memory(&self, kind: MemoryKind, address: usize, bytes: usize, origin: Origin) -> Memory {
        let (device, usage, has_escaped) = (self.clone(), Usage::default(), AtomicBool::new(false));
        Memory(Arc::new(Allocation {
            device,
            kind,
            address,
            bytes,
            origin,
            usage,
            has_escaped,
        }))
    }
}

impl Memory {
    /// The device that it belongs to.
    #[inline]
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// Where it lives. Registered memory counts as pinned.
    #[inline]
    pub fn kind(&self) -> MemoryKind {
        self.0.kind
    }

    /// Its size.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.0.bytes
    }

    /// Its size with the pool's rounding. No other allocation lies in that range.
    #[inline]
    pub fn reserved_bytes(&self) -> usize {
        match &self.0.origin {
            Origin::Pool(block) => block.bytes,
            _ => self.0.bytes,
        }
    }

    /// Whether [`unregister`](Self::unregister) would give an owner back.
    pub fn is_sole_registration(&self) -> bool {
        matches!(self.0.origin, Origin::Registered { .. }) && Arc::strong_count(&self.0) == 1
    }

    /// Its address on the device. From now on, freeing it waits for every queue, since any may use it.
    #[inline]
    pub fn expose_address(&self) -> usize {
        self.0.has_escaped.store(true, Ordering::Relaxed);
        self.0.address
    }

    /// Waits for the work that uses it, undoes a registration now, and returns the memory's owner.
    /// `None` if it is not registered memory, or a clone is alive.
    pub fn unregister(self) -> Result<Option<Box<dyn Any + Send + Sync>>> {
        self.region().wait_for_host(true)?;
        let Some(mut allocation) = Arc::into_inner(self.0) else {
            return Ok(None);
        };
        let Origin::Registered { host, .. } = allocation.origin else {
            return Ok(None);
        };
        if allocation.bytes > 0 {
            let driver = &allocation.device.start()?.driver;
            if *allocation.has_escaped.get_mut() {
                driver
                    .roster
                    .unfinished()
                    .iter()
                    .try_for_each(Point::outlast)?;
            }
            // SAFETY: it is registered, and the work that used it has finished.
            driver.call(|backend| unsafe { backend.unregister(host, allocation.bytes) })?;
        }
        match std::mem::replace(&mut allocation.origin, Origin::Nothing) {
            Origin::Registered { owner, .. } => Ok(Some(owner)),
            _ => Ok(None),
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let origin = std::mem::replace(&mut self.origin, Origin::Nothing);
        let Some(started) = self
            .device
            .if_started()
            .filter(|started| !started.driver.is_forked())
        else {
            return std::mem::forget(origin);
        };
        let mut points = if *self.has_escaped.get_mut() {
            started.driver.roster.unfinished()
        } else {
            Points::new()
        };
        self.usage.take_unfinished(&mut points);
        match origin {
            Origin::Pool(block) => started.pool(self.kind).give_back(block, points),
            Origin::Registered { host, owner } if self.bytes > 0 => {
                let (driver, bytes) = (Arc::clone(&started.driver), self.bytes);
                timeline::after(points, move || {
                    // SAFETY: it is registered, and the work that used it has finished.
                    match driver.call(|backend| unsafe { backend.unregister(host, bytes) }) {
                        // The allocator must not hand out pages that are still registered.
                        Err(_) if !driver.is_lost() => std::mem::forget(owner),
                        _ => drop(owner),
                    }
                });
            }
            // The owner's destructor may call a driver, which a callback must not.
            Origin::Kept(owner) if !points.is_empty() || process::in_callback() => {
                timeline::after(points, move || drop(owner))
            }
            Origin::Kept(owner) => background::shield("a buffer's owner", || drop(owner)),
            _ => {}
        }
    }
}
