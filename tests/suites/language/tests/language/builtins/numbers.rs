//! The types of SPIR-V's numbers, whose values the tests hold as bits.

use fastrand::Rng;
use half::f16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Bool,
    Signed(u32),
    Unsigned(u32),
    Float(u32),
}

pub const FLOATS: [Number; 3] = [Number::Float(16), Number::Float(32), Number::Float(64)];

impl Number {
    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::Signed(bits) | Self::Unsigned(bits) | Self::Float(bits) => bits,
        }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Signed(_))
    }

    /// The low bits of `integer`.
    pub fn wrap(self, integer: i128) -> u64 {
        integer as u64 & u64::MAX >> (64 - self.bits())
    }

    /// The bits of the integer of this type that is nearest to `integer`.
    pub fn saturate(self, integer: i128) -> u64 {
        let count = 1 << self.bits();
        let least = if self.is_signed() { -count / 2 } else { 0 };
        self.wrap(integer.clamp(least, least + count - 1))
    }

    pub fn integer(self, bits: u64) -> i128 {
        let is_negative = self.is_signed() && bits >> (self.bits() - 1) == 1;
        i128::from(bits) - (i128::from(is_negative) << self.bits())
    }

    pub fn float(self, bits: u64) -> f64 {
        match self.bits() {
            16 => f16::from_bits(bits as u16).into(),
            32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The bits of a float of this type that is next to `float`.
    pub fn near(self, float: f64) -> u64 {
        match self.bits() {
            16 => f16::from_f64(float).to_bits().into(),
            32 => (float as f32).to_bits().into(),
            _ => float.to_bits(),
        }
    }

    /// A value that is often at the end of some type's range, or next to halfway between two values of one.
    pub fn random(self, rng: &mut Rng) -> u64 {
        let step = rng.i128(-1..=1);
        if self != Self::Float(self.bits()) {
            let power = 1 << rng.u32(0..self.bits());
            let edge = [
                0,
                1 << (self.bits() - 1),
                power,
                -power,
                power + (power >> 24),
                power + (power >> 53),
            ];
            return self.wrap(
                rng.choice(edge)
                    .filter(|_| rng.u8(0..3) > 0)
                    .map_or(rng.i128(..), |edge| edge + step),
            );
        }
        let power = 2f64.powi(
            rng.choice([
                -149, -126, -24, -14, 0, 3, 7, 8, 15, 16, 31, 32, 63, 64, 128,
            ])
            .unwrap(),
        );
        let magnitude = match rng.u8(0..8) {
            0 => rng.choice([0.0, f64::INFINITY, f64::NAN]).unwrap(),
            1 => f64::from(rng.u8(0..12)) / 2.0,
            2 => power,
            3 | 4 => {
                power
                    * (1.0
                        + f64::from(rng.u8(0..4)) * 2f64.powi(rng.choice([-11, -8, -24]).unwrap()))
            }
            _ => power * rng.f64(),
        };
        let bits = self.near(if rng.bool() { magnitude } else { -magnitude });
        let beside = self.wrap(i128::from(bits) + step);
        // A signalling NaN has no defined results.
        if self.float(beside).is_nan() || magnitude.is_nan() {
            bits
        } else {
            beside
        }
    }
}
