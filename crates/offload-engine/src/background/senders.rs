//! The few threads that send batches of launches.
//!
//! A sender serves one queue at a time, because a driver can block it for as long as that queue's
//! kernels run. A queue that finds no free sender does not batch. An idle sender sleeps and does not
//! end, since starting a thread would cost a short burst of launches all that it gains.

use super::cores::Cores;
use super::exit::CountedThread;
use super::log_panic;
use crate::process::Context;
use crate::sync::{AtomicBool, AtomicUsize, BriefLock, Condvar, thread};
use plugin_core::support::available_cores;
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// More threads than this would only contend for the driver's locks.
const MOST_SENDERS: usize = 4;

/// A queue, as its sender sees it.
pub(crate) trait Sending: Send + Sync {
    /// Sends launches for as long as they keep coming.
    fn keep_sending(self: Arc<Self>);
}

/// A queue that is being served. An exiting process waits for it.
type Job = (Arc<dyn Sending>, CountedThread);

pub(crate) struct Senders {
    state: BriefLock<State>,
    /// How many more queues can get a sender. It changes under the lock, as the next field does.
    free: AtomicUsize,
    /// There are jobs, or the threads are dismissed.
    is_called: AtomicBool,
    called: Condvar,
    /// A new thread inherits the cores of its maker, which may be bound to one. A sender takes these instead.
    cores: Cores,
}

#[derive(Default)]
struct State {
    /// The queues that a thread has yet to take on.
    jobs: SmallVec<[Job; MOST_SENDERS]>,
    threads: usize,
    /// The threads that will look for a job before they do anything else, less one for each job.
    spare_threads: usize,
    is_dismissed: bool,
}

impl Senders {
    pub(super) fn new() -> Arc<Self> {
        let cores = Cores::of_this_thread();
        let usable = available_cores().min(cores.count());
        Arc::new(Self {
            state: BriefLock::default(),
            // Each sender and the thread that it serves need a core, so one core allows none.
            free: AtomicUsize::new(MOST_SENDERS.min(usable / 2)),
            is_called: AtomicBool::new(false),
            called: Condvar::new(),
            cores,
        })
    }

    /// Whether [`start`](Self::start) is likely to succeed.
    #[inline]
    pub(crate) fn has_free(&self) -> bool {
        self.free.load(Ordering::Relaxed) > 0
    }

    /// Gives `queue` a sender, and says whether there was one.
    pub(crate) fn start(self: &Arc<Self>, queue: Arc<dyn Sending>) -> bool {
        let job = (queue, CountedThread::new());
        let mut state = self.state.lock();
        if !self.has_free() {
            return false;
        }
        self.free.fetch_sub(1, Ordering::Relaxed);
        state.is_dismissed = false;
        if state.spare_threads > 0 {
            state.spare_threads -= 1;
            state.jobs.push(job);
            self.call(state);
            return true;
        }
        state.threads += 1;
        drop(state);
        let senders = Arc::clone(self);
        let builder = thread::Builder::new().name("offload-send".into());
        let started = builder.spawn(move || Context::Engine.enter(|| senders.work(job)));
        if let Err(cause) = &started {
            // Its place stays taken, so that later launches do not each try again.
            tracing::warn!(%cause, "cannot start a thread");
            self.state.lock().threads -= 1;
        }
        started.is_ok()
    }

    /// Lets the threads end once they are idle. A later job starts new ones.
    pub(super) fn dismiss(&self) {
        let mut state = self.state.lock();
        state.is_dismissed = true;
        self.call(state);
    }

    pub(super) fn has_threads(&self) -> bool {
        self.state.lock().threads > 0
    }

    /// Wakes the idle threads, after a change that was made with the guard `state`.
    fn call<Guard>(&self, state: Guard) {
        self.is_called.store(true, Ordering::Relaxed);
        drop(state);
        self.called.notify();
    }

    fn work(&self, first: Job) {
        self.cores.give_to_this_thread();
        let mut job = Some(first);
        while let Some((queue, counted)) = job {
            log_panic("a back end", || queue.keep_sending());
            drop(counted);
            job = self.next_job();
        }
    }

    /// Sleeps until there is a job. It returns `None` if the thread is to end instead.
    fn next_job(&self) -> Option<Job> {
        let mut state = self.state.lock();
        state.spare_threads += 1;
        self.free.fetch_add(1, Ordering::Relaxed);
        loop {
            if let Some(job) = state.jobs.pop() {
                return Some(job);
            }
            if state.is_dismissed {
                state.spare_threads -= 1;
                state.threads -= 1;
                return None;
            }
            self.is_called.store(false, Ordering::Relaxed);
            drop(state);
            (self.called).wait_until(|| self.is_called.load(Ordering::Relaxed));
            state = self.state.lock();
        }
    }
}
