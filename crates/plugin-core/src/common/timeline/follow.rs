//! Running a job once work has finished. One thread for each queue sleeps in the driver while
//! such jobs are waiting, so nothing polls.

use super::{Point, Points, Timeline};
use crate::common::background;
use crate::{Result, error};
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// A driver's failure may pass, and what waits for it would otherwise leak.
const ATTEMPTS: usize = 3;

pub(super) struct Follower {
    number: u64,
    job: Box<dyn FnOnce(Result<()>) + Send>,
}

/// Runs `job` on another thread once all `points` are past. If that cannot be learnt, the job leaks,
/// as it would free what may be in use.
pub(crate) fn after(points: Points, job: impl FnOnce() + Send + 'static) {
    after_boxed(points, Box::new(job));
}

fn after_boxed(mut points: Points, job: Box<dyn FnOnce() + Send>) {
    let Some(point) = points.pop() else {
        return background::defer(job);
    };
    point.clone().then(move |_| {
        if point.is_past() {
            // The job may block, so it does not run on this thread, which also wakes tasks.
            points.retain(|point| !point.is_past());
            after_boxed(points, job);
        } else {
            std::mem::forget((point, points, job));
        }
    });
}

impl Point {
    /// Gives `job` the outcome of waiting for this point. It calls no driver on this thread.
    pub(crate) fn then(self, job: impl FnOnce(Result<()>) + Send + 'static) {
        let Self { timeline, number } = self;
        let job = Box::new(job);
        let mut ledger = timeline.ledger.lock();
        let place = ledger.followers.partition_point(|it| it.number <= number);
        ledger.followers.insert(place, Follower { number, job });
        if std::mem::replace(&mut ledger.is_followed, true) {
            return;
        }
        drop(ledger);
        let served = Arc::clone(&timeline);
        if !background::spawn(move || served.serve_followers()) {
            timeline.ledger.lock().is_followed = false;
            timeline.notify(&Err(error!(
                OutOfMemory,
                "cannot start a thread to wait for the device"
            )));
        }
    }
}

impl Timeline {
    fn serve_followers(&self) {
        while let Some(number) = self.next_awaited() {
            let retry = |outcome: Result<()>, _| outcome.or_else(|_| self.sleep(number));
            let outcome = (1..ATTEMPTS).fold(self.sleep(number), retry);
            self.release_finished();
            self.notify(&outcome);
        }
    }

    /// Going from marker to marker also serves a later follower of an earlier event on time.
    fn next_awaited(&self) -> Option<u64> {
        let mut ledger = self.ledger.lock();
        let awaited = ledger.followers.front().map(|follower| follower.number);
        ledger.is_followed = awaited.is_some();
        let completed = self.progress.completed.load(Ordering::Acquire);
        awaited.map(|awaited| awaited.min(completed + 1))
    }

    /// Runs the followers whose work has finished or, after a failure, all of them.
    fn notify(&self, outcome: &Result<()>) {
        let is_due = |follower: &Follower| outcome.is_err() || self.has_completed(follower.number);
        let mut ledger = self.ledger.lock();
        let count = ledger.followers.iter().take_while(|it| is_due(it)).count();
        let due: Vec<Follower> = ledger.followers.drain(..count).collect();
        drop(ledger);
        for Follower { job, .. } in due {
            background::shield("a waker", || job(outcome.clone()));
        }
    }
}
