use offload_support::Backoff;
use offload_support::sync::{Condvar, Mutex, MutexGuard};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

/// Waking a thread costs about this much, so looking for more work this long at most doubles the cost.
const SPIN: Duration = Duration::from_micros(50);

/// How often to try the lock before sleeping on it.
const LOCK_SPINS: usize = 500;

/// Threads that help a caller with one job. They start on demand, sleep when idle, and have
/// ended once this value has been dropped.
///
/// The caller always works too, and never waits for a helper that has not begun. So a job ends even
/// if every helper is busy or blocked elsewhere, and a small job pays for no wake-up.
pub struct Workers {
    shared: Arc<Shared>,
    name: &'static str,
    most: usize,
    /// How long a helper looks for the next job before it sleeps.
    awake: Duration,
    /// What each helper does first.
    prepare: fn(),
    /// The process that made this value. A forked child has none of its threads.
    process: u32,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    /// Counts offers, so that a spinning helper sees a new one without the lock.
    offers_made: AtomicUsize,
    offered: Condvar,
    finished: Condvar,
}

#[derive(Default)]
struct State {
    offers: Vec<Offer>,
    threads: Vec<JoinHandle<()>>,
    /// The helpers that are awake and look for an offer.
    looking: usize,
    closed: bool,
}

impl State {
    /// How many sleeping helpers the offers could use.
    fn helpers_to_wake(&self) -> usize {
        let wanted: usize = self.offers.iter().map(|offer| offer.wanted).sum();
        wanted.saturating_sub(self.looking)
    }
}

/// A job that `wanted` more helpers may join.
struct Offer {
    id: usize,
    job: &'static Job<'static>,
    wanted: usize,
}

struct Job<'a> {
    work: &'a (dyn Fn() + Sync),
    /// The number of helpers that are inside `work`.
    helping: AtomicUsize,
}

impl Workers {
    /// Up to `most` helpers, whose threads are called `name`.
    pub fn new(name: &'static str, most: usize) -> Self {
        Self {
            shared: Arc::default(),
            name,
            most,
            awake: SPIN,
            prepare: || {},
            process: std::process::id(),
        }
    }

    /// Lets the helpers look for the next job this long before they sleep, for jobs that come in a row.
    #[must_use]
    pub fn staying_awake(mut self, time: Duration) -> Self {
        self.awake = time;
        self
    }

    /// Has each helper call `prepare` when it starts.
    #[must_use]
    pub fn starting_with(mut self, prepare: fn()) -> Self {
        self.prepare = prepare;
        self
    }

    /// Calls `work` here and on up to `helpers` other threads, and returns when every call has.
    /// `work` takes pieces from a shared counter until none is left, and catches its own panics.
    pub fn run(&self, helpers: usize, work: &(dyn Fn() + Sync)) {
        self.run_beside(helpers, work, work);
    }

    /// Like [`run`](Self::run), but this thread calls `own`, which must see the job done even if no helper comes.
    pub fn run_beside<T>(
        &self,
        helpers: usize,
        work: &(dyn Fn() + Sync),
        own: impl FnOnce() -> T,
    ) -> T {
        let wanted = helpers.min(self.most);
        if wanted == 0 {
            return own();
        }
        let helping = AtomicUsize::new(0);
        let job = Job { work, helping };
        // SAFETY: only the lifetime changes. `Withdraw` removes the offer and waits for every helper
        // that took it before `job` goes out of scope, also on a panic.
        let job = unsafe { std::mem::transmute::<&Job<'_>, &'static Job<'static>>(&job) };
        let _withdraw = Withdraw(&self.shared, job);
        let mut state = self.shared.lock();
        let id = self.shared.offers_made.fetch_add(1, Ordering::Relaxed);
        state.offers.push(Offer { id, job, wanted });
        while state.threads.len() < wanted
            && let Some(thread) = self.start_thread()
        {
            state.threads.push(thread);
        }
        let to_wake = state.helpers_to_wake();
        drop(state);
        // Each helper wakes the next ones, so that the caller pays for at most one system call.
        if to_wake > 0 {
            self.shared.offered.notify_one();
        }
        own()
    }

    fn start_thread(&self) -> Option<JoinHandle<()>> {
        let (shared, awake, prepare) = (Arc::clone(&self.shared), self.awake, self.prepare);
        let builder = thread::Builder::new().name(self.name.into());
        let help = move || {
            prepare();
            shared.help(awake);
        };
        builder.spawn(help).ok()
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        if std::process::id() != self.process {
            // The parent's threads cannot be joined here, and one of them may have held the lock.
            return std::mem::forget(Arc::clone(&self.shared));
        }
        let mut state = self.shared.state.lock();
        state.closed = true;
        let threads = std::mem::take(&mut state.threads);
        drop(state);
        self.shared.offered.notify_all();
        for thread in threads {
            _ = thread.join();
        }
    }
}

impl Shared {
    /// Takes the lock, and spins for it first. It is held only for moments, and a thread that slept
    /// on it would miss a short job.
    fn lock(&self) -> MutexGuard<'_, State> {
        for _ in 0..LOCK_SPINS {
            if let Some(state) = self.state.try_lock() {
                return state;
            }
            std::hint::spin_loop();
        }
        self.state.lock()
    }

    fn help(&self, awake: Duration) {
        let mut state = self.lock();
        while !state.closed {
            let Some(offer) = state.offers.iter_mut().find(|offer| offer.wanted > 0) else {
                state = self.await_offer(state, awake);
                continue;
            };
            offer.wanted -= 1;
            let (id, job) = (offer.id, offer.job);
            job.helping.fetch_add(1, Ordering::Relaxed);
            drop(state);
            _ = panic::catch_unwind(AssertUnwindSafe(job.work));
            let is_last = job.helping.fetch_sub(1, Ordering::Release) == 1;
            state = self.lock();
            // The work is used up, so no one else need take it.
            state
                .offers
                .iter_mut()
                .filter(|offer| offer.id == id)
                .for_each(|offer| offer.wanted = 0);
            if is_last {
                self.finished.notify_all();
            }
        }
    }

    /// Waits until another offer has been made, or the workers are closed.
    fn await_offer<'a>(
        &'a self,
        mut state: MutexGuard<'a, State>,
        awake: Duration,
    ) -> MutexGuard<'a, State> {
        let seen = self.offers_made.load(Ordering::Relaxed);
        let is_new = || self.offers_made.load(Ordering::Relaxed) != seen;
        state.looking += 1;
        drop(state);
        spin_until(is_new, awake);
        let mut state = self.lock();
        state.looking -= 1;
        if is_new() || state.closed {
            return state;
        }
        let state = self
            .offered
            .wait_while(state, |state| !is_new() && !state.closed);
        // Waking other helpers is slow. This thread does it before it joins the job, because from
        // then on the caller has to wait for it.
        let to_wake = state.helpers_to_wake();
        drop(state);
        for _ in 1..to_wake.min(3) {
            self.offered.notify_one();
        }
        self.lock()
    }
}

fn spin_until(done: impl Fn() -> bool, most: Duration) {
    Backoff::new(Duration::ZERO, most).poll_awake(done);
}

/// Takes back a job's offer when it is dropped, and waits for the helpers that have joined the job.
struct Withdraw<'a>(&'a Shared, &'static Job<'static>);

impl Drop for Withdraw<'_> {
    fn drop(&mut self) {
        let Self(shared, job) = *self;
        let is_done = || job.helping.load(Ordering::Acquire) == 0;
        shared
            .lock()
            .offers
            .retain(|offer| !std::ptr::eq(offer.job, job));
        if !is_done() {
            spin_until(is_done, SPIN);
            drop(shared.finished.wait_while(shared.lock(), |_| !is_done()));
        }
    }
}

#[cfg(test)]
mod tests;
