//! Events, for which threads sleep and queues pause.

use offload_support::sync::{Condvar, Mutex};
use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Waker;
use std::time::{Duration, Instant};

/// A point in a queue.
#[derive(Default)]
pub struct Event {
    timed: bool,
    finished: AtomicBool,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    finished_at: Option<Instant>,
    /// Each of these resumes a queue that waits for the event.
    paused: Vec<Waker>,
}

impl Event {
    pub fn new(timed: bool) -> Self {
        Self {
            timed,
            ..Self::default()
        }
    }

    /// Makes the event unfinished, before it is recorded again.
    pub fn reset(&self) {
        self.finished.store(false, Ordering::Relaxed);
    }

    /// Finishes the event and calls `also`. Whoever sees the effect of one also sees the other's.
    pub fn finish(&self, also: impl FnOnce()) {
        let mut state = self.state.lock();
        state.finished_at = self.timed.then(Instant::now);
        self.finished.store(true, Ordering::Release);
        also();
        let paused = mem::take(&mut state.paused);
        drop(state);
        self.changed.notify_all();
        paused.into_iter().for_each(Waker::wake);
    }

    pub fn is_finished(&self) -> bool {
        let finished = self.finished.load(Ordering::Acquire);
        if finished {
            // `finish` holds the lock until its `also` has returned.
            drop(self.state.lock());
        }
        finished
    }

    /// Sleeps until the event has finished.
    pub fn wait(&self) {
        let is_unfinished = |_: &mut State| !self.finished.load(Ordering::Acquire);
        drop(self.changed.wait_while(self.state.lock(), is_unfinished));
    }

    /// Wakes `waker` once the event has finished, which may be at once.
    pub fn wake_when_finished(&self, waker: Waker) {
        let mut state = self.state.lock();
        if self.finished.load(Ordering::Acquire) {
            drop(state);
            waker.wake();
        } else {
            state.paused.push(waker);
        }
    }

    /// The time from `start` to this event, or zero if this one came first.
    pub fn since(&self, start: &Self) -> Duration {
        // The locks are taken one at a time, since both events may be the same.
        let [start, end] = [start, self].map(|event| event.state.lock().finished_at);
        start.zip(end).map_or(Duration::ZERO, |(start, end)| {
            end.saturating_duration_since(start)
        })
    }
}
