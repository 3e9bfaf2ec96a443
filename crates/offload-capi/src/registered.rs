//! The ranges of `olMemRegister`, which are counted for each device.

use crate::allocations;
use crate::device::Device;
use crate::failure::{Result, failure};
use crate::handles::Handle;
use parking_lot::RwLock;
use plugin_core::ErrorKind;
use plugin_core::backend::Backend;
use plugin_core::common::Memory;
use std::ops::Range;

static RANGES: RwLock<Vec<Registration>> = RwLock::new(Vec::new());

struct Registration {
    device: Handle<Device>,
    host: Range<usize>,
    users: usize,
    /// `None` if copies treat the range as they did before.
    lock: Option<Lock>,
}

/// Pages that a driver has locked. All devices of its back end reach them.
#[derive(Clone)]
struct Lock {
    memory: Memory,
    host: Range<usize>,
}

fn covers(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

fn overlap(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start < other.end && other.start < one.end
}

impl Registration {
    fn device_address(&self, host: usize) -> usize {
        let translate = |lock: &Lock| lock.memory.expose_address() + (host - lock.host.start);
        self.lock.as_ref().map_or(host, translate)
    }
}

/// Adds a use of the range, and returns the address at which `device` reaches it.
pub fn register(device: Handle<Device>, start: usize, bytes: usize) -> Result<usize> {
    let owner = device.get()?;
    let is_ours = allocations::find(start, bytes)?.is_some();
    let host = start..start + bytes;
    let mut ranges = RANGES.write();
    let is_touched =
        |known: &&mut Registration| known.device == device && overlap(&known.host, &host);
    if let Some(known) = ranges.iter_mut().find(is_touched) {
        if !covers(&known.host, &host) {
            return Err(failure!(
                INVALID_ARGUMENT,
                "a range of {bytes} bytes partly overlaps a registered one of {}; register the whole of both at once",
                known.host.len()
            ));
        }
        known.users += 1;
        return Ok(known.device_address(start));
    }
    // The original leaves CUDA's pages alone, so programs may reuse such a source at once.
    let needs_lock = !is_ours && !matches!(owner.inner.backend(), Backend::Cuda | Backend::Host);
    let lock = needs_lock.then(|| lock(&owner, &host, &ranges));
    let added = ranges.push_mut(Registration {
        device,
        host,
        users: 1,
        lock: lock.transpose()?.flatten(),
    });
    Ok(added.device_address(start))
}

fn lock(device: &Device, host: &Range<usize>, ranges: &[Registration]) -> Result<Option<Lock>> {
    let mut locks = ranges.iter().filter_map(|known| known.lock.as_ref());
    if let Some(known) = locks.find(|known| overlap(&known.host, host)) {
        let is_sibling = known.memory.device().backend() == device.inner.backend();
        return Ok((is_sibling && covers(&known.host, host)).then(|| known.clone()));
    }
    // SAFETY: the C caller keeps the range valid until it unregisters it, and no lock overlaps it.
    match unsafe {
        device
            .inner
            .register(host.start, host.len(), || Box::new(()))
    } {
        Err(error) if error.kind() == ErrorKind::Unsupported => Ok(None),
        memory => Ok(Some(Lock {
            memory: memory?,
            host: host.clone(),
        })),
    }
}

/// Ends one use of the range that holds `address`. After the last, the program may free the memory.
pub fn unregister(device: Handle<Device>, address: usize) -> Result {
    drop(device.get()?);
    let mut ranges = RANGES.write();
    let holds = |known: &Registration| known.device == device && known.host.contains(&address);
    let index = ranges.iter().position(holds).ok_or_else(|| {
        failure!(
            INVALID_ARGUMENT,
            "the address lies in no range that olMemRegister has registered on this device"
        )
    })?;
    ranges[index].users -= 1;
    let ended = (ranges[index].users == 0).then(|| ranges.swap_remove(index));
    drop(ranges);
    if let Some(lock) = ended.and_then(|ended| ended.lock) {
        lock.memory.unregister()?;
    }
    Ok(())
}

/// The locked memory that holds the whole range, with the range's offset in it. The range may be
/// named by its host address or by the one that `olMemRegister` returned.
#[inline]
pub fn find(start: usize, bytes: usize) -> Option<(Memory, usize)> {
    let ranges = RANGES.read();
    let mut locks = ranges.iter().filter_map(|known| known.lock.as_ref());
    locks.find_map(|Lock { memory, host }| {
        let offsets = [host.start, memory.expose_address()].map(|base| start.checked_sub(base));
        let fits = |offset: &usize| offset + bytes <= host.len();
        let offset = offsets.into_iter().flatten().find(fits)?;
        Some((memory.clone(), offset))
    })
}

pub fn forget_all() {
    let _dropped_after_the_lock = std::mem::take(&mut *RANGES.write());
}
