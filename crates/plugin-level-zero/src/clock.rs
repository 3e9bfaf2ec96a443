//! The device's timer, which has as few as 36 bits and so wraps within the hour.

use level_zero_sys::{ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2, ze_device_properties_t};
use std::time::{Duration, Instant};

const NANOS: i128 = 1_000_000_000;

#[derive(Clone, Copy, Debug)]
pub struct Clock {
    pub hz: u64,
    bits: u32,
}

/// One reading of the timer.
#[derive(Clone, Copy)]
pub struct Reading {
    pub ticks: u64,
    /// When the host asked for it.
    pub queued: Instant,
}

impl Clock {
    pub fn of(device: &ze_device_properties_t) -> Self {
        let hz = match device.stype {
            ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2 => device.timerResolution,
            _ => (NANOS as u64)
                .checked_div(device.timerResolution)
                .unwrap_or(0),
        };
        let bits = match device.timestampValidBits {
            bits @ 1..64 => bits,
            _ => 64,
        };
        Self { hz, bits }
    }

    /// The time from `start` to `end`. The timer may have wrapped any number of times between them,
    /// so this takes the number that brings the result nearest to the time that the host measured.
    pub fn between(self, start: Reading, end: Reading) -> Duration {
        let (hz, period) = (i128::from(self.hz.max(1)), 1i128 << self.bits);
        let nanos = |from: Instant, to: Instant| to.duration_since(from).as_nanos() as i128;
        let guess =
            (nanos(start.queued, end.queued) - nanos(end.queued, start.queued)) * hz / NANOS;
        let measured = i128::from(end.ticks) - i128::from(start.ticks);
        let ticks = guess + (measured - guess + period / 2).rem_euclid(period) - period / 2;
        Duration::from_nanos(u64::try_from(ticks * NANOS / hz).unwrap_or(0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HZ: u64 = 19_200_000;

    fn seconds(bits: u32, start: u64, end: u64, host_seconds: u64) -> f64 {
        let now = Instant::now();
        let reading = |ticks, queued| Reading { ticks, queued };
        let later = now + Duration::from_secs(host_seconds);
        let span = Clock { hz: HZ, bits }.between(reading(start, now), reading(end, later));
        span.as_secs_f64()
    }

    #[test]
    fn spans_survive_the_timers_wrap() {
        let period: u64 = 1 << 36;
        assert_eq!(seconds(36, 5, 5 + HZ / 2, 0), 0.5);
        assert_eq!(seconds(36, period - HZ, HZ, 0), 2.0);
        assert_eq!(seconds(64, u64::MAX - HZ + 1, HZ, 0), 2.0);
        assert_eq!(seconds(36, 0, 1200 * HZ, 0), 1200.0);
        assert_eq!(seconds(36, 0, 10_000 * HZ % period, 9_990), 10_000.0);
    }

    #[test]
    fn an_end_before_the_start_gives_zero() {
        assert_eq!(seconds(36, HZ, 7, 0), 0.0);
        assert_eq!(seconds(36, 7, (1 << 36) - 7, 0), 0.0);
    }

    #[test]
    fn the_older_tag_states_a_period() {
        let device = ze_device_properties_t {
            timerResolution: 80,
            ..Default::default()
        };
        assert_eq!(Clock::of(&device).hz, 12_500_000);
    }
}
