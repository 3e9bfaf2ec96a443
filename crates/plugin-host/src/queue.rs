//! An in-order queue.
//!
//! Callers fill one batch of operations while a borrowed thread runs the other. A queue has no
//! thread while it is empty, or while it waits for an event that has not finished.

use crate::batch::{Batch, Operation};
use crate::event::Event;
use crate::executor::Executor;
use crate::threads::{Loan, Task, Threads, WakeUp};
use offload_support::Backoff;
use offload_support::sync::{Condvar, Mutex, MutexGuard};
use plugin_core::backend::{Command, FaultSink, Position, Refused};
use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::Wake;
use std::time::Duration;

/// How long a thread polls before it sleeps. Waking it would cost about as much.
pub const SPIN: Duration = Duration::from_micros(50);
/// How long a thread spins for a queue's lock before it yields.
const LOCK_SPIN: Duration = Duration::from_nanos(300);
/// How long a full queue holds back its caller before it grows. It cannot wait for ever, since a
/// callback in the queue may be waiting for that caller.
const PATIENCE: Duration = Duration::from_millis(200);

/// Its locks are taken in this order: `running`, `state`, and then that of `threads`.
pub struct Queue {
    state: OwnLine<Mutex<State>>,
    has_room: Condvar,
    /// The operations that come before those in `state`. The thread that runs them holds the lock.
    running: OwnLine<Mutex<Batch>>,
    added: OwnLine<Counter>,
    finished: OwnLine<Counter>,
    threads: Arc<Threads>,
    executor: Arc<Executor>,
    faults: FaultSink,
}

#[derive(Default)]
struct State {
    waiting: Batch,
    /// The queue has a thread, waits for one, or will be resumed by an event.
    is_active: bool,
}

/// Keeps a value on cache lines of its own, so that writing it does not slow down other threads.
#[derive(Default)]
#[repr(align(128))]
struct OwnLine<T>(T);

/// A count of operations, which one thread at a time writes.
#[derive(Default)]
struct Counter(AtomicU64);

impl OwnLine<Counter> {
    fn get(&self) -> u64 {
        self.0.0.load(Ordering::Acquire)
    }

    fn increment(&self) {
        self.0.0.store(self.get() + 1, Ordering::Release);
    }
}

impl Queue {
    pub fn new(threads: Arc<Threads>, executor: Arc<Executor>, faults: FaultSink) -> Arc<Self> {
        Arc::new(Self {
            state: OwnLine::default(),
            has_room: Condvar::new(),
            running: OwnLine::default(),
            added: OwnLine::default(),
            finished: OwnLine::default(),
            threads,
            executor,
            faults,
        })
    }

    pub fn is_idle(&self) -> bool {
        let added = self.added.get();
        self.finished.get() >= added
    }

    /// The position of the operation that is being added.
    #[inline]
    pub fn position(&self) -> Position {
        self.faults.position()
    }

    /// Adds `operations`, with copies of their data.
    ///
    /// # Safety
    /// What each operation names stays valid until it has finished, and running it is sound.
    #[inline(always)]
    pub unsafe fn add<'a>(
        self: &Arc<Self>,
        operations: impl IntoIterator<Item = Operation<&'a Command<'a>>>,
    ) -> Result<(), Refused> {
        let mut wake_up = WakeUp::default();
        let mut state = self.lock();
        for (index, operation) in operations.into_iter().enumerate() {
            if !state.waiting.has_room_for(&operation) {
                drop(mem::take(&mut wake_up));
                state = self.wait_for_room(state);
            }
            if !state.is_active {
                let scheduled = self.threads.schedule(Arc::<Self>::clone(self));
                wake_up = scheduled.map_err(|error| Refused::new(index, error))?;
                state.is_active = true;
            }
            state.waiting.push(operation);
            self.added.increment();
        }
        drop(state);
        drop(wake_up);
        Ok(())
    }

    /// Locks `state`. The caller and the queue's thread often meet here, and hold it only for a
    /// moment. Yielding costs the holder nothing, whereas it would have to wake a sleeper.
    #[inline]
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state
            .0
            .try_lock()
            .unwrap_or_else(|| self.lock_slowly())
    }

    #[cold]
    fn lock_slowly(&self) -> MutexGuard<'_, State> {
        let backoff = Backoff::new(LOCK_SPIN, SPIN);
        while backoff.pause_awake() {
            if let Some(state) = self.state.0.try_lock() {
                return state;
            }
        }
        self.state.0.lock()
    }

    #[cold]
    fn wait_for_room<'a>(&self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        if state.waiting.is_empty() {
            state.waiting.prepare();
            return state;
        }
        let is_full = |state: &mut State| !state.waiting.is_empty();
        self.has_room.wait_while_for(state, PATIENCE, is_full)
    }

    /// Keeps the thread for a moment in case `is_ready` comes true, unless another queue needs it.
    fn poll_briefly(&self, is_ready: impl Fn() -> bool) {
        if !is_ready() {
            Backoff::new(Duration::ZERO, SPIN).poll_awake(|| is_ready() || self.threads.is_short());
        }
    }

    /// Runs `batch` to its end, or up to a wait for an unfinished event, which it returns.
    fn run_batch(&self, batch: &mut Batch) -> Option<Arc<Event>> {
        loop {
            match batch.pop()? {
                Operation::Command(command, position) => {
                    let report = |error| self.faults.report_at(position, error);
                    // SAFETY: the caller of `add` vouched for the command, and `pop` aligns its data.
                    unsafe { self.executor.run(&command, &report) }
                }
                Operation::Call(callback) => callback(),
                Operation::Wait(event) => {
                    self.poll_briefly(|| event.is_finished());
                    if !event.is_finished() {
                        batch.put_back_wait(Arc::clone(&event));
                        return Some(event);
                    }
                }
                Operation::Record(event) => {
                    // If this is the last operation, the queue is idle exactly when the event has finished.
                    event.finish(|| self.finished.increment());
                    continue;
                }
            }
            self.finished.increment();
        }
    }
}

impl Task for Queue {
    fn run(self: Arc<Self>, loan: Loan<'_>) {
        let mut batch = self.running.0.lock();
        loop {
            if batch.is_empty() {
                batch.prepare();
                let finished = self.finished.get();
                self.poll_briefly(|| self.added.get() != finished);
                let mut state = self.lock();
                if state.waiting.is_empty() {
                    state.is_active = false;
                    return drop(loan);
                }
                mem::swap(&mut state.waiting, &mut batch);
                drop(state);
                self.has_room.notify_one();
            }
            if let Some(event) = self.run_batch(&mut batch) {
                drop((batch, loan));
                return event.wake_when_finished(self.into());
            }
            if self.threads.is_short() && !self.is_idle() {
                // The queues that wait for a thread go first.
                drop((batch, loan));
                return self.wake();
            }
        }
    }
}

/// Resumes a queue that is active and has given up its thread.
impl Wake for Queue {
    fn wake(self: Arc<Self>) {
        // This fails only if another device's event ended the wait, this device has no thread, and
        // the system refuses one. There is no caller to tell, so it is tried until it succeeds.
        let backoff = Backoff::new(Duration::ZERO, Duration::ZERO);
        while self.threads.schedule(Arc::<Self>::clone(&self)).is_err() {
            backoff.pause();
        }
    }
}
