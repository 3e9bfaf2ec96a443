//! The memory that a run holds between its parts, when it has no buffers.

use crate::world::{KINDS, POOL_LIMIT, World};
use libtest_mimic::Failed;
use offload::{Device, MemoryKind, PoolStats};
use std::time::{Duration, Instant};
use std::{fmt, thread};

const STAGING_LIMIT: usize = 128 << 20;
/// Spare queues, with their threads, come to about this much at the busiest moment.
const RESIDENT_SLACK: usize = 32 << 20;

pub struct Footprint {
    cached: usize,
    staging: usize,
    resident: usize,
    /// Resident memory once the pools are empty. They have limits, and this must not grow at all.
    rest: usize,
}

/// `malloc_trim` leaves free pages in the heaps of other threads, which would look like a leak.
pub fn use_one_heap() {
    // SAFETY: it only sets a limit of the allocator's.
    unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
}

fn resident_bytes() -> Result<usize, Failed> {
    // SAFETY: it only gives free pages of the heap back to the system.
    unsafe { libc::malloc_trim(0) };
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    let kib = line.and_then(|line| line.split_whitespace().next());
    Ok(kib.ok_or("the system states no VmRSS")?.parse::<usize>()? << 10)
}

/// The pool, once other threads have retired the last buffers.
fn settled(device: &Device, kind: MemoryKind) -> Result<PoolStats, Failed> {
    let start = Instant::now();
    loop {
        match device.pool_stats(kind)? {
            pool if pool.live_bytes == 0 => return Ok(pool),
            pool if start.elapsed().as_secs() >= 20 => {
                return Err(format!("{device} leaks {kind:?} memory: {pool:?}").into());
            }
            _ => thread::sleep(Duration::from_millis(1)),
        }
    }
}

impl Footprint {
    /// Checks each pool against its limit, and empties it.
    pub fn measure(world: &World) -> Result<Self, Failed> {
        let (mut cached, mut staging, resident) = (0, 0, resident_bytes()?);
        for device in world.sites.iter().map(|site| &site.device) {
            for kind in KINDS {
                let pool = settled(device, kind)?;
                if pool.cached_bytes > pool.limit_bytes.min(POOL_LIMIT) {
                    return Err(
                        format!("{device} caches too much {kind:?} memory: {pool:?}").into(),
                    );
                }
                cached += pool.cached_bytes;
            }
            match device.staging_bytes() {
                bytes @ ..STAGING_LIMIT => staging += bytes,
                bytes => return Err(format!("{device} holds {bytes} bytes for staging").into()),
            }
            device.empty_pools()?;
        }
        Ok(Self {
            cached,
            staging,
            resident,
            rest: resident_bytes()?,
        })
    }

    /// A leak raises every later figure, so even the least of the last ones exceeds the first.
    pub fn check_flat(all: &[Self]) -> Result<(), Failed> {
        let rests: Vec<usize> = all.iter().map(|footprint| footprint.rest).collect();
        let early = rests.iter().take(3).max().unwrap_or(&0);
        let late = rests.iter().rev().take(2).min().unwrap_or(&0);
        // The race checker keeps a history of its own.
        if *late > early + RESIDENT_SLACK && !cfg!(race_checker) {
            return Err(format!("resident memory grew from {early} to {late} bytes").into());
        }
        Ok(())
    }
}

impl fmt::Display for Footprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [cached, staging, resident, rest] =
            [self.cached, self.staging, self.resident, self.rest].map(|it| it as f64 / 1048576.0);
        write!(
            f,
            "pools {cached:5.1} MiB, staging {staging:5.1} MiB, \
             resident {resident:5.1} MiB ({rest:5.1} with both emptied)"
        )
    }
}
