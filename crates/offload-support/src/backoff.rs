use std::time::{Duration, Instant};

/// A sleep lasts this fraction of the wait so far, so sleeping adds at most that much to a wait.
const SLEEP_DIVISOR: u32 = 32;
/// With growing gaps, a yield is followed by spinning for this fraction of the wait so far.
const GAP_DIVISOR: u32 = 128;
const SHORTEST_SLEEP: Duration = Duration::from_micros(10);
const LONGEST_SLEEP: Duration = Duration::from_millis(1);

/// The pauses of a loop that polls for something.
///
/// The loop first keeps its core, then offers the core to other threads, and at last sleeps for
/// growing times of up to a millisecond.
#[derive(Debug)]
pub struct Backoff {
    start: Instant,
    spin_until: Duration,
    yield_until: Duration,
    has_growing_gaps: bool,
}

impl Backoff {
    /// Begins a wait that spins until `spin_until` and yields until `yield_until`, both counted from now.
    #[inline]
    pub fn new(spin_until: Duration, yield_until: Duration) -> Self {
        Self {
            start: Instant::now(),
            spin_until,
            yield_until,
            has_growing_gaps: false,
        }
    }

    /// Spaces the polls out as the wait goes on, for polls that take a lock which other threads need.
    #[inline]
    #[must_use]
    pub fn with_growing_gaps(mut self) -> Self {
        self.has_growing_gaps = true;
        self
    }

    /// How long the wait has lasted.
    #[inline]
    pub fn waited(&self) -> Duration {
        self.start.elapsed()
    }

    /// Pauses before the next poll.
    #[inline]
    pub fn pause(&self) {
        if !self.pause_awake() {
            let sleep = self.waited() / SLEEP_DIVISOR;
            std::thread::sleep(sleep.clamp(SHORTEST_SLEEP, LONGEST_SLEEP));
        }
    }

    /// Spins or yields once. It returns `false` instead when the time for both is over, so that a
    /// caller who can be woken goes to sleep in its own way.
    #[inline]
    pub fn pause_awake(&self) -> bool {
        match self.waited() {
            waited if waited < self.spin_until => std::hint::spin_loop(),
            waited if waited < self.yield_until => {
                std::thread::yield_now();
                while self.has_growing_gaps && self.waited() < waited + waited / GAP_DIVISOR {
                    std::hint::spin_loop();
                }
            }
            _ => return false,
        }
        true
    }

    /// Polls `is_done` without sleeping, and returns its last answer.
    #[inline]
    pub fn poll_awake(&self, mut is_done: impl FnMut() -> bool) -> bool {
        while !is_done() {
            if !self.pause_awake() {
                return false;
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn polling_ends_with_the_answer_or_with_the_time_to_stay_awake() {
        let mut polls = 0;
        let endless = Backoff::new(Duration::ZERO, Duration::MAX);
        assert!(endless.poll_awake(|| (polls += 1, polls == 5).1));
        let spent = Backoff::new(Duration::ZERO, Duration::ZERO);
        assert!(!spent.poll_awake(|| (polls += 1, false).1));
        assert_eq!(polls, 6);
    }
}
