//! Clocks and meters.

use std::time::{Duration, Instant};

const ROUNDS: usize = 7;

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The microseconds that one of `count` calls of `work` takes.
pub fn once(count: usize, mut work: impl FnMut(usize)) -> f64 {
    let start = Instant::now();
    (0..count).for_each(&mut work);
    start.elapsed().as_secs_f64() * 1e6 / count as f64
}

/// The median of several rounds of [`once`], after one to warm up.
pub fn microseconds(count: usize, mut work: impl FnMut(usize)) -> f64 {
    once(count, &mut work);
    median((0..ROUNDS).map(|_| once(count, &mut work)).collect())
}

/// The share of one core, in percent, that the whole process takes during `work`.
pub fn core_percent(work: impl FnOnce()) -> f64 {
    let used = || {
        let mut time = libc::timespec {
            tv_sec: 0,
            tv_nsec: 0,
        };
        // SAFETY: it writes one `timespec`.
        unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    };
    let (before, start) = (used(), Instant::now());
    work();
    100.0 * (used() - before).div_duration_f64(start.elapsed())
}

/// The process's resident memory.
pub fn resident_mib() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("/proc is mounted");
    let kib = status.lines().find_map(|line| {
        line.strip_prefix("VmRSS:")?
            .split_whitespace()
            .next()?
            .parse::<f64>()
            .ok()
    });
    kib.expect("the status has VmRSS") / 1024.0
}

/// Small whole numbers, so that sums and products of them are exact.
pub fn random_floats(len: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| random.u16(..1000).into()).collect()
}

/// Prints one row of a column, for the process that makes the table.
pub fn report(row: &str, value: f64) {
    println!("{row}\t{value}");
}
