use crate::Error;
use offload_support::sync::Mutex;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// Where queued work reports a failure that leaves the device usable, such as a panic in a Rust kernel.
/// The failure reaches whoever waits for that work or reads its output.
///
/// A default one keeps its first failure for [`take`](Self::take), which suits a plugin's own tests.
#[derive(Clone, Default)]
pub struct FaultSink(Arc<Shared>);

/// The place of one operation in its queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position(u64);

type Listener = Box<dyn Fn(Option<u64>, Error) + Send + Sync>;

/// Every operation writes `position`. The alignment keeps that out of other threads' cache lines.
#[derive(Default)]
#[repr(align(128))]
struct Shared {
    position: AtomicU64,
    first: Mutex<Option<Error>>,
    listener: Option<Listener>,
}

impl FaultSink {
    /// Reports a failure of some operation that has not finished. Call it before that operation
    /// counts as finished. Earlier work that no one has waited for is suspected too, which
    /// [`report_at`](Self::report_at) avoids.
    pub fn report(&self, error: Error) {
        self.deliver(None, error);
    }

    /// Reports a failure of the operation at `position`, before that counts as finished.
    pub fn report_at(&self, position: Position, error: Error) {
        self.deliver(Some(position.0), error);
    }

    /// The position of the operation that is being added. Ask within the method that adds it.
    #[inline]
    pub fn position(&self) -> Position {
        Position(self.0.position.load(Ordering::Relaxed))
    }

    /// Removes and returns the first failure that was reported.
    pub fn take(&self) -> Result<(), Error> {
        self.0.first.lock().take().map_or(Ok(()), Err)
    }

    fn deliver(&self, position: Option<u64>, error: Error) {
        match &self.0.listener {
            Some(listener) => listener(position, error),
            None => _ = self.0.first.lock().get_or_insert(error),
        }
    }

    /// The engine's sink, which hands each failure to `listener` with its operation's number.
    #[doc(hidden)]
    pub fn with_listener(listener: impl Fn(Option<u64>, Error) + Send + Sync + 'static) -> Self {
        Self(Arc::new(Shared {
            listener: Some(Box::new(listener)),
            ..Shared::default()
        }))
    }

    /// Notes the number of the operation that the engine is about to add.
    #[doc(hidden)]
    #[inline]
    pub fn set_position(&self, number: u64) {
        self.0.position.store(number, Ordering::Relaxed);
    }
}

impl fmt::Debug for FaultSink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FaultSink").finish_non_exhaustive()
    }
}
