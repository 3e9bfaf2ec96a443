//! Atomic functions. The back end lacks several, and makes the others atomic only within a group.

use super::builtin::{Builtin, Code, is_unsigned, splat};
use super::fences::{
    self, ACQUIRE, ACQUIRE_RELEASE, DEVICE, GLOBAL_MEMORY, GROUP, LOCAL_MEMORY, RELAXED, RELEASE,
};
use crate::ir::Operand;
use std::slice;

pub(super) fn replace(builtin: &Builtin<'_>, code: &mut Code) -> Option<Operand> {
    let name = (builtin.name.strip_prefix("atomic_")).or(builtin.name.strip_prefix("atom_"))?;
    let name = name
        .trim_start_matches("fetch_")
        .trim_end_matches("_explicit");
    let (pointer, values) = builtin.call.arguments.split_first()?;
    let returns = &*builtin.call.returns;
    let (order_at, scope_at) = match name {
        "load" | "flag_test_and_set" | "flag_clear" => (1, 2),
        "compare_exchange_strong" | "compare_exchange_weak" => (3, 5),
        _ => (2, 3),
    };
    // Only the functions of OpenCL C 2.0 take atomic types, and those of 1.2 are relaxed.
    let (order, element) = match builtin.params.split_once("_Atomic") {
        Some((_, rest)) => (fences::order(builtin, order_at), rest.chars().next()?),
        None => (RELAXED, builtin.params.chars().last()?),
    };
    let scope = match pointer.ty.contains("addrspace(3)") {
        true => GROUP,
        false => fences::scope(builtin, scope_at, DEVICE),
    };
    let mut atomic = Atomic {
        code,
        pointer,
        scope,
        order,
    };
    let is_float = matches!(returns, "half" | "float" | "double");
    let limit = match () {
        () if is_float => ["FMinEXT", "FMaxEXT"],
        () if is_unsigned(element) => ["UMin", "UMax"],
        () => ["SMin", "SMax"],
    };
    let (operation, value) = match (name, values) {
        ("inc", _) => ("IAdd", splat(returns, 1)),
        ("dec", _) => ("ISub", splat(returns, 1)),
        ("add", [value, ..]) if is_float => ("FAddEXT", value.clone()),
        ("sub", [value, ..]) if is_float => {
            let negated = atomic
                .code
                .value(returns, format!("fneg {}", value.typed()));
            ("FAddEXT", negated)
        }
        ("add", [value, ..]) => ("IAdd", value.clone()),
        ("sub", [value, ..]) => ("ISub", value.clone()),
        ("min", [value, ..]) => (limit[0], value.clone()),
        ("max", [value, ..]) => (limit[1], value.clone()),
        ("and", [value, ..]) => ("And", value.clone()),
        ("or", [value, ..]) => ("Or", value.clone()),
        ("xor", [value, ..]) => ("Xor", value.clone()),
        ("xchg" | "exchange", [value, ..]) => ("Exchange", atomic.bits(value)),
        ("store", [value, ..]) => ("Store", atomic.bits(value)),
        ("flag_clear", _) => ("Store", splat("i32", 0)),
        ("load", _) => return Some(atomic.run("Load", integer(returns), &[])),
        ("flag_test_and_set", _) => {
            let old = atomic.run("Exchange", "i32", &[splat("i32", 1)]);
            return Some(code.value("i1", format!("icmp ne {}, 0", old.typed())));
        }
        ("cmpxchg", [expected, new]) => {
            return Some(atomic.run("CompareExchange", returns, &[new.clone(), expected.clone()]));
        }
        ("compare_exchange_strong" | "compare_exchange_weak", [expected, new, ..]) => {
            return Some(atomic.compare_exchange(expected, new));
        }
        _ => return None,
    };
    Some(atomic.run(operation, &value.ty.clone(), &[value]))
}

/// The integer type that has the size of `ty`.
fn integer(ty: &str) -> &str {
    match ty {
        "half" => "i16",
        "float" => "i32",
        "double" => "i64",
        _ => ty,
    }
}

/// One access to the memory at `pointer`.
struct Atomic<'a> {
    code: &'a mut Code,
    pointer: &'a Operand,
    scope: u32,
    order: u32,
}

impl Atomic<'_> {
    fn bits(&mut self, value: &Operand) -> Operand {
        self.code
            .out
            .convert("bitcast", value.clone(), integer(&value.ty))
    }

    /// Adds the instruction `OpAtomic` + `operation`, on memory of the type `ty`.
    fn run(&mut self, operation: &str, ty: &str, values: &[Operand]) -> Operand {
        let letter = match ty {
            "i16" => "s",
            "i32" => "i",
            "i64" => "l",
            "half" => "Dh",
            _ => &ty[..1],
        };
        let reading = match self.order {
            RELEASE => RELAXED,
            ACQUIRE_RELEASE => ACQUIRE,
            order => order,
        };
        let semantics = |order: u32| match order {
            RELAXED => splat("i32", order),
            _ => splat("i32", order | LOCAL_MEMORY | GLOBAL_MEMORY),
        };
        let mut numbers = vec![splat("i32", self.scope), semantics(self.order)];
        numbers.extend((operation == "CompareExchange").then(|| semantics(reading)));
        let space: String = self.pointer.ty.matches(char::is_numeric).collect();
        let params = format!(
            "PU3AS{space:0>1}{letter}{}{}",
            "i".repeat(numbers.len()),
            letter.repeat(values.len())
        );
        let returns = if operation == "Store" { "void" } else { ty };
        let arguments = [slice::from_ref(self.pointer), &numbers, values].concat();
        self.code.call(
            returns,
            &format!("__spirv_Atomic{operation}"),
            &params,
            &arguments,
        )
    }

    /// Stores `new` if the memory holds what `expected` points to. The earlier value goes there.
    fn compare_exchange(&mut self, expected: &Operand, new: &Operand) -> Operand {
        let (new, at) = (self.bits(new), expected.typed());
        let ty = &new.ty.clone();
        let wanted = self.code.value(ty, format!("load {ty}, {at}"));
        let old = self
            .run("CompareExchange", ty, &[new, wanted.clone()])
            .typed();
        self.code.out.line(format!("store {old}, {at}"));
        self.code
            .value("i1", format!("icmp eq {old}, {}", wanted.value))
    }
}
