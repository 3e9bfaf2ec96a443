//! Allocations, which outlive the work that uses them.

mod address_map;
mod box_layout;
mod box_region;
mod ipc;
mod ipc_handle;
mod region;
mod registered;
mod route;

pub use address_map::{AddressMap, BadRange, Mapped, Resolved};
pub(crate) use box_layout::AXES;
pub use box_layout::BoxLayout;
pub use box_region::BoxRegion;
pub use ipc_handle::IpcHandle;
pub use region::Region;
pub(crate) use route::Route;

use crate::device::{Device, Started};
use crate::pool::{Block, Freed, Pool};
use crate::timeline::{Epoch, Exposure, Mode, Points, Timeline, Usage};
use plugin_core::backend::{ALIGNMENT, MemoryKind};
use plugin_core::support::host_memory_bytes;
use plugin_core::{Error, Result, error};
use std::any::Any;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

/// The address of memory of no size: not null, and aligned for any element.
const DANGLING: usize = 4096;
/// The `exposed_since` of an allocation whose address has not been given out.
const NOT_EXPOSED: u64 = u64::MAX;

/// Whatever keeps some memory valid.
pub(crate) type Owner = Box<dyn Any + Send + Sync>;

/// A range of memory that a device can use. Clones are the same memory.
#[derive(Clone)]
pub struct Memory(Arc<Allocation>);

struct Allocation {
    device: Started,
    /// What was asked for.
    kind: MemoryKind,
    /// What it really is, which differs where pinned memory takes the place of managed.
    backing: MemoryKind,
    address: usize,
    bytes: usize,
    origin: Origin,
    usage: Usage,
    /// Once its address has been given out, any work that is added in or after this epoch may use it.
    exposed_since: AtomicU64,
    /// It is set once another library may know the address. A variable has its own.
    exposure: OnceLock<Exposure>,
}

enum Origin {
    Pool(Block),
    Staging(Block),
    /// Ordinary memory at `host`, which `owner` keeps valid.
    Registered {
        host: usize,
        owner: Owner,
    },
    /// Another library's memory, which is valid while the owner is alive.
    Adopted(Owner),
    /// Memory that several processes use.
    Ipc(ipc::Allocator),
    /// A variable, which is valid while its program is alive.
    Variable {
        variable: Arc<Variable>,
        _program: Owner,
    },
    Nothing,
}

/// A variable of a loaded image. The image keeps it, so its stamps outlast the buffers that name it.
pub(crate) struct Variable {
    usage: Usage,
    is_exposed: AtomicBool,
    exposure: OnceLock<Exposure>,
}

impl Variable {
    pub(crate) fn new(device: &Started) -> Self {
        Self {
            usage: Usage::of_variable(device.driver().abilities.is_host),
            is_exposed: AtomicBool::new(false),
            exposure: OnceLock::new(),
        }
    }

    /// Adds to `points` the work that may still use it.
    pub(crate) fn add_unfinished(&self, points: &mut Points) {
        self.usage.add_unfinished(points);
    }

    /// Whether its address has been given out, so that any work may use it.
    pub(crate) fn is_exposed(&self) -> bool {
        self.is_exposed.load(Ordering::Relaxed)
    }
}

impl Memory {
    #[inline]
    fn new(
        device: &Started,
        kind: MemoryKind,
        address: usize,
        bytes: usize,
        origin: Origin,
    ) -> Self {
        let is_host_visible = kind != MemoryKind::Device || device.driver().abilities.is_host;
        let backing = match origin {
            Origin::Pool(_) => device.pool(kind).kind(),
            _ => kind,
        };
        Self(Arc::new(Allocation {
            device: device.clone(),
            kind,
            backing,
            address,
            bytes,
            origin,
            usage: Usage::new(is_host_visible),
            exposed_since: AtomicU64::new(NOT_EXPOSED),
            exposure: OnceLock::new(),
        }))
    }

    /// Allocates `bytes` with unspecified contents, which no queued work uses.
    #[inline]
    pub fn allocate(device: &Device, kind: MemoryKind, bytes: usize) -> Result<Self> {
        Self::allocate_for(device.start()?, kind, bytes, None)
    }

    /// Like [`allocate`](Self::allocate), at a multiple of `alignment`, which is a power of two.
    /// It takes a block that is larger by up to that much.
    pub fn allocate_aligned(
        device: &Device,
        kind: MemoryKind,
        bytes: usize,
        alignment: usize,
    ) -> Result<Self> {
        if !alignment.is_power_of_two() {
            return Err(error!(
                InvalidArgument,
                "the alignment is {alignment} bytes; it must be a power of two"
            ));
        }
        let device = device.start()?;
        if bytes == 0 {
            let address = DANGLING.max(alignment);
            return Ok(Self::new(device, kind, address, 0, Origin::Nothing));
        }
        let padded = bytes.saturating_add(alignment.saturating_sub(ALIGNMENT));
        let take = || device.pool(kind).take(padded, None);
        let Freed { block, .. } = allocate_within_total(device, kind, padded, take)?;
        let address = block.address.next_multiple_of(alignment);
        Ok(Self::new(device, kind, address, bytes, Origin::Pool(block)))
    }

    /// Allocates `bytes`, which earlier work of `queue` may still use. Later work is ordered behind that.
    #[inline]
    pub(crate) fn allocate_for(
        device: &Started,
        kind: MemoryKind,
        bytes: usize,
        queue: Option<&Arc<Timeline>>,
    ) -> Result<Self> {
        if bytes == 0 {
            return Ok(Self::new(device, kind, DANGLING, 0, Origin::Nothing));
        }
        let take = || device.pool(kind).take(bytes, queue.map(|queue| &**queue));
        let Freed { block, points, .. } = allocate_within_total(device, kind, bytes, take)?;
        let memory = Self::new(device, kind, block.address, bytes, Origin::Pool(block));
        if let Some(queue) = queue
            && let Some(earlier) = points
                .iter()
                .filter(|it| it.is_on(queue) && !it.is_past())
                .map(|it| it.number)
                .max()
            && let Some(access) = memory.region().access(Mode::Overwrite)
        {
            access.stamp(queue, earlier);
        }
        Ok(memory)
    }

    /// Wraps an idle block of the device's staging pool.
    #[inline]
    pub(crate) fn of_staging(device: &Started, Freed { block, .. }: Freed) -> Self {
        Self::new(
            device,
            MemoryKind::Pinned,
            block.address,
            block.bytes,
            Origin::Staging(block),
        )
    }

    /// Wraps `variable`, which is valid while `program` is alive.
    pub(crate) fn of_variable(
        device: &Started,
        address: usize,
        bytes: usize,
        variable: Arc<Variable>,
        program: Owner,
    ) -> Self {
        Self::new(
            device,
            MemoryKind::Device,
            address,
            bytes,
            Origin::Variable {
                variable,
                _program: program,
            },
        )
    }

    /// Wraps memory that another library allocated. `owner` is dropped after the last work on it.
    ///
    /// # Safety
    /// The range is memory of `kind` on `device`, and stays so until `owner` is dropped.
    pub unsafe fn adopt(
        device: &Device,
        kind: MemoryKind,
        address: usize,
        bytes: usize,
        owner: Owner,
    ) -> Result<Self> {
        let memory = Self::new(
            device.start()?,
            kind,
            address,
            bytes,
            Origin::Adopted(owner),
        );
        memory.stop_batching();
        Ok(memory)
    }

    /// The device that it belongs to.
    #[inline]
    pub fn device(&self) -> &Device {
        self.0.device.device()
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

    /// Its address on the device. From now on, freeing it waits for every queue, since any may use it.
    #[inline]
    pub fn expose_address(&self) -> usize {
        self.stop_batching();
        self.expose_since(Epoch::FIRST)
    }

    /// Like [`expose_address`](Self::expose_address), for a caller that orders all its later work on
    /// this memory with the other library's streams. Other launches are still batched.
    #[inline]
    pub fn expose_address_in_order(&self) -> usize {
        self.expose_since(Epoch::FIRST)
    }

    /// Keeps launches from being noted for as long as this memory exists.
    #[inline]
    fn stop_batching(&self) {
        let exposure = match &self.0.origin {
            Origin::Variable { variable, .. } => &variable.exposure,
            _ => &self.0.exposure,
        };
        // With `get_or_init`, one thread would wait for another's calls of the driver.
        if exposure.get().is_none() {
            _ = exposure.set(Exposure::begin(&self.0.device.queues));
        }
    }

    /// Like [`expose_address`](Self::expose_address), where no work from before `epoch` can learn the
    /// address. It leaves batching alone: launches pass such addresses as they do another library's.
    #[inline]
    fn expose_since(&self, epoch: Epoch) -> usize {
        self.0.exposed_since.store(epoch.0, Ordering::Relaxed);
        if let Origin::Variable { variable, .. } = &self.0.origin {
            variable.is_exposed.store(true, Ordering::Relaxed);
        }
        self.0.address
    }

    /// Tells it from every other allocation that is alive.
    pub(crate) fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// The pool that it goes back to, and the address at which its block there ends.
    #[inline]
    fn pooled(&self) -> Option<(&Arc<Pool>, usize)> {
        match &self.0.origin {
            Origin::Pool(block) => {
                Some((self.0.device.pool(self.0.kind), block.address + block.bytes))
            }
            _ => None,
        }
    }
}

/// Calls `allocate` unless `bytes` are more than there is of `kind`, and says in an error what was asked for.
#[inline]
fn allocate_within_total<T>(
    device: &Started,
    kind: MemoryKind,
    bytes: usize,
    allocate: impl FnOnce() -> Result<T>,
) -> Result<T> {
    // Asking for more managed memory than a card has can hang it.
    let allocated = match bytes as u64 <= total_bytes(device, kind) {
        true => allocate(),
        false => Err(error!(OutOfMemory, "that is more than there is")),
    };
    allocated.map_err(|error| allocation_error(device, kind, bytes, error))
}

#[inline]
fn total_bytes(device: &Started, kind: MemoryKind) -> u64 {
    match kind {
        MemoryKind::Pinned => host_memory_bytes(),
        MemoryKind::Managed if device.driver().abilities.managed_is_pinned => host_memory_bytes(),
        _ => device.device().info().memory_bytes,
    }
}

#[cold]
fn allocation_error(device: &Started, kind: MemoryKind, bytes: usize, error: Error) -> Error {
    let label = device.device().label();
    let live = device.pool(kind).stats().live_bytes;
    let total = total_bytes(device, kind);
    error.context(format_args!(
        "allocating {bytes} bytes of {kind:?} memory for {label}, with {live} of {total} bytes in live buffers"
    ))
}

impl Allocation {
    #[inline]
    fn usage(&self) -> &Usage {
        match &self.origin {
            Origin::Variable { variable, .. } => &variable.usage,
            _ => &self.usage,
        }
    }

    /// The work that may use it without having stamped it.
    #[inline]
    fn unstamped_work(&self) -> Points {
        match self.exposed_since.load(Ordering::Relaxed) {
            NOT_EXPOSED => Points::new(),
            epoch => self.device.queues.active.unfinished(Epoch(epoch)),
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let origin = std::mem::replace(&mut self.origin, Origin::Nothing);
        let Some(cleanup) = self.device.queues.cleanup() else {
            return std::mem::forget(origin);
        };
        // A program waits for the work on its variables by itself.
        if matches!(origin, Origin::Variable { .. } | Origin::Nothing) {
            return;
        }
        let mut points = self.unstamped_work();
        self.usage.take_unfinished(&mut points);
        match origin {
            Origin::Pool(block) => self.device.pool(self.kind).give_back(block, points),
            Origin::Staging(block) => self.device.staging.give_back(block, points),
            Origin::Registered { host, owner } if self.bytes > 0 => {
                registered::retire(cleanup, points, host..host + self.bytes, owner);
            }
            Origin::Registered { owner, .. } | Origin::Adopted(owner) => {
                cleanup.retire(points, move || drop(owner));
            }
            Origin::Ipc(by) => ipc::retire(cleanup, points, self.address, self.bytes, by),
            Origin::Variable { .. } | Origin::Nothing => {}
        }
    }
}
