//! The functions of integers, against arithmetic in 128 bits.

use super::kernel::Code;
use super::numbers::Number::{self, Bool, Signed, Unsigned};
use super::table::Table;
use crate::harness::Subject;
use offload::Result;
use rspirv::spirv::{Op, OpenclStd100Op as Std};

cases![
    functions_of_integers_are_exact,
    instructions_on_bits_and_vectors_are_exact
];

const WIDTHS: [u32; 4] = [8, 16, 32, 64];

/// The high half of a product. That of two unsigned integers of 64 bits overflows an `i128`, but keeps its bits.
fn high(number: Number, x: i128, y: i128) -> i128 {
    x.wrapping_mul(y) >> number.bits()
}

/// The signed and the unsigned form of a function, how many operands it takes, and its result.
type Function = ([Std; 2], usize, fn(Number, &[i128]) -> u64);

#[rustfmt::skip]
const FUNCTIONS: &[Function] = &[
    ([Std::s_abs, Std::u_abs], 1, |ty, x| ty.wrap(x[0].abs())),
    ([Std::s_abs_diff, Std::u_abs_diff], 2, |ty, x| ty.wrap((x[0] - x[1]).abs())),
    ([Std::s_add_sat, Std::u_add_sat], 2, |ty, x| ty.saturate(x[0] + x[1])),
    ([Std::s_sub_sat, Std::u_sub_sat], 2, |ty, x| ty.saturate(x[0] - x[1])),
    ([Std::s_hadd, Std::u_hadd], 2, |ty, x| ty.wrap((x[0] + x[1]) >> 1)),
    ([Std::s_rhadd, Std::u_rhadd], 2, |ty, x| ty.wrap((x[0] + x[1] + 1) >> 1)),
    ([Std::s_max, Std::u_max], 2, |ty, x| ty.wrap(x[0].max(x[1]))),
    ([Std::s_min, Std::u_min], 2, |ty, x| ty.wrap(x[0].min(x[1]))),
    ([Std::s_clamp, Std::u_clamp], 3, |ty, x| ty.wrap(x[0].max(x[1]).min(x[2]))),
    ([Std::s_mul_hi, Std::u_mul_hi], 2, |ty, x| ty.wrap(high(ty, x[0], x[1]))),
    ([Std::s_mad_hi, Std::u_mad_hi], 3, |ty, x| ty.wrap(high(ty, x[0], x[1]) + x[2])),
    ([Std::s_mad_sat, Std::u_mad_sat], 3, |ty, x| ty.saturate(x[0].saturating_mul(x[1]).saturating_add(x[2]))),
];

fn functions_of_integers_are_exact(subject: &Subject) -> Result<()> {
    let mut table = Table::default();
    for bits in WIDTHS {
        for &(forms, count, expected) in FUNCTIONS {
            for (op, ty) in forms.into_iter().zip([Signed(bits), Unsigned(bits)]) {
                table.exact(Code::OpenCl(op), &vec![(ty, 1); count], (ty, 1), move |x| {
                    Some([expected(
                        ty,
                        &Vec::from_iter(x.iter().map(|&x| ty.integer(x))),
                    )])
                });
            }
        }
        let ty = Unsigned(bits);
        let mut add = |op, count, expected: fn(u32, &[u64]) -> u64| {
            let expected = move |x: &[u64]| Some([ty.wrap(expected(bits, x).into())]);
            table.exact(Code::OpenCl(op), &vec![(ty, 1); count], (ty, 1), expected);
        };
        add(Std::clz, 1, |bits, x| {
            (x[0].leading_zeros() + bits - 64).into()
        });
        add(Std::ctz, 1, |bits, x| {
            x[0].trailing_zeros().min(bits).into()
        });
        add(Std::popcount, 1, |_, x| x[0].count_ones().into());
        add(Std::bitselect, 3, |_, x| x[0] & !x[2] | x[1] & x[2]);
        add(Std::select, 3, |_, x| x[usize::from(x[2] != 0)]);
        add(Std::rotate, 2, |bits, x| {
            let shifted = u128::from(x[0]) << (x[1] % u64::from(bits));
            (shifted | shifted >> bits) as u64
        });
    }
    let (short, word) = ((Signed(16), 1), (Signed(32), 1));
    table.exact(Code::OpenCl(Std::s_upsample), &[short; 2], word, |x| {
        Some([x[0] << 16 | x[1]])
    });
    table.exact(Code::OpenCl(Std::s_mad24), &[word; 3], word, move |x| {
        let [x, y, z] = [x[0], x[1], x[2]].map(|x| word.0.integer(x));
        (x.abs().max(y.abs()) < 1 << 23).then(|| [word.0.wrap(x * y + z)])
    });
    table.check(subject)
}

fn add_bit_instructions(table: &mut Table, bits: u32) {
    let (ty, signed) = (Unsigned(bits), Signed(bits));
    let (one, pair, small) = ((ty, 1), (ty, 2), (Unsigned(8), 1));
    table.exact(Code::Core(Op::BitCount), &[one], small, |x| {
        Some([x[0].count_ones().into()])
    });
    table.exact(Code::Core(Op::BitReverse), &[one], one, move |x| {
        Some([x[0].reverse_bits() >> (64 - bits)])
    });
    // This gives the offset and the count of a field that lies within the integer.
    let field = move |x: &[u64]| (x[0] + x[1] <= bits.into()).then(|| (x[0], x[1] as u32));
    table.exact(
        Code::Core(Op::BitFieldInsert),
        &[one, one, small, small],
        one,
        move |x| {
            let mask = field(&x[2..]).map(|(offset, count)| ((1 << count) - 1) << offset)?;
            Some([ty.wrap(i128::from(x[0]) & !mask | i128::from(x[1]) << x[2] & mask)])
        },
    );
    for (op, kind) in [
        (Op::BitFieldSExtract, Signed as fn(_) -> _),
        (Op::BitFieldUExtract, Unsigned),
    ] {
        table.exact(
            Code::Core(op),
            &[one, small, small],
            one,
            move |x| match field(&x[1..])? {
                (_, 0) => Some([0]),
                (offset, count) => {
                    Some([ty.wrap(kind(count).integer(kind(count).wrap((x[0] >> offset).into())))])
                }
            },
        );
    }
    table.exact(Code::Pair(Op::IAddCarry), &[one; 2], pair, move |x| {
        let sum = ty.integer(x[0]) + ty.integer(x[1]);
        Some([ty.wrap(sum), ty.wrap(sum >> bits)])
    });
    table.exact(Code::Pair(Op::ISubBorrow), &[one; 2], pair, move |x| {
        Some([
            ty.wrap(ty.integer(x[0]) - ty.integer(x[1])),
            (x[0] < x[1]).into(),
        ])
    });
    for (op, ty) in [(Op::SMulExtended, signed), (Op::UMulExtended, ty)] {
        table.exact(Code::Pair(op), &[one; 2], pair, move |x| {
            let (x, y) = (ty.integer(x[0]), ty.integer(x[1]));
            Some([x.wrapping_mul(y), high(ty, x, y)].map(|half| ty.wrap(half)))
        });
    }
}

fn instructions_on_bits_and_vectors_are_exact(subject: &Subject) -> Result<()> {
    let mut table = Table::default();
    WIDTHS
        .into_iter()
        .for_each(|bits| add_bit_instructions(&mut table, bits));
    for (plain, saturated, left, right, sum) in [
        (Op::SDot, Op::SDotAccSat, Signed(8), Signed(8), Signed(32)),
        (
            Op::UDot,
            Op::UDotAccSat,
            Unsigned(8),
            Unsigned(8),
            Unsigned(32),
        ),
        (
            Op::SUDot,
            Op::SUDotAccSat,
            Signed(8),
            Unsigned(8),
            Signed(32),
        ),
    ] {
        let dot = move |x: &[u64]| {
            (0..4)
                .map(|i| left.integer(x[i]) * right.integer(x[4 + i]))
                .sum::<i128>()
        };
        table.exact(
            Code::Core(saturated),
            &[(left, 4), (right, 4), (sum, 1)],
            (sum, 1),
            move |x| Some([sum.saturate(dot(x) + sum.integer(x[8]))]),
        );
        table.exact(Code::Core(plain), &[(sum, 1); 2], (sum, 1), move |x| {
            Some([sum.wrap(dot(&(x[1] << 32 | x[0]).to_le_bytes().map(u64::from)))])
        });
    }
    table.exact(Code::Core(Op::Any), &[(Bool, 3)], (Bool, 1), |x| {
        Some([x.contains(&1).into()])
    });
    table.exact(Code::Core(Op::All), &[(Bool, 3)], (Bool, 1), |x| {
        Some([(!x.contains(&0)).into()])
    });
    let [two, four] = [2, 4].map(|lanes| (Unsigned(16), lanes));
    table.exact(Code::OpenCl(Std::select), &[two; 3], two, |x| {
        Some([0, 1].map(|lane| x[lane + 2 * (x[4 + lane] >> 15) as usize]))
    });
    table.exact(Code::OpenCl(Std::shuffle), &[four, two], two, |x| {
        Some([x[4], x[5]].map(|at| x[at as usize % 4]))
    });
    table.exact(Code::OpenCl(Std::shuffle2), &[four, four, two], two, |x| {
        Some([x[8], x[9]].map(|at| x[at as usize % 8]))
    });
    table.check(subject)
}
