//! Copies and fills of what C names by pointer.
//!
//! Nothing here orders one queue after another: as in the original, that is the program's business.

use crate::addresses;
use crate::arguments::Address;
use crate::device::Device;
use crate::failure::{Result, failure};
use crate::handles::Handle;
use crate::queue::{self, Queue};
use crate::unwritten::Unwritten;
use offload_engine::{self as engine, Memory, Region, Resolved};
use plugin_core::backend::{Backend, MemoryKind};
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

/// From this size on, the original's copies of ordinary memory wait for an AMD queue.
const LARGEST_DEFERRED_COPY: usize = 1 << 20;

/// One end of a copy. `named` is the device that the caller says holds the memory, which counts
/// only if the memory is not ours.
#[inline]
fn resolve(
    parameter: &str,
    Address(address): Address,
    bytes: usize,
    named: &Device,
) -> Result<Resolved> {
    let range = addresses::resolve(parameter, address, bytes)?;
    Ok(if named.is_host() {
        range
    } else {
        range.or_foreign(&named.inner)?
    })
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
    let (to_device, from_device) = (to_device.get()?, from_device.get()?);
    let is_within_host = to_device.is_host() && from_device.is_host();
    if bytes == 0 {
        return Ok(());
    }
    let to = resolve("DstPtr", to, bytes, &to_device)?;
    let from = resolve("SrcPtr", from, bytes, &from_device)?;
    let (target, source) = (to.region()?, from.region()?);
    // SAFETY: our own memory is in bounds and outlives all queued work. The caller vouches for the rest.
    unsafe {
        match &queue {
            Some(queue) if target.is_ordinary() || source.is_ordinary() => {
                let queue = &queue.inner;
                match is_within_host && queue.device().backend() != Backend::Host {
                    true => copy_within_host(queue, target, source),
                    false => copy_ordinary(queue, target, source),
                }
            }
            Some(queue) => Ok(queue.inner.copy(target, source)?),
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

/// The engine is done with ordinary memory when a copy returns, as CUDA is. On AMD GPUs the
/// original uses it in queue order, which a program can tell only where a host function comes first.
///
/// # Safety
/// As for [`copy`].
unsafe fn copy_ordinary(queue: &engine::Queue, to: Region<'_>, from: Region<'_>) -> Result {
    let backend = queue.device().backend();
    let follows_host_work = match backend {
        Backend::Cuda => from.is_ordinary() && Unwritten::touches(&from),
        _ => queue::may_follow_host_work(queue)?,
    };
    if follows_host_work && to.bytes() < LARGEST_DEFERRED_COPY {
        // SAFETY: the caller's promise.
        return unsafe { copy_in_order(queue, to, from) };
    }
    // The CPU's kernels may write ordinary memory too.
    if follows_host_work || backend == Backend::Host {
        queue.synchronize()?;
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { queue.copy(to, from) }?)
}

/// A copy of ordinary memory from the host to the host, in the order of a GPU's queue. The caller
/// waits for the queue, unless a host function may come first and be waiting for the caller.
///
/// # Safety
/// As for [`copy`].
unsafe fn copy_within_host(queue: &engine::Queue, to: Region<'_>, from: Region<'_>) -> Result {
    if let (Some(target), Some(source)) = (to.host_address(), from.host_address())
        && queue::may_follow_host_work(queue)?
    {
        let bytes = to.bytes();
        let unwritten = Unwritten::new(target..target + bytes);
        return queue::call_host(queue, move || {
            // SAFETY: the caller's promise, and the pool keeps an exposed block until queued work ends.
            unsafe { move_bytes(target, source, bytes) };
            drop(unwritten);
        });
    }
    queue.synchronize()?;
    // SAFETY: the caller's promise.
    Ok(unsafe { queue.copy(to, from) }?)
}

/// # Safety
/// Both regions stay valid until the queue has passed the copy.
#[cold]
unsafe fn copy_in_order(queue: &engine::Queue, to: Region<'_>, from: Region<'_>) -> Result {
    let bytes = to.bytes();
    let on_host = |to: usize, from: usize| {
        // SAFETY: the caller's promise, and the pool keeps an exposed block until queued work ends.
        queue::call_host(queue, move || unsafe { move_bytes(to, from, bytes) })
    };
    if let (Some(to), Some(from)) = (to.host_address(), from.host_address()) {
        return on_host(to, from);
    }
    let middle = Memory::allocate(queue.device(), MemoryKind::Pinned, bytes)?;
    // SAFETY: the caller's promise.
    unsafe {
        if to.is_ordinary() {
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
    let to = addresses::resolve("Ptr", to.0, bytes)?;
    // SAFETY: our own memory is in bounds and outlives all queued work. The caller vouches for the rest.
    let add =
        |queue: &engine::Queue, to: &Resolved| Ok(unsafe { queue.fill(to.region()?, pattern) }?);
    match (queue, to.device()) {
        (Some(queue), _) => add(&queue.inner, &to.or_foreign(queue.inner.device())?),
        (None, Some(device)) => queue::blocking(device, |queue| add(queue, &to)),
        (None, None) => Err(failure!(
            INVALID_ARGUMENT,
            "Ptr did not come from this library, so its device is unknown; pass a queue of that device"
        )),
    }
}
