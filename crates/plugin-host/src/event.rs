use parking_lot::{Condvar, Mutex};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// A point in a queue.
#[derive(Default)]
pub struct Event {
    timed: bool,
    finished: AtomicBool,
    finished_at: Mutex<Option<Instant>>,
    changed: Condvar,
}

impl Event {
    pub fn new(timed: bool) -> Self {
        Self {
            timed,
            ..Self::default()
        }
    }

    pub fn reset(&self) {
        self.finished.store(false, Ordering::Relaxed);
    }

    /// Finishes the event and calls `also`, as one step for anyone who asks about the event.
    pub fn finish(&self, also: impl FnOnce()) {
        let mut finished_at = self.finished_at.lock();
        *finished_at = self.timed.then(Instant::now);
        self.finished.store(true, Ordering::Release);
        also();
        self.changed.notify_all();
    }

    pub fn is_finished(&self) -> bool {
        let finished = self.finished.load(Ordering::Acquire);
        if finished {
            drop(self.finished_at.lock());
        }
        finished
    }

    pub fn wait(&self) {
        self.changed.wait_while(&mut self.finished_at.lock(), |_| {
            !self.finished.load(Ordering::Acquire)
        });
    }

    pub fn since(&self, start: &Self) -> Duration {
        // One lock at a time, since both may be the same event.
        let [start, end] = [start, self].map(|event| *event.finished_at.lock());
        start.zip(end).map_or(Duration::ZERO, |(start, end)| {
            end.saturating_duration_since(start)
        })
    }
}
