//! Functions that compilers leave for the driver to define.

use super::atomic::{self, Change};
use super::barrier::Order;
use super::call::{Call, Expansion};
use super::convert::{from_bfloat, to_bfloat};
use super::operand::Number;
use super::table;
use crate::ir::{Access, Op, Space, Type};
use rspirv::grammar::{INSTRUCTION_TABLE, OPENCL_STD_100_INSTRUCTION_TABLE};
use rspirv::spirv::{self, OpenclStd100Op};

/// Expands a call of the function with this mangled or plain name, if it is a known one.
pub(super) fn expand(call: &mut Call, symbol: &str) -> Option<Expansion> {
    let (name, parameters) = demangle(symbol).unwrap_or((symbol, ""));
    if let Some(name) = name.strip_prefix("__spirv_") {
        // A suffix such as `_Rfloat4` repeats the type of the result.
        let name = name.split_once("_R").map_or(name, |(name, _)| name);
        return match name.strip_prefix("ocl_") {
            Some(name) => table::opencl(call, opencl_named(name)?),
            None => table::instruction(call, instruction_named(name)?),
        };
    }
    if let Some(space) = name.strip_prefix("__to_") {
        return pointer_in(call, space);
    }
    if let Some(name) = name.strip_prefix("__devicelib_") {
        return device_library(call, name);
    }
    let operation = name
        .strip_prefix("atomic_")
        .or(name.strip_prefix("atom_"))?;
    // The last parameter is the value, and these letters stand for `int` and `long`.
    old_atomic(call, operation, parameters.ends_with(['i', 'l']))
}

/// Splits a mangled name into the function's own name and the letters of its parameters.
fn demangle(symbol: &str) -> Option<(&str, &str)> {
    let rest = symbol.strip_prefix("_Z")?;
    let (length, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
    rest.split_at_checked(length.parse().ok()?)
}

fn instruction_named(name: &str) -> Option<spirv::Op> {
    Some(
        INSTRUCTION_TABLE
            .iter()
            .find(|one| one.opname == name)?
            .opcode,
    )
}

fn opencl_named(name: &str) -> Option<OpenclStd100Op> {
    let found = OPENCL_STD_100_INSTRUCTION_TABLE
        .iter()
        .find(|one| one.opname == name)?;
    OpenclStd100Op::from_u32(found.opcode.into())
}

/// `to_global` and its kind, which give null for a pointer into another memory.
fn pointer_in(call: &mut Call, space: &str) -> Option<Expansion> {
    let space = match space {
        "global" => Space::Global,
        "local" => Space::Shared,
        "private" => Space::Private,
        _ => return None,
    };
    Some(call.each_lane(|code, [pointer]| {
        let is_there = code.push(Op::IsIn(space), Type::Bool, &[pointer]);
        let null = code.constant(Type::GENERIC, 0);
        code.select(is_there, pointer, null)
    }))
}

/// The atomics of OpenCL 1.2, which are relaxed.
fn old_atomic(call: &mut Call, operation: &str, is_signed: bool) -> Option<Expansion> {
    use spirv::Op::*;
    let change = Change::of(match (operation, is_signed) {
        ("add", _) => AtomicIAdd,
        ("sub", _) => AtomicISub,
        ("inc", _) => AtomicIIncrement,
        ("dec", _) => AtomicIDecrement,
        ("xchg", _) => AtomicExchange,
        ("cmpxchg", _) => AtomicCompareExchange,
        ("min", true) => AtomicSMin,
        ("min", false) => AtomicUMin,
        ("max", true) => AtomicSMax,
        ("max", false) => AtomicUMax,
        ("and", _) => AtomicAnd,
        ("or", _) => AtomicOr,
        ("xor", _) => AtomicXor,
        _ => return None,
    })?;
    Some(
        call.take()
            .and_then(|pointer| atomic::expand(call, change, pointer, Order::RELAXED)),
    )
}

/// The functions of DPC++'s device library: conversions of bfloat16, and those of `<math.h>`.
fn device_library(call: &mut Call, name: &str) -> Option<Expansion> {
    let (conversion, lanes) = name.split_once("Vec").unwrap_or((name, "1"));
    let lanes = lanes.parse().ok().filter(|lanes| *lanes <= 16)?;
    match conversion {
        "ConvertFToBF16INTEL" => Some(convert_bfloats(call, Type::F32, lanes)),
        "ConvertBF16ToFINTEL" => Some(convert_bfloats(call, Type::I16, lanes)),
        _ => {
            let is_float = call.operands.first()?.number == Number::Float;
            let name = if is_float {
                name.strip_suffix('f')?
            } else {
                name
            };
            table::opencl(
                call,
                opencl_named(if name == "scalbn" { "ldexp" } else { name })?,
            )
        }
    }
}

/// The first operand points to the numbers. The results are stored at the second, if there is one.
fn convert_bfloats(call: &mut Call, from: Type, lanes: u64) -> Expansion {
    let source = call.take()?;
    let target = call
        .operands
        .first()
        .map(|target| target.scalar())
        .transpose()?;
    let (code, mut results) = (call.code(), Vec::new());
    for lane in 0..lanes {
        let pointer = code.offset(source, lane * u64::from(from.bytes()));
        let value = code.load(from, pointer, Access::aligned(from.bytes()));
        let value = if from == Type::F32 {
            to_bfloat(code, value)
        } else {
            from_bfloat(code, value)
        };
        match target {
            Some(target) => {
                let size = code.ty(value).bytes();
                let pointer = code.offset(target, lane * u64::from(size));
                code.store(pointer, value, Access::aligned(size));
            }
            None => results.push(value),
        }
    }
    Ok(results)
}
