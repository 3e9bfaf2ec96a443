//! AQL packets, and the signals that they wait for and complete.

use crate::DRIVER;
use crate::memory::View;
use rig_amd_isa::Fault;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

pub const VENDOR: u8 = 0;
pub const INVALID: u8 = 1;
pub const DISPATCH: u8 = 2;
pub const BARRIER_AND: u8 = 3;
pub const BARRIER_OR: u8 = 5;
pub const VENDOR_COMMANDS: u8 = 1;
pub const VENDOR_BARRIER_VALUE: u8 = 2;

/// Offsets in `amd_signal_t`.
pub mod signal {
    pub const VALUE: u64 = 8;
    pub const MAILBOX: u64 = 16;
    pub const EVENT: u64 = 24;
    pub const START: u64 = 32;
    pub const END: u64 = 40;
}

pub struct Packet(pub [u8; 64]);

impl Packet {
    /// The little-endian number of `size` bytes at `offset`.
    pub fn number(&self, offset: usize, size: usize) -> u64 {
        self.0[offset..offset + size]
            .iter()
            .rfold(0, |number, &byte| number << 8 | u64::from(byte))
    }

    pub fn completion_signal(&self) -> u64 {
        self.number(56, 8)
    }

    /// Whether a barrier's dependencies are met.
    pub fn is_open(&self, memory: &View) -> Result<bool, Fault> {
        let value = |signal: u64| Ok(memory.u64(signal + signal::VALUE)?.load(Acquire));
        if self.0[0] == VENDOR {
            let signal @ 1.. = self.number(8, 8) else {
                return Ok(true);
            };
            let order =
                ((value(signal)? & self.number(24, 8)) as i64).cmp(&(self.number(16, 8) as i64));
            return Ok([order.is_eq(), order.is_ne(), order.is_lt(), order.is_ge()]
                [self.0[32] as usize % 4]);
        }
        let (mut all, mut any) = (true, false);
        for signal in (1..6)
            .map(|slot| self.number(8 * slot, 8))
            .filter(|&signal| signal != 0)
        {
            let is_met = value(signal)? == 0;
            (all, any) = (all && is_met, any || is_met);
        }
        Ok(if self.0[0] == BARRIER_AND { all } else { any })
    }
}

/// Changes a signal's value, and wakes whoever sleeps on it.
pub fn add_to_signal(memory: &View, signal: u64, amount: i64) -> Result<(), Fault> {
    // Read first: the host may destroy the signal as soon as it changes.
    let has_event = memory.u64(signal + signal::MAILBOX)?.load(Acquire) != 0;
    let event = memory.u32(signal + signal::EVENT)?.load(Acquire);
    memory
        .u64(signal + signal::VALUE)?
        .fetch_add(amount as u64, AcqRel);
    if has_event {
        _ = DRIVER.events.set(event);
    }
    Ok(())
}
