//! The thread that plays both GPUs. It gives each queue a short turn, and holds packets back at
//! random so that queues finish out of step.

use crate::aql::AqlQueue;
use crate::events::MemoryFault;
use crate::memory::{DOORBELLS, View};
use crate::sdma::SdmaQueue;
use crate::{Answer, CHIP, DRIVER, GPUS, log, stop};
use parking_lot::{Condvar, Mutex, MutexGuard};
use rig_amd_isa::{Fault, Processor};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::{Duration, Instant};

/// What a doorbell holds until it is first rung.
const SILENT: u64 = u64::MAX;

#[derive(Clone, Copy)]
pub struct Ring {
    pub gpu: usize,
    pub base: u64,
    pub size: u64,
    /// Where the host looks to see how far the GPU has come.
    pub read_pointer: u64,
}

/// Hands out delays, which add up to a small share of the time that passes.
pub struct Jitter {
    random: fastrand::Rng,
    /// The moment at which the delays so far will have been earned.
    paid_until: Instant,
}

impl Jitter {
    const LONGEST_MICROSECONDS: u64 = 3000;
    const TIME_PER_DELAY: u32 = 4;
    const CREDIT: Duration = Duration::from_millis(200);

    /// When a packet that is ready now may start.
    pub fn start_time(&mut self) -> Instant {
        let now = Instant::now();
        if self.paid_until > now + Self::CREDIT || self.random.bool() {
            return now;
        }
        let delay = Duration::from_micros(self.random.u64(..Self::LONGEST_MICROSECONDS));
        self.paid_until = self.paid_until.max(now) + delay * Self::TIME_PER_DELAY;
        now + delay
    }
}

/// What a queue works with during its turn.
pub struct Turn<'a> {
    pub memory: &'a View<'a>,
    pub processor: &'a mut Processor,
    pub jitter: &'a mut Jitter,
    /// The last value written to the doorbell.
    pub doorbell: u64,
}

pub trait Queue: Send {
    /// Does a little work, and says whether there was any.
    fn advance(&mut self, turn: &mut Turn) -> Result<bool, Fault>;
}

struct Slot {
    queue: Box<dyn Queue>,
    gpu: usize,
    is_suspended: bool,
}

struct State {
    /// By ID, which is also the number of a queue's doorbell.
    slots: BTreeMap<u32, Slot>,
    processor: Processor,
}

pub struct Engine {
    /// Locked before memory's tables and the events.
    state: Mutex<State>,
    alarm: Condvar,
}

impl Engine {
    pub fn start() -> Self {
        // Loaded on this thread, which may hold the dynamic linker's lock while it waits for a GPU.
        let processor = Processor::new(*CHIP)
            .unwrap_or_else(|error| stop(format_args!("LLVM 22 is needed: {error}")));
        let thread = std::thread::Builder::new().name("amd-rig".into());
        let work =
            || std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| DRIVER.engine.work()));
        thread
            .spawn(move || work().unwrap_or_else(|_| stop("the engine failed")))
            .unwrap_or_else(|error| stop(error));
        Self {
            state: Mutex::new(State {
                slots: BTreeMap::new(),
                processor,
            }),
            alarm: Condvar::new(),
        }
    }

    /// Returns the queue's ID and its doorbell's offset in the device file.
    pub fn add(&self, ring: Ring, is_aql: bool) -> Answer<(u32, u64)> {
        let slots = &mut self.state.lock().slots;
        let id = (0..DOORBELLS as u32)
            .find(|id| !slots.contains_key(id))
            .ok_or(libc::ENOMEM)?;
        DRIVER.memory.doorbells[id as usize].store(SILENT, Release);
        let queue: Box<dyn Queue> = match is_aql {
            true => Box::new(AqlQueue::new(ring)),
            false => Box::new(SdmaQueue::new(ring)),
        };
        slots.insert(
            id,
            Slot {
                queue,
                gpu: ring.gpu,
                is_suspended: false,
            },
        );
        self.wake();
        Ok((id, 8 * u64::from(id)))
    }

    pub fn remove(&self, id: u32) -> Answer {
        self.state
            .lock()
            .slots
            .remove(&id)
            .map(drop)
            .ok_or(libc::EINVAL)
    }

    pub fn suspend(&self, id: u32, is_suspended: bool) -> Answer {
        self.state
            .lock()
            .slots
            .get_mut(&id)
            .ok_or(libc::EINVAL)?
            .is_suspended = is_suspended;
        Ok(())
    }

    /// Other code may come to lie at the addresses of freed memory.
    pub fn forget_code(&self, addresses: Range<u64>) {
        self.state.lock().processor.invalidate_code(addresses);
    }

    pub fn wake(&self) {
        self.alarm.notify_one();
    }

    fn work(&self) {
        let mut jitter = Jitter {
            random: fastrand::Rng::with_seed(942),
            paid_until: Instant::now(),
        };
        // After a memory fault, the real driver runs none of the process's queues on that GPU again.
        let mut has_faulted = [false; GPUS];
        let mut last_busy = Instant::now();
        let mut state = self.state.lock();
        loop {
            let State { slots, processor } = &mut *state;
            let mut is_busy = false;
            for (&id, slot) in slots.iter_mut() {
                let doorbell = DRIVER.memory.doorbells[id as usize].load(Acquire);
                if doorbell == SILENT || slot.is_suspended || has_faulted[slot.gpu] {
                    continue;
                }
                let memory = &DRIVER.memory.view(slot.gpu);
                let mut turn = Turn {
                    memory,
                    processor,
                    jitter: &mut jitter,
                    doorbell,
                };
                match slot.queue.advance(&mut turn) {
                    Ok(has_worked) => is_busy |= has_worked,
                    Err(fault) => {
                        has_faulted[slot.gpu] = true;
                        report(slot.gpu, fault);
                    }
                }
            }
            if is_busy {
                last_busy = Instant::now();
                MutexGuard::bump(&mut state);
            } else if slots.is_empty() {
                self.alarm.wait(&mut state);
            } else {
                // A doorbell is plain memory, so it is polled: the longer the silence, the more rarely.
                let pause = (last_busy.elapsed() / 8)
                    .clamp(Duration::from_micros(5), Duration::from_millis(5));
                self.alarm.wait_for(&mut state, pause);
            }
        }
    }
}

fn report(gpu: usize, fault: Fault) {
    let (Fault::Unmapped(address) | Fault::ReadOnly(address)) = fault else {
        stop(fault)
    };
    log(format_args!("GPU {gpu}: {fault}"));
    let is_read_only = matches!(fault, Fault::ReadOnly(_));
    DRIVER.events.report(MemoryFault {
        not_present: (!is_read_only).into(),
        read_only: is_read_only.into(),
        address: address & !0xfff,
        gpu: gpu as u32 + 1,
        ..MemoryFault::default()
    });
}
