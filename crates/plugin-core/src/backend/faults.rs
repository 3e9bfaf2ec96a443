use crate::Error;
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Where queued work reports a failure that leaves the device usable, such as a panic in a Rust kernel.
/// The next wait on the queue returns the first such failure.
#[derive(Clone, Debug, Default)]
pub struct FaultSink(Arc<Slot>);

#[derive(Debug, Default)]
struct Slot {
    filled: AtomicBool,
    error: Mutex<Option<Error>>,
}

impl FaultSink {
    /// Records `error`. Call it before the failed operation counts as finished.
    pub fn report(&self, error: Error) {
        self.0.error.lock().get_or_insert(error);
        self.0.filled.store(true, Ordering::Release);
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        !self.0.filled.load(Ordering::Acquire)
    }

    /// Removes and returns the recorded failure.
    #[inline]
    pub fn take(&self) -> Result<(), Error> {
        if self.is_empty() {
            return Ok(());
        }
        self.0.filled.store(false, Ordering::Release);
        self.0.error.lock().take().map_or(Ok(()), Err)
    }
}
