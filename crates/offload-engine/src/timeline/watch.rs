//! Running a short job once a point has been reached: waking a task, resuming a backlog, or starting
//! a clean-up.
//!
//! A timeline with such jobs gets a thread that sleeps in the driver. When many timelines have jobs
//! at once, the later ones share one thread that polls them, which bounds the number of threads.

use super::{Point, Timeline};
use crate::background::log_panic;
use crate::sync::{Backoff, BriefLock, thread};
use plugin_core::Result;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

/// The most threads of one device that sleep in its driver for the sake of watchers.
const MOST_SLEEPERS: usize = 8;
/// A thread polls for this long before it sleeps, since waking from a driver's sleep takes longer.
const SPIN: Duration = Duration::from_micros(50);
/// A driver's error may pass, and what waits for the point would otherwise leak.
const ATTEMPTS: usize = 3;
/// How often a thread looks whether another library's capture has ended.
const CAPTURE_PERIOD: Duration = Duration::from_millis(1);

type Job = Box<dyn FnOnce(Result<()>) + Send>;

/// The jobs of one timeline.
#[derive(Default)]
pub(super) struct Watchers {
    /// Each with the number that it waits for, in rising order.
    jobs: VecDeque<(u64, Job)>,
    /// A thread has been asked to serve them.
    is_served: bool,
}

/// The threads that serve the watchers of one device.
#[derive(Default)]
pub(super) struct WatchThreads(BriefLock<Threads>);

#[derive(Default)]
struct Threads {
    sleepers: usize,
    is_polling: bool,
    /// The timelines that the polling thread has yet to take on.
    to_poll: Vec<Arc<Timeline>>,
}

impl Point {
    /// Gives `job` the outcome of waiting for this point, on another thread. The job must not block.
    pub(crate) fn then(self, job: impl FnOnce(Result<()>) + Send + 'static) {
        let Self { timeline, number } = self;
        let job: Job = Box::new(job);
        let mut watchers = timeline.watchers.lock();
        // The serving thread may already be asleep for later work, and that work may need this job.
        if watchers.is_served && timeline.has_completed(number) {
            drop(watchers);
            let pool = Arc::clone(&timeline.driver().background.queue_work);
            return pool.run(move || {
                timeline.release_finished();
                log_panic("a waker", || job(Ok(())));
            });
        }
        let place = watchers
            .jobs
            .partition_point(|(awaited, _)| *awaited <= number);
        watchers.jobs.insert(place, (number, job));
        let is_served = std::mem::replace(&mut watchers.is_served, true);
        drop(watchers);
        if !is_served {
            timeline.find_thread();
        }
    }
}

impl Timeline {
    fn find_thread(self: Arc<Self>) {
        let device = Arc::clone(&self.device);
        let pool = Arc::clone(&device.driver.background.queue_work);
        let mut threads = device.watch_threads.0.lock();
        if threads.sleepers < MOST_SLEEPERS {
            threads.sleepers += 1;
            drop(threads);
            return pool.run(move || self.serve_by_sleeping());
        }
        threads.to_poll.push(self);
        let is_polling = std::mem::replace(&mut threads.is_polling, true);
        drop(threads);
        if !is_polling {
            pool.run(move || device.watch_threads.serve_by_polling());
        }
    }

    fn serve_by_sleeping(self: Arc<Self>) {
        let spin = SPIN.min(self.driver().abilities.spin);
        while let Some(number) = self.next_awaited() {
            let wait = || {
                self.driver().check()?;
                while self.must_wait_for_capture(number) {
                    thread::sleep(CAPTURE_PERIOD);
                }
                self.spin_then_sleep(number, spin, false)
            };
            self.run_due_jobs(&with_attempts(wait));
        }
        self.device.watch_threads.0.lock().sleepers -= 1;
    }

    /// The operation to wait for next, or `None` if no job is left.
    ///
    /// It is the first that has not completed, and not the one that the first job names. A job for
    /// an earlier point may be added during the wait, and must not be kept behind later work.
    fn next_awaited(&self) -> Option<u64> {
        let mut watchers = self.watchers.lock();
        let awaited = watchers.jobs.front().map(|(number, _)| *number);
        watchers.is_served = awaited.is_some();
        awaited.map(|awaited| awaited.min(self.completed.load(Ordering::Acquire) + 1))
    }

    /// Runs the jobs whose points have completed or, after an error, all of them.
    fn run_due_jobs(&self, outcome: &Result<()>) {
        // What finished work kept alive goes first, so that a woken task finds it gone.
        self.release_finished();
        let mut watchers = self.watchers.lock();
        let is_due = |(number, _): &&(u64, Job)| outcome.is_err() || self.has_completed(*number);
        let count = watchers.jobs.iter().take_while(is_due).count();
        let due: Vec<(u64, Job)> = watchers.jobs.drain(..count).collect();
        drop(watchers);
        for (number, job) in due {
            let outcome = if self.has_completed(number) {
                Ok(())
            } else {
                outcome.clone()
            };
            log_panic("a waker", || job(outcome));
        }
    }

    /// Runs the jobs that are due, and says whether any is left.
    fn poll_watchers(self: &Arc<Self>, has_progress: &mut bool) -> bool {
        while let Some(number) = self.next_awaited() {
            if self.must_wait_for_capture(number) {
                return true;
            }
            let outcome = with_attempts(|| self.poll(number));
            if matches!(outcome, Ok(false)) {
                return true;
            }
            *has_progress = true;
            self.run_due_jobs(&outcome.map(drop));
        }
        false
    }
}

impl WatchThreads {
    fn serve_by_polling(&self) {
        let mut timelines: Vec<Arc<Timeline>> = Vec::new();
        let mut backoff = Backoff::new(Duration::ZERO, SPIN);
        loop {
            let mut threads = self.0.lock();
            let mut has_progress = !threads.to_poll.is_empty();
            timelines.append(&mut threads.to_poll);
            if timelines.is_empty() {
                threads.is_polling = false;
                return;
            }
            drop(threads);
            let round = Instant::now();
            timelines.retain(|timeline| timeline.poll_watchers(&mut has_progress));
            if has_progress {
                backoff = Backoff::new(Duration::ZERO, SPIN);
            } else if round.elapsed() > SPIN {
                // Thousands of timelines must not keep a core busy.
                thread::sleep(round.elapsed() * 4);
            }
            backoff.pause();
        }
    }
}

fn with_attempts<T>(attempt: impl Fn() -> Result<T>) -> Result<T> {
    for _ in 1..ATTEMPTS {
        if let Ok(answer) = attempt() {
            return Ok(answer);
        }
    }
    attempt()
}
