//! What the runtime finds of a kernel: its descriptor, and the function that it calls for each group.
//!
//! `offload/cpu.h` in `offload-build` describes both.

use super::plan::Plan;
use super::{full_subgroups, group, one_item};
use crate::Options;
use crate::error::{Result, bail};
use crate::ir::{Interface, Kernel, Space, Type, Variable};

pub(super) const DESCRIPTOR_PREFIX: &str = "__offload_kernel_";
const VERSION: u32 = 1;

/// Writes one kernel.
pub(super) struct Entry<'a> {
    pub kernel: &'a Kernel,
    /// The start of the names in C, which no other kernel has.
    pub name: String,
    pub symbol: &'a str,
    pub variables: &'a [Variable],
    pub options: &'a Options,
}

impl Entry<'_> {
    /// It tells whether the kernel needs `waiting.h`.
    pub fn write(&self, out: &mut String) -> Result<bool> {
        let Self { name, symbol, .. } = self;
        let Kernel {
            interface,
            function,
        } = self.kernel;
        let plan = Plan::new(function);
        let replaces_fibers = self.options.replaces_fibers;
        // Fibers are as fast for such a kernel, and also let lanes meet that are on different paths.
        if replaces_fibers && plan.has_parted_subgroups() {
            bail!(
                Unsupported,
                "only some of a group's items may reach an operation of their subgroup"
            );
        }
        let waits = !plan.kinds.shares_slots;
        let mut call = self.version(out, "group", &plan, interface);
        if waits && !replaces_fibers && interface.group_size.is_none_or(|size| size == [1; 3]) {
            let function = one_item::version(function);
            let interface = Interface {
                group_size: Some([1; 3]),
                ..interface.clone()
            };
            let alone = self.version(out, "alone", &Plan::of_one_item(&function), &interface);
            call = format!("(it->size[0] | it->size[1] | it->size[2]) == 1 ? {alone} : {call}");
        }
        if let Some(function) = full_subgroups::version(function) {
            let full = self.version(out, "full", &Plan::new(&function), interface);
            call = format!("it->size[0] * it->size[1] * it->size[2] % 32 == 0 ? {full} : {call}");
        }
        put!(
            out,
            "EXPORTED void {name}(const group_t *) __asm__(\"{symbol}\");"
        );
        put!(out, "void {name}(const group_t *it) {{ {call}; }}");
        if replaces_fibers {
            return Ok(waits);
        }

        let label = format!("__asm__(\"{DESCRIPTOR_PREFIX}{symbol}\")");
        let count = interface.params.len();
        put!(
            out,
            "EXPORTED const u32 {name}_descriptor[] {label} = {{{VERSION}, 0, {count},"
        );
        for param in &interface.params {
            let is_pointer = param.ty == Some(Type::Pointer(Space::Global));
            put!(
                out,
                "{}, {}, {},",
                param.offset,
                param.size,
                u32::from(is_pointer)
            );
        }
        put!(out, "}};");
        Ok(waits)
    }

    /// Writes the function for `plan`, and gives the expression that calls it for the group `it`.
    fn version(
        &self,
        out: &mut String,
        kind: &str,
        plan: &Plan<'_>,
        interface: &Interface,
    ) -> String {
        let name = format!("{}_{kind}", self.name);
        if self.options.is_ahead_of_time {
            put!(
                out,
                "INLINE NO_CALLS void {name}(const group_t *described, const int is_modern) {{"
            );
        } else {
            put!(out, "SEPARATE void {name}(const group_t *described) {{");
            put!(out, "const int is_modern = IS_MODERN;");
        }
        group::write(out, plan, interface, self.variables);
        put!(out, "}}");
        if self.options.is_ahead_of_time {
            put!(out, "VARIANTS({name})");
            return format!("WIDEST({name}, it)");
        }
        format!("{name}(it)")
    }
}
