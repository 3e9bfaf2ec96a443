//! Freed blocks of memory, kept for the next allocation of about their size.
//!
//! A block is freed together with the points of the work that may still use it. An allocation that
//! names a queue takes it at once if all of that work is on the same queue. Any other takes it when
//! the work has finished, and waits for that rather than let such blocks exceed the pool's limit.

mod block;
mod cache;
mod shrink;

pub(crate) use block::Block;
pub(crate) use cache::Freed;
pub use cache::PoolStats;

use crate::process;
use crate::sync::{BriefLock, Mutex, Rank};
use crate::timeline::{DeviceQueues, Epoch, PATIENCE, Point, Points, Timeline};
use cache::Cache;
use plugin_core::backend::MemoryKind;
use plugin_core::{Result, error};
use std::sync::Arc;

pub(crate) struct Pool {
    device: Arc<DeviceQueues>,
    /// What the driver is asked for.
    kind: MemoryKind,
    state: BriefLock<State>,
    /// Held while blocks go back to the driver, so that an allocation that tries again finds them gone.
    freeing: Mutex<()>,
}

#[derive(Default)]
struct State {
    cache: Cache,
    /// The limit that applies instead of the pool's own while a host callback does not return.
    raised_limit: usize,
    /// A job is on its way to free the evicted blocks that are idle.
    is_free_requested: bool,
    /// A job will request that again when an evicted block has become idle.
    is_watching: bool,
}

impl Pool {
    pub(crate) fn new(device: &Arc<DeviceQueues>, kind: MemoryKind, limit: usize) -> Arc<Self> {
        let mut state = State::default();
        state.cache.stats.limit_bytes = limit;
        Arc::new(Self {
            device: Arc::clone(device),
            kind,
            state: BriefLock::new(state),
            freeing: Mutex::new(Rank::Freeing, ()),
        })
    }

    /// The kind of memory that its blocks really are.
    #[inline]
    pub(crate) fn kind(&self) -> MemoryKind {
        self.kind
    }

    pub(crate) fn stats(&self) -> PoolStats {
        self.state.lock().cache.stats
    }

    /// Whether `address` lies in a freed block that the driver does not have back.
    pub(crate) fn keeps(&self, address: usize) -> bool {
        !self.device.driver.is_inherited() && self.state.lock().cache.contains(address)
    }

    /// A block of at least `bytes`, which is not 0. The only work that may still use it is on `queue`.
    #[inline]
    pub(crate) fn take(&self, bytes: usize, queue: Option<&Timeline>) -> Result<Freed> {
        let size = Block::size_for(bytes)
            .ok_or_else(|| error!(OutOfMemory, "no address space is that large"))?;
        let reused = self.state.lock().cache.reuse(size, queue);
        reused.map_or_else(|| self.wait_or_allocate(size, queue), Ok)
    }

    /// A freed block of about `size` that is idle. It asks the driver, but does not wait.
    #[inline]
    pub(crate) fn take_idle(&self, size: usize) -> Option<Freed> {
        let reused = self.state.lock().cache.reuse(size, None);
        reused.or_else(|| self.poll_and_reuse(size, None))
    }

    #[cold]
    fn poll_and_reuse(&self, size: usize, queue: Option<&Timeline>) -> Option<Freed> {
        let points = self.state.lock().cache.next_to_finish(size)?;
        for point in points {
            point.poll_past();
        }
        self.state.lock().cache.reuse(size, queue)
    }

    /// The number of cached blocks of exactly `size`, and the work of `queue` on the oldest that only it uses.
    pub(crate) fn oldest_of_queue(&self, size: usize, queue: &Timeline) -> Option<(usize, Point)> {
        self.state.lock().cache.oldest_of_queue(size, queue)
    }

    #[cold]
    fn wait_or_allocate(&self, size: usize, queue: Option<&Timeline>) -> Result<Freed> {
        // The new block then need not wait, when it is freed, for the work that holds up the old ones.
        Epoch::advance();
        let mut has_waited = false;
        loop {
            if let Some(freed) = self.poll_and_reuse(size, queue) {
                return Ok(freed);
            }
            if !self.wait_for_room(size) {
                break;
            }
            has_waited = true;
        }
        self.free_before_growing(has_waited)?;
        let block = (self.device).with_memory(|| Block::allocate(&self.device, self.kind, size))?;
        let stats = &mut self.state.lock().cache.stats;
        stats.live_bytes += size;
        stats.driver_allocations += 1;
        Ok(Freed::unused(block))
    }

    /// Waits for a freed block's work if the pool is too full of such blocks to grow by `size`.
    /// Returns whether that work has finished.
    fn wait_for_room(&self, size: usize) -> bool {
        let is_callback_stuck = process::longest_callback() >= PATIENCE;
        let mut state = self.state.lock();
        if !is_callback_stuck {
            state.raised_limit = 0;
        }
        let limit = state.cache.stats.limit_bytes.max(state.raised_limit);
        let Some(points) = state.cache.work_to_wait_for(size, limit) else {
            return false;
        };
        drop(state);
        let finishes = |point: &Point| point.wait_until_past_or_stuck(PATIENCE).unwrap_or(false);
        let has_finished = points.iter().all(finishes);
        if !has_finished {
            // The callback may be waiting for this thread. Doubling keeps such waits few.
            let mut state = self.state.lock();
            state.raised_limit = state
                .cache
                .freed_bytes()
                .saturating_add(size)
                .saturating_mul(2);
        }
        has_finished
    }

    /// A new block of `size`, unless the live and the freed blocks together would then exceed the limit.
    pub(crate) fn grow_within_limit(&self, size: usize) -> Result<Option<Freed>> {
        let mut state = self.state.lock();
        if state.cache.stats.live_bytes + state.cache.freed_bytes() + size
            > state.cache.stats.limit_bytes
        {
            return Ok(None);
        }
        state.cache.stats.live_bytes += size;
        drop(state);
        let block = (self.device).with_memory(|| Block::allocate(&self.device, self.kind, size));
        let block = block.inspect_err(|_| self.state.lock().cache.stats.live_bytes -= size)?;
        Ok(Some(Freed::unused(block)))
    }

    /// Takes back a block that the work before `points` may still use. It calls no driver.
    #[inline]
    pub(crate) fn give_back(self: &Arc<Self>, block: Block, points: Points) {
        let mut state = self.state.lock();
        let evicted = state.cache.add(block, points);
        if evicted > 0 {
            let has_idle = state
                .cache
                .evicted()
                .rev()
                .take(evicted)
                .any(Freed::is_idle);
            drop(state);
            self.free_in_background(has_idle);
        }
    }
}
