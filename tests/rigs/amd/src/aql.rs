//! The packet processor of an AQL queue. Packets start in order, and those without the barrier bit
//! may finish in any.

use crate::engine::{Queue, Ring, Turn};
use crate::memory::View;
use crate::packet::*;
use crate::{CHIP, log};
use rig_amd_isa::{Dispatch, Fault, LDS_APERTURE, Launch, Platform, Progress};
use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Instant;

/// Offsets in `amd_queue_t`.
mod queue {
    pub const WRITE_INDEX: u64 = 56;
    pub const READ_INDEX: u64 = 128;
    /// A wave's scratch memory, divided by 64 whatever the wave's size.
    pub const SCRATCH_PER_LANE: u64 = 176;
    pub const PROPERTIES: u64 = 180;
    pub const INACTIVE_SIGNAL: u64 = 192;
    /// Among the properties.
    pub const PROFILING: u32 = 1 << 3;
    pub const USE_SCRATCH_ONCE: u32 = 1 << 4;
}

/// What the firmware tells ROCr through a queue's inactive signal.
#[derive(Clone, Copy, Debug)]
#[repr(u32)]
enum Notice {
    NeedsScratch = 1,
    InvalidDimensions = 2,
    TooMuchLds = 4,
    NoCode = 8,
    InvalidPacket = 32,
    GroupTooLarge = 64,
    ReturnsScratch = 512,
    NeedsScratchForWave32 = 1024,
    MemoryViolation = 1 << 29,
    IllegalInstruction = 1 << 30,
    Trap = 1 << 31,
}

/// How many packets may have started and not left the ring.
const OVERLAP: usize = 4;
/// Instructions for a dispatch in one turn.
const BUDGET: usize = 4096;

struct Running {
    dispatch: Dispatch,
    signal: u64,
    start_time: Instant,
    start_tick: u64,
}

pub struct AqlQueue {
    ring: Ring,
    /// The address of `amd_queue_t`.
    address: u64,
    read_index: u64,
    /// How many packets the doorbell has announced.
    rung: u64,
    doorbell: Option<u64>,
    /// The packets from `read_index` on that have started. `None` once finished.
    started: VecDeque<Option<Running>>,
    /// Whether scratch memory that was lent for one dispatch has been used.
    owes_scratch: bool,
    is_waiting_for_host: bool,
    has_failed: bool,
}

impl AqlQueue {
    pub fn new(ring: Ring) -> Self {
        Self {
            ring,
            address: ring.read_pointer - queue::READ_INDEX,
            read_index: 0,
            rung: 0,
            doorbell: None,
            started: VecDeque::with_capacity(OVERLAP),
            owes_scratch: false,
            is_waiting_for_host: false,
            has_failed: false,
        }
    }

    fn slot(&self, index: u64) -> u64 {
        self.ring.base + index * 64 % self.ring.size
    }

    fn inactive_signal(&self, memory: &View) -> Result<u64, Fault> {
        Ok(memory
            .u64(self.address + queue::INACTIVE_SIGNAL)?
            .load(Acquire))
    }

    fn has_lent_scratch(&self, memory: &View) -> Result<bool, Fault> {
        Ok(
            memory.u32(self.address + queue::PROPERTIES)?.load(Acquire) & queue::USE_SCRATCH_ONCE
                != 0,
        )
    }

    /// Stops the queue: until ROCr has seen to its scratch memory, or else for good.
    fn notify(&mut self, memory: &View, notice: Notice) -> Result<(), Fault> {
        self.is_waiting_for_host = true;
        if !matches!(
            notice,
            Notice::NeedsScratch | Notice::NeedsScratchForWave32 | Notice::ReturnsScratch
        ) {
            log(format_args!(
                "GPU {}: queue error {notice:?}",
                self.ring.gpu
            ));
            self.has_failed = true;
        }
        add_to_signal(memory, self.inactive_signal(memory)?, notice as i64)
    }

    /// Starts the next packet if it can be, and says whether it was.
    fn start_next(&mut self, turn: &mut Turn) -> Result<bool, Fault> {
        let (memory, index) = (turn.memory, self.read_index + self.started.len() as u64);
        if index >= self.rung || self.started.len() == OVERLAP || self.owes_scratch {
            return Ok(false);
        }
        let [kind, flags, format, _] = memory.u32(self.slot(index))?.load(Acquire).to_le_bytes();
        let has_barrier_bit = flags & 1 != 0;
        if kind == INVALID || has_barrier_bit && !self.started.is_empty() {
            return Ok(false);
        }
        let packet = Packet(memory.read(self.slot(index))?);
        match (kind, format) {
            (DISPATCH, _) => return self.start_dispatch(turn, &packet, index),
            // ROCr sends raw commands only to flush caches.
            (VENDOR, VENDOR_COMMANDS) => turn.processor.invalidate_code(..),
            (BARRIER_AND | BARRIER_OR, _) | (VENDOR, VENDOR_BARRIER_VALUE) => {
                if !packet.is_open(memory)? {
                    return Ok(false);
                }
            }
            _ => return self.notify(memory, Notice::InvalidPacket).map(|()| false),
        }
        self.started.push_back(None);
        self.finish(memory, packet.completion_signal(), memory.clock())?;
        Ok(true)
    }

    fn start_dispatch(
        &mut self,
        turn: &mut Turn,
        packet: &Packet,
        index: u64,
    ) -> Result<bool, Fault> {
        let memory = turn.memory;
        let launch = Launch {
            group: [4, 6, 8].map(|offset| packet.number(offset, 2) as u32),
            grid: [12, 16, 20].map(|offset| packet.number(offset, 4) as u32),
            scratch_size: packet.number(24, 4) as u32,
            lds_size: packet.number(28, 4) as u32,
            descriptor: packet.number(32, 8),
            arguments: packet.number(40, 8),
            packet: self.slot(index),
            queue: self.address,
            index,
        };
        let dimensions = packet.number(2, 2) & 3;
        let scratch_size = memory
            .u32(self.address + queue::SCRATCH_PER_LANE)?
            .load(Acquire);
        let checks = [
            (
                dimensions == 0 || launch.grid.contains(&0) || launch.group.contains(&0),
                Notice::InvalidDimensions,
            ),
            (
                launch.group.map(u64::from).iter().product::<u64>() > 1024,
                Notice::GroupTooLarge,
            ),
            (launch.lds_size > 64 << 10, Notice::TooMuchLds),
            (launch.descriptor == 0, Notice::NoCode),
        ];
        if let Some(&(_, notice)) = checks.iter().find(|(applies, _)| *applies) {
            return self.hold_back(memory, notice);
        }
        let scratch_needed = u64::from(launch.scratch_size);
        let dispatch = Dispatch::new(launch, *CHIP, memory)?;
        if scratch_needed * dispatch.lanes() as u64 > u64::from(scratch_size) * 64 {
            let notice = match dispatch.lanes() {
                32 => Notice::NeedsScratchForWave32,
                _ => Notice::NeedsScratch,
            };
            return self.hold_back(memory, notice);
        }
        self.owes_scratch = scratch_needed > 0 && self.has_lent_scratch(memory)?;
        self.started.push_back(Some(Running {
            dispatch,
            signal: packet.completion_signal(),
            start_time: turn.jitter.start_time(),
            start_tick: memory.clock(),
        }));
        Ok(true)
    }

    /// Leaves the next packet unstarted. ROCr looks for it at the read index, so the notice waits
    /// until the earlier packets have finished.
    fn hold_back(&mut self, memory: &View, notice: Notice) -> Result<bool, Fault> {
        if self.started.is_empty() {
            self.notify(memory, notice)?;
        }
        Ok(false)
    }

    /// Gives finished slots back to the host, and completes the packet that has just finished.
    fn finish(&mut self, memory: &View, signal: u64, start_tick: u64) -> Result<(), Fault> {
        while self
            .started
            .pop_front_if(|packet| packet.is_none())
            .is_some()
        {
            memory
                .u32(self.slot(self.read_index))?
                .store(INVALID.into(), Release);
            self.read_index += 1;
            memory
                .u64(self.ring.read_pointer)?
                .store(self.read_index, Release);
        }
        if signal == 0 {
            return Ok(());
        }
        if memory.u32(self.address + queue::PROPERTIES)?.load(Acquire) & queue::PROFILING != 0 {
            memory
                .u64(signal + signal::START)?
                .store(start_tick, Release);
            memory
                .u64(signal + signal::END)?
                .store(memory.clock(), Release);
        }
        add_to_signal(memory, signal, -1)
    }

    /// Runs a little of each dispatch that is not held back, latest first, and says whether there was any.
    fn run_started(&mut self, turn: &mut Turn) -> Result<bool, Fault> {
        let now = Instant::now();
        let mut has_run = false;
        for position in (0..self.started.len()).rev() {
            let Some(Some(running)) = self.started.get_mut(position) else {
                continue;
            };
            if running.start_time > now {
                continue;
            }
            has_run = true;
            if running.dispatch.run(turn.processor, turn.memory, BUDGET)? == Progress::Finished {
                let (signal, start_tick) = (running.signal, running.start_tick);
                self.started[position] = None;
                self.finish(turn.memory, signal, start_tick)?;
            }
        }
        Ok(has_run)
    }
}

impl Queue for AqlQueue {
    fn advance(&mut self, turn: &mut Turn) -> Result<bool, Fault> {
        let memory = turn.memory;
        if self.has_failed {
            return Ok(false);
        }
        if self.is_waiting_for_host {
            let is_unanswered = memory
                .u64(self.inactive_signal(memory)? + signal::VALUE)?
                .load(Acquire)
                != 0;
            if is_unanswered || self.owes_scratch && self.has_lent_scratch(memory)? {
                return Ok(false);
            }
            (self.is_waiting_for_host, self.owes_scratch) = (false, false);
        }
        if self.owes_scratch && self.started.is_empty() {
            return self.notify(memory, Notice::ReturnsScratch).map(|()| true);
        }
        // Producers may ring out of order, so any ring announces all that the write index covers.
        if self.doorbell != Some(turn.doorbell) {
            self.doorbell = Some(turn.doorbell);
            self.rung = memory.u64(self.address + queue::WRITE_INDEX)?.load(Acquire);
        }
        let mut has_started = false;
        while self.start_next(turn)? {
            has_started = true;
        }
        let fault = match self.run_started(turn) {
            Ok(has_run) => return Ok(has_started || has_run),
            Err(fault) => fault,
        };
        let notice = match fault {
            Fault::Trap => Notice::Trap,
            Fault::Illegal(_) => Notice::IllegalInstruction,
            Fault::OutOfBounds { .. } | Fault::Misaligned(_) | Fault::Unmapped(LDS_APERTURE..) => {
                Notice::MemoryViolation
            }
            _ => return Err(fault),
        };
        log(format_args!("GPU {}: {fault}", self.ring.gpu));
        self.notify(memory, notice).map(|()| true)
    }
}
