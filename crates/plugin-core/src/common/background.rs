//! Clean-up that might block, moved off the thread that dropped something.

use super::process::Lineage;
use parking_lot::{Condvar, Mutex};
use std::sync::OnceLock;
use std::time::Duration;

/// How long an exiting process waits for clean-up, which may be stuck behind an endless kernel.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);

static RUNNING: Mutex<usize> = Mutex::new(0);
static ENDED: Condvar = Condvar::new();
static FIRST_USER: OnceLock<Lineage> = OnceLock::new();

/// Runs `job` on a thread of its own. If there is none to be had, what the job owns leaks.
pub(crate) fn spawn(job: impl FnOnce() + Send + 'static) -> bool {
    extern "C" fn at_exit() {
        settle();
    }
    let first_user = FIRST_USER.get_or_init(|| {
        // Registered after the driver loaded, so it runs before the driver's own exit handlers.
        // SAFETY: the handler does not unwind.
        unsafe { libc::atexit(at_exit) };
        Lineage::current()
    });
    let ticket = (!first_user.is_forked()).then(Ticket::new);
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
