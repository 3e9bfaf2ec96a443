//! The C for one instruction. None of it has undefined behaviour, and each operand is written once.
//!
//! Integers are held without a sign, a `Bool` is a `u32` that is 0 or 1, and every pointer is a `char *`.

use crate::ir::{Atomic, FloatTest, Function, Op, Rounding, Sign, Space, Type, Value};

/// The name that `prelude.h` gives a type.
pub(super) fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::Void => "void",
        Type::I8 => "u8",
        Type::I16 => "u16",
        Type::Bool | Type::I32 => "u32",
        Type::I64 => "u64",
        Type::F32 => "f32",
        Type::F64 => "f64",
        Type::Pointer(_) => "ptr",
    }
}

fn integer_name(ty: Type, sign: Sign) -> String {
    match sign {
        Sign::Signed => format!("i{}", ty.bits()),
        Sign::Unsigned => format!("u{}", ty.bits()),
    }
}

pub(super) fn constant(ty: Type, bits: u64) -> String {
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
    match ty {
        Type::F32 if single.is_finite() => format!("({single:e}f)"),
        Type::F64 if double.is_finite() => format!("({double:e})"),
        Type::F32 | Type::F64 => format!("(bits{}){{{bits}u}}.{}", ty.bits(), type_name(ty)),
        Type::I64 => format!("{bits}ul"),
        Type::Pointer(_) => format!("((ptr){bits}ul)"),
        _ => format!("{bits}u"),
    }
}

/// The expression for an instruction that has operands, or for a fence. Each of `args` binds as tightly as a
/// name does. The result is right once it is converted to the instruction's type.
pub(super) fn operation(function: &Function, value: Value, args: &[String]) -> String {
    let (op, ty) = (function[value].op, function[value].ty);
    let from = function[value]
        .args
        .first()
        .map_or(ty, |&it| function[it].ty);
    let [a, b, c] = [0, 1, 2].map(|at| args.get(at).map_or("", String::as_str));
    let (name, source) = (type_name(ty), type_name(from));
    let call = |function: &str, ty: &str| format!("offload_c_{function}_{ty}({})", args.join(", "));
    let suffix = if ty == Type::F32 { "f" } else { "" };
    let maths = |function: &str| format!("__builtin_{function}{suffix}({})", args.join(", "));
    let compare = |sign: Sign, operator: &str| {
        let ty = integer_name(from, sign);
        format!("({ty}){a} {operator} ({ty}){b}")
    };
    // C would compute with narrower numbers as `int`, which can overflow.
    let wide = if ty.bits() < 32 { "(u32)" } else { "" };
    let has_safe_count = || {
        let count = function.constant(function[value].args[1]);
        count.is_some_and(|it| it < ty.bits().into())
    };
    match op {
        Op::Add | Op::FloatAdd => format!("{a} + {b}"),
        Op::Sub | Op::FloatSub => format!("{a} - {b}"),
        Op::Mul | Op::FloatMul => format!("{wide}{a} * {b}"),
        Op::FloatDiv => format!("{a} / {b}"),
        Op::MulHigh(sign) => {
            let double = match (ty, sign) {
                (Type::I64, Sign::Signed) => "__int128".into(),
                (Type::I64, Sign::Unsigned) => "unsigned __int128".into(),
                _ => integer_name(Type::I64, sign),
            };
            let own = integer_name(ty, sign);
            format!("({double})({own}){a} * ({own}){b} >> {}", ty.bits())
        }
        Op::Div(sign) => call("div", &integer_name(ty, sign)),
        Op::Rem(sign) => call("rem", &integer_name(ty, sign)),
        Op::Min(sign) => call("min", &integer_name(ty, sign)),
        Op::Max(sign) => call("max", &integer_name(ty, sign)),
        Op::And => format!("{a} & {b}"),
        Op::Or => format!("{a} | {b}"),
        Op::Xor => format!("{a} ^ {b}"),
        Op::ShiftLeft if has_safe_count() => format!("{wide}{a} << {b}"),
        Op::ShiftLeft => call("left", name),
        Op::ShiftRight(sign) if has_safe_count() => {
            format!("({}){a} >> {b}", integer_name(ty, sign))
        }
        Op::ShiftRight(sign) => call("right", &integer_name(ty, sign)),
        Op::CountOnes if ty == Type::I64 => format!("__builtin_popcountll({a})"),
        Op::CountOnes => format!("__builtin_popcount({a})"),
        Op::LeadingZeros => call("clz", name),
        Op::Equal | Op::FloatCompare(FloatTest::Equal) => format!("{a} == {b}"),
        Op::NotEqual => format!("{a} != {b}"),
        Op::Less(sign) => compare(sign, "<"),
        Op::LessEqual(sign) => compare(sign, "<="),
        Op::FloatNegate => format!("-{a}"),
        Op::FloatAbs => maths("fabs"),
        Op::FloatMin => call("min", name),
        Op::FloatMax => call("max", name),
        Op::Sqrt => maths("sqrt"),
        Op::Round(Rounding::Nearest) => maths("rint"),
        Op::Round(Rounding::TowardsZero) => maths("trunc"),
        Op::Round(Rounding::Up) => maths("ceil"),
        Op::Round(Rounding::Down) => maths("floor"),
        Op::Fma => maths("fma"),
        Op::MulAdd => format!("offload_c_mul_add_{name}({a}, {b}, {c}, is_modern)"),
        Op::FloatCompare(FloatTest::Different) => format!("__builtin_islessgreater({a}, {b})"),
        Op::FloatCompare(FloatTest::Less) => format!("{a} < {b}"),
        Op::FloatCompare(FloatTest::LessEqual) => format!("{a} <= {b}"),
        Op::FloatCompare(FloatTest::Unordered) => format!("__builtin_isunordered({a}, {b})"),
        Op::Select => format!("{a} ? {b} : {c}"),
        Op::Extend(sign) | Op::ToFloat(sign) => format!("({}){a}", integer_name(from, sign)),
        Op::ToInteger(sign) => call(&format!("{source}_to"), &integer_name(ty, sign)),
        Op::HalfToFloat => format!("offload_c_from_half({a}, is_modern)"),
        Op::FloatToHalf => format!("offload_c_to_half({a}, is_modern)"),
        Op::Bitcast if ty.is_float() || from.is_float() => {
            format!("(bits{}){{.{source} = {a}}}.{name}", ty.bits())
        }
        Op::Truncate | Op::FloatResize | Op::Bitcast | Op::CastSpace => format!("({name}){a}"),
        // C allows no arithmetic on a null pointer.
        Op::Offset if function.constant(function[value].args[0]).is_some() => {
            format!("(ptr)((u64){a} + {b})")
        }
        Op::Offset => format!("{a} + (i64){b}"),
        Op::Load(access) => memory(ty, a, access.is_volatile),
        Op::Store(access) => {
            let stored = function[function[value].args[1]].ty;
            format!("{} = {b}", memory(stored, a, access.is_volatile))
        }
        Op::Atomic(kind, _) => {
            let ty = function[value]
                .args
                .get(1)
                .map_or(ty, |&it| function[it].ty);
            atomic(kind, ty, from == Type::Pointer(Space::Shared), [a, b, c])
        }
        Op::Fence(_, true) => "__atomic_thread_fence(__ATOMIC_SEQ_CST)".into(),
        Op::Fence(_, false) => "__atomic_thread_fence(__ATOMIC_ACQ_REL)".into(),
        _ => unreachable!("{op} is not written as an expression for the CPU"),
    }
}

pub(super) fn memory(ty: Type, address: &str, is_volatile: bool) -> String {
    let volatile = if is_volatile { "volatile " } else { "" };
    format!("*({volatile}any_{} *){address}", type_name(ty))
}

/// Only one thread can reach shared memory, so an operation there needs no atomic instruction.
fn atomic(kind: Atomic, ty: Type, is_shared: bool, [at, b, c]: [&str; 3]) -> String {
    let name = type_name(ty);
    let extreme =
        |which: &str, sign| format!("offload_c_{which}_{}(old, {b})", integer_name(ty, sign));
    let (builtin, next) = match kind {
        Atomic::Load => return format!("__atomic_load_n((any_{name} *){at}, __ATOMIC_RELAXED)"),
        Atomic::CompareExchange if !is_shared => return format!("SWAP_IF({name}, {at}, {b}, {c})"),
        Atomic::CompareExchange => (None, format!("old == {b} ? {c} : old")),
        Atomic::Store => (Some("store_n"), b.into()),
        Atomic::Exchange => (Some("exchange_n"), b.into()),
        Atomic::Add => (Some("fetch_add"), format!("old + {b}")),
        Atomic::And => (Some("fetch_and"), format!("old & {b}")),
        Atomic::Or => (Some("fetch_or"), format!("old | {b}")),
        Atomic::Xor => (Some("fetch_xor"), format!("old ^ {b}")),
        Atomic::Min(sign) => (None, extreme("min", sign)),
        Atomic::Max(sign) => (None, extreme("max", sign)),
        Atomic::FloatAdd => (None, format!("old + {b}")),
    };
    match builtin {
        _ if is_shared => format!("UPDATE_SHARED({name}, {at}, ({next}))"),
        Some(builtin) => format!("__atomic_{builtin}((any_{name} *){at}, {b}, __ATOMIC_RELAXED)"),
        None => format!("UPDATE({name}, {at}, ({next}))"),
    }
}
