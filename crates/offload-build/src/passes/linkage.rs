//! Exports the kernels and the variables, and removes what they do not use.

use super::kernels::Kernel;
use crate::ir::syntax::{inside, split, symbols, without_words, words};
use crate::ir::{Global, Graph, Module};

/// The variable in which the CPU's header keeps the running work-item. Every source defines it.
pub(crate) const CURRENT_ITEM: &str = "offload_item_";

/// Makes every function but the kernels internal, and removes those that nothing uses. So the optimiser
/// sees all uses of each, and an unused function that a device cannot run is no error.
pub(crate) fn export_only(module: &mut Module, kernels: &[Kernel]) {
    // A comdat lets a linker choose among copies of a symbol, and all sources are linked by now.
    let is_comdat = |word: &str| word == "comdat" || word.starts_with("comdat(");
    module.preamble.retain(|line| !line.starts_with('$'));
    let is_kernel = |name: &str| kernels.iter().any(|kernel| kernel.symbol == name);
    for function in module.functions.iter_mut().filter(|one| one.is_defined()) {
        function.tail = without_words(&function.tail, is_comdat);
        function.set_linkage(if is_kernel(&function.name) {
            "protected"
        } else {
            "internal"
        });
    }
    for global in module.globals.iter_mut().filter(|one| one.is_defined()) {
        global.properties.retain(|property| !is_comdat(property));
        let is_template = global.has_keyword("linkonce_odr");
        if global.has_keyword("externally_initialized") && !global.has_keyword("internal") {
            // It is a `__device__` or `__constant__` variable, which the host finds by its name.
            global.set_linkage("protected");
        } else if is_template || global.has_keyword("alias") {
            global.set_linkage("internal");
        }
    }
    remove_source_ids(module);

    let is_kept = |global: &&Global| {
        global.is_defined() && !global.has_keyword("internal") && !global.has_keyword("private")
    };
    let variables = module
        .globals
        .iter()
        .filter(is_kept)
        .map(|global| &*global.name);
    let used = Graph::of(module)
        .reached_from(variables.chain(kernels.iter().map(|kernel| &*kernel.symbol)));
    module
        .functions
        .retain(|function| used.contains(&function.name));
    module.globals.retain(|global| used.contains(&global.name));
    module.forget_in_metadata(|symbol| !used.contains(symbol));
}

/// Makes the current work-item's variable private, once no further module will be linked in. The
/// optimiser then knows that no pointer reaches it, which it must know to vectorise. It would keep
/// unread stores to a variable that is merely internal, since this one holds pointers.
pub(crate) fn hide_current_item(module: &mut Module) {
    let is_item = |global: &&mut Global| global.name == CURRENT_ITEM && global.is_defined();
    (module.globals.iter_mut().filter(is_item)).for_each(|item| item.set_linkage("private"));
    // C asks for the address of this thread's copy, and CUDA mode names the variable itself. The
    // optimiser sees that they are the same only if all use one form.
    name_directly(module, |variable| variable == CURRENT_ITEM);
}

/// Makes code name the thread-local variables that `is_wanted` picks, where it asks for their addresses.
pub(crate) fn name_directly(module: &mut Module, is_wanted: impl Fn(&str) -> bool) {
    for function in &mut module.functions {
        function.replace_calls(|call| {
            let variable = call
                .arguments
                .first()
                .filter(|_| call.callee.starts_with("llvm.threadlocal.address"))?;
            let line = format!(
                "  {} = bitcast {} to ptr",
                call.result.as_ref()?,
                variable.typed()
            );
            symbols(&variable.value).any(&is_wanted).then(|| vec![line])
        });
    }
}

/// Removes the variable by which HIP's host code tells sources apart, whose name differs in each build.
fn remove_source_ids(module: &mut Module) {
    let is_id = |name: &str| name.starts_with("__hip_cuid_");
    module.globals.retain(|global| !is_id(&global.name));
    for list in (module.globals.iter_mut()).filter(|global| global.name == "llvm.compiler.used") {
        let [ty, entries] = words(&list.contents)[..] else {
            continue;
        };
        let mut entries = split(inside(entries), ',');
        entries.retain(|entry| !symbols(entry).any(is_id));
        let element = inside(ty).split_once(" x ").unwrap_or_default().1;
        list.contents = format!("[{} x {element}] [{}]", entries.len(), entries.join(", "));
    }
    module
        .globals
        .retain(|global| !(global.name == "llvm.compiler.used" && global.contents.ends_with("[]")));
}
