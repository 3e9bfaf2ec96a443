//! Expansions of ill-typed calls, and the errors for what is lacking. The language suite checks the results of the others.

use super::*;
use crate::ErrorKind;
use crate::ir::{Builder, Function, Rounding, Sign, Type, Value};
use fastrand::Rng;
use rspirv::grammar::{INSTRUCTION_TABLE, OPENCL_STD_100_INSTRUCTION_TABLE};
use std::collections::BTreeSet;

/// It stands for the reader, and notes which of the library's functions are called.
struct Reader {
    code: Builder,
    output: Output,
    called: BTreeSet<String>,
}

impl Context for Reader {
    fn code(&mut self) -> &mut Builder {
        &mut self.code
    }

    fn output(&self) -> &Output {
        &self.output
    }

    fn call_library(&mut self, name: &str, args: &[Value], result: Type) -> Vec<Value> {
        self.called.insert(name.into());
        self.code.call(0, args.into(), &[result])
    }

    fn shared_variable(&mut self, size: u64, align: u32) -> Value {
        self.code.slot(size, align)
    }

    fn constant_bytes(&mut self, bytes: &[u8]) -> Value {
        self.code.slot(bytes.len() as u64, 1)
    }
}

fn reader(output: Output) -> Reader {
    let (code, called) = (Builder::new(Function::default()), BTreeSet::new());
    Reader {
        code,
        output,
        called,
    }
}

fn any_shape(rng: &mut Rng) -> Shape {
    use Number::*;
    let numbers = [
        Bool,
        Integer(1),
        Integer(8),
        Integer(32),
        Integer(32),
        Integer(64),
        Half,
        Float,
        Double,
        Pointer,
    ];
    let lanes = [1, 1, 1, 1, 1, 2, 3, 4, 16];
    Shape {
        number: rng.choice(numbers).unwrap(),
        lanes: rng.choice(lanes).unwrap(),
    }
}

/// The constants are small, so that many are scopes, modes or operations.
fn any_call(rng: &mut Rng, code: &mut Builder) -> (Shape, Vec<Operand>) {
    let operand = |_| {
        let Shape { number, lanes } = any_shape(rng);
        Operand {
            number,
            lanes: vec![code.constant(number.ty(), rng.u64(0..4)); lanes],
            pointee: rng.bool().then(|| any_shape(rng)),
            points_to_shared: rng.bool(),
            text: rng.bool().then(|| b"%v2d %*v"[..rng.usize(0..9)].into()),
        }
    };
    let mut operands: Vec<Operand> = (0..6).map(operand).collect();
    operands.truncate(rng.usize(0..9));
    let result = any_shape(rng);
    (
        Shape {
            lanes: result.lanes * rng.usize(0..3),
            ..result
        },
        operands,
    )
}

#[test]
fn no_operands_cause_a_panic_or_a_call_of_what_the_library_lacks() {
    let mut rng = Rng::with_seed(1);
    for output in [Output::C, Output::Ptx { sm: 90 }] {
        let mut reader = reader(output);
        for _ in 0..60 {
            reader.code = Builder::new(Function::default());
            let (result, operands) = any_call(&mut rng, &mut reader.code);
            for known in INSTRUCTION_TABLE.iter() {
                _ = instruction(&mut reader, known.opcode, result, &operands);
            }
            for known in OPENCL_STD_100_INSTRUCTION_TABLE.iter() {
                _ = import(
                    &mut reader,
                    &format!("__spirv_ocl_{}", known.opname),
                    result,
                    &operands,
                );
            }
            for name in [
                "_Z10atomic_minPi",
                "_Z99atom_",
                "atom_cmpxchg",
                "__to_local",
                "__devicelib_ConvertFToBF16INTELVec2",
            ] {
                _ = import(&mut reader, name, result, &operands);
            }
            for operand in &operands {
                let how = Conversion {
                    from: operand.number,
                    to: result.number,
                    from_sign: Sign::Signed,
                    to_sign: Sign::Unsigned,
                    rounding: rng.bool().then_some(Rounding::Up),
                    saturates: rng.bool(),
                };
                convert(&mut reader.code, operand.lanes[0], how);
            }
        }

        let library = rspirv::dr::load_bytes(library(&reader.output)).unwrap();
        let operands = library.annotations.iter().flat_map(|it| &it.operands);
        let exports = operands.filter_map(|operand| match operand {
            rspirv::dr::Operand::LiteralString(name) if name.starts_with("offload_") => {
                Some(name.clone())
            }
            _ => None,
        });
        let exports: BTreeSet<String> = exports.collect();
        assert_eq!(reader.called.difference(&exports).next(), None);
        assert!(
            reader.called.len() > 100,
            "only {:?} were called",
            reader.called
        );
    }
}

#[test]
fn an_error_names_the_feature_that_is_lacking() {
    let (mut reader, void) = (
        reader(Output::C),
        Shape {
            number: Number::Bool,
            lanes: 0,
        },
    );
    for (op, feature) in [
        (spirv::Op::ImageRead, "images"),
        (spirv::Op::GroupCommitReadPipe, "pipes"),
        (spirv::Op::EnqueueKernel, "device-side enqueue"),
        (spirv::Op::FunctionPointerCallINTEL, "function pointers"),
        (spirv::Op::ReadClockKHR, "OpReadClockKHR"),
    ] {
        let error = instruction(&mut reader, op, void, &[]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert!(error.to_string().contains(feature), "{error}");
    }
    let error = import(&mut reader, "helper\x1b", void, &[]).unwrap_err();
    assert!(error.to_string().contains("`helper\\u{1b}`"), "{error}");
}
