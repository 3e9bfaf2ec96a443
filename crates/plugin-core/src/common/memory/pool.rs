//! Freed blocks, kept for the next allocation of about their size.

use crate::backend::MemoryKind;
use crate::common::BriefLock;
use crate::common::driver::Driver;
use crate::common::process;
use crate::common::timeline::{self, Point, Points};
use crate::{Result, error};
use parking_lot::Mutex;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

const ALIGNMENT: usize = 256;
/// GPUs map memory in pages of this size, so a finer step saves nothing and a coarser one wastes.
const COARSEST_STEP: usize = 2 << 20;
/// The default limit for memory that is taken from the host.
const HOST_LIMIT: usize = 1 << 30;

/// What a memory pool holds and has done. Sizes are those of whole blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolStats {
    /// Bytes in live buffers.
    pub live_bytes: usize,
    /// Bytes kept for reuse.
    pub cached_bytes: usize,
    /// The most bytes that are kept for reuse.
    pub limit_bytes: usize,
    /// Allocations that a cached block served.
    pub reuses: u64,
    /// Allocations that went to the driver.
    pub driver_allocations: u64,
}

/// One allocation of the driver's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    pub(crate) address: usize,
    pub(crate) bytes: usize,
}

struct Freed {
    block: Block,
    /// The work that may still use it.
    points: Points,
    age: u64,
}

impl Freed {
    fn is_ready(&self) -> bool {
        self.points.iter().all(Point::is_past)
    }
}

pub(crate) struct Pool {
    driver: Arc<Driver>,
    kind: MemoryKind,
    state: BriefLock<State>,
    /// Held while blocks go back to the driver, so that a retry finds them returned.
    returning: Mutex<()>,
}

#[derive(Default)]
struct State {
    /// By size, oldest first.
    cached: BTreeMap<usize, VecDeque<Freed>>,
    /// Pushed out by the limit, and on their way back to the driver.
    evicted: Vec<Freed>,
    clock: u64,
    stats: PoolStats,
}

/// Rounds up by at most an eighth, so that similar requests share blocks.
fn block_size(bytes: usize) -> Option<usize> {
    let step = (1 << bytes.max(1).ilog2() >> 3_u32).clamp(ALIGNMENT, COARSEST_STEP);
    bytes
        .checked_next_multiple_of(step)
        .filter(|size| isize::try_from(*size).is_ok())
}

impl State {
    fn fitting(&mut self, size: usize) -> impl Iterator<Item = &mut VecDeque<Freed>> {
        self.cached
            .range_mut(size..=size + size / 8)
            .map(|(_, freed)| freed)
    }

    fn reuse(&mut self, size: usize) -> Option<Freed> {
        let freed = self.fitting(size).find_map(|freed| {
            // The newest is the likeliest to be in a cache, and the oldest to be ready.
            let newest = freed.pop_back_if(|freed| freed.is_ready());
            newest.or_else(|| freed.pop_front_if(|freed| freed.is_ready()))
        })?;
        self.stats.cached_bytes -= freed.block.bytes;
        self.stats.live_bytes += freed.block.bytes;
        self.stats.reuses += 1;
        Some(freed)
    }

    /// Evicts the oldest blocks until at most `limit` bytes are cached.
    fn evict_to(&mut self, limit: usize) {
        while self.stats.cached_bytes > limit {
            self.cached.retain(|_, freed| !freed.is_empty());
            let oldest = self.cached.values_mut().min_by_key(|freed| freed[0].age);
            let Some(freed) = oldest.and_then(VecDeque::pop_front) else {
                return;
            };
            self.stats.cached_bytes -= freed.block.bytes;
            self.evicted.push(freed);
        }
    }

    fn evicted_points(&self, first: usize) -> Points {
        let points = self.evicted[first..].iter().flat_map(|freed| &freed.points);
        points.filter(|point| !point.is_past()).cloned().collect()
    }
}

impl Pool {
    pub(crate) fn new(driver: &Arc<Driver>, kind: MemoryKind, device_bytes: u64) -> Arc<Self> {
        let share = usize::try_from(device_bytes / 4).unwrap_or(usize::MAX);
        let is_host_memory = kind != MemoryKind::Device || driver.abilities.is_host;
        let mut state = State::default();
        state.stats.limit_bytes = if is_host_memory {
            share.min(HOST_LIMIT)
        } else {
            share
        };
        let (driver, state, returning) =
            (Arc::clone(driver), BriefLock::new(state), Mutex::new(()));
        Arc::new(Self {
            driver,
            kind,
            state,
            returning,
        })
    }

    pub(crate) fn stats(&self) -> PoolStats {
        self.state.lock().stats
    }

    /// Whether `address` lies in a freed block that the driver does not have back.
    pub(crate) fn keeps(&self, address: usize) -> bool {
        let state = self.state.lock();
        let mut freed = state.cached.values().flatten().chain(&state.evicted);
        freed.any(|Freed { block, .. }| address.wrapping_sub(block.address) < block.bytes)
    }

    /// A block of at least `bytes`, which is not 0, that no queued work uses.
    pub(crate) fn take(&self, bytes: usize) -> Result<Block> {
        let size = block_size(bytes)
            .ok_or_else(|| error!(OutOfMemory, "no address space is that large"))?;
        let reused = self.state.lock().reuse(size);
        reused.map_or_else(|| self.reclaim_or_allocate(size), |freed| Ok(freed.block))
    }

    #[cold]
    fn reclaim_or_allocate(&self, size: usize) -> Result<Block> {
        let mut state = self.state.lock();
        let oldest = state.fitting(size).filter_map(|freed| freed.front());
        let points: Points = oldest
            .flat_map(|freed| freed.points.iter().cloned())
            .collect();
        drop(state);
        points.into_iter().for_each(|point| _ = point.poll_past());
        let mut state = self.state.lock();
        let (reused, has_evicted) = (state.reuse(size), !state.evicted.is_empty());
        drop(state);
        if let Some(freed) = reused {
            return Ok(freed.block);
        }
        if has_evicted {
            // A loop of allocations must not outrun the thread that frees.
            self.return_ready()?;
        }
        let block = Block::allocate(&self.driver, self.kind, size)?;
        let stats = &mut self.state.lock().stats;
        stats.live_bytes += size;
        stats.driver_allocations += 1;
        Ok(block)
    }

    /// Takes back a block that the work before `points` may still use. It calls no driver.
    pub(crate) fn give_back(self: &Arc<Self>, block: Block, points: Points) {
        let mut state = self.state.lock();
        let (age, limit, first) = (state.clock, state.stats.limit_bytes, state.evicted.len());
        let freed = Freed { block, points, age };
        state.clock += 1;
        state.stats.live_bytes -= block.bytes;
        if block.bytes > limit {
            state.evicted.push(freed);
        } else {
            state.stats.cached_bytes += block.bytes;
            state
                .cached
                .entry(block.bytes)
                .or_default()
                .push_back(freed);
            state.evict_to(limit);
        }
        if state.evicted.len() > first {
            let points = state.evicted_points(first);
            drop(state);
            self.return_after(points);
        }
    }

    fn return_after(self: &Arc<Self>, points: Points) {
        let pool = Arc::clone(self);
        timeline::after(points, move || _ = pool.return_ready());
    }

    fn return_ready(&self) -> Result<()> {
        let _returning = self.returning.lock();
        let ready: Vec<Freed> = self
            .state
            .lock()
            .evicted
            .extract_if(.., |freed| freed.is_ready())
            .collect();
        // SAFETY: the pool allocated each block, and no work uses it any more.
        let free = |freed: &Freed| unsafe { freed.block.free(&self.driver, self.kind) };
        ready.iter().map(free).fold(Ok(()), Result::and)
    }

    fn shrink_to(&self, limit: usize) -> Result<()> {
        let mut state = self.state.lock();
        state.evict_to(limit);
        let points = state.evicted_points(0);
        drop(state);
        points.iter().try_for_each(Point::outlast)?;
        self.return_ready()
    }

    pub(crate) fn set_limit(&self, bytes: usize) -> Result<()> {
        self.state.lock().stats.limit_bytes = bytes;
        self.shrink_to(bytes)
    }

    /// Returns every cached block to the driver, waiting for work that still uses one.
    pub(crate) fn empty(&self) -> Result<()> {
        self.shrink_to(0)
    }

    /// Empties the pool without waiting, when its device is dropped.
    pub(crate) fn close(self: &Arc<Self>) {
        if self.driver.is_forked() {
            return;
        }
        let mut state = self.state.lock();
        state.evict_to(0);
        let points = state.evicted_points(0);
        drop(state);
        if points.is_empty() && !process::in_callback() {
            _ = self.return_ready();
        } else {
            self.return_after(points);
        }
    }
}

impl Block {
    pub(crate) fn allocate(driver: &Driver, kind: MemoryKind, bytes: usize) -> Result<Self> {
        let _span = tracing::debug_span!("allocate", device = driver.label, ?kind, bytes).entered();
        let address = driver.call(|backend| backend.allocate(kind, bytes))?;
        let block = Self { address, bytes };
        if address != 0 && address.is_multiple_of(ALIGNMENT) {
            return Ok(block);
        }
        // SAFETY: it was just allocated.
        _ = unsafe { block.free(driver, kind) };
        Err(error!(
            Driver,
            "{}: the driver returned {address:#x}, not an address aligned to {ALIGNMENT}",
            driver.label
        ))
    }

    /// # Safety
    /// The block is a live allocation of `kind` on `driver` that no unfinished work uses.
    pub(crate) unsafe fn free(self, driver: &Driver, kind: MemoryKind) -> Result<()> {
        // SAFETY: the caller's promise.
        driver.call(|backend| unsafe { backend.free(kind, self.address, self.bytes) })
    }
}

#[cfg(test)]
mod tests {
    use super::block_size;

    #[test]
    fn blocks_waste_at_most_an_eighth_and_never_wrap() {
        assert_eq!(block_size(1), Some(256));
        assert_eq!(block_size(4096), Some(4096));
        assert_eq!(block_size(4097), Some(4608));
        assert_eq!(block_size((64 << 30) + 1), Some((64 << 30) + (2 << 20)));
        assert_eq!(block_size(usize::MAX - 7), None);
        assert_eq!(block_size(isize::MAX as usize), None);
    }
}
