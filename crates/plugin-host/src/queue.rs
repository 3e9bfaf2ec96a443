//! An in-order queue and its thread.

use crate::batch::{Batch, Operation};
use crate::executor::Executor;
use parking_lot::{Condvar, Mutex, MutexGuard};
use plugin_core::backend::FaultSink;
use plugin_core::{Result, error};
use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// How long to look for more work before sleeping: about what a wake-up costs.
pub const SPIN: Duration = Duration::from_micros(50);
/// How long a full queue holds back its caller before it grows. It cannot wait for ever, since a
/// callback in the queue may be waiting for that caller.
const PATIENCE: Duration = Duration::from_millis(200);

/// The thread starts with the first operation. It runs one batch while callers fill the other.
pub struct Queue(Arc<Shared>);

struct Shared {
    state: Mutex<State>,
    added: Counter,
    finished: Counter,
    has_work: Condvar,
    has_room: Condvar,
    executor: Arc<Executor>,
    faults: FaultSink,
}

#[derive(Default)]
struct State {
    waiting: Batch,
    thread: Option<JoinHandle<()>>,
    closed: bool,
}

/// A count of operations with one writer at a time, on a cache line of its own.
#[derive(Default)]
#[repr(align(128))]
struct Counter(AtomicU64);

impl Counter {
    fn get(&self) -> u64 {
        self.0.load(Ordering::Acquire)
    }

    fn increment(&self) {
        self.0.store(self.get() + 1, Ordering::Release);
    }
}

impl Queue {
    pub fn new(executor: Arc<Executor>, faults: FaultSink) -> Self {
        Self(Arc::new(Shared {
            state: Mutex::default(),
            added: Counter::default(),
            finished: Counter::default(),
            has_work: Condvar::new(),
            has_room: Condvar::new(),
            executor,
            faults,
        }))
    }

    pub fn is_idle(&self) -> bool {
        let added = self.0.added.get();
        self.0.finished.get() >= added
    }

    /// Adds `operation`, with a copy of `data`.
    ///
    /// # Safety
    /// What the operation names stays valid until it has finished, and running it is sound.
    pub unsafe fn add(&self, operation: Operation, data: &[u8]) -> Result<()> {
        let mut state = self.0.state.lock();
        if state.thread.is_none() {
            state.thread = Some(self.start_thread()?);
            state.waiting = Batch::with_room();
        }
        if !state.waiting.has_room(data) && !state.waiting.is_empty() {
            self.0.has_room.wait_for(&mut state, PATIENCE);
        }
        state.waiting.push(operation, data);
        self.0.added.increment();
        drop(state);
        self.0.has_work.notify_one();
        Ok(())
    }

    fn start_thread(&self) -> Result<JoinHandle<()>> {
        let shared = Arc::clone(&self.0);
        let builder = thread::Builder::new().name("offload-queue".into());
        let started = builder.spawn(move || shared.serve());
        started.map_err(|cause| error!(OutOfMemory, "cannot start a queue's thread: {cause}"))
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.closed = true;
        let thread = state.thread.take();
        drop(state);
        self.0.has_work.notify_one();
        if let Some(thread) = thread.filter(|thread| thread.thread().id() != thread::current().id())
        {
            _ = thread.join();
        }
    }
}

impl Shared {
    fn serve(&self) {
        let mut batch = Batch::with_room();
        while self.take(&mut batch) {
            batch.drain(|operation, data| self.run(operation, data));
        }
    }

    /// Swaps `empty` for the waiting operations, unless the queue closes first.
    fn take(&self, empty: &mut Batch) -> bool {
        let (start, finished) = (Instant::now(), self.finished.get());
        while self.added.get() == finished && start.elapsed() < SPIN {
            thread::yield_now();
        }
        let mut state: MutexGuard<'_, State> = self.state.lock();
        self.has_work.wait_while(&mut state, |state| {
            state.waiting.is_empty() && !state.closed
        });
        mem::swap(&mut state.waiting, empty);
        self.has_room.notify_one();
        !empty.is_empty()
    }

    fn run(&self, operation: Operation, data: &[u8]) {
        let Self {
            executor, faults, ..
        } = self;
        // SAFETY: the caller of `add` vouched for the kernel and the ranges, and `drain` aligns `data`.
        unsafe {
            match operation {
                Operation::Launch(kernel, grid) => executor.launch(kernel, grid, data, faults),
                Operation::Copy { to, from, bytes } => executor.copy(to, from, bytes),
                Operation::Fill { address, bytes } => executor.fill(address, bytes, data),
                Operation::Call(callback) => callback(),
                Operation::Wait(event) => event.wait(),
                // A queue is idle exactly when its last event has finished.
                Operation::Record(event) => return event.finish(|| self.finished.increment()),
            }
        }
        self.finished.increment();
    }
}
