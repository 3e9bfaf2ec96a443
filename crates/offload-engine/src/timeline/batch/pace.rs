//! Whether launches come fast enough, and for long enough, to gain from batching.
//!
//! A *burst* is a series of launches with no pause, no wait and no other operation between them.
//! Only long bursts are batched. One that follows idle time must be longer, since its sender is asleep.

use crate::sync::now;
use std::time::{Duration, Instant};

/// A gap is a pause if it is this many times what a launch costs in the driver. That cost is then too
/// small a share to be worth a second core.
const PAUSE_IN_LAUNCHES: u32 = 5;
/// A gap of this length is a pause whatever the driver costs, since a sender would not stay for it.
const CERTAIN_PAUSE: Duration = Duration::from_micros(250);
/// A burst is long once this many launches have followed its first.
const LONG_BURST: u32 = 8;
/// The same after a certain pause. Waking a sender costs what batching saves on about ten launches.
const LONG_BURST_AFTER_IDLING: u32 = 24;
/// Programs repeat themselves, so after a long burst this many are expected to be as long.
const TRUSTED_BURSTS: u32 = 8;

pub(crate) struct Pace {
    /// The latest launch's number, and when its call was done with it.
    latest: Option<(u64, Instant)>,
    /// The launches that have followed the first of this burst.
    followers: u32,
    /// A certain pause came before this burst.
    follows_idling: bool,
    /// The followers in the latest long burst, and how many more bursts are expected to have as many.
    expected_followers: u32,
    trusted_bursts: u32,
    /// The shortest gap that is a pause, going by the driver's quickest launch so far.
    pause: Duration,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            latest: None,
            followers: 0,
            follows_idling: false,
            expected_followers: 0,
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
        match self.latest.replace((number, end)) {
            Some((latest, start)) if latest == number => {
                self.pause = self.pause.min((end - start) * PAUSE_IN_LAUNCHES);
            }
            earlier => self.follows_idling = has_idled(earlier, end),
        }
    }

    #[inline]
    pub(super) fn end_burst(&mut self) {
        match std::mem::take(&mut self.followers) {
            followers @ LONG_BURST.. => {
                (self.expected_followers, self.trusted_bursts) = (followers, TRUSTED_BURSTS);
            }
            _ => self.trusted_bursts = self.trusted_bursts.saturating_sub(1),
        }
    }

    /// Counts the launch `number`, and says whether it continues a burst that is likely to be long.
    /// No time counts as a pause while the queue `has_unsent` launches.
    #[inline]
    pub(super) fn is_in_long_burst(&mut self, number: u64, has_unsent: bool) -> bool {
        let (time, pause) = (now(), self.pause);
        let is_next = |(latest, at): (u64, Instant)| latest + 1 == number && time <= at + pause;
        let earlier = self.latest.replace((number, time));
        if !earlier.is_some_and(is_next) && !has_unsent {
            self.end_burst();
            self.follows_idling = has_idled(earlier, time);
            return false;
        }
        self.followers = self.followers.saturating_add(1);
        let long = match self.follows_idling {
            true => LONG_BURST_AFTER_IDLING,
            false => LONG_BURST,
        };
        self.followers >= long || self.trusted_bursts > 0 && self.expected_followers >= long
    }
}

/// Whether a certain pause lies between the launch `earlier` and `time`.
#[inline]
fn has_idled(earlier: Option<(u64, Instant)>, time: Instant) -> bool {
    earlier.is_some_and(|(_, at)| time > at + CERTAIN_PAUSE)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many launches of each burst would be noted. Another operation lies between two bursts.
    fn noted_in(bursts: &[u64]) -> Vec<usize> {
        noted_with_gaps(bursts, Duration::ZERO)
    }

    fn noted_with_gaps(bursts: &[u64], gap: Duration) -> Vec<usize> {
        let (mut pace, mut first) = (Pace::default(), 1);
        let mut noted = |length: &u64| {
            let numbers = first..first + length;
            first = numbers.end + 1;
            pace.latest = pace.latest.map(|(number, at)| (number, at - gap));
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
    fn a_burst_after_idling_must_be_longer() {
        let noted = noted_with_gaps(&[10, 10, 10, 30, 30], 2 * CERTAIN_PAUSE);
        assert_eq!(noted, [2, 0, 0, 6, 29]);
    }

    #[test]
    fn batching_stops_when_bursts_stay_short() {
        let bursts = [10, 3, 3, 3, 3, 3, 3, 3, 3, 3];
        assert_eq!(noted_in(&bursts), [2, 2, 2, 2, 2, 2, 2, 2, 2, 0]);
    }
}
