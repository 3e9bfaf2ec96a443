use crate::Result;
use offload_engine::{self as engine, Completion};
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

/// A point in a [`Queue`](crate::Queue), which the host, other queues and `async` code can wait for.
///
/// ```
/// # async fn example() -> offload::Result<()> {
/// # let queue = offload::Device::select("cpu")?.queue()?;
/// let start = queue.record_timed()?;
/// let buffer = queue.zeros::<f32>(1 << 20)?;
/// let end = queue.record_timed()?;
/// (&end).await?;
/// println!("the fill took {:?}", end.elapsed_since(&start)?);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Event(pub(crate) engine::Event);

impl Event {
    /// Whether the work before it has finished. It never blocks.
    pub fn is_finished(&self) -> Result<bool> {
        self.0.is_finished()
    }

    /// Waits for the work before it.
    pub fn wait(&self) -> Result<()> {
        self.0.wait()
    }

    /// Waits for both events, and returns the device's time from `start` to this one.
    /// Both come from [`record_timed`](crate::Queue::record_timed), on one device.
    pub fn elapsed_since(&self, start: &Self) -> Result<Duration> {
        self.0.elapsed_since(&start.0)
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event").finish_non_exhaustive()
    }
}

impl IntoFuture for &Event {
    type Output = Result<()>;
    type IntoFuture = Pending<()>;

    fn into_future(self) -> Pending<()> {
        Pending::new(self.clone(), ())
    }
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = Pending<()>;

    fn into_future(self) -> Pending<()> {
        Pending::new(self, ())
    }
}

/// A value that is ready once queued work has finished. Await it on any executor, or
/// [`wait`](Self::wait) for it. The work goes on if this is dropped or leaked.
#[must_use = "await it, or call `wait`"]
pub struct Pending<T> {
    event: Event,
    completion: Completion,
    value: Option<T>,
}

impl<T> Pending<T> {
    pub(crate) fn new(event: Event, value: T) -> Self {
        Self {
            completion: event.0.completion(),
            event,
            value: Some(value),
        }
    }

    /// Blocks until the work has finished.
    pub fn wait(mut self) -> Result<T> {
        self.event.wait()?;
        self.take()
    }

    fn take(&mut self) -> Result<T> {
        self.value.take().ok_or_else(|| {
            plugin_core::error!(InvalidArgument, "this future has already given its value")
        })
    }
}

/// The value is never pinned.
impl<T> Unpin for Pending<T> {}

impl<T> Future for Pending<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        ready!(Pin::new(&mut self.completion).poll(context))?;
        Poll::Ready(self.take())
    }
}

impl<T> fmt::Debug for Pending<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pending").finish_non_exhaustive()
    }
}
