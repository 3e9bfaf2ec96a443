//! What each instruction does: one line of a table for each mnemonic.

mod atomic;
mod compare;
mod control;
mod float;
mod half;
mod integer;
mod lanes;
mod memory;
mod scalar;

pub use control::{ends_block, ignores_operands, sets_rounding};
pub use lanes::with_moved_source;

use crate::Fault;
use crate::context::Context;
use crate::instruction::Instruction;
use crate::operand::{Operand, Value};
use crate::wave::{Lanes, Wave};

pub type Outcome = Result<(), Fault>;
pub type Handler = fn(&mut Context, &Instruction) -> Outcome;

/// The handler of a mnemonic and, for a comparison, its relation.
pub fn find(mnemonic: &str) -> Option<(Handler, u8)> {
    let tables = [
        control::find,
        scalar::find,
        integer::find,
        float::find,
        half::find,
        lanes::find,
        memory::find,
        atomic::find,
    ];
    let handler = tables.iter().find_map(|find| find(mnemonic));
    handler
        .map(|handler| (handler, 0))
        .or_else(|| compare::find(mnemonic))
}

/// A handler that cannot fail, from a statement about the wave and the instruction's operands.
macro_rules! effect {
    (|$wave:ident, $operands:pat_param| $body:expr) => {
        |context, instruction| {
            let ($wave, $operands) = (&mut *context.wave, &instruction.operands);
            $body;
            Ok(())
        }
    };
}

/// The results in all lanes of a function, whose parameters are read from `$sources` in order.
macro_rules! each_lane {
    ($wave:expr, $sources:expr, |$($name:ident: $type:ty),*| $body:expr) => {{
        let [$($name,)* ..] = $sources;
        $(let $name = $wave.vector::<$type>($name);)*
        $wave.each(|lane| {
            $(let $name = $name[lane];)*
            $body
        })
    }};
}

/// A vector instruction, from what it computes in one lane.
macro_rules! vector {
    ($($function:tt)*) => {
        |context, instruction| {
            let [destination, sources @ ..] = &instruction.operands;
            let results = $crate::isa::each_lane!(context.wave, sources, $($function)*);
            context.wave.set_vector(destination, &results, instruction.preserves);
            Ok(())
        }
    };
}

/// A vector instruction that also gives a bit for each lane.
macro_rules! with_carry {
    ($($function:tt)*) => {
        |context, instruction| {
            let [destination, carry, sources @ ..] = &instruction.operands;
            let results: [(_, bool); 64] = $crate::isa::each_lane!(context.wave, sources, $($function)*);
            context.wave.set_vector(destination, &results.map(|result| result.0), instruction.preserves);
            context.wave.set_vector(carry, &results.map(|result| result.1), false);
            Ok(())
        }
    };
}

/// An instruction that does the same to two values: the halves of a register, or a pair of registers.
macro_rules! packed {
    (|$first:ident: $type:ty $(, $name:ident: $other:ty)*| $body:expr) => {
        |context, instruction| {
            let results = [0, 1].map(|half| {
                let sources = $crate::isa::packed_sources::<$type>(instruction, half);
                $crate::isa::each_lane!(context.wave, &sources, |$first: $type $(, $name: $other)*| $body)
            });
            $crate::isa::set_packed(context.wave, &instruction.operands[0], &results);
            Ok(())
        }
    };
}

use {each_lane, effect, packed, vector, with_carry};

/// The lower or the upper of the two values of type `T` in `operand`.
fn packed_part<T: Value>(operand: &Operand, is_upper: bool) -> Operand {
    match T::BITS {
        16 => operand.half(is_upper),
        _ => operand.step(is_upper.into()),
    }
}

/// The sources of a packed instruction's lower or upper result.
fn packed_sources<T: Value>(instruction: &Instruction, half: usize) -> [Operand; 3] {
    std::array::from_fn(|source| Operand {
        negate: instruction.negated[half] >> source & 1 != 0,
        ..packed_part::<T>(
            &instruction.operands[1 + source],
            instruction.halves[half] >> source & 1 != 0,
        )
    })
}

fn set_packed<T: Value>(wave: &mut Wave, destination: &Operand, [low, high]: &[Lanes<T>; 2]) {
    wave.set_vector(&packed_part::<T>(destination, false), low, true);
    wave.set_vector(&packed_part::<T>(destination, true), high, true);
}

/// The low `count` bits set, for a `count` of up to 127.
fn ones(count: u32) -> u64 {
    ((1u128 << count) - 1) as u64
}

/// The signed field of `width` bits that begins at bit `offset`.
fn signed_field(value: i64, offset: u32, width: u32) -> i64 {
    let unused = 64 - width.min(64);
    (value >> offset).unbounded_shl(unused).wrapping_shr(unused)
}

/// A count of leading or trailing bits as the hardware gives it: -1 if it reached the `end`.
fn found(count: u32, end: u32) -> u32 {
    if count == end { u32::MAX } else { count }
}
