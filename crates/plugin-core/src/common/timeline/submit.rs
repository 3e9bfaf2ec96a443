//! Adding one operation, behind whatever other queues still do with its memory.

use super::{Access, Held, Marker, Point, Points, Timeline};
use crate::backend::{self, Callback, CopyKind, QueueHandle};
use crate::common::process;
use crate::{Result, support};
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// What an operation is, for the profile.
#[derive(Clone, Copy)]
pub(crate) enum Work<'a> {
    Launch(&'a str),
    Copy(CopyKind, usize),
    Fill(usize),
    Graph,
    /// It takes no time on the device.
    Order,
}

/// For an operation that holds nothing.
const NOTHING: Option<&Arc<Marker>> = None;

/// A driver drops a callback that lies behind a fault, on a thread that may not call it.
struct Unrun(Option<Callback>);

impl Unrun {
    fn run(&mut self) {
        if let Some(callback) = self.0.take() {
            callback();
        }
    }
}

impl Drop for Unrun {
    fn drop(&mut self) {
        process::as_callback(|| self.0 = None);
    }
}

impl Timeline {
    /// Orders `accesses`, lets `add` give the back end one operation, and returns its number.
    #[inline]
    pub(crate) fn submit<'a>(
        self: &Arc<Self>,
        work: Work<'_>,
        accesses: impl Iterator<Item = Access<'a>> + Clone,
        add: impl FnOnce(&dyn backend::Device, QueueHandle) -> Result<()>,
    ) -> Result<u64> {
        self.submit_holding(NOTHING, work, accesses, add)
    }

    /// Like [`submit`](Self::submit), and keeps `held` alive until the operation has finished.
    #[inline]
    pub(crate) fn submit_holding<'a, T: Held + 'static>(
        self: &Arc<Self>,
        held: Option<&Arc<T>>,
        work: Work<'_>,
        accesses: impl Iterator<Item = Access<'a>> + Clone,
        add: impl FnOnce(&dyn backend::Device, QueueHandle) -> Result<()>,
    ) -> Result<u64> {
        self.driver.check()?;
        if accesses.clone().any(|access| access.may_conflict(self)) {
            self.follow_conflicts(accesses.clone())?;
        }

        let submission = self.submission.lock();
        let span = self
            .track
            .as_ref()
            .and_then(|track| track.begin(self, &submission, work));
        let added = self.driver.call(|backend| add(backend, self.handle));
        // A failed operation is counted too: the driver may have queued a part of it.
        let number = self.next_number(&submission);
        if let Some(held) = held {
            self.hold(number, held);
        }
        self.publish(&submission, number);
        accesses.for_each(|access| access.stamp(self, number));
        if let Some(span) = span {
            span.end(self, &submission);
        }
        drop(submission);

        if self.is_crowded.load(Ordering::Relaxed) {
            self.sweep();
        }
        added.map(|()| number)
    }

    #[cold]
    fn follow_conflicts<'a>(
        self: &Arc<Self>,
        accesses: impl Iterator<Item = Access<'a>>,
    ) -> Result<()> {
        let mut points = Points::new();
        accesses.for_each(|access| access.find_conflicts(Some(self), &mut points));
        points.iter().try_for_each(|point| self.follow(point))
    }

    /// Counts `accesses` as an operation that the back end does not see.
    pub(crate) fn order<'a>(
        self: &Arc<Self>,
        accesses: impl Iterator<Item = Access<'a>> + Clone,
    ) -> Result<u64> {
        self.submit(Work::Order, accesses, |_, _| Ok(()))
    }

    /// Makes later work wait for `point`, which may be on any device.
    pub(crate) fn follow(self: &Arc<Self>, point: &Point) -> Result<()> {
        let other: &Timeline = &point.timeline;
        if std::ptr::eq(other, &**self)
            || other.has_completed(point.number)
            || self.ledger.lock().has_waited_for(other.id, point.number)
        {
            return Ok(());
        }
        other.driver.check()?;
        let Some(marker) = other.mark(point.number)? else {
            return Ok(());
        };
        if self.driver.shares_domain(&other.driver) {
            self.submit_holding(
                Some(&marker),
                Work::Order,
                [].into_iter(),
                |backend, queue| {
                    // SAFETY: the event is of this domain, and is held until the wait has finished.
                    unsafe { backend.queue_wait(queue, marker.event) }
                },
            )?;
        } else if self.driver.abilities.independent_callbacks {
            let (point, faults) = (point.timeline.point(marker.number), self.faults.clone());
            self.add_callback(Box::new(move || {
                if let Err(error) = point.timeline.sleep(point.number) {
                    faults.report(error.context("waiting for another device"));
                }
                process::as_callback(|| drop(point));
            }))?;
        } else {
            // A callback that blocked here could hold up the very work that it waits for.
            return other.wait(point.number);
        }
        self.ledger.lock().note_wait(other.id, marker.number);
        Ok(())
    }

    /// Adds the user's host work. Its panic becomes an error on this queue.
    pub(crate) fn call_host(self: &Arc<Self>, callback: Callback) -> Result<()> {
        self.driver.check()?;
        // The callback may block for long. Whoever needs earlier work must not wait behind it.
        self.mark(self.tail())?;
        let faults = self.faults.clone();
        self.add_callback(Box::new(move || {
            let outcome =
                process::as_callback(|| support::catch_panic("a host callback", callback));
            outcome.unwrap_or_else(|panic| faults.report(panic));
        }))
    }

    fn add_callback(self: &Arc<Self>, callback: Callback) -> Result<()> {
        let mut unrun = Unrun(Some(callback));
        let callback: Callback = Box::new(move || unrun.run());
        // SAFETY: `submit` holds the submission lock, and the callback owns what it uses.
        let add =
            |backend: &dyn backend::Device, queue| unsafe { backend.call_host(queue, callback) };
        self.submit(Work::Order, [].into_iter(), add).map(drop)
    }

    /// Records an event whose time can be read.
    pub(crate) fn record_timed(&self) -> Result<Arc<Marker>> {
        self.driver.check()?;
        let marker = self.record(&self.submission.lock(), self.tail(), true)?;
        if self.is_crowded.load(Ordering::Relaxed) {
            self.sweep();
        }
        Ok(marker)
    }
}
