use parking_lot::{Condvar, Mutex, MutexGuard};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

/// Waking a thread costs about this much, so looking for more work this long at most doubles the cost.
const SPIN: Duration = Duration::from_micros(50);

/// The cores that this process may use.
pub fn available_cores() -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    *CORES.get_or_init(|| thread::available_parallelism().map_or(1, usize::from))
}

/// Threads that help a caller with one job. They start on demand and sleep when idle.
///
/// The caller always works too, and never waits for a helper that has not begun. So a job ends even
/// if every helper is busy or blocked elsewhere, and a small job pays for no wake-up.
pub struct Workers {
    shared: Arc<Shared>,
    name: &'static str,
    most: usize,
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
    threads: usize,
    closed: bool,
}

struct Offer {
    job: &'static Job<'static>,
    wanted: usize,
}

struct Job<'a> {
    work: &'a (dyn Fn() + Sync),
    helping: AtomicUsize,
}

impl Workers {
    /// Up to `most` helpers, whose threads are called `name`.
    pub fn new(name: &'static str, most: usize) -> Self {
        let shared = Arc::default();
        Self { shared, name, most }
    }

    /// Calls `work` here and on up to `helpers` other threads, and returns when every call has.
    /// `work` takes pieces from a shared counter until none is left, and catches its own panics.
    pub fn run(&self, helpers: usize, work: &(dyn Fn() + Sync)) {
        let wanted = helpers.min(self.most);
        if wanted == 0 {
            return work();
        }
        let helping = AtomicUsize::new(0);
        let job = Job { work, helping };
        // SAFETY: only the lifetime changes. `Withdraw` removes the offer and waits for every helper
        // that took it before `job` goes out of scope, also on a panic.
        let job = unsafe { std::mem::transmute::<&Job<'_>, &'static Job<'static>>(&job) };
        let _withdraw = Withdraw(&self.shared, job);
        let mut state = self.shared.state.lock();
        state.offers.push(Offer { job, wanted });
        self.shared.offers_made.fetch_add(1, Ordering::Relaxed);
        while state.threads < wanted && self.start_thread() {
            state.threads += 1;
        }
        drop(state);
        // Each helper wakes the next ones, so that the caller pays for one system call.
        self.shared.offered.notify_one();
        work();
    }

    fn start_thread(&self) -> bool {
        let shared = Arc::clone(&self.shared);
        let builder = thread::Builder::new().name(self.name.into());
        builder.spawn(move || shared.help()).is_ok()
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.shared.state.lock().closed = true;
        self.shared.offered.notify_all();
    }
}

impl Shared {
    fn help(&self) {
        let mut state = self.state.lock();
        while !state.closed {
            let Some(offer) = state.offers.iter_mut().find(|offer| offer.wanted > 0) else {
                self.await_offer(&mut state);
                continue;
            };
            offer.wanted -= 1;
            let (job, more) = (offer.job, offer.wanted.min(2));
            job.helping.fetch_add(1, Ordering::Relaxed);
            MutexGuard::unlocked(&mut state, || {
                (0..more).for_each(|_| _ = self.offered.notify_one());
                _ = panic::catch_unwind(AssertUnwindSafe(job.work));
            });
            // The work is used up, so no one else need take it.
            let spent = |offer: &&mut Offer| std::ptr::eq(offer.job, job);
            state
                .offers
                .iter_mut()
                .filter(spent)
                .for_each(|offer| offer.wanted = 0);
            if job.helping.fetch_sub(1, Ordering::Release) == 1 {
                self.finished.notify_all();
            }
        }
    }

    fn await_offer(&self, state: &mut MutexGuard<'_, State>) {
        let seen = self.offers_made.load(Ordering::Relaxed);
        let is_new = || self.offers_made.load(Ordering::Relaxed) != seen;
        MutexGuard::unlocked(state, || spin_until(is_new));
        if !is_new() && !state.closed {
            self.offered.wait(state);
        }
    }
}

fn spin_until(done: impl Fn() -> bool) {
    let start = Instant::now();
    while !done() && start.elapsed() < SPIN {
        thread::yield_now();
    }
}

struct Withdraw<'a>(&'a Shared, &'static Job<'static>);

impl Drop for Withdraw<'_> {
    fn drop(&mut self) {
        let Self(shared, job) = *self;
        let is_done = || job.helping.load(Ordering::Acquire) == 0;
        let mut state = shared.state.lock();
        state.offers.retain(|offer| !std::ptr::eq(offer.job, job));
        if !is_done() {
            MutexGuard::unlocked(&mut state, || spin_until(is_done));
        }
        while !is_done() {
            shared.finished.wait(&mut state);
        }
    }
}
