//! Has a group tell the grid's barrier when it ends, in kernels whose items can fail an assertion.
//!
//! The other groups would otherwise wait for ever for one whose items have all failed. The header's
//! `offload/grid.h` has the two functions that keep count, and names them in a mark.

use super::kernels::Kernel;
use super::stop::STOP;
use crate::ir::syntax::split;
use crate::ir::{Call, Graph, Module};

const MARK: &str = "offload_needs_grid_exit_";

/// A kernel, and the functions that each of its items calls first and last.
pub(crate) struct Exit {
    kernel: String,
    enter: String,
    leave: String,
}

/// Reads the marks, which must still be there.
pub(crate) fn find(module: &Module, kernels: &[Kernel]) -> Vec<Exit> {
    if module.function(MARK).is_none() {
        return Vec::new();
    }
    let graph = Graph::of(module);
    let (waiting, stopping) = (graph.reaching([MARK]), graph.reaching([STOP]));
    // Each source has its own copies of the functions, and any one pair serves.
    let marking = graph.users(MARK).first().and_then(|it| module.function(it));
    let mark = marking.and_then(|function| Call::parse(function.first_use(MARK)?));
    let Some([enter, leave]) = mark.as_ref().map(|call| &call.arguments[..]) else {
        return Vec::new();
    };
    let symbols = kernels.iter().map(|kernel| &kernel.symbol);
    let exit = |symbol: &String| Exit {
        kernel: symbol.clone(),
        enter: enter.value.clone(),
        leave: leave.value.clone(),
    };
    let needing = symbols.filter(|it| waiting.contains(*it) && stopping.contains(*it));
    needing.map(exit).collect()
}

/// Adds the calls, once an item that stops returns from its kernel like any other.
pub(crate) fn add(module: &mut Module, exits: &[Exit]) {
    for exit in exits {
        // A call with another convention than its callee's is undefined.
        let is_spirv =
            (module.function(&exit.kernel)).is_some_and(|it| it.has_keyword("spir_kernel"));
        let convention = if is_spirv { "spir_func " } else { "" };
        let Some(kernel) = module.function_mut(&exit.kernel) else {
            continue;
        };
        // Where there is debug information, every call needs a place in the source.
        let mut parts = kernel.body.iter().flat_map(|line| split(line, ','));
        let place = parts.find(|part| part.starts_with("!dbg "));
        let place = place.map_or(String::new(), |place| format!(", {place}"));
        let call = |function: &str| format!("  call {convention}void {function}(){place}");
        kernel.replace_lines(|line| {
            let is_return = line.trim_start().starts_with("ret void");
            is_return.then(|| vec![call(&exit.leave), line.into()])
        });
        kernel.prepend([call(&exit.enter)]);
    }
}
