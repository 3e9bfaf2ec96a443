//! Memory that another library can reach, and so must never find waiting for a noted launch.
//!
//! A kernel can follow an address that it reads from memory, so no list of arguments shows that a
//! launch leaves such memory alone. A runtime therefore batches nothing while it has any, except on
//! queues for which the application has asked.

use super::{ActiveList, DeviceQueues, Epoch, Timeline};
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// Counts one allocation or variable as exposed, until it is dropped.
pub(crate) struct Exposure(Arc<ActiveList>);

impl Exposure {
    /// Stops batching, and sends what has been noted.
    #[cold]
    pub(crate) fn begin(device: &DeviceQueues) -> Self {
        let active = &device.active;
        active.exposures.fetch_add(1, Ordering::SeqCst);
        // In a forked child, the list's lock may be held for ever.
        if !device.driver.is_inherited() {
            for point in active.unfinished(Epoch::FIRST) {
                point.timeline.send_noted_for_others();
            }
        }
        Self(Arc::clone(active))
    }
}

impl Drop for Exposure {
    fn drop(&mut self) {
        self.0.exposures.fetch_sub(1, Ordering::SeqCst);
    }
}

impl Timeline {
    /// Whether its runtime has any.
    #[inline]
    pub(crate) fn has_exposed_memory(&self) -> bool {
        self.device.active.exposures.load(Ordering::SeqCst) > 0
    }
}
