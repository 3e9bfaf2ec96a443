//! Ranges of host memory that a program has registered, with their uses counted for each device.

use crate::device::Device;
use crate::memory::Memory;
use crate::sync::{BriefLock, Mutex, Rank};
use plugin_core::{ErrorKind, Result, error};
use std::ops::Range;

pub(super) struct Registrations {
    /// Held while a driver locks pages, so that two threads do not lock the same ones.
    adding: Mutex<()>,
    ranges: BriefLock<Vec<Registration>>,
}

struct Registration {
    device: Device,
    host: Range<usize>,
    users: usize,
    /// It is `None` if copies treat the range as ordinary memory.
    locked: Option<LockedPages>,
}

/// Pages that a driver has locked. All devices of its back end reach them.
#[derive(Clone)]
struct LockedPages {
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
    fn holds(&self, device: &Device, address: usize) -> bool {
        self.device == *device && self.host.contains(&address)
    }

    fn device_address(&self, host: usize) -> usize {
        let translate = |pages: &LockedPages| pages.memory.0.address + (host - pages.host.start);
        self.locked.as_ref().map_or(host, translate)
    }
}

impl Registrations {
    pub(super) const fn new() -> Self {
        Self {
            adding: Mutex::new(Rank::Registrations, ()),
            ranges: BriefLock::new(Vec::new()),
        }
    }

    /// # Safety
    /// The range stays valid until its last use has been removed.
    pub(super) unsafe fn add(
        &self,
        device: &Device,
        host: Range<usize>,
        must_lock: bool,
    ) -> Result<usize> {
        // Starting a device takes a lock that comes before `adding`.
        if must_lock {
            device.start()?;
        }
        let _adding = self.adding.lock();
        let mut ranges = self.ranges.lock();
        let is_touched =
            |known: &&mut Registration| known.device == *device && overlap(&known.host, &host);
        if let Some(known) = ranges.iter_mut().find(is_touched) {
            if !covers(&known.host, &host) {
                return Err(error!(
                    InvalidArgument,
                    "a range of {} bytes partly overlaps a registered one of {}; register the whole of both at once",
                    host.len(),
                    known.host.len()
                ));
            }
            known.users += 1;
            return Ok(known.device_address(host.start));
        }
        let mut all_locked = ranges.iter().filter_map(|known| known.locked.as_ref());
        let touched = all_locked
            .find(|pages| overlap(&pages.host, &host))
            .cloned();
        drop(ranges);
        let serves = |pages: &LockedPages| {
            pages.memory.device().backend() == device.backend() && covers(&pages.host, &host)
        };
        let locked = match touched {
            _ if !must_lock => None,
            Some(pages) => Some(pages).filter(serves),
            // SAFETY: the caller keeps the range valid, and no locked pages overlap it.
            None => unsafe { lock_pages(device, &host) }?,
        };
        let device = device.clone();
        let start = host.start;
        let mut ranges = self.ranges.lock();
        Ok(ranges
            .push_mut(Registration {
                device,
                host,
                users: 1,
                locked,
            })
            .device_address(start))
    }

    pub(super) fn holds(&self, device: &Device, address: usize) -> bool {
        let ranges = self.ranges.lock();
        ranges.iter().any(|known| known.holds(device, address))
    }

    pub(super) fn remove(&self, device: &Device, address: usize) -> Result<bool> {
        let mut ranges = self.ranges.lock();
        let Some(index) = ranges.iter().position(|known| known.holds(device, address)) else {
            return Ok(false);
        };
        ranges[index].users -= 1;
        let ended = (ranges[index].users == 0).then(|| ranges.swap_remove(index));
        drop(ranges);
        if let Some(pages) = ended.and_then(|ended| ended.locked) {
            pages.memory.unregister()?;
        }
        Ok(true)
    }

    /// The locked memory that holds the whole range, with the range's offset in it. The range may be
    /// named by its host address or by its address on the device.
    #[inline]
    pub(super) fn find(&self, start: usize, bytes: usize) -> Option<(Memory, usize)> {
        let ranges = self.ranges.lock();
        let mut all_locked = ranges.iter().filter_map(|known| known.locked.as_ref());
        all_locked.find_map(|LockedPages { memory, host }| {
            let offsets = [host.start, memory.0.address].map(|base| start.checked_sub(base));
            let offset = offsets
                .into_iter()
                .flatten()
                .find(|offset| offset + bytes <= host.len())?;
            Some((memory.clone(), offset))
        })
    }

    pub(super) fn clear(&self) {
        let _dropped_after_the_lock = std::mem::take(&mut *self.ranges.lock());
    }
}

/// # Safety
/// As for [`Memory::register`], with the pages' last user in the place of the owner.
unsafe fn lock_pages(device: &Device, host: &Range<usize>) -> Result<Option<LockedPages>> {
    // SAFETY: the caller's promise.
    match unsafe { Memory::register(device, host.start, host.len(), || Box::new(())) } {
        Err(error) if error.kind() == ErrorKind::Unsupported => Ok(None),
        registered => {
            let memory = registered?;
            // Earlier work may name these pages by their host address.
            memory.expose_address();
            Ok(Some(LockedPages {
                memory,
                host: host.clone(),
            }))
        }
    }
}
