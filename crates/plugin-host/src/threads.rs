//! The threads that a device's queues borrow while they have work to run.
//!
//! A kernel or a callback may block, and other queues must go on meanwhile. So a task that finds no
//! free thread gets a new one at once, up to a modest number. Beyond that number a watcher adds one
//! thread at a time, and only while no waiting task gets its turn.

use offload_support::sync::{Condvar, Mutex, MutexGuard};
use plugin_core::support::available_cores;
use plugin_core::{Result, error};
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle, Thread};
use std::time::{Duration, Instant};
use std::{io, mem};

/// A thread ends after it has had nothing to do for this long.
const IDLE_TIME: Duration = Duration::from_secs(1);
/// The watcher waits this long for each thread that there is, so growth becomes ever slower.
const STALL_PER_THREAD: Duration = Duration::from_millis(1);

/// The number of threads that start without delay.
pub fn prompt_threads() -> usize {
    available_cores().clamp(16, 64)
}

/// Work that borrows a thread.
pub trait Task: Send + Sync {
    /// Runs until it has nothing to do for now. It must not panic.
    fn run(self: Arc<Self>, loan: Loan<'_>);
}

/// A task's use of a thread. Dropping it says that the task is about to return.
///
/// A task drops it before it can be scheduled again. That next run then counts on this thread, and
/// does not start another.
pub struct Loan<'a>(&'a Threads);

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.arriving += 1;
        self.0.publish_shortage(&state);
    }
}

/// Wakes the thread that was chosen for a task, when it is dropped. The caller first releases its
/// own locks, on which that thread would go to sleep again.
#[derive(Default)]
pub struct WakeUp(Option<Thread>);

impl Drop for WakeUp {
    #[inline]
    fn drop(&mut self) {
        if let Some(thread) = &self.0 {
            thread.unpark();
        }
    }
}

/// One device's threads. Its owner calls [`close`](Self::close) to end them.
#[derive(Default)]
pub struct Threads {
    state: Mutex<State>,
    /// Repeats [`State::is_short`], for tasks to poll without the lock.
    is_short: AtomicBool,
    closing: Condvar,
}

#[derive(Default)]
struct State {
    /// The tasks that wait for a thread, oldest first.
    ready: VecDeque<Arc<dyn Task>>,
    /// How many tasks have left `ready` so far.
    turns: u64,
    /// The number of threads that run tasks, whether busy or not.
    runners: usize,
    /// How many of them are about to look at `ready`.
    arriving: usize,
    /// Those that sleep. The last is woken first, so that the ones that are not needed end.
    sleeping: Vec<Thread>,
    has_watcher: bool,
    is_closed: bool,
    handles: Vec<JoinHandle<()>>,
    /// The thread that ended last. The next one to end joins it, or else `close` does.
    ended: Option<JoinHandle<()>>,
}

impl State {
    fn is_short(&self) -> bool {
        self.ready.len() > self.arriving
    }
}

impl Threads {
    /// Whether some task waits, and no thread is on its way to it.
    #[inline]
    pub fn is_short(&self) -> bool {
        self.is_short.load(Ordering::Relaxed)
    }

    fn publish_shortage(&self, state: &State) {
        self.is_short.store(state.is_short(), Ordering::Relaxed);
    }

    /// Has `task` run once. It fails only if there is no thread and the system refuses to start one.
    pub fn schedule(self: &Arc<Self>, task: Arc<dyn Task>) -> Result<WakeUp> {
        let mut state = self.state.lock();
        let mut wake_up = WakeUp::default();
        if state.ready.len() >= state.arriving {
            if let Some(thread) = state.sleeping.pop() {
                state.arriving += 1;
                wake_up.0 = Some(thread);
            } else if let Err(cause) = self.grow(&mut state)
                && state.runners == 0
            {
                return Err(error!(
                    OutOfMemory,
                    "cannot start a queue's thread: {cause}"
                ));
            }
        }
        state.ready.push_back(task);
        self.publish_shortage(&state);
        Ok(wake_up)
    }

    /// Ends every thread, and waits for all but the calling one. No task may be scheduled later.
    pub fn close(&self) {
        let mut state = self.state.lock();
        state.is_closed = true;
        state.sleeping.iter().for_each(Thread::unpark);
        let mut handles = mem::take(&mut state.handles);
        handles.extend(state.ended.take());
        drop(state);
        self.closing.notify_all();
        for handle in handles {
            // A callback can drop the device's last owner on one of these threads.
            if handle.thread().id() != thread::current().id() {
                _ = handle.join();
            }
        }
    }

    fn grow(self: &Arc<Self>, state: &mut State) -> io::Result<()> {
        if state.runners < prompt_threads() {
            self.start_runner(state)?;
        } else if !state.has_watcher {
            self.start(state, "offload-watcher", Self::watch)?;
            state.has_watcher = true;
        }
        Ok(())
    }

    fn start_runner(self: &Arc<Self>, state: &mut State) -> io::Result<()> {
        self.start(state, "offload-queue", Self::run_tasks)?;
        state.runners += 1;
        state.arriving += 1;
        Ok(())
    }

    fn start(
        self: &Arc<Self>,
        state: &mut State,
        name: &str,
        main: fn(&Arc<Self>),
    ) -> io::Result<()> {
        let threads = Arc::clone(self);
        let handle = thread::Builder::new().name(name.into()).spawn(move || {
            main(&threads);
            threads.end_this_thread();
        })?;
        state.handles.push(handle);
        Ok(())
    }

    /// Leaves this thread's handle for another to join, and joins the one that was left before.
    fn end_this_thread(&self) {
        let mut state = self.state.lock();
        let id = thread::current().id();
        let is_own = |handle: &JoinHandle<()>| handle.thread().id() == id;
        let Some(index) = state.handles.iter().position(is_own) else {
            return;
        };
        let own = state.handles.swap_remove(index);
        let earlier = state.ended.replace(own);
        drop(state);
        if let Some(earlier) = earlier {
            _ = earlier.join();
        }
    }

    fn run_tasks(self: &Arc<Self>) {
        loop {
            let mut state = self.state.lock();
            state.arriving -= 1;
            if let Some(task) = state.ready.pop_front() {
                state.turns += 1;
                drop(state);
                task.run(Loan(self));
            } else if !self.sleep(state) {
                return;
            }
        }
    }

    /// Sleeps until a task needs this thread. It returns `false` if the thread is to end instead.
    fn sleep<'a>(&'a self, mut state: MutexGuard<'a, State>) -> bool {
        let (id, start) = (thread::current().id(), Instant::now());
        state.sleeping.push(thread::current());
        // `schedule` removes the thread that it chooses from the list.
        while let Some(index) = state.sleeping.iter().rposition(|thread| thread.id() == id) {
            let time_left = IDLE_TIME.saturating_sub(start.elapsed());
            if state.is_closed || time_left.is_zero() {
                state.sleeping.remove(index);
                state.runners -= 1;
                return false;
            }
            drop(state);
            thread::park_timeout(time_left);
            state = self.state.lock();
        }
        true
    }

    /// Adds a thread whenever no task has got its turn for a while, until none has to wait.
    fn watch(self: &Arc<Self>) {
        let mut state = self.state.lock();
        while state.is_short() && !state.is_closed {
            let turns = state.turns;
            let stall = STALL_PER_THREAD * state.runners as u32;
            state = self
                .closing
                .wait_while_for(state, stall, |state| !state.is_closed);
            if state.turns == turns && state.is_short() && !state.is_closed {
                // If the system refuses, the next round tries again.
                _ = self.start_runner(&mut state);
                self.publish_shortage(&state);
            }
        }
        state.has_watcher = false;
    }
}
