use super::timeline::{Marker, Point};
use crate::{Result, error};
use parking_lot::Mutex;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

/// A point in a queue.
#[derive(Clone)]
pub struct Event {
    pub(super) point: Point,
    pub(super) timed: Option<Arc<Marker>>,
}

impl Event {
    /// Whether the work before it has finished.
    pub fn is_finished(&self) -> Result<bool> {
        self.point.timeline.poll(self.point.number)
    }

    /// Waits for the work before it.
    pub fn wait(&self) -> Result<()> {
        self.point.timeline.finish(self.point.number)
    }

    /// Waits for both events, and returns the device's time from `start` to this one.
    pub fn elapsed_since(&self, start: &Self) -> Result<Duration> {
        let (Some(first), Some(last)) = (&start.timed, &self.timed) else {
            return Err(error!(
                InvalidArgument,
                "an event has no time; record both with `record_timed`"
            ));
        };
        let (ours, theirs) = (&self.point.timeline.driver, &start.point.timeline.driver);
        if !Arc::ptr_eq(ours, theirs) {
            return Err(error!(
                InvalidArgument,
                "the events are of {} and {}, whose clocks differ; record both on one device",
                theirs.label,
                ours.label
            ));
        }
        start.wait()?;
        self.wait()?;
        // SAFETY: both are finished, timed events of this device.
        ours.call(|backend| unsafe { backend.elapsed(first.event, last.event) })
    }

    /// A future that ends as [`wait`](Self::wait) would.
    pub fn completion(&self) -> Completion {
        Completion {
            event: self.clone(),
            watch: None,
        }
    }
}

/// Ends when the work before an event has finished. It works on any executor.
#[must_use = "a future does nothing unless it is awaited"]
pub struct Completion {
    event: Event,
    watch: Option<Arc<Mutex<Watch>>>,
}

enum Watch {
    Waiting(Waker),
    Ended(Result<()>),
}

impl Future for Completion {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        if let Some(watch) = &self.watch {
            match &mut *watch.lock() {
                Watch::Ended(outcome) => outcome.clone()?,
                Watch::Waiting(waker) => {
                    waker.clone_from(context.waker());
                    return Poll::Pending;
                }
            }
        } else if !self.event.is_finished()? {
            let watch = Arc::new(Mutex::new(Watch::Waiting(context.waker().clone())));
            self.watch = Some(Arc::clone(&watch));
            self.event.point.clone().then(move |outcome| {
                let before = std::mem::replace(&mut *watch.lock(), Watch::Ended(outcome));
                if let Watch::Waiting(waker) = before {
                    waker.wake();
                }
            });
            return Poll::Pending;
        }
        Poll::Ready(self.event.wait())
    }
}
