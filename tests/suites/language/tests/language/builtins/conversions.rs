//! Conversions between all kinds of numbers, with each rounding and with saturation.

use super::kernel::Code;
use super::numbers::FLOATS;
use super::numbers::Number::{self, Float, Signed, Unsigned};
use super::table::Table;
use crate::harness::Subject;
use offload::Result;
use rspirv::spirv::FPRoundingMode::{self, RTE, RTN, RTP, RTZ};
use rspirv::spirv::Op;
use std::cmp::Ordering;

cases![
    integers_wrap_or_saturate,
    floats_round_and_saturate_to_integers,
    numbers_round_to_floats_as_asked
];

#[rustfmt::skip]
const INTEGERS: [Number; 8] = [
    Signed(5), Unsigned(8), Signed(16), Signed(32), Unsigned(32), Unsigned(40), Signed(64), Unsigned(64),
];
const ROUNDINGS: [Option<FPRoundingMode>; 5] = [None, Some(RTE), Some(RTZ), Some(RTP), Some(RTN)];

fn integers_wrap_or_saturate(subject: &Subject) -> Result<()> {
    let mut table = Table::default();
    for (from, to) in INTEGERS
        .into_iter()
        .flat_map(|from| INTEGERS.map(|to| (from, to)))
    {
        let plain = if from.is_signed() {
            Op::SConvert
        } else {
            Op::UConvert
        };
        let saturated = match (from.is_signed(), to.is_signed()) {
            (true, false) => Code::Core(Op::SatConvertSToU),
            (false, true) => Code::Core(Op::SatConvertUToS),
            _ => Code::Convert(plain, None, true),
        };
        if from.bits() != to.bits() {
            table.exact(Code::Core(plain), &[(from, 1)], (to, 1), move |x| {
                Some([to.wrap(from.integer(x[0]))])
            });
        }
        if from != to {
            table.exact(saturated, &[(from, 1)], (to, 1), move |x| {
                Some([to.saturate(from.integer(x[0]))])
            });
        }
    }
    table.check(subject)
}

fn floats_round_and_saturate_to_integers(subject: &Subject) -> Result<()> {
    let mut table = Table::default();
    // Rounding comes before all that depends on the integer, so the integers take the modes in turn.
    let mut roundings = ROUNDINGS.into_iter().cycle();
    for (from, to) in FLOATS
        .into_iter()
        .flat_map(|from| INTEGERS.map(|to| (from, to)))
    {
        for (saturates, rounding) in [false, true].into_iter().zip(&mut roundings) {
            let op = if to.is_signed() {
                Op::ConvertFToS
            } else {
                Op::ConvertFToU
            };
            table.exact(
                Code::Convert(op, rounding, saturates),
                &[(from, 1)],
                (to, 1),
                move |x| {
                    let x = from.float(x[0]);
                    let whole = match rounding {
                        Some(RTE) => x.round_ties_even(),
                        Some(RTP) => x.ceil(),
                        Some(RTN) => x.floor(),
                        _ => x.trunc(),
                    } as i128;
                    let fits = !x.is_nan() && to.integer(to.wrap(whole)) == whole;
                    (fits || saturates).then(|| [to.saturate(whole)])
                },
            );
        }
    }
    table.check(subject)
}

/// Rounds the number that `nearest` is the nearest double to. `excess` compares that number's magnitude with the double's.
pub fn round(to: Number, nearest: f64, excess: Ordering, rounding: Option<FPRoundingMode>) -> u64 {
    if !nearest.is_finite() {
        return to.near(nearest);
    }
    let compare = |float: f64| nearest.abs().total_cmp(&float).then(excess);
    let sign = u64::from(nearest.is_sign_negative()) << (to.bits() - 1);
    // The magnitudes of floats have the order of their bits.
    let below = (0..to.bits() - 1).rev().fold(0, |bits, bit| {
        let more = to.float(bits | 1 << bit);
        bits | u64::from(more.is_finite() && compare(more).is_ge()) << bit
    });
    let is_away = match rounding.unwrap_or(RTE) {
        _ if compare(to.float(below)).is_eq() => false,
        RTE if to == Float(64) => return nearest.to_bits(),
        RTE => {
            // Infinity counts as one more step of the same length.
            let other = if to.float(below + 1).is_finite() {
                below + 1
            } else {
                below - 1
            };
            let halfway = to.float(below) + (to.float(other) - to.float(below)).abs() / 2.0;
            compare(halfway).then((below % 2).cmp(&0)).is_gt()
        }
        RTZ => false,
        RTP => sign == 0,
        RTN => sign != 0,
    };
    sign | (below + u64::from(is_away))
}

fn numbers_round_to_floats_as_asked(subject: &Subject) -> Result<()> {
    let mut table = Table::default();
    for (to, rounding) in FLOATS
        .into_iter()
        .flat_map(|to| ROUNDINGS.map(|rounding| (to, rounding)))
    {
        for from in [
            Signed(5),
            Signed(32),
            Unsigned(32),
            Signed(64),
            Unsigned(64),
        ] {
            let op = if from.is_signed() {
                Op::ConvertSToF
            } else {
                Op::ConvertUToF
            };
            table.exact(
                Code::Convert(op, rounding, false),
                &[(from, 1)],
                (to, 1),
                move |x| {
                    let x = from.integer(x[0]);
                    Some([round(
                        to,
                        x as f64,
                        x.abs().cmp(&(x as f64 as i128).abs()),
                        rounding,
                    )])
                },
            );
        }
        for from in FLOATS.into_iter().filter(|from| *from != to) {
            table.exact(
                Code::Convert(Op::FConvert, rounding, false),
                &[(from, 1)],
                (to, 1),
                move |x| Some([round(to, from.float(x[0]), Ordering::Equal, rounding)]),
            );
        }
    }
    let (float, bfloat) = ((Float(32), 1), (Unsigned(16), 1));
    table.exact(Code::Core(Op::ConvertBF16ToFINTEL), &[bfloat], float, |x| {
        Some([x[0] << 16])
    });
    table.judged(
        Code::Core(Op::ConvertFToBF16INTEL),
        &[float],
        bfloat,
        |x, found| {
            let expected = half::bf16::from_f32(f32::from_bits(x[0] as u32));
            let found = half::bf16::from_bits(found[0] as u16);
            expected.to_bits() == found.to_bits() || expected.is_nan() && found.is_nan()
        },
    );
    table.check(subject)
}
