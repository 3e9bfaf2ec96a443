//! What `OFFLOAD_OMP_CHECK` adds: warnings of unmapped pointers, and a list of the costliest copies.

use crate::report;
use crate::source::Origin;
use offload_support::sync::Mutex;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::LazyLock;
use std::time::Duration;

/// The length of the list at exit.
const LISTED_VARIABLES: usize = 10;

/// By variable and source line.
static COPIES: Mutex<BTreeMap<String, Totals>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    ToDevice,
    ToHost,
}

#[derive(Default)]
struct Totals {
    copies: u64,
    /// By [`Direction`].
    bytes: [u64; 2],
    time: Duration,
}

#[inline]
pub fn is_on() -> bool {
    static IS_ON: LazyLock<bool> = LazyLock::new(|| {
        offload_engine::switch_from_environment("OFFLOAD_OMP_CHECK").unwrap_or(false)
    });
    *IS_ON
}

/// Counts the variables in `copied`, each with its bytes, and empties it. They have travelled
/// together, so they share the `time` by their sizes.
pub fn count_copies(copied: &mut Vec<(Origin, usize)>, direction: Direction, time: Duration) {
    let all_bytes: usize = copied.iter().map(|(_, bytes)| bytes).sum();
    for (origin, bytes) in copied.drain(..) {
        let mut copies = COPIES.lock();
        let totals = copies.entry(origin.to_string()).or_default();
        totals.copies += 1;
        totals.bytes[direction as usize] += bytes as u64;
        totals.time += time.mul_f64(bytes as f64 / all_bytes.max(1) as f64);
    }
}

/// Lists the variables of which the most bytes have been copied since the last call.
pub fn report() {
    let mut copies = Vec::from_iter(std::mem::take(&mut *COPIES.lock()));
    if copies.is_empty() {
        return;
    }
    copies.sort_by_key(|(_, totals)| std::cmp::Reverse(totals.bytes.iter().sum::<u64>()));
    let mut text = format!(
        "omptarget check: the variables that were copied most\n{:>16} {:>16} {:>9} {:>11}  variable",
        "bytes to device", "bytes to host", "copies", "time (ms)"
    );
    for (variable, totals) in copies.iter().take(LISTED_VARIABLES) {
        let ([up, down], count) = (totals.bytes, totals.copies);
        let time = totals.time.as_secs_f64() * 1e3;
        _ = write!(
            text,
            "\n{up:>16} {down:>16} {count:>9} {time:>11.3}  {variable}"
        );
    }
    report::print(text);
}
