//! Spreading one launch, copy or fill over the cores.

use crate::abi::{self, CacheLine, Group, advance, lines_for};
use crate::fibers::{self, Fibers};
use crate::grid_barrier::GridBarrier;
use crate::own_threads::run_together;
use crate::program::{Code, Kernel};
use crate::stack::{MOST_STACKS, StackPool};
use bytemuck::Zeroable;
use plugin_core::backend::{BoxCopy, BoxFill, Command, Launch, WorkGroup};
use plugin_core::support::{Workers, available_cores, catch_panic};
use plugin_core::{Error, Result, error};
use std::cell::RefCell;
use std::ops::Range;
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

/// A copy or fill of fewer bytes ends before another thread has woken to help.
const PIECE_BYTES: usize = 512 << 10;
/// A fill repeats a tile of about this size, which stays in the first-level cache.
const TILE_BYTES: usize = 8 << 10;
/// A short row of a box takes as long as this many bytes of a range, since it has a cache line of its own.
const LEAST_ROW_BYTES: usize = 64;
/// The threads that queues share have room for a kernel that takes this much stack.
const SHARED_THREAD_STACK_BYTES: usize = 1 << 20;
/// In a row of launches, the workers wait for the slowest of them, and through launches of one group. If they
/// slept meanwhile, the next launch would start on few cores.
const AWAKE: Duration = Duration::from_micros(500);

/// Takes the failure of a command, on any of the threads that run it.
type Report<'a> = &'a (dyn Fn(Error) + Sync);

/// What the queues of one device share to run their commands.
pub struct Executor {
    workers: Workers,
    pub stacks: StackPool,
    vectors: u32,
}

/// What a thread keeps from launch to launch.
#[derive(Default)]
struct Scratch {
    shared: Vec<CacheLine>,
    fibers: Fibers,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

/// Hands out `next..total` in ranges that shrink towards the end, so that threads stream through long
/// runs of memory and still finish together.
struct Shares {
    next: AtomicU64,
    total: u64,
    threads: u64,
}

impl Shares {
    fn new(range: Range<u64>, threads: u64) -> Self {
        Self {
            next: AtomicU64::new(range.start),
            total: range.end,
            threads,
        }
    }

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

    /// Hands out no more ranges.
    fn abandon(&self) {
        self.next.store(self.total, Ordering::Relaxed);
    }
}

impl Default for Executor {
    fn default() -> Self {
        Self {
            workers: Workers::new("offload-worker", available_cores() - 1).staying_awake(AWAKE),
            stacks: StackPool::default(),
            vectors: abi::widest_vectors(),
        }
    }
}

impl Executor {
    /// Runs `command` to its end.
    ///
    /// # Safety
    /// The command meets the contract of the method of `Queues` that adds it. Its data is aligned
    /// and padded to whole cache lines.
    #[inline]
    pub unsafe fn run(&self, command: &Command<'_>, report: Report<'_>) {
        // SAFETY: the caller's promise.
        unsafe {
            match *command {
                Command::Launch(ref launch) => self.launch(launch, report),
                Command::Copy {
                    to, from, bytes, ..
                } => self.copy(to, from, bytes),
                Command::Fill {
                    address,
                    bytes,
                    pattern,
                } => self.fill(address, bytes, pattern),
                Command::CopyBox(ref copy) => self.copy_box(copy),
                Command::FillBox(ref fill) => self.fill_box(fill),
                _ => report(error!(Unsupported, "the CPU cannot run {command:?}")),
            }
        }
    }

    /// Runs every group of `launch`. After a failure, the groups that no thread has taken are left out.
    ///
    /// # Safety
    /// The kernel is live and sound with its arguments, which are aligned and padded to cache lines.
    unsafe fn launch(&self, launch: &Launch<'_>, report: Report<'_>) {
        // SAFETY: the kernel is live.
        let kernel = unsafe { Kernel::from_handle(launch.kernel) };
        let total: u64 = launch.groups.map(u64::from).iter().product();
        let threads = total.min(most_threads(kernel, launch) as u64);
        let work = |shares: &Shares, grid: Option<&GridBarrier>| {
            // SAFETY: as for this function.
            let run = |scratch: &mut Scratch| unsafe {
                self.run_groups(kernel, launch, shares, grid, scratch)
            };
            if let Err(error) = SCRATCH.with_borrow_mut(run) {
                shares.abandon();
                report(error);
            }
        };
        let (shares, stack_bytes) = (Shares::new(0..total, threads), self.stacks.stack_bytes());
        let started = if launch.is_cooperative {
            let grid = GridBarrier::new(total);
            let run_group = |group: u64| {
                work(&Shares::new(group..group + 1, 1), Some(&grid));
                grid.leave();
            };
            (self.reserve_stacks(kernel, total as usize * group_items(launch)))
                .and_then(|()| run_together(total, stack_bytes, &run_group))
        } else if stack_bytes > SHARED_THREAD_STACK_BYTES && !matches!(kernel.code, Code::Items(_))
        {
            run_together(threads, stack_bytes, &|_| work(&shares, None))
        } else {
            return self
                .workers
                .run(threads as usize - 1, &|| work(&shares, None));
        };
        started.unwrap_or_else(report);
    }

    /// Makes the stacks for `items` of `kernel` in advance. A group of a cooperative launch that
    /// found none would leave the others waiting.
    fn reserve_stacks(&self, kernel: &Kernel, items: usize) -> Result<()> {
        let mut stacks = Vec::new();
        let made = match kernel.code {
            Code::Items(_) => self.stacks.lend(&mut stacks, items),
            _ => Ok(()),
        };
        self.stacks.take_back(&mut stacks);
        made
    }

    /// Runs one thread's part of a launch.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    unsafe fn run_groups(
        &self,
        kernel: &Kernel,
        launch: &Launch<'_>,
        shares: &Shares,
        grid: Option<&GridBarrier>,
        Scratch { shared, fibers }: &mut Scratch,
    ) -> Result<()> {
        let shared_bytes = launch.shared_bytes as usize;
        shared.resize(
            shared.len().max(lines_for(shared_bytes)),
            CacheLine::zeroed(),
        );
        let mut group = Group {
            version: abi::VERSION,
            vectors: self.vectors,
            id: [0; 3],
            count: launch.groups,
            size: launch.group_size,
            is_cooperative: launch.is_cooperative.into(),
            arguments: launch.arguments.as_ptr().cast(),
            shared: shared.as_mut_ptr(),
            barrier: fibers::barrier,
        };
        match &kernel.code {
            Code::Groups(entry) => each_group(shares, &mut group, |group| {
                // SAFETY: the caller vouches for the kernel.
                unsafe { entry(group) };
                Ok(())
            }),
            Code::Items(entry) => fibers
                .with_team(&self.stacks, *entry, launch.group_size, |team| {
                    // SAFETY: the caller vouches for the kernel, and the team has the group's size.
                    each_group(shares, &mut group, |group| unsafe { team.run(group, grid) })
                })
                .map_err(|error| error.context(format_args!("kernel {:?}", kernel.name))),
            Code::Rust(function) => catch_panic(format_args!("kernel {:?}", kernel.name), || {
                let shared: &mut [u8] = &mut bytemuck::cast_slice_mut(shared)[..shared_bytes];
                each_group(shares, &mut group, |group| {
                    function(
                        &mut WorkGroup::new(group.id, group.count, group.size, shared),
                        launch.arguments,
                    );
                    Ok(())
                })
            })?,
        }
    }

    /// Calls `work` with disjoint ranges that cover `0..bytes` and start at multiples of `piece`.
    fn split(&self, bytes: usize, piece: usize, work: impl Fn(Range<usize>) + Sync) {
        let total = bytes.div_ceil(piece);
        let threads = total.min(available_cores());
        let shares = Shares::new(0..total as u64, threads as u64);
        self.workers.run(threads - 1, &|| {
            while let Some(pieces) = shares.take() {
                work(pieces.start as usize * piece..bytes.min(pieces.end as usize * piece));
            }
        });
    }

    /// # Safety
    /// Both ranges are valid, not empty, disjoint, and in no other use.
    unsafe fn copy(&self, to: usize, from: usize, bytes: usize) {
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
    unsafe fn fill(&self, address: usize, bytes: usize, pattern: &[u8]) {
        self.split(bytes, PIECE_BYTES.next_multiple_of(pattern.len()), |part| {
            // SAFETY: the part lies within the range, and is whole patterns long.
            unsafe { repeat((address + part.start) as *mut u8, part.len(), pattern) }
        });
    }

    /// # Safety
    /// Both boxes are valid, disjoint, and in no other use.
    unsafe fn copy_box(&self, copy: &BoxCopy) {
        let width = copy.size[0];
        let piece = PIECE_BYTES / LEAST_ROW_BYTES * width.min(LEAST_ROW_BYTES);
        // SAFETY: the part lies within both boxes.
        self.split(copy.bytes(), piece, |part| unsafe {
            copy.run_on_host(part)
        });
    }

    /// # Safety
    /// The box is valid and in no other use, and its rows are one or more whole patterns long.
    unsafe fn fill_box(&self, fill: &BoxFill<'_>) {
        let [width, rows, planes] = fill.size;
        let piece = PIECE_BYTES.div_ceil(width.max(LEAST_ROW_BYTES));
        self.split(rows * planes, piece, |part| {
            for row in part.map(|row| fill.to.row(row % rows, row / rows)) {
                // SAFETY: the row lies within the box.
                unsafe { repeat(row as *mut u8, width, fill.pattern) }
            }
        });
    }
}

/// The most threads that run groups of `launch` at once.
#[inline]
pub fn most_threads(kernel: &Kernel, launch: &Launch<'_>) -> usize {
    match kernel.code {
        Code::Items(_) => available_cores().min(MOST_STACKS / group_items(launch)),
        _ => available_cores(),
    }
}

fn group_items(launch: &Launch<'_>) -> usize {
    launch.group_size.iter().product::<u32>() as usize
}

/// Calls `run` for each group that this thread takes from `shares`, with `group.id` set to it.
/// It stops at the first failure.
#[inline]
fn each_group(
    shares: &Shares,
    group: &mut Group,
    mut run: impl FnMut(&Group) -> Result<()>,
) -> Result<()> {
    let [width, height, _] = group.count.map(u64::from);
    while let Some(range) = shares.take() {
        let (x, row) = (range.start % width, range.start / width);
        let mut id = [x, row % height, row / height].map(|index| index as u32);
        for _ in range {
            group.id = id;
            run(group)?;
            advance(&mut id, group.count);
        }
    }
    Ok(())
}

/// Fills `bytes` at `to` with `pattern`.
///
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
