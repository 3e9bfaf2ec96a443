//! The thread behind a command list.

use crate::events::{Event, Watched};
use crate::kernels::Launch;
use crate::memory::Region;
use crate::{controls, devices, opencl};
use std::cell::LazyCell;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::Duration;

/// How long an out-of-order list waits for a later command to run first.
const OVERTAKING_WINDOW: Duration = Duration::from_micros(200);

pub struct Command {
    pub waits: Vec<Arc<Event>>,
    pub work: Work,
    pub regions: Vec<Arc<Region>>,
    pub signal: Option<Arc<Event>>,
}

pub enum Work {
    /// Nothing overtakes a barrier or a wait.
    Barrier,
    Copy {
        to: usize,
        from: usize,
        bytes: usize,
    },
    /// A copy of rows of `bytes`, each from the second address of its pair to the first.
    CopyRows {
        rows: Vec<(usize, usize)>,
        bytes: usize,
    },
    /// All memory is the host's, so nothing moves.
    Prefetch,
    Fill {
        to: usize,
        bytes: usize,
        pattern: Vec<u8>,
    },
    Timestamp {
        to: usize,
    },
    Launch(Launch),
}

/// Commands appended, and commands finished.
#[derive(Default)]
pub struct Progress {
    pub appended: u64,
    pub finished: u64,
}

/// Runs `commands` until their list is destroyed. If it is not in order, those between two
/// barriers run backwards.
pub fn serve(commands: &Receiver<Command>, is_in_order: bool, progress: &Watched<Progress>) {
    let queue: LazyCell<opencl::Queue> = LazyCell::new(opencl::Queue::new);
    let mut held: Vec<Command> = Vec::new();
    loop {
        let next = match held.is_empty() {
            true => commands.recv().ok(),
            false => commands.recv_timeout(OVERTAKING_WINDOW).ok(),
        };
        match next {
            None if held.is_empty() => return,
            Some(command) if !is_in_order && command.may_be_reordered() => held.push(command),
            next => {
                (held.drain(..).rev().chain(next)).for_each(|command| command.run(&queue, progress))
            }
        }
    }
}

impl Command {
    fn may_be_reordered(&self) -> bool {
        self.waits.is_empty() && !matches!(self.work, Work::Barrier)
    }

    fn run(self, queue: &LazyCell<opencl::Queue>, progress: &Watched<Progress>) {
        self.waits
            .into_iter()
            .for_each(|event| event.wait_in_list());
        let is_lost = controls::IS_LOST.read();
        if *is_lost || controls::has_hung() {
            return;
        }
        // SAFETY: the application keeps a command's memory valid until it has finished.
        unsafe { self.work.perform(queue) };
        // What the command held is released before anyone can see that it has finished.
        drop((self.work, self.regions));
        progress.update(|progress| {
            self.signal.into_iter().for_each(|event| event.signal());
            progress.finished += 1;
        });
    }
}

impl Work {
    unsafe fn perform(&self, queue: &LazyCell<opencl::Queue>) {
        match self {
            Self::Barrier | Self::Prefetch => {}
            Self::Copy { to, from, bytes } => {
                (*to as *mut u8).copy_from(*from as *const u8, *bytes)
            }
            Self::CopyRows { rows, bytes } => {
                for &(to, from) in rows {
                    (to as *mut u8).copy_from(from as *const u8, *bytes);
                }
            }
            Self::Fill { to, bytes, pattern } => {
                let range = std::slice::from_raw_parts_mut(*to as *mut u8, *bytes);
                range
                    .iter_mut()
                    .zip(pattern.iter().cycle())
                    .for_each(|(to, from)| *to = *from);
            }
            Self::Timestamp { to } => (*to as *mut u64).write(devices::timer_ticks()),
            Self::Launch(launch) => launch.run(queue),
        }
    }
}
