//! Whether launches come fast enough, and for long enough, to gain from batching.
//!
//! A *burst* is a series of launches with no pause, no wait and no other operation between them.
//! Waking a sender costs about as much as two launches, so only long bursts are batched.

use crate::sync::now;
use std::time::{Duration, Instant};

/// A gap is a pause if it is this many times what a launch costs in the driver. That cost is then too
/// small a share to be worth a second core.
const PAUSE_IN_LAUNCHES: u32 = 5;
/// A gap of this length is a pause whatever the driver costs, since a sender would not stay for it.
const CERTAIN_PAUSE: Duration = Duration::from_micros(250);
/// A burst is long once this many launches have followed its first.
const LONG_BURST: u32 = 8;
/// Programs repeat themselves, so after a long burst this many are expected to be long too.
const TRUSTED_BURSTS: u32 = 8;

pub(crate) struct Pace {
    /// The latest launch's number, and when its call was done with it.
    latest: Option<(u64, Instant)>,
    /// The launches that have followed the first of this burst.
    followers: u32,
    trusted_bursts: u32,
    /// The shortest gap that is a pause, going by the driver's quickest launch so far.
    pause: Duration,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            latest: None,
            followers: 0,
            trusted_bursts: 0,
            pause: CERTAIN_PAUSE,
        }
    }
}

impl Pace {
    /// Notes that the driver has just taken the launch `number`.
    #[inline]
    pub(crate) fn note_direct_launch(&mut self, number: u64) {
        let end = now();
        if let Some((latest, start)) = self.latest.replace((number, end))
            && latest == number
        {
            self.pause = self.pause.min((end - start) * PAUSE_IN_LAUNCHES);
        }
    }

    #[inline]
    pub(super) fn end_burst(&mut self) {
        self.trusted_bursts = match std::mem::take(&mut self.followers) {
            LONG_BURST.. => TRUSTED_BURSTS,
            _ => self.trusted_bursts.saturating_sub(1),
        };
    }

    /// Counts the launch `number`, and says whether it continues a burst that is likely to be long.
    /// No time counts as a pause while the queue `has_unsent` launches.
    #[inline]
    pub(super) fn is_in_long_burst(&mut self, number: u64, has_unsent: bool) -> bool {
        let (time, pause) = (now(), self.pause);
        let is_next = |(latest, at): (u64, Instant)| latest + 1 == number && time <= at + pause;
        if !self.latest.replace((number, time)).is_some_and(is_next) && !has_unsent {
            self.end_burst();
            return false;
        }
        self.followers = self.followers.saturating_add(1);
        self.followers >= LONG_BURST || self.trusted_bursts > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many launches of each burst would be noted. Another operation lies between two bursts.
    fn noted_in(bursts: &[u64]) -> Vec<usize> {
        let (mut pace, mut first) = (Pace::default(), 1);
        let mut noted = |length: &u64| {
            let numbers = first..first + length;
            first = numbers.end + 1;
            numbers
                .filter(|it| pace.is_in_long_burst(*it, false))
                .count()
        };
        bursts.iter().map(&mut noted).collect()
    }

    #[test]
    fn short_bursts_are_not_batched() {
        assert_eq!(noted_in(&[1, 2, 8, 8, 8]), [0; 5]);
    }

    #[test]
    fn a_long_burst_is_batched_from_its_second_launch_once_it_repeats() {
        assert_eq!(noted_in(&[10, 10, 100]), [2, 9, 99]);
    }

    #[test]
    fn batching_stops_when_bursts_stay_short() {
        let bursts = [10, 3, 3, 3, 3, 3, 3, 3, 3, 3];
        assert_eq!(noted_in(&bursts), [2, 2, 2, 2, 2, 2, 2, 2, 2, 0]);
    }
}
