//! Event pools and events.

use crate::devices::Context;
use crate::{Status, controls, front, object, objects, require};
use level_zero_sys::*;
use parking_lot::{Condvar, Mutex};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Intel's driver looks for a hang only when one call has waited for this long.
const HANG_CHECK_PERIOD: Duration = Duration::from_millis(500);

pub struct Pool {
    pub context: Arc<Context>,
    size: u32,
    is_host_visible: bool,
    taken: Mutex<BTreeSet<u32>>,
}

pub struct Event {
    pub pool: Arc<Pool>,
    index: u32,
    /// Without the host's scope, the host need not see what the work wrote.
    reaches_host: bool,
    state: Watched<State>,
}

#[derive(Default)]
struct State {
    is_signalled: bool,
    /// A list is going to signal it.
    is_promised: bool,
    waiting_lists: usize,
}

/// A value whose changes threads can wait for.
#[derive(Default)]
pub struct Watched<T> {
    value: Mutex<T>,
    changed: Condvar,
}

impl<T> Watched<T> {
    pub fn update<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let result = change(&mut self.value.lock());
        self.changed.notify_all();
        result
    }

    /// Ends early if the device is lost.
    pub fn wait(&self, nanoseconds: u64, is_done: impl Fn(&T) -> bool) -> Status {
        let (start, limit) = (Instant::now(), Duration::from_nanos(nanoseconds));
        loop {
            if controls::is_lost() {
                return Err(ZE_RESULT_ERROR_DEVICE_LOST);
            }
            let mut value = self.value.lock();
            if is_done(&value) {
                return Ok(());
            }
            let left = limit
                .checked_sub(start.elapsed())
                .ok_or(ZE_RESULT_NOT_READY)?;
            self.changed
                .wait_for(&mut value, left.min(Duration::from_millis(20)));
        }
    }

    /// A wait of the application's.
    pub fn wait_on_host(&self, nanoseconds: u64, is_done: impl Fn(&T) -> bool) -> Status {
        let period = HANG_CHECK_PERIOD.as_nanos() as u64;
        let mut left = nanoseconds;
        front::blocking(|| {
            while left >= period {
                match self.wait(period, &is_done) {
                    Err(ZE_RESULT_NOT_READY) => controls::look_for_hang()?,
                    outcome => return outcome,
                }
                left -= period;
            }
            self.wait(left, &is_done)
        })
    }
}

impl Event {
    /// A command that signals it has been appended.
    pub fn promise(&self) -> Status {
        let was_used = self
            .state
            .update(|state| std::mem::replace(&mut state.is_promised, true) || state.is_signalled);
        require(
            !was_used,
            ZE_RESULT_ERROR_INVALID_ARGUMENT,
            "an event is signalled twice with no reset",
        )
    }

    pub fn signal(&self) {
        self.state
            .update(|state| (state.is_signalled, state.is_promised) = (true, false));
    }

    /// A command that waits for it has been appended.
    pub fn expect_wait(&self) {
        self.state.update(|state| state.waiting_lists += 1);
    }

    pub fn wait_in_list(&self) {
        _ = self.state.wait(u64::MAX, |state| state.is_signalled);
        self.state.update(|state| state.waiting_lists -= 1);
    }

    fn object_if_in_use(&self, action: &str) {
        let is_used = self
            .state
            .update(|state| state.is_promised || state.waiting_lists > 0);
        if is_used && !controls::is_lost() {
            object(format_args!(
                "an event was {action} while a list still needs it"
            ));
        }
    }
}

pub unsafe fn zeEventPoolCreate(
    context: ze_context_handle_t,
    desc: *const ze_event_pool_desc_t,
    _device_count: u32,
    _devices: *mut ze_device_handle_t,
    out: *mut ze_event_pool_handle_t,
) -> Status {
    (*out).0 = objects::insert(Pool {
        context: objects::get(context.0)?,
        size: (*desc).count,
        is_host_visible: (*desc).flags & ZE_EVENT_POOL_FLAG_HOST_VISIBLE != 0,
        taken: Mutex::default(),
    });
    Ok(())
}

pub unsafe fn zeEventPoolDestroy(pool: ze_event_pool_handle_t) -> Status {
    let is_empty = objects::remove::<Pool>(pool.0)?.taken.lock().is_empty();
    require(
        is_empty,
        ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE,
        "a pool was destroyed before its events",
    )
}

pub unsafe fn zeEventCreate(
    pool: ze_event_pool_handle_t,
    desc: *const ze_event_desc_t,
    out: *mut ze_event_handle_t,
) -> Status {
    let (pool, index) = (objects::get::<Pool>(pool.0)?, (*desc).index);
    let is_free = index < pool.size && pool.taken.lock().insert(index);
    require(
        is_free,
        ZE_RESULT_ERROR_INVALID_ARGUMENT,
        "the pool has no such free index",
    )?;
    (*out).0 = objects::insert(Event {
        reaches_host: pool.is_host_visible && (*desc).signal & ZE_EVENT_SCOPE_FLAG_HOST != 0,
        pool,
        index,
        state: Watched::default(),
    });
    Ok(())
}

pub unsafe fn zeEventDestroy(event: ze_event_handle_t) -> Status {
    let event = objects::remove::<Event>(event.0)?;
    event.object_if_in_use("destroyed");
    event.pool.taken.lock().remove(&event.index);
    Ok(())
}

pub unsafe fn zeEventHostSignal(event: ze_event_handle_t) -> Status {
    objects::get::<Event>(event.0)?.signal();
    Ok(())
}

pub unsafe fn zeEventHostReset(event: ze_event_handle_t) -> Status {
    let event = objects::get::<Event>(event.0)?;
    event.object_if_in_use("reset");
    event.state.update(|state| state.is_signalled = false);
    Ok(())
}

pub unsafe fn zeEventHostSynchronize(event: ze_event_handle_t, nanoseconds: u64) -> Status {
    let event = objects::get::<Event>(event.0)?;
    let status = ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT;
    require(
        event.reaches_host,
        status,
        "the host waits for an event without the host's scope",
    )?;
    // Intel's driver never sleeps in this call.
    if nanoseconds > 0 {
        controls::note("waits that keep a core busy");
    }
    (event.state).wait_on_host(nanoseconds, |state| state.is_signalled)
}
