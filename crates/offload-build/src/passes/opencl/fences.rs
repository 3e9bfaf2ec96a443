//! Barriers and fences. The back end lacks some, and takes only constant arguments for the others.

use super::builtin::{Builtin, Code, splat};
use crate::ir::Operand;

/// SPIR-V's scopes.
const ALL_DEVICES: u32 = 0;
pub(super) const DEVICE: u32 = 1;
pub(super) const GROUP: u32 = 2;
const SUBGROUP: u32 = 3;

/// The bits of SPIR-V's memory semantics.
pub(super) const RELAXED: u32 = 0;
pub(super) const ACQUIRE: u32 = 0x2;
pub(super) const RELEASE: u32 = 0x4;
pub(super) const ACQUIRE_RELEASE: u32 = 0x8;
pub(super) const SEQUENTIAL: u32 = 0x10;
pub(super) const LOCAL_MEMORY: u32 = 0x100;
pub(super) const GLOBAL_MEMORY: u32 = 0x200;

/// The scope that the `memory_scope` at `index` asks for. One that is no constant gets the widest.
pub(super) fn scope(builtin: &Builtin<'_>, index: usize, default: u32) -> u32 {
    match builtin.constant(index) {
        _ if index >= builtin.call.arguments.len() => default,
        Some(0 | 1) => GROUP,
        Some(2) => DEVICE,
        Some(4) => SUBGROUP,
        _ => ALL_DEVICES,
    }
}

/// The semantics that the `memory_order` at `index` asks for. One that is absent or no constant gets the strongest.
pub(super) fn order(builtin: &Builtin<'_>, index: usize) -> u32 {
    match builtin.constant(index) {
        Some(0) => RELAXED,
        Some(2) => ACQUIRE,
        Some(3) => RELEASE,
        Some(4) => ACQUIRE_RELEASE,
        _ => SEQUENTIAL,
    }
}

pub(super) fn replace(builtin: &Builtin<'_>, code: &mut Code) -> Option<Operand> {
    // The flags for local and for global memory are 1 and 2.
    let memory = (builtin.constant(0).unwrap_or(3) & 3) * LOCAL_MEMORY;
    let mut call = |name: &str, numbers: &[u32]| {
        let arguments: Vec<Operand> = numbers.iter().map(|it| splat("i32", it)).collect();
        code.call("void", name, &"i".repeat(numbers.len()), &arguments)
    };
    let mut barrier = |items: u32| {
        let numbers = [items, scope(builtin, 1, items), SEQUENTIAL | memory];
        Some(call("__spirv_ControlBarrier", &numbers))
    };
    let (scope, order) = match builtin.name {
        "barrier" | "work_group_barrier" => return barrier(GROUP),
        "sub_group_barrier" => return barrier(SUBGROUP),
        "atomic_work_item_fence" => (scope(builtin, 2, DEVICE), order(builtin, 1)),
        // OpenCL 1.2 has no other fence, so programs that talk between groups rely on these.
        "mem_fence" | "read_mem_fence" | "write_mem_fence" => match memory & GLOBAL_MEMORY {
            0 => (GROUP, SEQUENTIAL),
            _ => (DEVICE, SEQUENTIAL),
        },
        _ => return None,
    };
    Some(call("__spirv_MemoryBarrier", &[scope, order | memory]))
}
