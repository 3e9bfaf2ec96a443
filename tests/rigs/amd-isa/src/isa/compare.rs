//! Comparisons, whose mnemonics are a unit, a relation and a type.

use super::{Handler, Outcome, vector};
use crate::context::Context;
use crate::instruction::Instruction;
use crate::operand::{Half, Value};
use std::num::FpCategory;

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

fn holds<T: PartialOrd>(relation: u8, a: T, b: T) -> bool {
    let outcome =
        (u8::from(a < b) * LESS) | (u8::from(a == b) * EQUAL) | (u8::from(a > b) * GREATER);
    relation & if outcome == 0 { UNORDERED } else { outcome } != 0
}

/// Reads the second operand as a `B`, which is narrower than `T` for a 16-bit constant.
fn scalars<T: Value + PartialOrd, B: Value + Into<T>>(
    context: &mut Context,
    instruction: &Instruction,
) -> Outcome {
    let (wave, [a, b, ..]) = (&mut *context.wave, &instruction.operands);
    wave.scc = holds::<T>(
        instruction.relation,
        wave.scalar(a),
        wave.scalar::<B>(b).into(),
    );
    Ok(())
}

fn vectors<T: Value + PartialOrd>(context: &mut Context, instruction: &Instruction) -> Outcome {
    let [mask, sources @ ..] = &instruction.operands;
    let results = super::each_lane!(context.wave, sources, |a: T, b: T| holds(
        instruction.relation,
        a,
        b
    ));
    context.wave.set_vector(mask, &results, false);
    Ok(())
}

/// The bit of a class mask that stands for a number.
fn class(category: FpCategory, is_negative: bool, is_quiet: bool) -> u32 {
    let rank = match category {
        FpCategory::Nan => return 1 << u32::from(is_quiet),
        FpCategory::Zero => 0,
        FpCategory::Subnormal => 1,
        FpCategory::Normal => 2,
        FpCategory::Infinite => 3,
    };
    1 << if is_negative { 5 - rank } else { 6 + rank }
}

fn class_of_half(half: Half) -> u32 {
    let value = half.get();
    let is_subnormal = rig_floats::Format::Half.flush(value) != value && !value.is_nan();
    let category = if is_subnormal {
        FpCategory::Subnormal
    } else {
        value.classify()
    };
    class(category, value.is_sign_negative(), half.raw() >> 9 & 1 != 0)
}

fn relation(name: &str) -> Option<u8> {
    Some(match name {
        "lt" => LESS,
        "eq" => EQUAL,
        "gt" => GREATER,
        "le" => LESS | EQUAL,
        "ge" => GREATER | EQUAL,
        "lg" | "ne" => LESS | GREATER,
        "o" => LESS | EQUAL | GREATER,
        "u" => UNORDERED,
        "class" => 0,
        _ => !relation(name.strip_prefix('n')?)?,
    })
}

#[rustfmt::skip]
pub fn find(mnemonic: &str) -> Option<(Handler, u8)> {
    let (rest, kind) = mnemonic.rsplit_once('_')?;
    let (unit, name) = rest.rsplit_once('_')?;
    let handler: Handler = match (unit, name, kind) {
        ("v_cmp", "class", "f32") => vector!(|a: f32, mask: u32| mask & class(a.classify(), a.is_sign_negative(), a.to_bits() >> 22 & 1 != 0) != 0),
        ("v_cmp", "class", "f64") => vector!(|a: f64, mask: u32| mask & class(a.classify(), a.is_sign_negative(), a.to_bits() >> 51 & 1 != 0) != 0),
        ("v_cmp", "class", "f16") => vector!(|a: Half, mask: u32| mask & class_of_half(a) != 0),
        ("v_cmp", _, "f16") => vectors::<Half>,
        ("v_cmp", _, "u16") => vectors::<u16>,
        ("v_cmp", _, "i16") => vectors::<i16>,
        ("v_cmp", _, "u32") => vectors::<u32>,
        ("v_cmp", _, "i32") => vectors::<i32>,
        ("v_cmp", _, "u64") => vectors::<u64>,
        ("v_cmp", _, "i64") => vectors::<i64>,
        ("v_cmp", _, "f32") => vectors::<f32>,
        ("v_cmp", _, "f64") => vectors::<f64>,
        ("s_cmp", _, "u32") => scalars::<u32, u32>,
        ("s_cmp", _, "i32") => scalars::<i32, i32>,
        ("s_cmp", _, "u64") => scalars::<u64, u64>,
        ("s_cmpk", _, "u32") => scalars::<u32, u16>,
        ("s_cmpk", _, "i32") => scalars::<i32, i16>,
        _ => return None,
    };
    Some((handler, relation(name)?))
}
