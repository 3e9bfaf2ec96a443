//! Copies and fills of what C names by pointer.
//!
//! Nothing here orders one queue after another: as in the original, that is the program's business.

use crate::arguments::Address;
use crate::device::Device;
use crate::failure::{Failure, Result, failure};
use crate::handles::Handle;
use crate::queue::{self, Queue};
use crate::{allocations, registered};
use plugin_core::backend::{Backend, MemoryKind};
use plugin_core::common::{self, Memory, Region};
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

/// From this size on, the original's copies of ordinary memory wait for an AMD queue.
const LARGEST_DEFERRED_COPY: usize = 1 << 20;

/// One end of a copy. It keeps our own memory from being freed under the call.
struct End {
    owner: Owner,
    address: usize,
    bytes: usize,
}

enum Owner {
    Allocation(Memory),
    /// With the offset in it.
    Registered(Memory, usize),
    /// Another library allocated it on this GPU.
    Foreign(common::Device),
    Ordinary,
}

impl End {
    /// `named` is the device that the caller says holds the memory. It counts only if we do not know.
    #[inline]
    fn find(role: &str, address: Address, bytes: usize, named: &common::Device) -> Result<Self> {
        let Address(address) = address;
        let with_role = |it: Failure| Failure::new(it.code, format_args!("{role}: {}", it.details));
        let owner = match allocations::find(address, bytes).map_err(with_role)? {
            Some(found) => Owner::Allocation(found.memory),
            None => match registered::find(address, bytes) {
                Some((memory, offset)) => Owner::Registered(memory, offset),
                None if named.backend() == Backend::Host => Owner::Ordinary,
                None => Owner::Foreign(named.clone()),
            },
        };
        Ok(Self {
            owner,
            address,
            bytes,
        })
    }

    #[inline]
    fn region(&self) -> Result<Region<'_>> {
        let Self { address, bytes, .. } = *self;
        Ok(match &self.owner {
            Owner::Allocation(it) => Region::untracked(it.device(), it.kind(), address, bytes),
            Owner::Registered(memory, offset) => memory.region().part(*offset, bytes)?,
            Owner::Foreign(device) => Region::untracked(device, MemoryKind::Device, address, bytes),
            Owner::Ordinary => Region::ordinary(address, bytes),
        })
    }

    fn is_ordinary(&self) -> bool {
        matches!(self.owner, Owner::Ordinary)
    }
}

/// # Safety
/// Memory that is not ours is valid on the device that is named with it. The program leaves both
/// ranges alone for as long as `docs/c-api.md` says.
#[inline]
pub unsafe fn copy(
    queue: Option<Handle<Queue>>,
    (to, to_device): (Address, Handle<Device>),
    (from, from_device): (Address, Handle<Device>),
    bytes: usize,
) -> Result {
    let queue = queue.map(Handle::get).transpose()?;
    let queue: Option<&common::Queue> = queue.as_ref().map(|queue| &queue.inner);
    let (to_device, from_device) = (to_device.get()?, from_device.get()?);
    let is_within_host = to_device.is_host() && from_device.is_host();
    if is_within_host && queue.is_some_and(|queue| queue.device().backend() != Backend::Host) {
        return Err(failure!(
            INVALID_ARGUMENT,
            "a copy from the host to the host cannot go on a GPU's queue; pass no queue, or one of the host device"
        ));
    }
    if bytes == 0 {
        return Ok(());
    }
    let to = End::find("DstPtr", to, bytes, &to_device.inner)?;
    let from = End::find("SrcPtr", from, bytes, &from_device.inner)?;
    let (target, source) = (to.region()?, from.region()?);
    // SAFETY: our own memory is in bounds and outlives all queued work. The caller vouches for the rest.
    unsafe {
        match queue {
            Some(queue) if to.is_ordinary() || from.is_ordinary() => {
                copy_ordinary(queue, target, source, to.is_ordinary())
            }
            Some(queue) => Ok(queue.copy(target, source)?),
            None => {
                let hosts = [target.host_address(), source.host_address()];
                if let (true, [Some(to), Some(from)]) = (is_within_host, hosts) {
                    move_bytes(to, from, bytes);
                    return Ok(());
                }
                let gpu = if from_device.is_host() {
                    &to_device
                } else {
                    &from_device
                };
                queue::blocking(&gpu.inner, |queue| Ok(queue.copy(target, source)?))
            }
        }
    }
}

/// The common layer is done with ordinary memory when a copy returns, as CUDA is. On AMD GPUs the
/// original uses it in queue order, which a program can tell only where a host function comes first.
///
/// # Safety
/// As for [`copy`].
unsafe fn copy_ordinary(
    queue: &common::Queue,
    to: Region<'_>,
    from: Region<'_>,
    is_download: bool,
) -> Result {
    let backend = queue.device().backend();
    let follows_host_work = backend != Backend::Cuda && queue::may_follow_host_work(queue)?;
    if follows_host_work && to.bytes() < LARGEST_DEFERRED_COPY {
        // SAFETY: the caller's promise.
        return unsafe { copy_in_order(queue, to, from, is_download) };
    }
    // The CPU's kernels may write ordinary memory too.
    if follows_host_work || backend == Backend::Host {
        queue.synchronize()?;
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { queue.copy(to, from) }?)
}

/// # Safety
/// Both regions stay valid until the queue has passed the copy.
#[cold]
unsafe fn copy_in_order(
    queue: &common::Queue,
    to: Region<'_>,
    from: Region<'_>,
    is_download: bool,
) -> Result {
    let bytes = to.bytes();
    let on_host = |to: usize, from: usize| {
        // SAFETY: the caller's promise, and the pool keeps an exposed block until queued work ends.
        queue::call_host(queue, move || unsafe { move_bytes(to, from, bytes) })
    };
    if let (Some(to), Some(from)) = (to.host_address(), from.host_address()) {
        return on_host(to, from);
    }
    let middle = queue.device().allocate(MemoryKind::Pinned, bytes)?;
    // SAFETY: the caller's promise.
    unsafe {
        if is_download {
            queue.copy(middle.region(), from)?;
            on_host(to.expose_address(), middle.expose_address())
        } else {
            on_host(middle.expose_address(), from.expose_address())?;
            Ok(queue.copy(to, middle.region())?)
        }
    }
}

/// # Safety
/// Both are valid host ranges of `bytes`.
unsafe fn move_bytes(to: usize, from: usize, bytes: usize) {
    let (to, from): (*mut u8, *const u8) = (
        with_exposed_provenance_mut(to),
        with_exposed_provenance(from),
    );
    // SAFETY: the caller's promise.
    unsafe { to.copy_from(from, bytes) };
}

/// # Safety
/// Memory that is not ours is valid on the queue's device until the fill has finished.
pub unsafe fn fill(
    queue: Option<Handle<Queue>>,
    to: Address,
    bytes: usize,
    pattern: &[u8],
) -> Result {
    let queue = queue.map(Handle::get).transpose()?;
    if bytes == 0 {
        return Ok(());
    }
    let add = |queue: &common::Queue| {
        let mut to = End::find("Ptr", to, bytes, queue.device())?;
        if to.is_ordinary() {
            to.owner = Owner::Foreign(queue.device().clone());
        }
        // SAFETY: our own memory is in bounds and outlives all queued work. The caller vouches for the rest.
        Ok(unsafe { queue.fill(to.region()?, pattern) }?)
    };
    match queue {
        Some(queue) => add(&queue.inner),
        None => queue::blocking(owner_of(to, bytes)?.device(), add),
    }
}

fn owner_of(address: Address, bytes: usize) -> Result<Memory> {
    let allocated = allocations::find(address.0, bytes)?.map(|found| found.memory);
    let found = allocated.or_else(|| Some(registered::find(address.0, bytes)?.0));
    found.ok_or_else(|| {
        failure!(
            INVALID_ARGUMENT,
            "Ptr did not come from this library, so its device is unknown; pass a queue of that device"
        )
    })
}
