//! Loads and stores. Each turns its addresses into flat ones, whatever its kind of memory.

use super::{Handler, Outcome};
use crate::context::Context;
use crate::instruction::Instruction;
use crate::operand::{Operand, Place, Value};
use crate::wave::{Lanes, Wave, active};
use crate::{LDS_APERTURE, SCRATCH_APERTURE};

/// How an instruction forms addresses, given as its aperture or one of these.
pub const GLOBAL: u64 = 0;
pub const FLAT: u64 = 1;

/// Every lane's flat address, from a vector part, a scalar part if the `SPACE` has one, and an offset.
pub fn addresses<const SPACE: u64>(
    wave: &Wave,
    vector: &Operand,
    scalar: &Operand,
    offset: i32,
) -> Lanes<u64> {
    if SPACE == FLAT || SPACE == GLOBAL && scalar.place == Place::Off {
        return wave
            .vector::<u64>(vector)
            .map(|address| address.wrapping_add_signed(offset.into()));
    }
    let parts: Lanes<u32> = wave.vector(vector);
    if SPACE == GLOBAL {
        let base = wave
            .scalar::<u64>(scalar)
            .wrapping_add_signed(offset.into());
        return parts.map(|part| base.wrapping_add(part.into()));
    }
    let base: u32 = if SPACE == SCRATCH_APERTURE {
        wave.scalar(scalar)
    } else {
        0
    };
    parts.map(|part| SPACE | u64::from(base.wrapping_add_signed(offset).wrapping_add(part)))
}

/// What one lane moves between memory and its registers.
trait Data: Copy {
    fn take(registers: &[Lanes<u32>], lane: usize) -> Self;
    fn put(self, registers: &mut [Lanes<u32>], lane: usize);
}

impl<const N: usize> Data for [u32; N] {
    fn take(registers: &[Lanes<u32>], lane: usize) -> Self {
        std::array::from_fn(|word| registers[word][lane])
    }
    fn put(self, registers: &mut [Lanes<u32>], lane: usize) {
        (0..N).for_each(|word| registers[word][lane] = self[word]);
    }
}

macro_rules! narrow_data {
    ($($type:ty),*) => {$(
        impl Data for $type {
            fn take(registers: &[Lanes<u32>], lane: usize) -> Self {
                registers[0][lane] as Self
            }
            fn put(self, registers: &mut [Lanes<u32>], lane: usize) {
                registers[0][lane] = self as u32;
            }
        }
    )*};
}
narrow_data!(u8, i8, u16, i16);

/// A narrow value in the half of a register that begins at bit `START`. A load keeps the other half.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct InHalf<T, const START: u32>(T);

type Low<T> = InHalf<T, 0>;
type High<T> = InHalf<T, 16>;

impl<T: Value + Into<i32>, const START: u32> Data for InHalf<T, START> {
    fn take(registers: &[Lanes<u32>], lane: usize) -> Self {
        Self(T::from_raw(u64::from(registers[0][lane] >> START)))
    }
    fn put(self, registers: &mut [Lanes<u32>], lane: usize) {
        let half = u32::from(self.0.into() as u16);
        registers[0][lane] = registers[0][lane] & !(0xffff << START) | half << START;
    }
}

fn register(operand: &Operand) -> usize {
    match operand.place {
        Place::Scalar(index) | Place::Vector(index) => index,
        _ => unreachable!("data is always in registers"),
    }
}

fn read<T: Data>(context: &mut Context, addresses: &Lanes<u64>, first: usize) -> Outcome {
    for lane in active(context.wave.exec()) {
        let bytes = context.locate(lane, addresses[lane], size_of::<T>(), false)?;
        // SAFETY: `locate` vouches for the bytes, and any bits are valid data.
        let data = unsafe { bytes.cast::<T>().read_unaligned() };
        data.put(&mut context.wave.vectors[first..], lane);
    }
    Ok(())
}

fn write<T: Data>(context: &mut Context, addresses: &Lanes<u64>, first: usize) -> Outcome {
    for lane in active(context.wave.exec()) {
        let data = T::take(&context.wave.vectors[first..], lane);
        let bytes = context.locate(lane, addresses[lane], size_of::<T>(), true)?;
        // SAFETY: `locate` vouches for the bytes.
        unsafe { bytes.cast::<T>().write_unaligned(data) };
    }
    Ok(())
}

fn load<const SPACE: u64, T: Data>(context: &mut Context, instruction: &Instruction) -> Outcome {
    let [data, vector, scalar, ..] = &instruction.operands;
    let addresses = addresses::<SPACE>(context.wave, vector, scalar, instruction.offsets[0]);
    read::<T>(context, &addresses, register(data))
}

fn store<const SPACE: u64, T: Data>(context: &mut Context, instruction: &Instruction) -> Outcome {
    let [vector, data, scalar, ..] = &instruction.operands;
    let addresses = addresses::<SPACE>(context.wave, vector, scalar, instruction.offsets[0]);
    write::<T>(context, &addresses, register(data))
}

/// The two places of a double LDS access, whose offsets count in units of `stride` words.
fn two_places(
    wave: &Wave,
    base: &Operand,
    instruction: &Instruction,
    stride: usize,
) -> [Lanes<u64>; 2] {
    instruction
        .offsets
        .map(|offset| addresses::<LDS_APERTURE>(wave, base, base, offset * 4 * stride as i32))
}

fn load_two<const WORDS: usize, const STRIDE: usize>(
    context: &mut Context,
    instruction: &Instruction,
) -> Outcome {
    let [data, base, ..] = &instruction.operands;
    let [first, second] = two_places(context.wave, base, instruction, WORDS * STRIDE);
    read::<[u32; WORDS]>(context, &first, register(data))?;
    read::<[u32; WORDS]>(context, &second, register(data) + WORDS)
}

fn store_two<const WORDS: usize, const STRIDE: usize>(
    context: &mut Context,
    instruction: &Instruction,
) -> Outcome {
    let [base, first_data, second_data, ..] = &instruction.operands;
    let [first, second] = two_places(context.wave, base, instruction, WORDS * STRIDE);
    write::<[u32; WORDS]>(context, &first, register(first_data))?;
    write::<[u32; WORDS]>(context, &second, register(second_data))
}

fn load_scalars(context: &mut Context, instruction: &Instruction) -> Outcome {
    let [data, base, offset, ..] = &instruction.operands;
    let offset: i64 = match offset.place {
        Place::Scalar(index) => context.wave.scalars[index].into(),
        _ => context.wave.scalar(offset),
    };
    let base: u64 = context.wave.scalar(base);
    let address = base.wrapping_add_signed(offset + i64::from(instruction.offsets[0])) & !3;
    for word in 0..usize::from(data.words) {
        let bytes = context.locate(0, address.wrapping_add(4 * word as u64), 4, false)?;
        // SAFETY: `locate` vouches for the bytes.
        context.wave.scalars[register(data) + word] =
            unsafe { bytes.cast::<u32>().read_unaligned() };
    }
    Ok(())
}

/// The instructions of one `SPACE`, by their names in global memory and in LDS.
#[rustfmt::skip]
fn find_in<const SPACE: u64>(operation: &str) -> Option<Handler> {
    Some(match operation {
        "load_ubyte" | "read_u8" => load::<SPACE, u8>,
        "load_sbyte" | "read_i8" => load::<SPACE, i8>,
        "load_ushort" | "read_u16" => load::<SPACE, u16>,
        "load_sshort" | "read_i16" => load::<SPACE, i16>,
        "load_ubyte_d16" | "read_u8_d16" => load::<SPACE, Low<u8>>,
        "load_sbyte_d16" | "read_i8_d16" => load::<SPACE, Low<i8>>,
        "load_short_d16" | "read_u16_d16" => load::<SPACE, Low<u16>>,
        "load_ubyte_d16_hi" | "read_u8_d16_hi" => load::<SPACE, High<u8>>,
        "load_sbyte_d16_hi" | "read_i8_d16_hi" => load::<SPACE, High<i8>>,
        "load_short_d16_hi" | "read_u16_d16_hi" => load::<SPACE, High<u16>>,
        "load_dword" | "read_b32" => load::<SPACE, [u32; 1]>,
        "load_dwordx2" | "read_b64" => load::<SPACE, [u32; 2]>,
        "load_dwordx3" | "read_b96" => load::<SPACE, [u32; 3]>,
        "load_dwordx4" | "read_b128" => load::<SPACE, [u32; 4]>,
        "store_byte" | "write_b8" => store::<SPACE, u8>,
        "store_short" | "write_b16" => store::<SPACE, u16>,
        "store_byte_d16_hi" | "write_b8_d16_hi" => store::<SPACE, High<u8>>,
        "store_short_d16_hi" | "write_b16_d16_hi" => store::<SPACE, High<u16>>,
        "store_dword" | "write_b32" => store::<SPACE, [u32; 1]>,
        "store_dwordx2" | "write_b64" => store::<SPACE, [u32; 2]>,
        "store_dwordx3" | "write_b96" => store::<SPACE, [u32; 3]>,
        "store_dwordx4" | "write_b128" => store::<SPACE, [u32; 4]>,
        _ => return None,
    })
}

pub fn find(mnemonic: &str) -> Option<Handler> {
    Some(match mnemonic.split_once('_')? {
        ("s", operation) if operation.starts_with("load_dword") => load_scalars,
        ("ds", "read2_b32") => load_two::<1, 1>,
        ("ds", "read2_b64") => load_two::<2, 1>,
        ("ds", "read2st64_b32") => load_two::<1, 64>,
        ("ds", "read2st64_b64") => load_two::<2, 64>,
        ("ds", "write2_b32") => store_two::<1, 1>,
        ("ds", "write2_b64") => store_two::<2, 1>,
        ("ds", "write2st64_b32") => store_two::<1, 64>,
        ("ds", "write2st64_b64") => store_two::<2, 64>,
        ("ds", operation) => find_in::<LDS_APERTURE>(operation)?,
        ("global", operation) => find_in::<GLOBAL>(operation)?,
        ("flat", operation) => find_in::<FLAT>(operation)?,
        ("scratch", operation) => find_in::<SCRATCH_APERTURE>(operation)?,
        _ => return None,
    })
}
