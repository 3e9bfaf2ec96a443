//! Spreading one launch, copy or fill over the cores.

use crate::abi::{self, Block, Group, advance, blocks_for};
use crate::batch::Grid;
use crate::fibers::{self, Fibers};
use crate::program::{Code, Kernel};
use crate::stack::{MOST_STACKS, StackPool};
use bytemuck::Zeroable;
use plugin_core::Result;
use plugin_core::backend::{FaultSink, KernelHandle, WorkGroup};
use plugin_core::support::{Workers, available_cores, catch_panic};
use std::cell::RefCell;
use std::ops::Range;
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering};

/// The least that is worth waking a thread to copy or fill.
const PIECE_BYTES: usize = 512 << 10;
/// A fill repeats a tile of about this size, which stays in the first-level cache.
const TILE_BYTES: usize = 8 << 10;

pub struct Executor {
    workers: Workers,
    stacks: StackPool,
    vectors: u32,
}

/// What a thread keeps from launch to launch.
#[derive(Default)]
struct Scratch {
    shared: Vec<Block>,
    fibers: Fibers,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

/// Hands out `0..total` in ranges that shrink towards the end, so that threads stream through long
/// runs of memory and still finish together.
struct Shares {
    next: AtomicU64,
    total: u64,
    threads: u64,
}

impl Shares {
    fn take(&self) -> Option<Range<u64>> {
        let parts = if self.threads == 1 {
            1
        } else {
            4 * self.threads
        };
        let end = |start: u64| start + (self.total - start).div_ceil(parts);
        let claim = |start: u64| (start < self.total).then(|| end(start));
        let start = self
            .next
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, claim)
            .ok()?;
        Some(start..end(start))
    }

    fn abandon(&self) {
        self.next.store(self.total, Ordering::Relaxed);
    }
}

impl Default for Executor {
    fn default() -> Self {
        Self {
            workers: Workers::new("offload-worker", available_cores() - 1),
            stacks: StackPool::default(),
            vectors: abi::widest_vectors(),
        }
    }
}

impl Executor {
    fn share(&self, total: u64, most_threads: usize, work: impl Fn(&Shares) + Sync) {
        let threads = total.min(most_threads.min(available_cores()) as u64);
        let shares = Shares {
            next: AtomicU64::new(0),
            total,
            threads,
        };
        self.workers.run(threads as usize - 1, &|| work(&shares));
    }

    /// Runs every group of `grid`. After a failure, the groups that no thread has taken are left out.
    ///
    /// # Safety
    /// `kernel` is live and sound with `arguments`, which are aligned and padded to whole blocks.
    pub unsafe fn launch(
        &self,
        kernel: KernelHandle,
        grid: Grid,
        arguments: &[u8],
        faults: &FaultSink,
    ) {
        // SAFETY: the kernel is live.
        let kernel = unsafe { Kernel::from_handle(kernel) };
        let total: u64 = grid.groups.map(u64::from).iter().product();
        let most_threads = match kernel.code {
            Code::Items(_) => MOST_STACKS / group_items(grid),
            _ => usize::MAX,
        };
        self.share(total, most_threads, |shares| {
            // SAFETY: as for this function.
            let run = |scratch: &mut Scratch| unsafe {
                self.run(kernel, grid, arguments, shares, scratch)
            };
            if let Err(error) = SCRATCH.with_borrow_mut(run) {
                shares.abandon();
                faults.report(error);
            }
        });
    }

    /// One thread's part of a launch.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    unsafe fn run(
        &self,
        kernel: &Kernel,
        grid: Grid,
        arguments: &[u8],
        shares: &Shares,
        Scratch { shared, fibers }: &mut Scratch,
    ) -> Result<()> {
        let shared_bytes = grid.shared_bytes as usize;
        shared.resize(shared.len().max(blocks_for(shared_bytes)), Block::zeroed());
        let mut group = Group {
            version: abi::VERSION,
            vectors: self.vectors,
            id: [0; 3],
            count: grid.groups,
            size: grid.group_size,
            reserved: 0,
            arguments: arguments.as_ptr().cast(),
            shared: shared.as_mut_ptr(),
            barrier: fibers::barrier,
        };
        match &kernel.code {
            Code::Groups(entry) => {
                // SAFETY: the caller vouches for the kernel.
                each_group(shares, &mut group, |group| unsafe { entry(group) });
                Ok(())
            }
            Code::Items(entry) => fibers
                .with_team(&self.stacks, *entry, grid.group_size, |team| {
                    // SAFETY: the caller vouches for the kernel, and the team has the group's size.
                    each_group(shares, &mut group, |group| unsafe { team.run(group) });
                })
                .map_err(|error| error.context(format_args!("kernel {:?}", kernel.name))),
            Code::Rust(function) => catch_panic(format_args!("kernel {:?}", kernel.name), || {
                let shared: &mut [u8] = &mut bytemuck::cast_slice_mut(shared)[..shared_bytes];
                each_group(shares, &mut group, |group| {
                    function(
                        &mut WorkGroup::new(group.id, group.count, group.size, shared),
                        arguments,
                    );
                });
            }),
        }
    }

    /// Calls `work` with disjoint ranges that cover `0..bytes` and start at multiples of `piece`.
    fn split(&self, bytes: usize, piece: usize, work: impl Fn(Range<usize>) + Sync) {
        self.share(bytes.div_ceil(piece) as u64, usize::MAX, |shares| {
            while let Some(pieces) = shares.take() {
                work(pieces.start as usize * piece..bytes.min(pieces.end as usize * piece));
            }
        });
    }

    /// # Safety
    /// Both ranges are valid, not empty, disjoint, and in no other use.
    pub unsafe fn copy(&self, to: usize, from: usize, bytes: usize) {
        self.split(bytes, PIECE_BYTES, |part| {
            let (from, to) = (
                (from + part.start) as *const u8,
                (to + part.start) as *mut u8,
            );
            // SAFETY: the part lies within both ranges.
            unsafe { ptr::copy_nonoverlapping(from, to, part.len()) }
        });
    }

    /// # Safety
    /// The range is valid, in no other use, and one or more whole patterns long.
    pub unsafe fn fill(&self, address: usize, bytes: usize, pattern: &[u8]) {
        self.split(bytes, PIECE_BYTES.next_multiple_of(pattern.len()), |part| {
            // SAFETY: the part lies within the range, and is whole patterns long.
            unsafe { repeat((address + part.start) as *mut u8, part.len(), pattern) }
        });
    }
}

fn group_items(grid: Grid) -> usize {
    grid.group_size.iter().product::<u32>() as usize
}

#[inline]
fn each_group(shares: &Shares, group: &mut Group, mut run: impl FnMut(&Group)) {
    let [width, height, _] = group.count.map(u64::from);
    while let Some(range) = shares.take() {
        let (x, row) = (range.start % width, range.start / width);
        let mut id = [x, row % height, row / height].map(|index| index as u32);
        for _ in range {
            group.id = id;
            run(group);
            advance(&mut id, group.count);
        }
    }
}

/// # Safety
/// `bytes` at `to` are valid to write, and one or more whole patterns long.
unsafe fn repeat(to: *mut u8, bytes: usize, pattern: &[u8]) {
    // SAFETY: each copy reads the part that is done, and writes behind it up to at most `bytes`.
    unsafe {
        if let [byte] = pattern {
            return to.write_bytes(*byte, bytes);
        }
        to.copy_from_nonoverlapping(pattern.as_ptr(), pattern.len());
        let (mut done, tile) = (pattern.len(), TILE_BYTES.next_multiple_of(pattern.len()));
        while done < bytes {
            let step = done.min(tile).min(bytes - done);
            to.add(done).copy_from_nonoverlapping(to, step);
            done += step;
        }
    }
}
