//! Pooled completion signals.

use super::api::Api;
use super::health::Health;
use hsa_sys::*;
use offload_support::call;
use parking_lot::Mutex;
use plugin_core::Result;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A wait wakes this often to see whether the GPU is lost.
const WAKES_PER_SECOND: u64 = 20;

#[derive(Debug)]
pub struct SignalPool {
    api: Api,
    health: Arc<Health>,
    sleep_ticks: u64,
    /// Its capacity covers every signal that was `made`, because a launch may give signals back and
    /// must not allocate.
    free: Mutex<Vec<hsa_signal_t>>,
    made: AtomicUsize,
}

impl SignalPool {
    pub fn new(api: Api, health: Arc<Health>, system_hz: u64) -> Arc<Self> {
        Arc::new(Self {
            api,
            health,
            sleep_ticks: system_hz / WAKES_PER_SECOND,
            free: Mutex::default(),
            made: AtomicUsize::new(0),
        })
    }

    /// A signal of value 1, which the operation that it is given to brings to 0.
    pub fn take(self: &Arc<Self>) -> Result<Arc<Signal>> {
        let free = self.free.lock().pop();
        let mut raw = free.unwrap_or_default();
        // SAFETY: nothing uses a free signal, and submitting its operation publishes the new value.
        // A silent store saves the system call that would wake waiters.
        unsafe {
            match free {
                Some(_) => (self.api.hsa_signal_silent_store_relaxed)(raw, 1),
                None => call!(
                    self.api,
                    hsa_amd_signal_create(1, 0, ptr::null(), 0, &mut raw)
                )?,
            }
        }
        if free.is_none() {
            let mut free = self.free.lock();
            let in_use = self.made.fetch_add(1, Ordering::Relaxed) + 1 - free.len();
            free.reserve(in_use);
        }
        let pool = Arc::clone(self);
        Ok(Arc::new(Signal { raw, pool }))
    }
}

impl Drop for SignalPool {
    fn drop(&mut self) {
        for &signal in self.free.get_mut().iter() {
            // SAFETY: nothing uses a free signal.
            unsafe { (self.api.hsa_signal_destroy)(signal) };
        }
    }
}

/// The end of one operation. Hardware polls a signal until it sees 0, so whoever submits an
/// operation keeps its own signal and those that it waits for until that operation has finished.
#[derive(Debug)]
pub struct Signal {
    raw: hsa_signal_t,
    pool: Arc<SignalPool>,
}

impl Signal {
    pub fn raw(&self) -> hsa_signal_t {
        self.raw
    }

    #[inline]
    pub fn is_finished(&self) -> bool {
        // SAFETY: the signal is live.
        unsafe { (self.pool.api.hsa_signal_load_scacquire)(self.raw) == 0 }
    }

    /// Ends the waits for an operation that the hardware never got.
    pub fn finish_on_host(&self) {
        // SAFETY: the signal is live.
        unsafe { (self.pool.api.hsa_signal_store_screlease)(self.raw, 0) };
    }

    /// Sleeps until the operation has finished or its GPU is lost.
    pub fn wait(&self) -> Result<()> {
        let pool = &self.pool;
        loop {
            pool.health.check()?;
            // SAFETY: the signal is live.
            let value = unsafe {
                let wait = pool.api.hsa_signal_wait_scacquire;
                wait(
                    self.raw,
                    HSA_SIGNAL_CONDITION_EQ,
                    0,
                    pool.sleep_ticks,
                    HSA_WAIT_STATE_BLOCKED,
                )
            };
            if value == 0 {
                return pool.health.check();
            }
        }
    }
}

impl Drop for Signal {
    fn drop(&mut self) {
        if !self.pool.health.is_lost() {
            self.pool.free.lock().push(self.raw);
        }
    }
}
