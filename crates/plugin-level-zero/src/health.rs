//! Polling and waiting, and finding out meanwhile that the GPU has been reset.
//!
//! Intel's driver never sleeps in a wait, so a wait here is a series of polls. But the driver looks
//! for a reset only when a single call has waited for half a second, so a poll must ask separately.

use crate::status::{Loader, check, is_ready};
use level_zero_sys::*;
use offload_support::Backoff;
use parking_lot::Mutex;
use plugin_core::Result;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// Asking for the GPU's status takes a system call for each engine.
const STATUS_PERIOD: Duration = Duration::from_millis(100);
/// A wait in which the driver is sure to look for a reset.
const LONG_WAIT_NANOSECONDS: u64 = 550_000_000;
/// The first and the longest gap between such waits, which keep a core busy.
const FIRST_GAP: Duration = Duration::from_secs(2);
const LONGEST_GAP: Duration = Duration::from_secs(16);

pub struct Health {
    api: Arc<Loader>,
    gpu: ze_device_handle_t,
    next_status: Mutex<Instant>,
    /// The driver has refused to tell the status, as those before release 23.30 do.
    lacks_status: AtomicBool,
    /// Only with such a driver.
    stall: Mutex<Option<Stall>>,
}

/// A time in which no poll has found its event signalled.
struct Stall {
    gap: Duration,
    next_wait: Instant,
}

impl Health {
    pub fn new(api: Arc<Loader>, gpu: ze_device_handle_t) -> Self {
        Self {
            api,
            gpu,
            next_status: Mutex::new(Instant::now() + STATUS_PERIOD),
            lacks_status: AtomicBool::new(false),
            stall: Mutex::default(),
        }
    }

    /// Whether `event` is signalled. It blocks only where the driver lacks a status, for a moment
    /// after each few seconds in which no work has finished.
    ///
    /// # Safety
    /// `event` is live.
    pub unsafe fn is_signalled(&self, event: ze_event_handle_t) -> Result<bool> {
        let wait = |nanoseconds| {
            // SAFETY: as the caller promises.
            let status = unsafe { (self.api.zeEventHostSynchronize)(event, nanoseconds) };
            is_ready("zeEventHostSynchronize", status)
        };
        let is_signalled = wait(0)?;
        if !self.lacks_status.load(Ordering::Relaxed) {
            return self.unless_lost(is_signalled);
        }
        match self.is_long_wait_due(is_signalled) {
            true => wait(LONG_WAIT_NANOSECONDS),
            false => Ok(is_signalled),
        }
    }

    /// Sleeps until `event` is signalled.
    ///
    /// # Safety
    /// `event` is live.
    pub unsafe fn wait(&self, event: ze_event_handle_t) -> Result<()> {
        // SAFETY: as the caller promises.
        sleep_until(|| unsafe { self.is_signalled(event) })
    }

    /// Passes on the answer of a poll, unless that is "not yet" because the GPU has been reset.
    pub fn unless_lost(&self, has_finished: bool) -> Result<bool> {
        if has_finished {
            return Ok(true);
        }
        let now = Instant::now();
        let Some(mut next_status) = self.next_status.try_lock().filter(|next| **next <= now) else {
            return Ok(false);
        };
        // SAFETY: the driver listed the handle.
        match unsafe { (self.api.zeDeviceGetStatus)(self.gpu) } {
            ZE_RESULT_SUCCESS => {}
            // The question stays due, so every other poll hears of the loss too.
            status @ (ZE_RESULT_ERROR_DEVICE_LOST | ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET) => {
                check("zeDeviceGetStatus", status)?;
            }
            _ => self.lacks_status.store(true, Ordering::Relaxed),
        }
        *next_status = now + STATUS_PERIOD;
        Ok(false)
    }

    fn is_long_wait_due(&self, is_signalled: bool) -> bool {
        let mut stall = self.stall.lock();
        if is_signalled {
            *stall = None;
            return false;
        }
        let now = Instant::now();
        let stall = stall.get_or_insert(Stall {
            gap: FIRST_GAP,
            next_wait: now + FIRST_GAP,
        });
        let is_due = stall.next_wait <= now;
        if is_due {
            stall.gap = LONGEST_GAP.min(2 * stall.gap);
            stall.next_wait = now + stall.gap;
        }
        is_due
    }
}

/// Polls with growing sleeps in between.
pub fn sleep_until(mut is_done: impl FnMut() -> Result<bool>) -> Result<()> {
    let backoff = Backoff::new(Duration::ZERO, Duration::ZERO);
    while !is_done()? {
        backoff.pause();
    }
    Ok(())
}
