//! The engine's own threads. They start on demand, and use no processor time while idle.

mod cores;
mod exit;
mod senders;
mod thread_pool;

pub use cores::remember_cores;
pub(crate) use cores::use_remembered_cores;
pub use exit::wait_briefly;
pub(crate) use exit::wait_for_threads_at_exit;
pub(crate) use senders::{Senders, Sending};
pub(crate) use thread_pool::{ThreadPool, log_panic};

use crate::process::Context;
use std::sync::Arc;

/// The threads of one runtime.
pub(crate) struct Background {
    /// These run host callbacks and wait for devices. A callback may wait for a later one, so the
    /// pool must be able to grow without a fixed limit.
    pub(crate) queue_work: Arc<ThreadPool>,
    /// These free and unload things, and run users' destructors.
    pub(crate) cleanup: Arc<ThreadPool>,
    pub(crate) senders: Arc<Senders>,
}

impl Background {
    pub(crate) fn new() -> Self {
        Self {
            queue_work: ThreadPool::new("offload-callback", Context::Engine, 32, true),
            cleanup: ThreadPool::new("offload-cleanup", Context::Caller, 8, false),
            senders: Senders::new(),
        }
    }

    /// Waits a short while for all of the threads to end.
    pub(crate) fn wait_for_threads(&self) {
        self.senders.dismiss();
        // A job of either pool can start one of the other, so both must be idle at one moment.
        let pools = [&self.queue_work, &self.cleanup, &self.queue_work];
        wait_briefly(|| !self.senders.has_threads() && !pools.iter().any(|it| it.has_threads()));
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.senders.dismiss();
    }
}
