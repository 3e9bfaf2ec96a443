//! These tests give the output to clang, and look at what that makes of it.

use crate::ir::*;
use crate::{Options, Output};
use Sign::{Signed, Unsigned};
use Type::{Bool, F32, F64, I8, I16, I32, I64};
use offload_image::{Metadata, ParamKind};
use std::process::Command;

const GLOBAL: Type = Type::Pointer(Space::Global);

/// A kernel whose first parameter points to where `body` leaves its results.
fn kernel(body: impl FnOnce(&mut Builder, Value)) -> Kernel {
    let mut builder = Builder::new(Function::default());
    let (index, offset) = (0, 0);
    let out = builder.push(Op::Argument { index, offset }, GLOBAL, &[]);
    body(&mut builder, out);
    let interface = Interface {
        name: "test".into(),
        params: vec![param(0, 8, 8, Some(GLOBAL))],
        ..Interface::default()
    };
    let function = builder.function;
    Kernel {
        interface,
        function,
    }
}

fn param(offset: u32, size: u32, align: u32, ty: Option<Type>) -> Param {
    Param {
        offset,
        size,
        align,
        ty,
    }
}

fn volatile(ty: Type) -> Access {
    Access {
        is_volatile: true,
        ..Access::aligned(ty.bytes())
    }
}

/// Stores `value` so that no compiler can drop it.
fn keep(builder: &mut Builder, out: Value, mut value: Value) {
    if builder.ty(value) == Bool {
        let [yes, no] = [1, 0].map(|bits| builder.constant(I32, bits));
        value = builder.select(value, yes, no);
    }
    builder.store(out, value, volatile(builder.ty(value)));
}

fn clang(kernel: Kernel, variables: Vec<Variable>, processor: &str, flags: &[&str]) -> Vec<u8> {
    let program = Program {
        kernels: vec![kernel],
        variables,
    };
    let options = Options::new(Output::Llvm {
        processor: processor.into(),
    });
    let text = crate::output::write(program, &options).unwrap().text;
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.ll"), text).unwrap();
    let ran = Command::new("clang-22")
        .args([
            "--target=amdgcn-amd-amdhsa",
            "-nogpulib",
            "-nostdlib",
            "in.ll",
            "-o",
            "out",
        ])
        .arg(format!("-mcpu={processor}"))
        .args(flags)
        .current_dir(&folder)
        .output()
        .expect("these tests need clang-22");
    assert!(
        ran.status.success(),
        "{}",
        String::from_utf8_lossy(&ran.stderr)
    );
    std::fs::read(folder.path().join("out")).unwrap()
}

fn optimised(kernel: Kernel, variables: Vec<Variable>) -> String {
    String::from_utf8(clang(
        kernel,
        variables,
        "gfx942",
        &["-O2", "-S", "-emit-llvm"],
    ))
    .unwrap()
}

fn metadata(code_object: &[u8]) -> Metadata {
    offload_image::read(code_object).unwrap().images()[0]
        .metadata()
        .unwrap()
}

/// Each operation that needs no address, with the types of its result and its operands.
fn operations() -> Vec<(Op, Type, Vec<Type>)> {
    use Op::*;
    let mut all = Vec::new();
    let mut add = |ops: &[Op], result, args: &[Type]| {
        all.extend(ops.iter().map(|&op| (op, result, args.to_vec())));
    };
    for (ty, sign) in [I8, I16, I32, I64]
        .into_iter()
        .flat_map(|ty| [(ty, Signed), (ty, Unsigned)])
    {
        add(&[Add, Sub, Mul, And, Or, Xor, ShiftLeft], ty, &[ty, ty]);
        add(
            &[Div(sign), Rem(sign), Min(sign), Max(sign), ShiftRight(sign)],
            ty,
            &[ty, ty],
        );
        add(
            &[Equal, NotEqual, Less(sign), LessEqual(sign)],
            Bool,
            &[ty, ty],
        );
        if ty != I64 {
            add(&[Extend(sign)], I64, &[ty]);
            add(&[Truncate], ty, &[I64]);
        }
        if ty.bits() >= 32 {
            add(&[MulHigh(sign)], ty, &[ty, ty]);
            add(&[CountOnes, LeadingZeros], ty, &[ty]);
            for float in [F32, F64] {
                add(&[ToFloat(sign)], float, &[ty]);
                add(&[ToInteger(sign)], ty, &[float]);
            }
        }
    }
    for ty in [F32, F64] {
        use {FloatTest as Test, Rounding::*};
        add(
            &[FloatAdd, FloatSub, FloatMul, FloatDiv, FloatMin, FloatMax],
            ty,
            &[ty, ty],
        );
        add(&[FloatNegate, FloatAbs, Sqrt], ty, &[ty]);
        add(&[Nearest, TowardsZero, Up, Down].map(Round), ty, &[ty]);
        add(&[Fma, MulAdd], ty, &[ty; 3]);
        let tests = [
            Test::Equal,
            Test::Different,
            Test::Less,
            Test::LessEqual,
            Test::Unordered,
        ];
        add(&tests.map(FloatCompare), Bool, &[ty, ty]);
        add(&[FloatResize], ty, &[if ty == F32 { F64 } else { F32 }]);
        add(&[Select], ty, &[Bool, ty, ty]);
    }
    for ty in [F32, F64, Type::GENERIC] {
        add(&[Bitcast], ty, &[ty.as_integer()]);
        add(&[Bitcast], ty.as_integer(), &[ty]);
    }
    use crate::ir::{Builtin::*, Estimate as E};
    let estimates = [
        E::Exp2,
        E::Log2,
        E::Sin,
        E::Cos,
        E::Reciprocal,
        E::Sqrt,
        E::ReciprocalSqrt,
    ];
    add(&estimates.map(Estimate), F32, &[F32]);
    add(&[HalfToFloat], F32, &[I16]);
    add(&[FloatToHalf], I16, &[F32]);
    add(&[And, Or, Xor], Bool, &[Bool, Bool]);
    add(
        &[LocalId(1), GroupId(2), GroupSize(1), GroupCount(2), Lane].map(Builtin),
        I32,
        &[],
    );
    add(&[Ballot(Lanes::Active)], I64, &[Bool]);
    add(&[Shuffle(Lanes::All)], I32, &[I32, I32]);
    add(
        &[
            Barrier,
            SubgroupBarrier(Lanes::All),
            Fence(Scope::System, true),
        ],
        Type::Void,
        &[],
    );
    for scope in [Scope::Group, Scope::System] {
        use crate::ir::Atomic as A;
        let (at, on) = (Type::GENERIC, |atomic| Atomic(atomic, scope));
        add(&[on(A::Load)], I32, &[at]);
        add(&[on(A::Store)], Type::Void, &[at, I64]);
        add(&[on(A::CompareExchange)], I64, &[at, I64, I64]);
        add(
            &[A::Exchange, A::Add, A::Min(Signed), A::Max(Unsigned)].map(on),
            I32,
            &[at, I32],
        );
        add(&[A::And, A::Or, A::Xor].map(on), I64, &[at, I64]);
        add(&[on(A::FloatAdd)], F64, &[at, F64]);
    }
    all
}

#[test]
fn every_operation_compiles_with_no_library_and_asks_for_no_service() {
    for (processor, version) in [("gfx803", 5), ("gfx942", 5), ("gfx12-generic", 6)] {
        let all = kernel(|builder, out| {
            let own = builder.slot(24, 8);
            keep(builder, out, own);
            let shared = builder.address(Op::DynamicShared, Space::Shared);
            keep(builder, out, shared);
            for (op, result, types) in operations() {
                let unknown = |&ty: &Type| match ty {
                    Bool => {
                        let number = builder.load(I32, out, volatile(I32));
                        builder.with_constant(Op::Equal, number, 0)
                    }
                    _ => builder.load(ty, out, volatile(ty)),
                };
                let args: Vec<Value> = types.iter().map(unknown).collect();
                let value = builder.push(op, result, &args);
                if result != Type::Void {
                    keep(builder, out, value);
                }
            }
        });
        let found = metadata(&clang(
            all,
            vec![],
            processor,
            &["-O0", "-Wl,--no-undefined"],
        ));
        assert_eq!(found.code_object_version, Some(version));
        let hidden = &found.kernels[0].hidden_params;
        let has = |kind: &str| hidden.iter().any(|param| param.kind == kind);
        assert!(
            has("hidden_group_size_y") && !has("hidden_hostcall_buffer"),
            "{hidden:?}"
        );
    }
}

#[test]
fn an_atomic_that_the_hosts_memory_could_drop_becomes_a_loop() {
    let instructions = |processor: &str, scope: Scope| {
        let or = kernel(|builder, out| {
            let value = builder.load(I32, out, volatile(I32));
            builder.push(Op::Atomic(Atomic::Or, scope), I32, &[out, value]);
        });
        // Unoptimised IR shows what an older LLVM would be given.
        let text = clang(or, vec![], processor, &["-O0", "-S", "-emit-llvm"]);
        let text = String::from_utf8(text).unwrap();
        ["atomicrmw", "cmpxchg"].map(|name| text.contains(name))
    };
    for processor in ["gfx906", "gfx90a", "gfx1030", "gfx1100", "gfx11-generic"] {
        assert_eq!(instructions(processor, Scope::Device), [false, true]);
    }
    for processor in ["gfx942", "gfx1201"] {
        assert_eq!(instructions(processor, Scope::Device), [true, false]);
        assert_eq!(instructions(processor, Scope::System), [false, true]);
    }
}

#[test]
fn an_unspecified_result_does_not_spread() {
    let cases = [
        (Op::Div(Unsigned), I32, vec![7, 0]),
        (Op::Div(Signed), I8, vec![0x80, 0xff]),
        (Op::Rem(Signed), I64, vec![1 << 63, u64::MAX]),
        (Op::ShiftLeft, I16, vec![1, 16]),
        (Op::ShiftRight(Signed), I64, vec![1, 200]),
        (Op::ToInteger(Signed), F32, vec![f32::NAN.to_bits().into()]),
    ];
    let text = optimised(
        kernel(|builder, out| {
            for (op, ty, bits) in &cases {
                let args: Vec<_> = bits
                    .iter()
                    .map(|&bits| builder.constant(*ty, bits))
                    .collect();
                let any = builder.push(*op, ty.as_integer(), &args);
                let any = builder.resize(any, I32, Unsigned);
                let all_ones = builder.with_constant(Op::Or, any, u64::MAX);
                keep(builder, out, all_ones);
            }
        }),
        vec![],
    );
    assert_eq!(
        text.matches("store volatile i32 -1,").count(),
        cases.len(),
        "{text}"
    );
}

#[test]
fn a_loop_gives_its_parameters_their_values_at_once() {
    let fibonacci = kernel(|builder, out| {
        let start = [0, 1, 0].map(|bits| builder.constant(I32, bits));
        let [last, ..] = builder.repeat_while(
            start,
            |builder, [.., count]| builder.with_constant(Op::Less(Signed), count, 10),
            |builder, [a, b, count]| {
                [
                    b,
                    builder.binary(Op::Add, a, b),
                    builder.with_constant(Op::Add, count, 1),
                ]
            },
        );
        keep(builder, out, last);
    });
    assert!(optimised(fibonacci, vec![]).contains("store volatile i32 55,"));
}

#[test]
fn the_code_object_has_the_parameters_and_the_group_size() {
    let mut kernel = kernel(|_, _| {});
    let params = [
        param(8, 1, 1, Some(I8)),
        param(9, 3, 1, None),
        param(32, 32, 32, None),
        param(64, 2, 2, Some(I16)),
        param(68, 12, 4, None),
        param(80, 8, 8, Some(F64)),
    ];
    kernel.interface.params.extend(params);
    kernel.interface.group_size = Some([8, 4, 2]);
    let found = metadata(&clang(kernel, vec![], "gfx1100", &["-O2"]))
        .kernels
        .remove(0);
    assert_eq!(found.params[0].kind, ParamKind::Pointer);
    let places: Vec<_> = found.params[1..]
        .iter()
        .map(|it| (it.offset, it.size))
        .collect();
    assert_eq!(places, params.map(|it| (it.offset, it.size)));
    assert_eq!(found.required_group_size, Some([8, 4, 2]));
    assert_eq!(found.max_group_items, Some(64));
}

#[test]
fn only_a_variable_that_the_host_cannot_write_is_folded() {
    let variable =
        |name: Option<&str>, is_constant, bytes: &[u8], addresses: &[Address]| Variable {
            name: name.map(String::from),
            space: Space::Global,
            size: 24,
            align: 8,
            is_constant,
            bytes: bytes.into(),
            addresses: addresses.into(),
        };
    let address = Address {
        offset: 8,
        variable: 2,
        addend: 1,
    };
    let variables = vec![
        variable(Some("open"), false, b"\x29\"\\", &[]),
        variable(None, true, b"\x01", &[address]),
        variable(None, true, b"\x05\x06", &[]),
    ];
    let reader = || {
        kernel(|builder, out| {
            let [open, table] =
                [0, 1].map(|index| builder.address(Op::Variable(index), Space::Global));
            let entry = builder.offset(table, 8);
            let pointer = builder.load(Type::GENERIC, entry, Access::aligned(8));
            for from in [open, pointer] {
                let byte = builder.load(I8, from, Access::aligned(1));
                keep(builder, out, byte);
            }
        })
    };
    let text = optimised(reader(), variables.clone());
    assert!(
        text.contains("volatile i8 %") && text.contains("volatile i8 6,"),
        "{text}"
    );

    let code_object = clang(reader(), variables, "gfx942", &["-O2"]);
    let mut start = [9; 5];
    let found = metadata(&code_object);
    found
        .global("v0_open")
        .unwrap()
        .read_initial(&code_object, &mut start)
        .unwrap();
    assert_eq!(start, *b"\x29\"\\\0\0");
}

/// The instruction that LLVM would choose adds 0 to the product, and so loses the sign of -0.
#[test]
fn a_product_of_floats_is_not_merged_with_its_rounding_to_a_half() {
    let product = kernel(|builder, out| {
        let [a, b] = [(); 2].map(|()| builder.load(F32, out, volatile(F32)));
        let product = builder.binary(Op::FloatMul, a, b);
        let half = builder.push(Op::FloatToHalf, I16, &[product]);
        keep(builder, out, half);
    });
    let text = String::from_utf8(clang(product, vec![], "gfx942", &["-O2", "-S"])).unwrap();
    assert!(
        text.contains("v_mul_f32") && !text.contains("v_fma_mix"),
        "{text}"
    );
}
