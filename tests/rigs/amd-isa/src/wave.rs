//! A wave's registers.

use crate::operand::{EXEC, Operand, Place, Value, clamp};
use std::array::from_fn;

/// The most lanes that a wave has. A wave of 32 leaves the rest of each register unused.
pub const LANES: usize = 64;
pub type Lanes<T> = [T; LANES];

/// Two vector registers that follow the real ones. They hold the source of a DPP instruction.
pub const MOVED_SOURCE: usize = 512;
/// One more, which holds the first result of a dual instruction while the second half runs.
pub const HELD_RESULT: usize = MOVED_SOURCE + 2;

/// What registers and memory hold before they are written, so that reading them early shows.
pub const GARBAGE: u32 = 0xcdcd_cdcd;

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Running,
    /// Gives up the rest of its turn.
    Sleeping,
    AtBarrier,
    Ended,
}

pub struct Wave {
    /// 32 or 64.
    pub lanes: usize,
    pub scalars: [u32; 128],
    pub vectors: Vec<Lanes<u32>>,
    pub scc: bool,
    pub pc: u64,
    pub state: State,
    /// What is added to the register numbers of a move's source and destination.
    pub indexing: [usize; 2],
    /// Each lane's scratch memory in turn.
    pub scratch: Vec<u8>,
}

impl Default for Wave {
    fn default() -> Self {
        Self {
            lanes: LANES,
            scalars: [GARBAGE; 128],
            vectors: vec![[GARBAGE; LANES]; HELD_RESULT + 1],
            scc: false,
            pc: 0,
            state: State::Ended,
            indexing: [0; 2],
            scratch: Vec::new(),
        }
    }
}

/// The lanes whose bit is set in `mask`.
pub fn active(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize % LANES)?;
        mask &= mask - 1;
        Some(lane)
    })
}

fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

impl Wave {
    fn pair(&self, index: usize) -> u64 {
        join(self.scalars[index], self.scalars[index + 1])
    }

    fn set_pair(&mut self, index: usize, value: u64) {
        self.scalars[index] = value as u32;
        self.scalars[index + 1] = (value >> 32) as u32;
    }

    /// The bit of each lane, from one scalar register or two.
    pub fn mask(&self, index: usize) -> u64 {
        match self.lanes {
            LANES => self.pair(index),
            _ => self.scalars[index].into(),
        }
    }

    pub fn set_mask(&mut self, index: usize, mask: u64) {
        match self.lanes {
            LANES => self.set_pair(index, mask),
            _ => self.scalars[index] = mask as u32,
        }
    }

    pub fn exec(&self) -> u64 {
        self.mask(EXEC)
    }

    /// What `function` gives for each of the wave's lanes.
    #[inline(always)]
    pub fn each<T: Copy + Default>(&self, function: impl Fn(usize) -> T) -> Lanes<T> {
        let mut values = [T::default(); LANES];
        for (lane, value) in values[..self.lanes].iter_mut().enumerate() {
            *value = function(lane);
        }
        values
    }

    /// An operand's value in one lane.
    #[inline(never)]
    pub fn lane<T: Value>(&self, operand: &Operand, lane: usize) -> T {
        let is_wide = T::BITS == 64;
        let bits: u64 = match operand.place {
            Place::Scalar(index) if is_wide => self.pair(index),
            Place::Scalar(index) => self.scalars[index].into(),
            Place::Vector(index) if is_wide => {
                join(self.vectors[index][lane], self.vectors[index + 1][lane])
            }
            Place::Vector(index) => self.vectors[index][lane].into(),
            Place::Off => 0,
            Place::Scc => self.scc.into(),
            Place::Integer(value) => value as u64,
            Place::Float(value) => T::constant(value),
            Place::Literal(value) => T::widen(value),
        };
        T::from_raw(if operand.is_plain() {
            bits
        } else {
            operand.modify(bits, T::BITS)
        })
    }

    pub fn scalar<T: Value>(&self, operand: &Operand) -> T {
        self.lane(operand, 0)
    }

    pub fn set_scalar<T: Value>(&mut self, operand: &Operand, value: T) {
        match operand.place {
            Place::Scalar(index) if T::BITS == 64 => self.set_pair(index, value.raw()),
            Place::Scalar(index) => self.scalars[index] = value.raw() as u32,
            _ => {}
        }
    }

    /// An operand's value in every lane.
    #[inline(never)]
    pub fn vector<T: Value>(&self, operand: &Operand) -> Lanes<T> {
        match operand.place {
            _ if T::BITS == 1 => {
                let mask: u64 = self.scalar(operand);
                self.each(|lane| T::from_raw(mask >> lane))
            }
            Place::Vector(_) if !operand.is_plain() => self.each(|lane| self.lane(operand, lane)),
            Place::Vector(index) => {
                let (low, high) = (
                    &self.vectors[index],
                    &self.vectors[index + usize::from(T::BITS == 64)],
                );
                from_fn(|lane| T::from_raw(join(low[lane], high[lane])))
            }
            _ => [self.scalar(operand); LANES],
        }
    }

    /// Writes the active lanes. The inactive lanes of a mask become zero.
    #[inline(never)]
    pub fn set_vector<T: Value>(&mut self, operand: &Operand, values: &Lanes<T>, preserve: bool) {
        if operand.clamps {
            let plain = Operand {
                clamps: false,
                ..*operand
            };
            return self.set_vector(&plain, &values.map(clamp), preserve);
        }
        let exec = self.exec();
        let Place::Vector(index) = operand.place else {
            if let Place::Scalar(index) = operand.place {
                let bits = values[..self.lanes].iter().enumerate();
                let mask = bits.fold(0, |mask, (lane, bit)| mask | bit.raw() << lane);
                self.set_mask(index, mask & exec);
            }
            return;
        };
        if let Some(field) = operand.field {
            let mask = ((1u32 << field.bits) - 1) << field.shift;
            for lane in active(exec) {
                let register = &mut self.vectors[index][lane];
                let rest = if preserve { *register & !mask } else { 0 };
                *register = rest | (values[lane].raw() as u32) << field.shift & mask;
            }
            return;
        }
        for word in 0..T::BITS.div_ceil(32) as usize {
            let part = |lane: usize| (values[lane].raw() >> (32 * word)) as u32;
            let register = &mut self.vectors[index + word];
            if exec == u64::MAX >> (LANES - self.lanes) {
                *register = from_fn(part);
            } else {
                active(exec).for_each(|lane| register[lane] = part(lane));
            }
        }
    }
}
