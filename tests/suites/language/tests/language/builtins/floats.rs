//! The functions of floats: maths, common, geometric and relational.

use super::conversions::round;
use super::kernel::Code;
use super::numbers::FLOATS;
use super::numbers::Number::{self, Bool, Float, Signed};
use super::table::Table;
use crate::harness::Subject;
use crate::maths::reference;
use offload::Result;
use rspirv::grammar::OPENCL_STD_100_INSTRUCTION_TABLE;
use rspirv::spirv::{Op, OpenclStd100Op as Std};
use std::cmp::Ordering;

cases![
    maths_stays_within_its_limits,
    common_functions_and_tests_are_right,
    geometry_is_close
];

/// Each function that OpenCL shares with the header is judged by the header's reference.
fn maths_stays_within_its_limits(subject: &Subject) -> Result<()> {
    let mut table = Table::default();
    for function in reference::functions() {
        let name = match &*function.name {
            // These have other operands or results in OpenCL, or their references compute more than the function.
            "fma" | "fmin" | "fmax" | "frexp" | "ilogb" | "modf" | "remquo" | "sincos" => continue,
            "fast_pow" => "native_powr".into(),
            name => name.replace("fast_", "native_"),
        };
        let Some(known) = OPENCL_STD_100_INSTRUCTION_TABLE
            .iter()
            .find(|one| one.opname == name)
        else {
            continue;
        };
        let (op, ty) = (
            Std::from_u32(known.opcode.into()).unwrap(),
            Float(32 << u32::from(function.is_double)),
        );
        let has_integer = matches!(op, Std::ldexp | Std::pown | Std::rootn);
        let second = if has_integer { Signed(32) } else { ty };
        let operands = &[(ty, 1), (second, 1)][..1 + usize::from(function.has_two_arguments)];
        table.judged(Code::OpenCl(op), operands, (ty, 1), move |x, found| {
            let y = x[x.len() - 1];
            let y = if has_integer {
                second.integer(y) as f64
            } else {
                ty.float(y)
            };
            // The reference takes another number for the least integer.
            has_integer && y == f64::from(i32::MIN)
                || function.error(ty.float(x[0]), y, ty.float(found[0])) <= function.limit
        });
    }
    table.check(subject)
}

/// Adds a function whose result is `expected`, rounded once.
fn add_rounded(
    table: &mut Table,
    op: Std,
    ty: Number,
    count: usize,
    expected: fn(&[f64]) -> Option<f64>,
) {
    table.exact(Code::OpenCl(op), &vec![(ty, 1); count], (ty, 1), move |x| {
        Some([round(ty, expected(&floats(ty, x))?, Ordering::Equal, None)])
    });
}

/// Adds a function that is within a few ulp for operands of moderate size. Its ulp are those of `scale`, if that is larger.
fn add_close(
    table: &mut Table,
    code: Code,
    ty: Number,
    shape: &[usize],
    expected: fn(&[f64]) -> (Vec<f64>, f64),
) {
    let (&result, operands) = shape.split_last().unwrap();
    let operands = Vec::from_iter(operands.iter().map(|&lanes| (ty, lanes)));
    let epsilon = ty.float(ty.near(1.0) + 1) - 1.0;
    table.judged(code, &operands, (ty, result), move |x, found| {
        let x = floats(ty, x);
        let (expected, scale) = expected(&x);
        let is_close = |(expected, found): (f64, f64)| {
            let least = ty.float(1) + 8.0 * epsilon * expected.abs().max(scale);
            (found - expected).abs() <= least
                || !ty.float(ty.near(expected.abs() + least)).is_finite()
        };
        !x.iter()
            .all(|x| *x == 0.0 || (1e-12..1e12).contains(&x.abs()))
            || expected.into_iter().zip(floats(ty, found)).all(is_close)
    });
}

fn floats(ty: Number, bits: &[u64]) -> Vec<f64> {
    bits.iter().map(|&bits| ty.float(bits)).collect()
}

/// The operand whose magnitude has this order to the other's. OpenCL leaves open which of two zeros that is.
fn by_magnitude(x: &[f64], order: Ordering, otherwise: f64) -> Option<f64> {
    let chosen = match x[0].abs().partial_cmp(&x[1].abs()) {
        Some(Ordering::Equal) | None => otherwise,
        Some(found) => x[usize::from(found != order)],
    };
    (x != [0.0; 2]).then_some(chosen)
}

fn common_functions_and_tests_are_right(subject: &Subject) -> Result<()> {
    let mut table = Table::default();
    for ty in FLOATS {
        let mut add = |op, count, expected| add_rounded(&mut table, op, ty, count, expected);
        add(Std::sign, 1, |x| {
            Some(if x[0].is_nan() {
                0.0
            } else if x[0] == 0.0 {
                x[0]
            } else {
                x[0].signum()
            })
        });
        add(Std::step, 2, |x| Some(if x[1] < x[0] { 0.0 } else { 1.0 }));
        add(Std::copysign, 2, |x| Some(x[0].copysign(x[1])));
        add(Std::maxmag, 2, |x| {
            by_magnitude(x, Ordering::Greater, x[0].max(x[1]))
        });
        add(Std::minmag, 2, |x| {
            by_magnitude(x, Ordering::Less, x[0].min(x[1]))
        });
        add(Std::fclamp, 3, |x| {
            (x[1] <= x[2] && !x.contains(&0.0)).then(|| x[0].max(x[1]).min(x[2]))
        });
        let mut add =
            |op, shape, expected| add_close(&mut table, Code::OpenCl(op), ty, shape, expected);
        add(Std::degrees, &[1, 1], |x| (vec![x[0].to_degrees()], 0.0));
        add(Std::radians, &[1, 1], |x| (vec![x[0].to_radians()], 0.0));
        add(Std::mad, &[1; 4], |x| {
            (vec![x[0] * x[1] + x[2]], x[2].abs())
        });
        add(Std::mix, &[1; 4], |x| {
            (vec![x[0] + (x[1] - x[0]) * x[2]], x[0].abs())
        });
        add(Std::smoothstep, &[1; 4], |x| {
            let t = ((x[2] - x[0]) / (x[1] - x[0])).clamp(0.0, 1.0);
            (vec![t * t * (3.0 - 2.0 * t)], 1.0)
        });
        add(Std::half_recip, &[1, 1], |x| (vec![1.0 / x[0]], 0.0));
        add(Std::half_log2, &[1, 1], |x| (vec![x[0].log2()], 0.0));

        let least_normal = ty.float(ty.near(2.0) - ty.near(1.0));
        let mut add = |op, test: fn(f64, f64) -> bool| {
            table.exact(Code::Core(op), &[(ty, 1)], (Bool, 1), move |x| {
                Some([test(ty.float(x[0]), least_normal).into()])
            });
        };
        add(Op::IsNan, |x, _| x.is_nan());
        add(Op::IsInf, |x, _| x.is_infinite());
        add(Op::IsFinite, |x, _| x.is_finite());
        add(Op::IsNormal, |x, least| x.is_finite() && x.abs() >= least);
        add(Op::SignBitSet, |x, _| x.is_sign_negative());
    }
    let half = Float(16);
    add_rounded(&mut table, Std::fma, half, 3, |x| {
        Some(x[0].mul_add(x[1], x[2]))
    });
    add_close(&mut table, Code::OpenCl(Std::exp), half, &[2, 2], |x| {
        (vec![x[0].exp(), x[1].exp()], 0.0)
    });
    table.exact(
        Code::OpenCl(Std::nextafter),
        &[(half, 1); 2],
        (half, 1),
        move |bits| {
            let (x, y) = (half.float(bits[0]), half.float(bits[1]));
            Some([match x.partial_cmp(&y) {
                None => half.near(f64::NAN),
                Some(Ordering::Equal) => bits[1],
                _ if x == 0.0 => bits[1] & 0x8000 | 1,
                _ if (x < y) == (x > 0.0) => bits[0] + 1,
                _ => bits[0] - 1,
            }])
        },
    );
    table.check(subject)
}

fn length(x: &[f64]) -> f64 {
    x.iter().fold(0.0, |length, x| x.hypot(length))
}

fn geometry_is_close(subject: &Subject) -> Result<()> {
    let mut table = Table::default();
    for ty in FLOATS {
        let mut add = |code, shape, expected| add_close(&mut table, code, ty, shape, expected);
        add(Code::Core(Op::Dot), &[2, 2, 1], |x| {
            (vec![x[0] * x[2] + x[1] * x[3]], (x[0] * x[2]).abs())
        });
        add(Code::Core(Op::VectorTimesScalar), &[2, 1, 2], |x| {
            (vec![x[0] * x[2], x[1] * x[2]], 0.0)
        });
        add(Code::OpenCl(Std::cross), &[4; 3], |x| {
            let lanes =
                [(1, 2), (2, 0), (0, 1), (0, 0)].map(|(i, j)| x[i] * x[4 + j] - x[j] * x[4 + i]);
            (lanes.into(), length(&x[..3]) * length(&x[4..7]))
        });
        for [size, apart, normal] in [
            [Std::length, Std::distance, Std::normalize],
            [Std::fast_length, Std::fast_distance, Std::fast_normalize],
        ] {
            add(Code::OpenCl(size), &[3, 1], |x| (vec![length(x)], 0.0));
            add(Code::OpenCl(apart), &[2, 2, 1], |x| {
                (vec![length(&[x[0] - x[2], x[1] - x[3]])], 0.0)
            });
            add(Code::OpenCl(normal), &[3, 3], |x| {
                (
                    x.iter()
                        .map(|lane| lane / length(x).max(f64::MIN_POSITIVE))
                        .collect(),
                    0.0,
                )
            });
        }
    }
    // The square of a lane may be far beyond what a float holds.
    let float = Float(32);
    table.judged(
        Code::OpenCl(Std::normalize),
        &[(float, 2)],
        (float, 2),
        move |x, found| {
            let (x, found) = (floats(float, x), floats(float, found));
            x.iter().any(|lane| lane.is_nan())
                || x == [0.0; 2]
                || (length(&found) - 1.0).abs() < 1e-6
        },
    );
    table.check(subject)
}
