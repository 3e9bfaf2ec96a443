//! What keeps a kernel on fibers. Each reason completes the sentence "It runs on fibers, because".

use super::program::{DYNAMIC_SHARED, HELPERS, IS_COOPERATIVE, POLLS};
use crate::ir::syntax::{prefixed, readable, tokens};
use crate::ir::{Call, Function, Graph, Instruction, Module};
use crate::passes::group_needs::COOPERATIVE_PREFIX;
use crate::passes::kernels::Kernel;
use crate::passes::spirv::MOST_ALIGNMENT;

/// SPIR-V lacks these types, and lays out a struct that has one differently.
const WIDE_TYPES: [&str; 3] = ["i128", "x86_fp80", "fp128"];

/// The intrinsics that mean the same to the CPU's back end and to that for SPIR-V.
const INTRINSICS: &str = "abs smax smin umax umin ctlz cttz ctpop bswap bitreverse fshl fshr scmp ucmp \
    sadd ssub uadd usub fabs copysign sqrt floor ceil trunc rint nearbyint roundeven fma fmuladd minnum \
    maxnum is memcpy memset lifetime assume experimental.noalias";

/// Each item of a split kernel has its own copy of the private variables, so large ones leave the caches.
const MOST_PRIVATE_BYTES: u64 = 8 << 10;

pub(super) fn is_exported(module: &Module, name: &str) -> bool {
    let function = module
        .function(name)
        .is_some_and(|it| it.has_keyword("protected"));
    function
        || module
            .global(name)
            .is_some_and(|it| it.is_defined() && !it.has_keyword("internal"))
}

/// Looks at all that `kernel` uses, before any time is spent on it.
pub(super) fn in_source(module: &Module, graph: &Graph, kernel: &Kernel) -> Result<(), String> {
    if module
        .global(&prefixed(COOPERATIVE_PREFIX, &kernel.symbol))
        .is_some()
    {
        return Err("it waits at the grid's barrier".into());
    }
    let used = graph.reached_from([&*kernel.symbol]);
    if used.contains("__offload_assert_1") {
        return Err("it has an assertion, which -DNDEBUG would remove".into());
    }
    let functions = || {
        module
            .functions
            .iter()
            .filter(|one| used.contains(&one.name))
    };
    let is_supplied = |name: &str| name.starts_with("llvm.") || name.starts_with("offload_split_");
    if let Some(called) = functions().find(|one| !one.is_defined() && !is_supplied(&one.name)) {
        return Err(calls(&called.name));
    }
    let mut named: Vec<&str> = functions()
        .flat_map(|one| &one.body)
        .map(|line| &**line)
        .collect();
    let mut types: Vec<&str> = module.preamble.iter().map(|line| &**line).collect();
    // This follows the names of structs to their definitions, each only once.
    while let Some(line) = named.pop() {
        for token in tokens(line) {
            if WIDE_TYPES.contains(&token) {
                return Err("it uses `long double` or an integer of 128 bits".into());
            }
            if token.starts_with('%') {
                named.extend(types.extract_if(.., |it| tokens(it).next() == Some(token)));
            }
        }
    }
    Ok(())
}

/// Looks at each instruction of a kernel into which all calls have been inlined.
pub(super) fn in_optimised(module: &Module, kernel: &Function) -> Result<(), String> {
    let mut private_bytes: u64 = 0;
    for global in kernel.uses().filter_map(|name| module.global(name)) {
        global.properties.iter().try_for_each(|it| alignment(it))?;
    }
    for line in &kernel.body {
        let Instruction { opcode, parts, .. } = Instruction::parse(line);
        match (opcode, &parts[..]) {
            ("call" | "tail" | "musttail" | "notail" | "invoke" | "callbr", _) => {
                call(module, line)?
            }
            ("alloca", [ty, align]) => {
                alignment(align)?;
                private_bytes =
                    private_bytes.saturating_add(module.layout(ty).map_or(u64::MAX, |it| it.0))
            }
            ("alloca", _) => return Err("it has an array of variable length".into()),
            ("va_arg" | "indirectbr" | "frem", _) => return Err(lacks(opcode)),
            ("bitcast", [operand]) if operand.contains(" x i1>") => return Err(lacks(opcode)),
            _ => {}
        }
        if let Some(ty) = unusual_vector(line) {
            return Err(format!("it has a vector `<{ty}>`, which SPIR-V lacks"));
        }
    }
    if private_bytes > MOST_PRIVATE_BYTES {
        return Err(format!(
            "each item has more than {MOST_PRIVATE_BYTES} bytes of arrays"
        ));
    }
    Ok(())
}

/// Looks at the `property` of a variable, which may be such as `align 4`.
fn alignment(property: &str) -> Result<(), String> {
    match property
        .strip_prefix("align ")
        .and_then(|it| it.parse::<u64>().ok())
    {
        Some(bytes) if bytes > MOST_ALIGNMENT => Err(format!(
            "it has a variable that is aligned to {bytes} bytes"
        )),
        _ => Ok(()),
    }
}

fn call(module: &Module, line: &str) -> Result<(), String> {
    let Some(Call { callee, .. }) = Call::parse(line) else {
        return Err("it has inline assembly, or calls a function through a pointer".into());
    };
    let is_known = |intrinsic: &str| {
        let is_named = |name: &str| {
            intrinsic
                .strip_prefix(name)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        INTRINSICS.split(' ').any(is_named) && !intrinsic.starts_with("fmuladd.f16")
    };
    match &*callee {
        POLLS => Err("it may poll an atomic variable for another item".into()),
        IS_COOPERATIVE => Err("it asks whether its launch is cooperative".into()),
        DYNAMIC_SHARED => Ok(()),
        name if name.strip_prefix("llvm.").is_some_and(is_known) => Ok(()),
        name if name.starts_with("_Z") && HELPERS.contains(&format!("@{name}(")) => Ok(()),
        name if module.function(name).is_some_and(Function::is_defined) => Err(format!(
            "it calls `{}`, which is recursive or too large to inline",
            readable(name)
        )),
        name => Err(calls(name)),
    }
}

/// The first vector type in `line` whose length or elements SPIR-V lacks, without its brackets.
fn unusual_vector(line: &str) -> Option<&str> {
    let mut types = line
        .split('<')
        .skip(1)
        .filter_map(|rest| Some(rest.split_once('>')?.0));
    types.find(|ty| {
        let parts = ty
            .split_once(" x ")
            .filter(|(length, _)| length.parse::<u32>().is_ok());
        parts.is_some_and(|(length, element)| {
            element == "ptr" || !["2", "3", "4", "8", "16"].contains(&length)
        })
    })
}

fn calls(name: &str) -> String {
    format!("it calls `{}`", readable(name))
}

fn lacks(opcode: &str) -> String {
    format!("it needs LLVM's instruction `{opcode}` in a form that SPIR-V lacks")
}
