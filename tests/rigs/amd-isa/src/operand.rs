//! Operands, and the types that instructions read them as.

use crate::{LDS_APERTURE, SCRATCH_APERTURE};
use rig_floats::{Format, NEAREST};

pub const VCC: usize = 106;
pub const M0: usize = 124;
pub const EXEC: usize = 126;
/// The accumulation registers follow the ordinary vector registers.
const FIRST_ACCUMULATOR: usize = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Place {
    /// Reads as zero.
    #[default]
    Off,
    Scalar(usize),
    Vector(usize),
    Scc,
    Integer(i64),
    Float(f64),
    /// 32 bits that follow the instruction.
    Literal(u32),
}

/// The part of a register that an SDWA or 16-bit instruction uses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Field {
    pub shift: u8,
    pub bits: u8,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Operand {
    pub place: Place,
    /// How many registers it spans.
    pub words: u8,
    pub negate: bool,
    pub absolute: bool,
    pub sign_extend: bool,
    pub field: Option<Field>,
    /// A float that is written here is clamped to the range from 0 to 1.
    pub clamps: bool,
}

impl Operand {
    pub fn at(place: Place) -> Self {
        Self {
            place,
            words: 1,
            ..Self::default()
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let inside = |open: &str, close: &str| text.strip_prefix(open)?.strip_suffix(close);
        if let Some(place) = constant(text) {
            Some(Self::at(place))
        } else if let Some(inner) = inside("-", "").or(inside("neg(", ")")) {
            Some(Self {
                negate: true,
                ..Self::parse(inner)?
            })
        } else if let Some(inner) = inside("lit(", ")") {
            Self::parse(inner)
        } else if let Some(inner) = inside("|", "|") {
            Some(Self {
                absolute: true,
                ..Self::parse(inner)?
            })
        } else if let Some(inner) = inside("sext(", ")") {
            Some(Self {
                sign_extend: true,
                ..Self::parse(inner)?
            })
        } else if let Some((whole, half @ ("l" | "h"))) = text.split_once('.') {
            Some(Self::parse(whole)?.half(half == "h"))
        } else {
            let (place, words) = register(text)?;
            Some(Self {
                words,
                ..Self::at(place)
            })
        }
    }

    pub fn is_plain(&self) -> bool {
        !self.negate && !self.absolute && self.field.is_none()
    }

    /// Applies the modifiers to a value that is `width` bits wide.
    pub fn modify(&self, mut bits: u64, width: u32) -> u64 {
        if let Some(field) = self.field {
            let top = bits << (64 - field.shift - field.bits);
            bits = match self.sign_extend {
                true => (top as i64 >> (64 - field.bits)) as u64,
                false => top >> (64 - field.bits),
            };
        }
        let sign = |wanted: bool| u64::from(wanted) << (width - 1);
        bits & !sign(self.absolute) ^ sign(self.negate)
    }

    /// The lower or the upper 16 bits of the register.
    pub fn half(&self, is_upper: bool) -> Self {
        let field = Field {
            shift: 16 * u8::from(is_upper),
            bits: 16,
        };
        Self {
            field: Some(field),
            ..*self
        }
    }

    /// The register that lies `count` further on. A constant has only zeros there.
    pub fn step(&self, count: usize) -> Self {
        let place = match self.place {
            Place::Scalar(index) => Place::Scalar(index + count),
            Place::Vector(index) => Place::Vector(index + count),
            constant if count == 0 => constant,
            _ => Place::Off,
        };
        Self { place, ..*self }
    }
}

fn constant(text: &str) -> Option<Place> {
    let hexadecimal = |prefix: &str| u64::from_str_radix(text.strip_prefix(prefix)?, 16).ok();
    Some(if let Some(value) = hexadecimal("0x") {
        u32::try_from(value).map_or(Place::Integer(value as i64), Place::Literal)
    } else if let Some(value) = hexadecimal("-0x") {
        Place::Integer(-(value as i64))
    } else if text.contains('.') {
        Place::Float(text.parse().ok()?)
    } else {
        Place::Integer(text.parse().ok()?)
    })
}

fn register(text: &str) -> Option<(Place, u8)> {
    Some(match text {
        "off" | "null" => (Place::Off, 0),
        "vcc" => (Place::Scalar(VCC), 2),
        "vcc_lo" => (Place::Scalar(VCC), 1),
        "vcc_hi" => (Place::Scalar(VCC + 1), 1),
        "exec" => (Place::Scalar(EXEC), 2),
        "exec_lo" => (Place::Scalar(EXEC), 1),
        "exec_hi" => (Place::Scalar(EXEC + 1), 1),
        "m0" => (Place::Scalar(M0), 1),
        "src_scc" => (Place::Scc, 1),
        "src_shared_base" => (Place::Integer(LDS_APERTURE as i64), 2),
        "src_private_base" => (Place::Integer(SCRATCH_APERTURE as i64), 2),
        _ => {
            let (file, range) = text.split_at_checked(1)?;
            let range = range.trim_matches(['[', ']']);
            let (first, last) = range.split_once(':').unwrap_or((range, range));
            let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
            let place = match file {
                "s" => Place::Scalar(first),
                "v" => Place::Vector(first),
                "a" => Place::Vector(FIRST_ACCUMULATOR + first),
                _ => return None,
            };
            (place, (last - first + 1) as u8)
        }
    })
}

/// A type that an operand is read or written as. A `bool` is SCC, or a lane's bit of a mask.
pub trait Value: Copy + Default {
    const BITS: u32;
    fn from_raw(bits: u64) -> Self;
    fn raw(self) -> u64;
    /// The bits that a literal stands for.
    fn widen(literal: u32) -> u64 {
        literal.into()
    }
    /// The bits that a constant such as `0.5` stands for.
    fn constant(value: f64) -> u64 {
        match Self::BITS {
            64 => value.to_bits(),
            _ => (value as f32).raw(),
        }
    }
}

/// The bits of a 16-bit float.
#[derive(Clone, Copy, Default)]
pub struct Half(u16);

impl Half {
    pub fn new(value: f64) -> Self {
        Self::from_raw(Self::constant(value))
    }

    pub fn get(self) -> f64 {
        Format::Half.decode(self.raw())
    }
}

impl PartialEq for Half {
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl PartialOrd for Half {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        self.get().partial_cmp(&other.get())
    }
}

impl Value for Half {
    const BITS: u32 = 16;
    fn from_raw(bits: u64) -> Self {
        Self(bits as u16)
    }
    fn raw(self) -> u64 {
        self.0.into()
    }
    fn constant(value: f64) -> u64 {
        Format::Half.encode(value, NEAREST)
    }
}

/// A float, clamped to the range from 0 to 1. A NaN becomes 0.
pub fn clamp<T: Value>(value: T) -> T {
    let format = match T::BITS {
        16 => Format::Half,
        32 => Format::Single,
        _ => Format::Double,
    };
    let value = format.decode(value.raw());
    T::from_raw(format.encode(if value > 0.0 { value.min(1.0) } else { 0.0 }, NEAREST))
}

macro_rules! values {
    ($($type:ty: $bits:expr, $from:expr, $raw:expr $(, $widen:expr)?;)*) => {$(
        impl Value for $type {
            const BITS: u32 = $bits;
            #[inline(always)]
            fn from_raw(bits: u64) -> Self {
                $from(bits)
            }
            #[inline(always)]
            fn raw(self) -> u64 {
                $raw(self)
            }
            $(fn widen(literal: u32) -> u64 {
                $widen(literal)
            })?
        }
    )*};
}

values! {
    bool: 1, |bits| bits & 1 != 0, u64::from;
    u8: 8, |bits| bits as u8, u64::from;
    i8: 8, |bits| bits as i8, |value| u64::from(value as u8);
    u16: 16, |bits| bits as u16, u64::from;
    i16: 16, |bits| bits as i16, |value| u64::from(value as u16);
    u32: 32, |bits| bits as u32, u64::from;
    i32: 32, |bits| bits as i32, |value| u64::from(value as u32);
    u64: 64, u64::from, u64::from;
    i64: 64, u64::cast_signed, i64::cast_unsigned, |literal| literal as i32 as u64;
    f32: 32, |bits| f32::from_bits(bits as u32), |value| u64::from(f32::to_bits(value));
    f64: 64, f64::from_bits, f64::to_bits, |literal| u64::from(literal) << 32;
}
