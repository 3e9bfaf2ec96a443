//! Operations for which C has no operator, or one whose result may be undefined.

use super::{kernel, run, translate};
use crate::ir::{Access, Builder, Function, Op, Sign, Space, Type};

/// The compiler then ends the program where C leaves something undefined.
const CHECKED: [&str; 3] = [
    "-O1",
    "-fsanitize=undefined,float-cast-overflow",
    "-fsanitize-undefined-trap-on-error",
];

/// Every half is converted to a float and back. So are the floats around the middle between it and the next.
#[test]
fn halves_convert_as_the_compiler_s_own_type_does() {
    let main = r#"
        typedef union { u16 bits; _Float16 half; } both;
        u32 wrong = 0;
        for (u32 bits = 0; bits < 65536; bits++) {
          const bits32 exact = {.f32 = (both){bits}.half};
          wrong += (bits32){.f32 = offload_c_from_half(bits, 0)}.u32 != exact.u32;
          const bits32 middle = {.f32 = (bits & 0x7fff) == 0x7bff ? exact.f32 / 65504 * 65520
                                                                : (exact.f32 + (both){bits + 1}.half) / 2};
          const u32 samples[] = {exact.u32, middle.u32 - 1, middle.u32, middle.u32 + 1, bits * 65537};
          for (int i = 0; i < 5; i++) {
            const f32 number = (bits32){samples[i]}.f32;
            wrong += offload_c_to_half(number, 0) != (both){.half = number}.bits;
          }
        }
        printf("%u", wrong);"#;
    assert_eq!(
        run(
            &translate(Vec::new(), Vec::new(), false).unwrap(),
            main,
            &CHECKED
        ),
        "0"
    );
}

/// An operation on operands of one type, the type of its result, and that result if it is specified.
type Case = (Op, Type, Vec<u64>, Type, Option<u64>);

fn cases() -> Vec<Case> {
    use Sign::{Signed, Unsigned};
    let mut cases: Vec<Case> = Vec::new();
    for ty in [Type::I8, Type::I16, Type::I32, Type::I64] {
        let (all, least, bits) = (ty.mask(), ty.mask() / 2 + 1, u64::from(ty.bits()));
        let binary = [
            (Op::Mul, [all, all], Some(1)),
            (Op::Add, [least - 1, 1], Some(least)),
            (Op::Div(Signed), [all - 6, 2], Some(all - 2)),
            (Op::Rem(Signed), [all - 6, 2], Some(all)),
            (Op::Div(Signed), [5, all], Some(all - 4)),
            (Op::Div(Signed), [least, all], None),
            (Op::Rem(Signed), [least, all], None),
            (Op::Div(Signed), [1, 0], None),
            (Op::Rem(Unsigned), [1, 0], None),
            (Op::Min(Signed), [1, all], Some(all)),
            (Op::ShiftLeft, [all, bits - 1], Some(least)),
            (Op::ShiftLeft, [1, bits], Some(0)),
            (Op::ShiftRight(Unsigned), [all, all], Some(0)),
            (Op::ShiftRight(Signed), [least, bits], Some(all)),
        ];
        cases.extend(binary.map(|(op, args, result)| (op, ty, args.into(), ty, result)));
    }
    for ty in [Type::I32, Type::I64] {
        let float = |sign, number: f32, result| {
            (
                Op::ToInteger(sign),
                Type::F32,
                vec![number.to_bits().into()],
                ty,
                result,
            )
        };
        cases.extend([
            (Op::LeadingZeros, ty, vec![0], ty, Some(ty.bits().into())),
            (
                Op::MulHigh(Signed),
                ty,
                vec![ty.mask(), 2],
                ty,
                Some(ty.mask()),
            ),
            (Op::MulHigh(Unsigned), ty, vec![ty.mask(), 2], ty, Some(1)),
            float(Signed, -1.5, Some(ty.mask())),
            float(Signed, f32::NAN, None),
            float(Signed, 1e30, None),
            float(Unsigned, 3e9, Some(3_000_000_000)),
            float(Unsigned, -2.0, None),
        ]);
    }
    let (nan, one) = (f64::NAN.to_bits(), 1_f64.to_bits());
    for (op, args) in [(Op::FloatMin, [nan, one]), (Op::FloatMax, [one, nan])] {
        cases.push((op, Type::F64, args.into(), Type::F64, Some(one)));
    }
    cases
}

/// Each case has three words of memory, for two operands and the result.
#[test]
fn no_operand_makes_an_operation_undefined() {
    let (cases, mut code, mut words) = (cases(), Builder::new(Function::default()), String::new());
    let memory = code.push(
        Op::Argument {
            index: 0,
            offset: 0,
        },
        Type::Pointer(Space::Global),
        &[],
    );
    for ((op, from, args, to, _), start) in cases.iter().zip((0..).step_by(24)) {
        words += &format!("{}u, {}u, 0,", args[0], args.get(1).unwrap_or(&0));
        let [first, second, result] = [0, 8, 16].map(|offset| code.offset(memory, start + offset));
        let operands = [first, second].map(|at| code.load(*from, at, Access::aligned(8)));
        let value = code.push(*op, *to, &operands[..args.len()]);
        code.store(result, value, Access::aligned(8));
    }
    let text = translate(vec![kernel("all", code.function)], Vec::new(), false).unwrap();
    let main = format!(
        r#"u64 words[] = {{{words}}};
        launch(offload_c_kernel0, words, 1, 1, 1, 1);
        for (int i = 2; i < sizeof words / 8; i += 3) printf("%lu\n", words[i]);"#
    );
    let printed = run(&text, &main, &CHECKED);
    assert_eq!(printed.lines().count(), cases.len());
    for (case, found) in cases.iter().zip(printed.lines()) {
        assert!(
            case.4.is_none_or(|it| it.to_string() == found),
            "{case:?} gives {found}"
        );
    }
}

#[test]
fn a_zero_has_no_sign_after_a_round_trip_through_an_integer() {
    let main =
        r#"volatile f32 small = -0.5f; printf("%g", (f32)(i64)offload_c_f32_to_i64(small));"#;
    let text = translate(Vec::new(), Vec::new(), false).unwrap();
    assert_eq!(run(&text, main, &["-march=native"]), "0");
}
