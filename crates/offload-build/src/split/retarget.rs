//! Turns optimised kernels, whose pointers have one address space, into IR for the SPIR-V back end.

use super::program::DYNAMIC_SHARED;
use super::variables::Variables;
use crate::ir::syntax::{replace_tokens, tokens, words};
use crate::ir::{Emitter, Function, Instruction, Module, Operand, is_fast_math_flag};
use crate::passes::spirv;
use std::collections::{BTreeMap, HashMap};

const GENERIC: &str = "ptr addrspace(4)";
const SHARED_PARAM: &str = "%offload.shared";

/// The functions that stand for fences and for atomic loads and stores, which the back end would make plain.
const DECLARATIONS: &str = "declare spir_func void @_Z21__spirv_MemoryBarrierii(i32, i32)
declare spir_func i32 @_Z18__spirv_AtomicLoadPU3AS4iii(ptr addrspace(4), i32, i32)
declare spir_func i64 @_Z18__spirv_AtomicLoadPU3AS4lii(ptr addrspace(4), i32, i32)
declare spir_func void @_Z19__spirv_AtomicStorePU3AS4iiii(ptr addrspace(4), i32, i32, i32)
declare spir_func void @_Z19__spirv_AtomicStorePU3AS4liil(ptr addrspace(4), i32, i32, i64)";

pub(super) fn kernel(
    program: &Module,
    kernel: &Function,
    variables: &mut Variables,
) -> Result<Function, String> {
    let mut kernel = kernel.clone();
    let mut out = Emitter::new("split");
    fuse_like_the_cpu(&mut kernel, &mut out);
    kernel
        .body
        .iter_mut()
        .for_each(|line| *line = with_generic_pointers(line));
    let mut refusal = None;
    kernel.replace_lines(|line| {
        instruction(line, &mut out).unwrap_or_else(|reason| {
            refusal = Some(reason);
            None
        })
    });
    refusal.map_or(Ok(()), Err)?;

    // Each pointer that has an address space is made generic at the start.
    let mut addresses: BTreeMap<String, String> = BTreeMap::new();
    for global in kernel.uses().filter_map(|name| program.global(name)) {
        if !addresses.contains_key(&global.name) {
            let own = variables.in_spirv(program, global)?;
            let space = if own.is_shared() { 3 } else { 1 };
            let cast = format!(
                "addrspacecast ptr addrspace({space}) @{} to {GENERIC}",
                own.name
            );
            addresses.insert(global.name.clone(), out.value(cast));
        }
    }
    for (index, param) in kernel
        .params
        .iter_mut()
        .enumerate()
        .filter(|it| it.1.is_pointer())
    {
        let own = Operand::new("ptr addrspace(1)", format!("%offload.pointer.{index}"));
        out.named(
            &param.value,
            format!("addrspacecast {} to {GENERIC}", own.typed()),
        );
        *param = own;
    }
    kernel
        .params
        .push(Operand::new("ptr addrspace(3)", SHARED_PARAM));
    let uses = kernel.replace_symbols("%offload.address", |name| addresses.get(name).cloned());
    kernel.prepend(out.take().into_iter().chain(uses));

    let mut alone = Module::default();
    alone.functions.push(kernel);
    spirv::legalise(&mut alone)
        .map_err(|_| "it computes with an integer whose width SPIR-V lacks")?;
    Ok(alone.functions.swap_remove(0))
}

/// Leaves in `program` only what the results of [`kernel`] need around them.
pub(super) fn surroundings(program: &mut Module, variables: &Variables) {
    program.globals = variables.used().cloned().collect();
    // Clang declares an intrinsic by itself, with the types that a call has.
    let is_builtin =
        |function: &Function| !function.is_defined() && function.has_keyword("spir_func");
    program.functions.retain(is_builtin);
    program.forget_in_metadata(|_| true);
    for line in program
        .preamble
        .iter_mut()
        .filter(|line| line.starts_with('%'))
    {
        *line = with_generic_pointers(line);
    }
    program.add(DECLARATIONS);
}

fn with_generic_pointers(text: &str) -> String {
    replace_tokens(text, |token| (token == "ptr").then(|| GENERIC.into()))
}

/// The CPU's back end fuses only a product that has one use. No later step may fuse the others.
fn fuse_like_the_cpu(kernel: &mut Function, out: &mut Emitter) {
    let mut mentions: HashMap<String, usize> = HashMap::new();
    for name in kernel
        .body
        .iter()
        .flat_map(|line| tokens(line))
        .filter(|it| it.starts_with('%'))
    {
        *mentions.entry(name.into()).or_default() += 1;
    }
    spirv::contract::fuse(kernel, out, |product| mentions[product] == 2);
    for line in &mut kernel.body {
        *line = replace_tokens(line, |token| {
            is_fast_math_flag(token)
                .then(String::new)
                .filter(|_| !line.starts_with(token))
        });
    }
}

/// The lines that take the place of `line`, if it must change.
fn instruction(line: &str, out: &mut Emitter) -> Result<Option<Vec<String>>, String> {
    let Instruction {
        result,
        opcode,
        parts,
    } = Instruction::parse(line);
    let calls = |start: &str| {
        tokens(line).any(|token| {
            token
                .strip_prefix('@')
                .is_some_and(|it| it.starts_with(start))
        })
    };
    let result = result.unwrap_or_default();
    let is_atomic = parts.first().is_some_and(|it| it.starts_with("atomic "));
    match (opcode, &parts[..]) {
        ("alloca", _) => {
            let own = out.value(format!("alloca {}", parts.join(", ")));
            out.named(result, format!("addrspacecast ptr {own} to {GENERIC}"));
        }
        // A fence for one thread only orders a group's items.
        ("fence", _) => {
            let scope = if line.contains("singlethread") { 2 } else { 0 };
            let semantics = if line.contains("seq_cst") {
                0x310
            } else {
                0x308
            };
            out.line(format!(
                "call spir_func void @_Z21__spirv_MemoryBarrierii(i32 {scope}, i32 {semantics})"
            ));
        }
        ("load" | "store", [first, pointer, ..]) if is_atomic => {
            let first = Operand::parse(
                first
                    .trim_start_matches("atomic ")
                    .trim_start_matches("volatile "),
            );
            let (ty, letter) = match &*first.ty {
                "i32" | "float" => ("i32", 'i'),
                "i64" | "double" => ("i64", 'l'),
                _ => {
                    return Err(
                        "it has an atomic variable that is no number of 32 or 64 bits".into(),
                    );
                }
            };
            let mut pointer = words(pointer);
            let semantics = match pointer.pop() {
                Some("acquire") => 0x302,
                Some("release") => 0x304,
                Some("seq_cst") => 0x310,
                _ => 0,
            };
            pointer.retain(|word| !word.starts_with("syncscope("));
            let arguments = format!("{}, i32 0, i32 {semantics}", pointer.join(" "));
            if opcode == "load" {
                let bits = out.value(format!(
                    "call spir_func {ty} @_Z18__spirv_AtomicLoadPU3AS4{letter}ii({arguments})"
                ));
                out.named(result, format!("bitcast {ty} {bits} to {}", first.ty));
            } else {
                let bits = out.convert("bitcast", first, ty).typed();
                out.line(format!("call spir_func void @_Z19__spirv_AtomicStorePU3AS4{letter}ii{letter}({arguments}, {bits})"));
            }
        }
        _ if calls(DYNAMIC_SHARED) => out.named(
            result,
            format!("addrspacecast ptr addrspace(3) {SHARED_PARAM} to {GENERIC}"),
        ),
        // These only inform the optimiser.
        _ if ["llvm.lifetime", "llvm.assume", "llvm.experimental.noalias"]
            .into_iter()
            .any(calls) => {}
        _ => return Ok(None),
    }
    Ok(Some(out.take()))
}
