//! The built-in functions of OpenCL, and the other instructions that expand to many of the IR's.
//!
//! The longer functions are written in C, in the crate's folder `library`, and embedded as SPIR-V.

mod atomic;
mod barrier;
mod bits;
mod call;
mod collective;
mod convert;
mod import;
mod integer;
mod math;
mod memory;
mod operand;
mod printf;
mod relational;
mod subgroup;
mod table;
#[cfg(test)]
mod tests;
mod vector;

pub(crate) use call::Context;
pub(crate) use convert::{Conversion, convert};
pub(crate) use operand::{Number, Operand, Shape};

use crate::Output;
use crate::error::{Error, error};
use call::{Call, Expansion};
use rspirv::spirv;
use std::io::Read;
use std::sync::LazyLock;

/// An instruction of the set OpenCL.std. A literal operand is given as an `I32` constant.
pub(crate) fn opencl(
    context: &mut dyn Context,
    op: spirv::OpenclStd100Op,
    result: Shape,
    operands: &[Operand],
) -> Expansion {
    let call = Call {
        context,
        result,
        operands,
    };
    checked(call, |call| table::opencl(call, op))
        .unwrap_or_else(|| Err(error!(Unsupported, "this compiler lacks it")))
        .map_err(|error| error.within(format_args!("`{op:?}`")))
}

/// Any instruction of SPIR-V that the reader does not know itself. A literal operand is given as an `I32` constant.
pub(crate) fn instruction(
    context: &mut dyn Context,
    op: spirv::Op,
    result: Shape,
    operands: &[Operand],
) -> Expansion {
    let call = Call {
        context,
        result,
        operands,
    };
    checked(call, |call| table::instruction(call, op)).ok_or_else(|| unsupported(op))?
}

/// A call of a function that the module imports by this mangled or plain name.
pub(crate) fn import(
    context: &mut dyn Context,
    name: &str,
    result: Shape,
    operands: &[Operand],
) -> Expansion {
    let (call, shown) = (
        Call {
            context,
            result,
            operands,
        },
        name.escape_debug(),
    );
    checked(call, |call| import::expand(call, name))
        .ok_or_else(|| {
            error!(
                Unsupported,
                "it calls `{shown}`, which the module does not define; link its definition in"
            )
        })?
        .map_err(|error| error.within(format_args!("`{shown}`")))
}

/// Refuses the expansion of a call with integers of unusual widths, which would leave bits set above theirs.
fn checked(
    mut call: Call,
    expand: impl FnOnce(&mut Call) -> Option<Expansion>,
) -> Option<Expansion> {
    let mut numbers = call
        .operands
        .iter()
        .map(|operand| operand.number)
        .chain([call.result.number]);
    let unusual = numbers.find_map(|number| match number {
        Number::Integer(bits) if bits != number.ty().bits() => Some(bits),
        _ => None,
    });
    Some(expand(&mut call)?.and_then(|lanes| match unusual {
        Some(bits) => Err(error!(
            Unsupported,
            "expected integers of 8, 16, 32 or 64 bits, and found {bits}"
        )),
        None => Ok(lanes),
    }))
}

/// The error for an instruction that has no expansion, which names the feature that it belongs to.
pub(crate) fn unsupported(op: spirv::Op) -> Error {
    const FEATURES: [(&str, &[&str]); 6] = [
        ("images", &["Image"]),
        ("samplers", &["Sampler"]),
        ("pipes", &["Pipe", "ReserveId"]),
        (
            "device-side enqueue",
            &["Enqueue", "Event", "Queue", "NDRange", "GetKernel"],
        ),
        ("function pointers", &["FunctionPointer"]),
        ("inline assembly", &["Asm"]),
    ];
    let name = format!("Op{op:?}");
    let found = FEATURES
        .iter()
        .find(|(_, words)| words.iter().any(|word| name.contains(word)));
    match found {
        Some((feature, _)) => error!(
            Unsupported,
            "it uses {feature} ({name}), which this compiler lacks"
        ),
        None => error!(Unsupported, "it uses {name}, which this compiler lacks"),
    }
}

/// The SPIR-V module that holds the library for this output. `cargo xtask spirv-library` writes both.
pub(crate) fn library(output: &Output) -> &'static [u8] {
    fn unpack(packed: &[u8]) -> Vec<u8> {
        let mut module: Vec<u8> = Vec::new();
        let unpacked = flate2::bufread::DeflateDecoder::new(packed).read_to_end(&mut module);
        unpacked.expect("the build script has compressed it");
        module
    }
    static CPU: LazyLock<Vec<u8>> =
        LazyLock::new(|| unpack(include_bytes!(concat!(env!("OUT_DIR"), "/cpu.spv"))));
    static GPU: LazyLock<Vec<u8>> =
        LazyLock::new(|| unpack(include_bytes!(concat!(env!("OUT_DIR"), "/gpu.spv"))));
    match output {
        Output::C => &CPU,
        _ => &GPU,
    }
}
