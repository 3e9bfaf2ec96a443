//! Moving every transfer of the process forward.
//!
//! A transfer is a future that never blocks. Neither MPI nor a driver would wake it, so it is polled:
//! by every caller that waits for any transfer, and by a thread of ours if MPI allows threads.

use crate::raw;
use mpi::Threading;
use offload::Result;
use offload_support::sync::{Condvar, Mutex};
use plugin_core::error;
use std::pin::{Pin, pin};
use std::sync::{LazyLock, Once, PoisonError, RwLock, RwLockReadGuard};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

/// The thread sleeps between polls, since it often shares one core with the application.
const THREAD_INTERVAL: Duration = Duration::from_micros(200);

type Task = Pin<Box<dyn Future<Output = ()> + Send>>;

/// The transfers that no caller is blocked in. A task may add another only when it is first polled.
static TASKS: Mutex<Vec<Task>> = Mutex::new(Vec::new());
static TASK_ADDED: Condvar = Condvar::new();
/// It is locked for reading while a thread calls MPI, so that finalising waits for that.
static IS_FINALIZED: RwLock<bool> = RwLock::new(false);
static ALLOWS_THREADS: LazyLock<bool> =
    LazyLock::new(|| mpi::environment::threading_support() == Threading::Multiple);

/// Shows that this thread may call MPI. A thread holds only one at a time.
pub(crate) struct Permit {
    _not_finalized: RwLockReadGuard<'static, bool>,
}

impl Permit {
    pub(crate) fn new() -> Result<Self> {
        let guard = IS_FINALIZED.read().unwrap_or_else(PoisonError::into_inner);
        if *guard || mpi::is_finalized() || !mpi::is_initialized() {
            return Err(error!(
                WrongContext,
                "MPI is not initialised, or has been finalised; \
                 work inside `offload_mpi::run`, or keep the `Universe` alive"
            ));
        }
        if !*ALLOWS_THREADS && !raw::is_main_thread() {
            return Err(error!(
                WrongContext,
                "only the thread that initialised MPI may call it; \
                 initialise it with `Threading::Multiple`, as `offload_mpi::run` does"
            ));
        }
        Ok(Self {
            _not_finalized: guard,
        })
    }

    /// Runs `transfer` to its end, and the others meanwhile.
    pub(crate) fn block_on<T>(&self, transfer: impl Future<Output = T>) -> T {
        let mut transfer = pin!(transfer);
        loop {
            if let Poll::Ready(outcome) = poll(transfer.as_mut()) {
                return outcome;
            }
            poll_tasks();
            // MPI moves data only while it is polled, so this does not sleep.
            std::thread::yield_now();
        }
    }

    /// Polls `transfer` once, so that transfers begin in the order of their calls, and leaves it running.
    pub(crate) fn start(&self, transfer: impl Future<Output = ()> + Send + 'static) {
        let mut transfer: Task = Box::pin(transfer);
        if poll(transfer.as_mut()).is_pending() {
            add_task(transfer);
        }
    }

    /// Lets each transfer do what it can without waiting.
    pub(crate) fn poll_once(&self) {
        poll_tasks();
    }
}

fn poll<F: Future + ?Sized>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

fn poll_tasks() {
    TASKS
        .lock()
        .retain_mut(|task| poll(task.as_mut()).is_pending());
}

/// Leaves `task` for others to poll. It does not call MPI, so it needs no [`Permit`].
pub(crate) fn add_task(task: Task) {
    TASKS.lock().push(task);
    TASK_ADDED.notify_one();
}

/// Starts the thread that polls while the application does other things, if MPI allows one.
pub(crate) fn start_thread(_: &Permit) {
    static STARTED: Once = Once::new();
    let poll_until_finalized = || {
        loop {
            drop(TASK_ADDED.wait_while(TASKS.lock(), |tasks| tasks.is_empty()));
            std::thread::sleep(THREAD_INTERVAL);
            match Permit::new() {
                Ok(permit) => permit.poll_once(),
                Err(_) => return,
            }
        }
    };
    STARTED.call_once(|| {
        let builder = std::thread::Builder::new().name("offload-mpi".into());
        if *ALLOWS_THREADS && let Err(cause) = builder.spawn(poll_until_finalized) {
            tracing::warn!(%cause, "cannot start a thread, so transfers move only while one is waited for");
        }
    });
}

/// Refuses new transfers, calls `add_last_tasks`, and runs every task to its end.
pub(crate) fn finish(add_last_tasks: impl FnOnce()) {
    *IS_FINALIZED.write().unwrap_or_else(PoisonError::into_inner) = true;
    add_last_tasks();
    while !TASKS.lock().is_empty() {
        poll_tasks();
        std::thread::yield_now();
    }
}

/// Ends once `is_done` returns `true`.
pub(crate) async fn until(mut is_done: impl FnMut() -> bool) {
    std::future::poll_fn(|_| match is_done() {
        true => Poll::Ready(()),
        false => Poll::Pending,
    })
    .await;
}

/// Lets the other transfers be polled once.
pub(crate) async fn pause() {
    let mut has_paused = false;
    until(|| std::mem::replace(&mut has_paused, true)).await;
}

/// Runs two transfers side by side.
pub(crate) async fn join<A: Future, B: Future>(first: A, second: B) -> (A::Output, B::Output) {
    fn step<F: Future>(future: Pin<&mut F>, outcome: &mut Option<F::Output>) {
        if outcome.is_none()
            && let Poll::Ready(value) = poll(future)
        {
            *outcome = Some(value);
        }
    }
    let (mut first, mut second) = (pin!(first), pin!(second));
    let mut outcomes = (None, None);
    std::future::poll_fn(|_| {
        step(first.as_mut(), &mut outcomes.0);
        step(second.as_mut(), &mut outcomes.1);
        match std::mem::take(&mut outcomes) {
            (Some(first), Some(second)) => Poll::Ready((first, second)),
            partial => {
                outcomes = partial;
                Poll::Pending
            }
        }
    })
    .await
}
