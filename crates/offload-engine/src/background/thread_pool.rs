//! Threads that start on demand, and end when there is nothing to do.

use super::exit::CountedThread;
use crate::process::Context;
use crate::sync::{AtomicUsize, Backoff, BriefLock, thread};
use plugin_core::support::catch_panic;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

/// An idle thread looks for another job for this long, which is a few times what starting one costs.
const IDLE_TIME: Duration = Duration::from_micros(200);
/// A pool that may grow adds one thread after no job has begun for this long.
const GROWTH_DELAY: Duration = Duration::from_millis(5);

type Job = Box<dyn FnOnce() + Send>;

/// Runs a user's code where no one could be told of its panic, and logs the panic instead.
pub(crate) fn log_panic(what: &str, run: impl FnOnce()) {
    if let Err(error) = catch_panic(what, run) {
        tracing::warn!(%error, "clean-up failed");
    }
}

pub(crate) struct ThreadPool {
    name: &'static str,
    context: Context,
    /// Up to this many threads start at once.
    usual_threads: usize,
    may_grow: bool,
    state: BriefLock<State>,
    /// The number of waiting jobs, which an idle thread reads without the lock.
    waiting: AtomicUsize,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    jobs_begun: u64,
    threads: usize,
    /// Those of the threads that will look for a job before they do anything else.
    idle_threads: usize,
    /// One of the threads is waiting to see whether the pool must grow.
    is_growing: bool,
}

impl ThreadPool {
    pub(super) fn new(
        name: &'static str,
        context: Context,
        usual_threads: usize,
        may_grow: bool,
    ) -> Arc<Self> {
        Arc::new(Self {
            name,
            context,
            usual_threads,
            may_grow,
            state: BriefLock::default(),
            waiting: AtomicUsize::new(0),
        })
    }

    pub(super) fn has_threads(&self) -> bool {
        self.state.lock().threads > 0
    }

    /// Runs `job` on one of the threads.
    pub(crate) fn run(self: &Arc<Self>, job: impl FnOnce() + Send + 'static) {
        let job: Job = Box::new(job);
        let mut state = self.state.lock();
        state.jobs.push_back(job);
        self.waiting.store(state.jobs.len(), Ordering::Relaxed);
        drop(state);
        self.add_thread_if_needed();
    }

    fn add_thread_if_needed(self: &Arc<Self>) {
        let mut state = self.state.lock();
        let is_extra = state.threads >= self.usual_threads;
        if state.jobs.len() <= state.idle_threads
            || is_extra && (!self.may_grow || state.is_growing)
        {
            return;
        }
        state.threads += 1;
        state.is_growing |= is_extra;
        state.idle_threads += usize::from(!is_extra);
        drop(state);

        let pool = Arc::clone(self);
        let counted = CountedThread::new();
        let builder = thread::Builder::new().name(self.name.into());
        let started = builder.spawn(move || {
            let _counted = counted;
            if !is_extra || pool.wait_for_stall() {
                pool.context.enter(|| pool.run_jobs());
            }
        });
        if let Err(cause) = started {
            // The job waits for a thread that is busy now, or for the next attempt to start one.
            tracing::warn!(%cause, "cannot start a thread");
            let mut state = self.state.lock();
            state.threads -= 1;
            state.is_growing &= !is_extra;
            state.idle_threads -= usize::from(!is_extra);
        }
    }

    /// Waits until the other threads have taken every job, or are all stuck. Returns `true` in the
    /// second case, in which this thread has joined them.
    fn wait_for_stall(self: &Arc<Self>) -> bool {
        let mut begun = self.state.lock().jobs_begun;
        loop {
            thread::sleep(GROWTH_DELAY);
            let mut state = self.state.lock();
            if state.jobs.is_empty() {
                state.is_growing = false;
                state.threads -= 1;
                return false;
            }
            if std::mem::replace(&mut begun, state.jobs_begun) == state.jobs_begun {
                state.is_growing = false;
                state.idle_threads += 1;
                drop(state);
                self.add_thread_if_needed();
                return true;
            }
        }
    }

    fn run_jobs(&self) {
        loop {
            let has_job = || self.waiting.load(Ordering::Relaxed) > 0;
            let saw_job = Backoff::new(Duration::ZERO, IDLE_TIME).poll_awake(has_job);
            let mut state = self.state.lock();
            let Some(job) = state.jobs.pop_front() else {
                if saw_job {
                    continue;
                }
                state.idle_threads -= 1;
                state.threads -= 1;
                return;
            };
            state.idle_threads -= 1;
            state.jobs_begun += 1;
            self.waiting.store(state.jobs.len(), Ordering::Relaxed);
            drop(state);
            log_panic("a destructor", job);
            self.state.lock().idle_threads += 1;
        }
    }
}
