//! Events, from pools that grow as needed.
//!
//! A timed event has the device write its global timer to pinned memory. The timestamps of
//! Level Zero's own events have 32 bits on most GPUs, and wrap within four minutes.

use crate::clock::Reading;
use crate::device::{Context, Device};
use crate::queues::lock_list;
use crate::status::Loader;
use level_zero_sys::*;
use offload_support::{call, handle};
use parking_lot::Mutex;
use plugin_core::backend::{EventHandle, Events, QueueHandle};
use plugin_core::{Result, error};
use std::ptr::null_mut;
use std::time::{Duration, Instant};

const EVENTS_PER_POOL: u32 = 128;
const STAMP_PAGE_BYTES: usize = 4096;
/// Each timestamp has a cache line, so the device never writes a line that the host is reading.
const STAMP_BYTES: usize = 64;

/// A device's pools, and the places in them that are free.
#[derive(Default)]
pub struct EventStore {
    pools: Vec<ze_event_pool_handle_t>,
    free_slots: Vec<Slot>,
    stamp_pages: Vec<usize>,
    free_stamps: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Slot {
    pool: ze_event_pool_handle_t,
    index: u32,
}

/// A driver's event that the host and every device of the context can see.
#[derive(Clone, Copy)]
pub struct Signal {
    pub handle: ze_event_handle_t,
    slot: Slot,
}

impl EventStore {
    pub fn create(&mut self, context: &Context) -> Result<Signal> {
        let slot = match self.free_slots.pop() {
            Some(slot) => slot,
            None => self.add_pool(context)?,
        };
        // With the host's scope, caches are flushed before the signal and invalidated after a wait.
        let desc = ze_event_desc_t {
            index: slot.index,
            signal: ZE_EVENT_SCOPE_FLAG_HOST,
            wait: ZE_EVENT_SCOPE_FLAG_HOST,
            ..Default::default()
        };
        let mut handle = Default::default();
        // SAFETY: the pool is live, and no other event has this index.
        unsafe {
            call!(
                context.driver.api,
                zeEventCreate(slot.pool, &desc, &mut handle)
            )
        }
        .inspect_err(|_| self.free_slots.push(slot))?;
        Ok(Signal { handle, slot })
    }

    /// # Safety
    /// `signal` is live, of this store, and used by no unfinished work.
    pub unsafe fn destroy(&mut self, api: &Loader, signal: Signal) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { call!(api, zeEventDestroy(signal.handle))? };
        self.free_slots.push(signal.slot);
        Ok(())
    }

    /// Returns the new pool's first slot.
    fn add_pool(&mut self, context: &Context) -> Result<Slot> {
        let desc = ze_event_pool_desc_t {
            flags: ZE_EVENT_POOL_FLAG_HOST_VISIBLE,
            count: EVENTS_PER_POOL,
            ..Default::default()
        };
        let (api, mut pool) = (&context.driver.api, Default::default());
        // SAFETY: the context is live. Naming no device makes the pool visible to all.
        unsafe {
            call!(
                api,
                zeEventPoolCreate(context.handle, &desc, 0, null_mut(), &mut pool)
            )?
        };
        self.pools.push(pool);
        self.free_slots
            .extend((1..EVENTS_PER_POOL).map(|index| Slot { pool, index }));
        Ok(Slot { pool, index: 0 })
    }

    fn take_stamp(&mut self, context: &Context) -> Result<usize> {
        if let Some(stamp) = self.free_stamps.pop() {
            return Ok(stamp);
        }
        let page = context.allocate_pinned(STAMP_PAGE_BYTES)?;
        self.stamp_pages.push(page);
        self.free_stamps
            .extend((page..page + STAMP_PAGE_BYTES).step_by(STAMP_BYTES).skip(1));
        Ok(page)
    }

    /// # Safety
    /// Every event has been destroyed, and the store is not used again.
    pub unsafe fn release(&mut self, context: &Context) {
        for pool in self.pools.drain(..) {
            // SAFETY: the pool is empty.
            _ = unsafe { (context.driver.api.zeEventPoolDestroy)(pool) };
        }
        for page in self.stamp_pages.drain(..) {
            // SAFETY: only events used the page.
            _ = unsafe { context.free(page) };
        }
    }
}

impl Signal {
    /// # Safety
    /// It is live, and neither the host nor a list is waiting for it or about to signal it.
    pub unsafe fn reset(self, api: &Loader) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { call!(api, zeEventHostReset(self.handle)) }
    }
}

struct Event {
    signal: Signal,
    timer: Option<Timer>,
}

struct Timer {
    /// Where the device writes its ticks.
    stamp: usize,
    queued: Mutex<Instant>,
}

impl Event {
    /// # Safety
    /// The event has finished.
    unsafe fn reading(&self) -> Result<Reading> {
        let untimed = || error!(InvalidArgument, "the event was made without timing");
        let timer = self.timer.as_ref().ok_or_else(untimed)?;
        Ok(Reading {
            // SAFETY: the stamp is aligned pinned memory, which the device has written.
            ticks: unsafe { (timer.stamp as *const u64).read_volatile() },
            queued: *timer.queued.lock(),
        })
    }
}

// SAFETY: an event is signalled behind a barrier or in an in-order list, with the host's scope.
unsafe impl Events for Device {
    fn create_event(&self, timed: bool) -> Result<EventHandle> {
        let mut store = self.events.lock();
        let stamp = timed.then(|| store.take_stamp(&self.context)).transpose()?;
        let signal =
            (store.create(&self.context)).inspect_err(|_| store.free_stamps.extend(stamp))?;
        let timer = stamp.map(|stamp| Timer {
            stamp,
            queued: Mutex::new(Instant::now()),
        });
        Ok(EventHandle(handle::new(Event { signal, timer })))
    }

    unsafe fn destroy_event(&self, event: EventHandle) -> Result<()> {
        // SAFETY: the handle is live, and nothing uses it.
        let event = unsafe { handle::take::<Event>(event.0) };
        let mut store = self.events.lock();
        store
            .free_stamps
            .extend(event.timer.map(|timer| timer.stamp));
        // SAFETY: as the caller promises.
        unsafe { store.destroy(&self.api, event.signal) }
    }

    unsafe fn record_event(&self, queue: QueueHandle, event: EventHandle) -> Result<()> {
        let api = &*self.api;
        // SAFETY: both are live, and the event's last recording and its waits have finished.
        unsafe {
            let (Event { signal, timer }, mut list) =
                (handle::borrow::<Event>(event.0), lock_list(queue));
            signal.reset(api)?;
            let Some(Timer { stamp, queued }) = timer else {
                return list.signal(api, *signal);
            };
            *queued.lock() = Instant::now();
            let (stamp, event) = (*stamp as *mut u64, signal.handle);
            list.add(api, |list| {
                call!(
                    api,
                    zeCommandListAppendWriteGlobalTimestamp(list, stamp, event, 0, null_mut())
                )
            })
        }
    }

    unsafe fn queue_wait(&self, queue: QueueHandle, event: EventHandle) -> Result<()> {
        // SAFETY: both are live, and of one context.
        unsafe { lock_list(queue).wait_for(&self.api, handle::borrow::<Event>(event.0).signal) }
    }

    unsafe fn is_finished(&self, event: EventHandle) -> Result<bool> {
        // SAFETY: the event is live.
        unsafe { (self.health).is_signalled(handle::borrow::<Event>(event.0).signal.handle) }
    }

    unsafe fn wait_for_event(&self, event: EventHandle) -> Result<()> {
        // SAFETY: the event is live.
        unsafe { (self.health).wait(handle::borrow::<Event>(event.0).signal.handle) }
    }

    unsafe fn elapsed(&self, start: EventHandle, end: EventHandle) -> Result<Duration> {
        // SAFETY: both are live and have finished.
        let (start, end) = unsafe {
            (
                handle::borrow::<Event>(start.0).reading()?,
                handle::borrow::<Event>(end.0).reading()?,
            )
        };
        Ok(self.gpu().clock.between(start, end))
    }
}
