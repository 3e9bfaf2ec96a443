//! What the calling thread is doing, which decides what it may do with a device.

use super::PerProcess;
use offload_support::sync::Mutex;
use plugin_core::{Error, error};
#[cfg(test)]
use shuttle::thread_local;
use std::cell::Cell;
use std::time::{Duration, Instant};

thread_local! {
    static CONTEXT: Cell<Context> = const { Cell::new(Context::Caller) };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Context {
    /// The application's own code, or a thread for clean-up. It may do anything.
    Caller,
    /// A thread of the engine on which queues depend. It calls drivers, but leaves clean-up to
    /// other threads, since a user's destructor may block.
    Engine,
    /// A host callback on a thread of the engine. It may only ask whether work has finished.
    Callback,
    /// A Rust kernel, or a host callback on a thread of a driver. It may not call a driver at all.
    DriverThread,
}

impl Context {
    #[inline]
    pub(crate) fn current() -> Self {
        CONTEXT.with(Cell::get)
    }

    #[inline]
    pub(crate) fn is_callback(self) -> bool {
        matches!(self, Self::Callback | Self::DriverThread)
    }

    /// Calls `work` in this context.
    pub(crate) fn enter<T>(self, work: impl FnOnce() -> T) -> T {
        struct Restore(Context);
        impl Drop for Restore {
            fn drop(&mut self) {
                CONTEXT.with(|context| context.set(self.0));
            }
        }
        let _restore = Restore(CONTEXT.with(|context| context.replace(self)));
        work()
    }
}

#[cold]
pub(crate) fn callback_error(device: &str) -> Error {
    error!(
        WrongContext,
        "cannot use {device} inside a host callback or a Rust kernel; send the work to another thread"
    )
}

/// When each host callback that is running now began, earliest first.
fn callback_starts() -> &'static Mutex<Vec<Instant>> {
    static STARTS: PerProcess<Mutex<Vec<Instant>>> = PerProcess::new();
    STARTS.get_or_init(Mutex::default)
}

/// Counts a host callback as running until this is dropped.
pub(crate) struct RunningCallback(Instant);

impl RunningCallback {
    pub(crate) fn begin() -> Self {
        Self(*callback_starts().lock().push_mut(Instant::now()))
    }
}

impl Drop for RunningCallback {
    fn drop(&mut self) {
        let mut starts = callback_starts().lock();
        if let Some(place) = starts.iter().rposition(|start| *start == self.0) {
            starts.remove(place);
        }
    }
}

/// How long the oldest running host callback of the process has run. One that has run for long may
/// be waiting for the very thread that asks.
pub(crate) fn longest_callback() -> Duration {
    let starts = callback_starts().lock();
    starts.first().map_or(Duration::ZERO, Instant::elapsed)
}
