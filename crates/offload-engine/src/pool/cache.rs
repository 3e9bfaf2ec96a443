//! The freed blocks of one pool, and the choice among them. Nothing here calls a driver.

use super::Block;
use crate::timeline::{Point, Points, Timeline};
use std::collections::{BTreeMap, VecDeque};

/// A search looks at this many blocks at each end of a list, so that its cost has a bound.
const SEARCHED: usize = 32;

/// What a memory pool holds and has done. Sizes are those of whole blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolStats {
    /// Bytes in live buffers.
    pub live_bytes: usize,
    /// Bytes kept for reuse.
    pub cached_bytes: usize,
    /// Freed bytes beyond the limit. They go back to the driver when their work has finished and,
    /// where freeing would hold up other queues, the device is idle.
    pub evicted_bytes: usize,
    /// The most bytes that are kept for reuse.
    pub limit_bytes: usize,
    /// Allocations that a freed block served.
    pub reuses: u64,
    /// Allocations that went to the driver.
    pub driver_allocations: u64,
}

/// A block that no buffer owns.
pub(crate) struct Freed {
    pub(crate) block: Block,
    /// The work that may still use it.
    pub(crate) points: Points,
    /// How many blocks had been freed before it.
    age: u64,
}

impl Freed {
    pub(super) fn unused(block: Block) -> Self {
        Self {
            block,
            points: Points::new(),
            age: 0,
        }
    }

    #[inline]
    pub(super) fn is_idle(&self) -> bool {
        self.points.iter().all(Point::is_past)
    }

    /// Whether work that is added to `queue` now comes after all work that uses the block.
    #[inline]
    fn is_free_for(&self, queue: Option<&Timeline>) -> bool {
        let is_ordered = |point: &Point| queue.is_some_and(|queue| point.is_on(queue));
        self.points
            .iter()
            .all(|point| is_ordered(point) || point.is_past())
    }

    fn fits(&self, size: usize) -> bool {
        sizes_for(size).contains(&self.block.bytes)
    }
}

fn sizes_for(size: usize) -> std::ops::RangeInclusive<usize> {
    size..=size + size / 8
}

/// The indices that a search of `list` tries. The newest block is the likeliest to be in a cache or
/// to belong to the caller's queue, and the oldest the likeliest to be idle.
fn searched(list: &VecDeque<Freed>) -> impl Iterator<Item = usize> + use<> {
    let newest = list.len().saturating_sub(SEARCHED);
    (newest..list.len()).rev().chain(0..newest.min(SEARCHED))
}

#[derive(Default)]
pub(super) struct Cache {
    /// By size, oldest first.
    cached: BTreeMap<usize, VecDeque<Freed>>,
    /// The blocks that the limit has pushed out, oldest first. They can be reused until they are freed.
    evicted: VecDeque<Freed>,
    blocks_freed: u64,
    pub(super) stats: PoolStats,
}

impl Cache {
    /// Takes a block of about `size` that `queue` may use at once or, without a queue, that is idle.
    #[inline]
    pub(super) fn reuse(&mut self, size: usize, queue: Option<&Timeline>) -> Option<Freed> {
        // In a loop, the block that was freed last is the one to take.
        let exact = self.cached.get_mut(&size);
        let Some(freed) = exact.and_then(|list| list.pop_back_if(|it| it.is_free_for(queue)))
        else {
            return self.search(size, queue);
        };
        self.stats.cached_bytes -= size;
        Some(self.count_reuse(freed))
    }

    #[inline]
    fn count_reuse(&mut self, freed: Freed) -> Freed {
        self.stats.live_bytes += freed.block.bytes;
        self.stats.reuses += 1;
        freed
    }

    #[inline(never)]
    fn search(&mut self, size: usize, queue: Option<&Timeline>) -> Option<Freed> {
        let take_from = |list: &mut VecDeque<Freed>| {
            let is_usable = |freed: &Freed| freed.fits(size) && freed.is_free_for(queue);
            list.remove(searched(list).find(|&index| is_usable(&list[index]))?)
        };
        let mut lists = self.cached.range_mut(sizes_for(size));
        let (freed, total) = match lists.find_map(|(_, list)| take_from(list)) {
            Some(freed) => (freed, &mut self.stats.cached_bytes),
            None => (take_from(&mut self.evicted)?, &mut self.stats.evicted_bytes),
        };
        *total -= freed.block.bytes;
        Some(self.count_reuse(freed))
    }

    /// Takes back a live block, and returns how many blocks that has evicted.
    #[inline]
    pub(super) fn add(&mut self, block: Block, points: Points) -> usize {
        let freed = Freed {
            block,
            points,
            age: self.blocks_freed,
        };
        self.blocks_freed += 1;
        self.stats.live_bytes -= block.bytes;
        if block.bytes > self.stats.limit_bytes {
            self.stats.evicted_bytes += block.bytes;
            self.evicted.push_back(freed);
            return 1;
        }
        self.stats.cached_bytes += block.bytes;
        self.cached.entry(block.bytes).or_default().push_back(freed);
        self.evict_to(self.stats.limit_bytes)
    }

    /// Evicts the oldest blocks until at most `limit` bytes are cached, and returns how many those were.
    #[inline]
    pub(super) fn evict_to(&mut self, limit: usize) -> usize {
        let before = self.evicted.len();
        while self.stats.cached_bytes > limit {
            self.cached.retain(|_, list| !list.is_empty());
            let oldest = self.cached.values_mut().min_by_key(|list| list[0].age);
            let Some(freed) = oldest.and_then(VecDeque::pop_front) else {
                break;
            };
            self.stats.cached_bytes -= freed.block.bytes;
            self.stats.evicted_bytes += freed.block.bytes;
            self.evicted.push_back(freed);
        }
        self.evicted.len() - before
    }

    /// The evicted blocks, oldest first.
    pub(super) fn evicted(&self) -> impl DoubleEndedIterator<Item = &Freed> {
        self.evicted.iter()
    }

    /// Takes out the idle ones among the `most` oldest evicted blocks.
    pub(super) fn take_idle_evicted(&mut self, most: usize) -> Vec<Freed> {
        let oldest = self.evicted.drain(..most.min(self.evicted.len()));
        let (idle, busy): (Vec<Freed>, Vec<Freed>) = oldest.partition(Freed::is_idle);
        for freed in busy.into_iter().rev() {
            self.evicted.push_front(freed);
        }
        self.stats.evicted_bytes -= idle.iter().map(|freed| freed.block.bytes).sum::<usize>();
        idle
    }

    /// The oldest blocks of about `size`.
    fn oldest_fitting(&self, size: usize) -> impl Iterator<Item = &Freed> {
        let evicted = self
            .evicted
            .iter()
            .take(SEARCHED)
            .filter(move |it| it.fits(size));
        let cached = self.cached.range(sizes_for(size));
        evicted.chain(cached.flat_map(|(_, list)| list.iter().take(SEARCHED)))
    }

    /// The work on the block of about `size` that is likely to be idle first.
    pub(super) fn next_to_finish(&self, size: usize) -> Option<Points> {
        let can_finish = |freed: &&Freed| !freed.points.iter().any(Point::is_held);
        let freed = self.oldest_fitting(size).find(can_finish);
        Some(freed.or(self.oldest_fitting(size).next())?.points.clone())
    }

    /// The number of cached blocks of exactly `size`, and the work of `queue` on the oldest that only it uses.
    pub(super) fn oldest_of_queue(&self, size: usize, queue: &Timeline) -> Option<(usize, Point)> {
        let list = self.cached.get(&size)?;
        let freed = self
            .oldest_fitting(size)
            .find(|freed| freed.is_free_for(Some(queue)))?;
        let point = freed.points.iter().find(|point| point.is_on(queue))?;
        Some((list.len(), point.clone()))
    }

    /// The work for which an allocation of `size` must wait, if blocks that are freed but still in use
    /// would otherwise take more than `limit`. The caller has found no block to reuse.
    pub(super) fn work_to_wait_for(&self, size: usize, limit: usize) -> Option<Points> {
        if self.freed_bytes().saturating_add(size) <= limit {
            return None;
        }
        // Idle blocks make room for new ones by being evicted, so waiting helps only when they are used up.
        let fronts = self.cached.values().filter_map(VecDeque::front);
        let next_evicted = fronts.min_by_key(|freed| freed.age);
        let is_full_of_work = next_evicted
            .into_iter()
            .chain(self.evicted.back())
            .any(|it| !it.is_idle());
        let fitting = self.next_to_finish(size).filter(|_| is_full_of_work);
        // One large block beyond the limit is no loop that runs ahead, and is not waited for.
        let other = || Some(self.evicted.iter().rev().nth(1)?.points.clone());
        fitting
            .or_else(other)
            .filter(|points| !points.iter().all(Point::is_past))
    }

    pub(super) fn freed_bytes(&self) -> usize {
        self.stats.cached_bytes + self.stats.evicted_bytes
    }

    /// Whether `address` lies in one of the blocks.
    pub(super) fn contains(&self, address: usize) -> bool {
        let mut freed = self
            .cached
            .values()
            .flat_map(|list| list.iter().rev())
            .chain(&self.evicted);
        freed.any(|Freed { block, .. }| address.wrapping_sub(block.address) < block.bytes)
    }
}
