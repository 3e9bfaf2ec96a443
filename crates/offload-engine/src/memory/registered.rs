//! Ordinary host memory that a driver has locked in place.

use super::{Memory, Origin, Owner};
use crate::device::Device;
use crate::process::Context;
use crate::sync::Backoff;
use crate::timeline::{Cleanup, DeviceQueues, Mode, Point, Points};
use plugin_core::Result;
use plugin_core::backend::MemoryKind;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

/// How long [`Memory::try_unregister`] waits for a busy device, beyond what a copy would take.
const IDLE_PATIENCE: Duration = Duration::from_millis(50);
/// About how fast the host copies into fresh pages.
const COPIED_BYTES_PER_MICROSECOND: u64 = 2000;

impl Memory {
    /// Locks ordinary host memory, so that it works as pinned memory does on `device`.
    ///
    /// # Safety
    /// The range stays valid until what `owner` returns is dropped, and shares no byte with another
    /// registered one. `owner` is called only on success.
    pub unsafe fn register(
        device: &Device,
        host: usize,
        bytes: usize,
        owner: impl FnOnce() -> Owner,
    ) -> Result<Self> {
        let device = device.start()?;
        device.queues.limit_releases();
        let address = match bytes {
            0 => host,
            _ => (device.queues)
                // SAFETY: the caller's promise.
                .call_with_memory(|backend| unsafe { backend.register(host, bytes) })?,
        };
        let origin = Origin::Registered {
            host,
            owner: owner(),
        };
        Ok(Self::new(
            device,
            MemoryKind::Pinned,
            address,
            bytes,
            origin,
        ))
    }

    /// Waits for the work that uses registered memory, unregisters it, and returns its owner.
    ///
    /// It returns `None` and changes nothing if this is no registered memory, a clone is alive, the
    /// caller is a callback, or the driver would wait for other work that keeps the device busy.
    pub fn try_unregister(&mut self) -> Result<Option<Owner>> {
        let is_possible = self.is_sole_registration() && !Context::current().is_callback();
        if !is_possible {
            return Ok(None);
        }
        self.wait_until_unused()?;
        let queues = Arc::clone(&self.0.device.queues);
        let patience = IDLE_PATIENCE
            + Duration::from_micros(self.bytes() as u64 / COPIED_BYTES_PER_MICROSECOND);
        let backoff = Backoff::new(Duration::ZERO, Duration::from_micros(100));
        loop {
            match queues.while_idle(|| self.unregister_now()) {
                Ok(owner) => return owner,
                Err(_) if backoff.waited() >= patience => return Ok(None),
                Err(_) => backoff.pause(),
            }
        }
    }

    /// Waits for the work that uses registered memory and unregisters it, unless a clone is alive.
    pub(super) fn unregister(mut self) -> Result<()> {
        self.wait_until_unused()?;
        self.unregister_now().map(drop)
    }

    fn is_sole_registration(&self) -> bool {
        matches!(self.0.origin, Origin::Registered { .. }) && Arc::strong_count(&self.0) == 1
    }

    fn wait_until_unused(&self) -> Result<()> {
        self.0.device.driver().check()?;
        self.region().wait_on_host(Mode::ReadWrite)?;
        self.0
            .unstamped_work()
            .iter()
            .try_for_each(Point::wait_until_past)
    }

    /// The caller has waited until no work uses the memory.
    fn unregister_now(&mut self) -> Result<Option<Owner>> {
        let Some(allocation) = Arc::get_mut(&mut self.0) else {
            return Ok(None);
        };
        if let (Origin::Registered { host, .. }, bytes @ 1..) =
            (&allocation.origin, allocation.bytes)
        {
            (allocation.device.queues)
                // SAFETY: it is registered, and the work that used it has finished.
                .call(|backend| unsafe { backend.unregister(*host, bytes) })?;
        }
        Ok(
            match std::mem::replace(&mut allocation.origin, Origin::Nothing) {
                Origin::Registered { owner, .. } => Some(owner),
                other => {
                    allocation.origin = other;
                    None
                }
            },
        )
    }
}

/// Unregisters `range` after `points`, and then drops its owner. Unregistering takes long for a large
/// range, so it never happens on the thread that drops the buffer.
pub(super) fn retire(cleanup: Cleanup<'_>, points: Points, range: Range<usize>, owner: Owner) {
    let bytes = range.len();
    let unregister = move |device: &DeviceQueues| -> Box<dyn Send> {
        // SAFETY: it is registered, and the work that used it has finished.
        match device.call(|backend| unsafe { backend.unregister(range.start, range.len()) }) {
            // The allocator must not hand out pages that are still registered.
            Err(_) if !device.driver.is_lost() => Box::new(std::mem::ManuallyDrop::new(owner)),
            _ => Box::new(owner),
        }
    };
    cleanup.release_in_background(points, bytes, unregister);
}
