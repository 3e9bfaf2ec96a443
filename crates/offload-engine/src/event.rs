//! Points in a queue, and their futures.

use crate::device::Device;
use crate::sync::BriefLock;
use crate::timeline::{Marker, Point};
use plugin_core::{Result, error};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

/// A point in a queue.
#[derive(Clone)]
pub struct Event {
    pub(crate) point: Point,
    pub(crate) timed: Option<Arc<Marker>>,
}

impl Event {
    /// Whether the work before it has finished. A failure of that work is left for a wait to report.
    pub fn is_finished(&self) -> Result<bool> {
        self.point.timeline.poll(self.point.number)
    }

    /// Waits for the work before it, and reports its failure.
    #[inline]
    pub fn wait(&self) -> Result<()> {
        let Point { timeline, number } = &self.point;
        timeline.wait(*number)?;
        timeline.take_failure(*number)
    }

    /// Waits for both events, and returns the device's time from `start` to this one.
    pub fn elapsed_since(&self, start: &Self) -> Result<Duration> {
        let (Some(first), Some(last)) = (&start.timed, &self.timed) else {
            return Err(error!(
                InvalidArgument,
                "an event has no time; record both with `record_timed`"
            ));
        };
        let (ours, theirs) = (&self.point.timeline.device, &start.point.timeline.device);
        if !Arc::ptr_eq(ours, theirs) {
            return Err(error!(
                InvalidArgument,
                "the events are of {} and {}, whose clocks differ; record both on one device",
                theirs.driver.label,
                ours.driver.label
            ));
        }
        ours.driver.check()?;
        start.wait()?;
        self.wait()?;
        ours.call(|_| last.elapsed_since(first))
    }

    /// A future that ends as [`wait`](Self::wait) would.
    pub fn completion(&self) -> Completion {
        Completion {
            event: self.clone(),
            progress: None,
        }
    }
}

impl Device {
    /// The end of each of its queues that may still have work, dropped ones too.
    pub fn unfinished(&self) -> Result<Vec<Event>> {
        if !self.has_started() {
            return Ok(Vec::new());
        }
        let points = self.start()?.queues.unfinished();
        Ok(points.map(|point| Event { point, timed: None }).collect())
    }

    /// Like [`synchronize`](Self::synchronize), for `ends` from [`unfinished`](Self::unfinished). A
    /// shared stream never counts as finished, so asking anew would wait for it a second time.
    pub fn synchronize_to(&self, ends: &[Event]) -> Result<()> {
        if !self.has_started() {
            return Ok(());
        }
        (self.start()?.queues).synchronize_to(ends.iter().map(|end| end.point.clone()))
    }
}

/// Ends when the work before an event has finished. It works on any executor.
#[must_use = "a future does nothing unless it is awaited"]
pub struct Completion {
    event: Event,
    /// It is shared with a watcher once the future has had to wait.
    progress: Option<Arc<BriefLock<Progress>>>,
}

enum Progress {
    Waiting(Waker),
    Ended(Result<()>),
}

impl Future for Completion {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        self.event.point.timeline.driver().check_process()?;
        // Cloning and dropping a waker run the executor's code, so neither happens under the lock.
        if let Some(progress) = &self.progress {
            let mut waker = context.waker().clone();
            match &mut *progress.lock() {
                Progress::Ended(outcome) => outcome.clone()?,
                Progress::Waiting(known) => {
                    std::mem::swap(known, &mut waker);
                    return Poll::Pending;
                }
            }
        } else if !self.event.is_finished()? {
            let progress = Arc::new(BriefLock::new(Progress::Waiting(context.waker().clone())));
            self.progress = Some(Arc::clone(&progress));
            self.event.point.clone().then(move |outcome| {
                let before = std::mem::replace(&mut *progress.lock(), Progress::Ended(outcome));
                if let Progress::Waiting(waker) = before {
                    waker.wake();
                }
            });
            return Poll::Pending;
        }
        Poll::Ready(self.event.wait())
    }
}
