//! A line on the terminal that shows how far slow work has come.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

const QUIET_START: Duration = Duration::from_millis(400);
const BETWEEN_DRAWS: Duration = Duration::from_millis(100);
const CLEAR_LINE: &str = "\r\x1b[K";

/// It shows only if standard error is a terminal and the work is slow, and goes when dropped.
pub struct Progress {
    activity: &'static str,
    next_draw: Option<Instant>,
    is_drawn: bool,
}

impl Progress {
    pub fn new(activity: &'static str) -> Self {
        Self {
            activity,
            next_draw: io::stderr()
                .is_terminal()
                .then(|| Instant::now() + QUIET_START),
            is_drawn: false,
        }
    }

    pub fn update(&mut self, done: u64, total: u64) {
        if self.next_draw.is_some_and(|next| Instant::now() >= next) {
            let percent = (100 * done / total.max(1)).min(100);
            let line = format!("{CLEAR_LINE}{}: {percent}%", self.activity);
            _ = io::stderr().write_all(line.as_bytes());
            self.next_draw = Some(Instant::now() + BETWEEN_DRAWS);
            self.is_drawn = true;
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_drawn {
            _ = io::stderr().write_all(CLEAR_LINE.as_bytes());
        }
    }
}
