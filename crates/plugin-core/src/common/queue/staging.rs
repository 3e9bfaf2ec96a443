//! The pinned slots that copies of ordinary host memory pass through.

use super::pieces::RING;
use crate::Result;
use crate::backend::MemoryKind;
use crate::common::driver::Driver;
use crate::common::memory::Block;
use crate::common::timeline::{Point, Timeline};
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::collections::VecDeque;
use std::sync::Arc;

const SMALLEST_SLOT: usize = 64 << 10;
pub(super) const LARGEST_SLOT: usize = 4 << 20;
const SIZES: usize = (LARGEST_SLOT / SMALLEST_SLOT).ilog2() as usize + 1;
/// No slot is added past this, except the first of a size. That keeps the total under 128 MiB.
const BUDGET: usize = 112 << 20;

pub(in crate::common) struct Staging {
    driver: Arc<Driver>,
    state: Mutex<State>,
    returned: Condvar,
}

#[derive(Default)]
struct State {
    /// By size, oldest first, each with the copy that last used it.
    idle: [VecDeque<(Block, Option<Point>)>; SIZES],
    /// By size, leased ones included.
    counts: [usize; SIZES],
}

impl State {
    fn bytes(&self) -> usize {
        self.counts
            .iter()
            .enumerate()
            .map(|(class, count)| count * (SMALLEST_SLOT << class))
            .sum()
    }
}

/// A slot in use. It goes back when it is dropped.
pub(super) struct Lease<'a> {
    staging: &'a Staging,
    block: Block,
    /// The queued copy that reads or writes it.
    pub(super) busy_until: Option<Point>,
}

impl Lease<'_> {
    pub(super) fn address(&self) -> usize {
        self.block.address
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let slot = (self.block, self.busy_until.take());
        self.staging.state.lock().idle[class_of(self.block.bytes)].push_back(slot);
        self.staging.returned.notify_all();
    }
}

fn class_of(bytes: usize) -> usize {
    (bytes.max(SMALLEST_SLOT).next_power_of_two() / SMALLEST_SLOT).ilog2() as usize
}

impl Staging {
    pub(in crate::common) fn new(driver: &Arc<Driver>) -> Self {
        Self {
            driver: Arc::clone(driver),
            state: Mutex::default(),
            returned: Condvar::new(),
        }
    }

    pub(in crate::common) fn bytes(&self) -> usize {
        self.state.lock().bytes()
    }

    /// A free slot of at least `bytes`, for a copy on `timeline`. Without `may_block` it gives `None`
    /// rather than wait for the device or for another thread.
    pub(super) fn lease(
        &self,
        timeline: &Arc<Timeline>,
        bytes: usize,
        may_block: bool,
    ) -> Result<Option<Lease<'_>>> {
        let class = class_of(bytes);
        let size = SMALLEST_SLOT << class;
        let mut state = self.state.lock();
        let (block, busy_until) = loop {
            let has_enough = state.counts[class] >= RING;
            let may_grow = state.counts[class] == 0 || state.bytes() + size <= BUDGET;
            let idle = &mut state.idle[class];
            let ready = idle
                .iter()
                .rposition(|(_, point)| point.as_ref().is_none_or(Point::is_past));
            let is_ours = |point: &Point| Arc::ptr_eq(&point.timeline, timeline);
            // Another queue may be held up for any time, so its slots are the last resort.
            let chosen = ready
                .or_else(|| {
                    idle.iter()
                        .position(|(_, point)| has_enough && point.as_ref().is_some_and(is_ours))
                })
                .or_else(|| idle.front()?.1.as_ref()?.poll_past().then_some(0))
                .or((!may_grow).then_some(0));
            let must_wait = |place: usize| {
                idle.get(place)
                    .and_then(|(_, point)| point.as_ref())
                    .is_some_and(|point| !point.is_past() && !point.poll_past())
            };
            if !may_block && chosen.is_some_and(must_wait) {
                return Ok(None);
            }
            if let Some(slot) = chosen.and_then(|place| idle.remove(place)) {
                break slot;
            }
            if may_grow {
                state.counts[class] += 1;
                let allocate = || Block::allocate(&self.driver, MemoryKind::Pinned, size);
                let block = MutexGuard::unlocked(&mut state, allocate).inspect_err(|_| {
                    state.counts[class] -= 1;
                    self.returned.notify_all();
                });
                break (block?, None);
            }
            if !may_block {
                return Ok(None);
            }
            self.returned.wait(&mut state);
        };
        drop(state);
        let lease = Lease {
            staging: self,
            block,
            busy_until,
        };
        lease
            .busy_until
            .iter()
            .filter(|point| !point.is_past())
            .try_for_each(Point::outlast)?;
        Ok(Some(lease))
    }

    /// Returns the slots that no thread is using to the driver.
    pub(in crate::common) fn empty(&self) -> Result<()> {
        for class in 0..SIZES {
            while let Some((block, busy_until)) = self.take_idle(class) {
                let lease = Lease {
                    staging: self,
                    block,
                    busy_until,
                };
                lease.busy_until.iter().try_for_each(Point::outlast)?;
                std::mem::ManuallyDrop::new(lease).busy_until = None;
                self.state.lock().counts[class] -= 1;
                self.returned.notify_all();
                // SAFETY: the slot is ours, and its last copy has finished.
                unsafe { block.free(&self.driver, MemoryKind::Pinned) }?;
            }
        }
        Ok(())
    }

    fn take_idle(&self, class: usize) -> Option<(Block, Option<Point>)> {
        self.state.lock().idle[class].pop_front()
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        for &(block, _) in self.state.get_mut().idle.iter().flatten() {
            // SAFETY: only this device's queues use a slot, and they keep the device until they are idle.
            self.driver.dispose(move |backend| unsafe {
                backend.free(MemoryKind::Pinned, block.address, block.bytes)
            });
        }
    }
}
