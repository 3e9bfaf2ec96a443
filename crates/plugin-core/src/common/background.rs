//! Clean-up that might block, moved off the thread that dropped something.

use super::process::Lineage;
use crate::support::catch_panic;
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::collections::VecDeque;
use std::sync::OnceLock;
use std::time::Duration;

/// How long an exiting process waits for clean-up, which may be stuck behind an endless kernel.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);
/// Each may be stuck in a driver until its device is idle. More jobs than this wait their turn.
const MOST_CLEANERS: usize = 8;

static CHORES: Mutex<Chores> = Mutex::new(Chores {
    waiting: VecDeque::new(),
    cleaners: 0,
});
static RUNNING: Mutex<usize> = Mutex::new(0);
static ENDED: Condvar = Condvar::new();
static FIRST_USER: OnceLock<Lineage> = OnceLock::new();

struct Chores {
    waiting: VecDeque<Box<dyn FnOnce() + Send>>,
    cleaners: usize,
}

/// Runs a user's code where no one could be told of its panic, and where unwinding would skip clean-up.
pub(crate) fn shield(what: &str, run: impl FnOnce()) {
    if let Err(error) = catch_panic(what, run) {
        tracing::warn!(%error, "clean-up failed");
    }
}

/// Runs `job` on one of a few threads, which end when there is nothing to do.
pub(crate) fn defer(job: impl FnOnce() + Send + 'static) {
    if first_user().is_forked() {
        // The cleaners that are counted, and their jobs, are the parent's.
        spawn(job);
        return;
    }
    let mut chores = CHORES.lock();
    chores.waiting.push_back(Box::new(job));
    if chores.cleaners < MOST_CLEANERS && spawn(clean) {
        chores.cleaners += 1;
    }
}

fn clean() {
    let mut chores = CHORES.lock();
    while let Some(job) = chores.waiting.pop_front() {
        MutexGuard::unlocked(&mut chores, || shield("a destructor", job));
    }
    chores.cleaners -= 1;
}

fn first_user() -> Lineage {
    extern "C" fn at_exit() {
        settle();
    }
    *FIRST_USER.get_or_init(|| {
        // Registered after the driver loaded, so it runs before the driver's own exit handlers.
        // SAFETY: the handler does not unwind.
        unsafe { libc::atexit(at_exit) };
        Lineage::current()
    })
}

/// Runs `job` on a thread of its own. If there is none to be had, what the job owns leaks.
pub(crate) fn spawn(job: impl FnOnce() + Send + 'static) -> bool {
    let ticket = (!first_user().is_forked()).then(Ticket::new);
    let job = std::mem::ManuallyDrop::new(job);
    let builder = std::thread::Builder::new().name("offload-retire".into());
    let thread = builder.spawn(move || {
        let _ticket = ticket;
        std::mem::ManuallyDrop::into_inner(job)();
    });
    thread.is_ok()
}

/// Waits a short while for the jobs that are running.
pub(crate) fn settle() {
    if FIRST_USER.get().is_some_and(|user| !user.is_forked()) {
        ENDED.wait_while_for(&mut RUNNING.lock(), |running| *running > 0, EXIT_PATIENCE);
    }
}

struct Ticket;

impl Ticket {
    fn new() -> Self {
        *RUNNING.lock() += 1;
        Self
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        *RUNNING.lock() -= 1;
        ENDED.notify_all();
    }
}
