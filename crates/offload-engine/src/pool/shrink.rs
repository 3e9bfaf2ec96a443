//! Giving evicted blocks back to the driver.

use super::{Freed, Pool};
use crate::timeline::{DeviceQueues, Effort, LAST_PATIENCE, Points};
use plugin_core::Result;
use plugin_core::backend::MemoryKind;
use std::sync::Arc;

/// An allocation looks at this many evicted blocks to free before it makes the pool grow.
const FREED_BY_ALLOCATION: usize = 64;

impl Pool {
    /// Arranges for the evicted blocks to be freed: the idle ones soon, and the others after their work.
    #[cold]
    pub(super) fn free_in_background(self: &Arc<Self>, has_idle: bool) {
        let Some(cleanup) = self.device.cleanup() else {
            return;
        };
        let mut state = self.state.lock();
        let must_request = has_idle && !std::mem::replace(&mut state.is_free_requested, true);
        // Watching the newest block frees a whole loop's blocks in one go.
        let newest_busy = || state.cache.evicted().rev().find(|freed| !freed.is_idle());
        let watched = (!has_idle && !state.is_watching).then(newest_busy);
        let watched: Option<Points> =
            watched.map(|freed| freed.map(|it| it.points.clone()).unwrap_or_default());
        state.is_watching |= watched.is_some();
        drop(state);

        if let Some(points) = watched {
            let pool = Arc::clone(self);
            cleanup.retire_in_background(points, move || {
                pool.state.lock().is_watching = false;
                pool.free_in_background(true);
            });
        }
        if must_request {
            let pool = Arc::clone(self);
            cleanup.release_in_background(Points::new(), 0, move |_| pool.free_and_watch());
        }
    }

    /// Frees the idle evicted blocks, and watches the others.
    fn free_and_watch(self: Arc<Self>) -> Box<dyn Send> {
        self.state.lock().is_free_requested = false;
        if let Err(error) = self.free_idle_evicted(usize::MAX) {
            tracing::warn!(%error, "freeing memory failed");
        }
        if self.stats().evicted_bytes > 0 {
            self.free_in_background(false);
        }
        Box::new(self)
    }

    /// Frees the idle ones among the `most` oldest evicted blocks, and says whether there were any.
    fn free_idle_evicted(&self, most: usize) -> Result<bool> {
        let freeing = self.freeing.lock();
        let idle: Vec<Freed> = self.state.lock().cache.take_idle_evicted(most);
        let mut outcome = Ok(!idle.is_empty());
        for freed in &idle {
            // SAFETY: the pool allocated the block, and no work uses it any more.
            outcome = unsafe { freed.block.free(&self.device, self.kind) }.and(outcome);
        }
        drop(freeing);
        outcome
    }

    /// Keeps a loop of allocations from outrunning the thread that frees.
    ///
    /// On a device that is never idle, evicted blocks would pile up. So they are freed even while it
    /// is busy if the caller `has_waited` for its own freed blocks, or if the host's memory is at stake.
    pub(super) fn free_before_growing(&self, has_waited: bool) -> Result<()> {
        let evicted = self.stats().evicted_bytes as u64;
        let is_too_much =
            self.kind != MemoryKind::Device && evicted > DeviceQueues::most_unreleased_host_bytes();
        if evicted == 0 {
            Ok(())
        } else if has_waited || is_too_much {
            self.free_idle_evicted(usize::MAX).map(drop)
        } else {
            let freed = self
                .device
                .while_idle(|| self.free_idle_evicted(FREED_BY_ALLOCATION));
            freed.map_or(Ok(()), |freed| freed.map(drop))
        }
    }

    /// Frees blocks until at most `limit` bytes are cached, waiting for the work that uses them as
    /// far as `effort` says. Returns whether it freed any.
    pub(crate) fn shrink_to(self: &Arc<Self>, limit: usize, mut effort: Effort) -> Result<bool> {
        let mut state = self.state.lock();
        state.cache.evict_to(limit);
        let busy = state.cache.evicted().filter(|freed| !freed.is_idle());
        let points: Points = busy
            .flat_map(|freed| freed.points.iter().cloned())
            .collect();
        drop(state);
        for point in points.iter().rev() {
            let is_skipped = effort == Effort::SkipHeldWork && point.is_held();
            if !is_skipped
                && !point
                    .wait_until_past_or_stuck(LAST_PATIENCE)
                    .unwrap_or(false)
            {
                effort = Effort::SkipHeldWork;
            }
        }
        let has_freed = self.free_idle_evicted(usize::MAX);
        if self.stats().evicted_bytes > 0 {
            self.free_in_background(false);
        }
        has_freed
    }

    pub(crate) fn set_limit(self: &Arc<Self>, bytes: usize) -> Result<()> {
        self.state.lock().cache.stats.limit_bytes = bytes;
        self.shrink_to(bytes, Effort::WaitForHeldWork).map(drop)
    }

    /// Empties the pool without waiting, when its device is dropped.
    pub(crate) fn close(self: &Arc<Self>) {
        let Some(cleanup) = self.device.cleanup() else {
            return;
        };
        let mut state = self.state.lock();
        state.cache.evict_to(0);
        let is_empty = state.cache.stats.evicted_bytes == 0;
        drop(state);
        if !is_empty {
            let pool = Arc::clone(self);
            cleanup.retire_and_release(Points::new(), 0, move |_| pool.free_and_watch());
        }
    }
}
