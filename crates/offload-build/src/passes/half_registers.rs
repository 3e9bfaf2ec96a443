//! Keeps unoptimised code for recent AMD processors from using the halves of registers.
//!
//! From gfx11 on, LLVM may keep a 16-bit value in half a register. In that mode LLVM 22 swaps the bytes
//! of a 64-bit number through such halves, and so loses half of them. Only optimisation hides that.

use crate::ir::Module;
use crate::ir::syntax::words;
use crate::machine::Machine;

const FEATURES: &str = "\"target-features\"=";
const OFF: &str = "-real-true16";

/// These turn the mode off for the functions that do not list their own features.
pub(crate) const FLAGS: [&str; 4] = ["-Xclang", "-target-feature", "-Xclang", OFF];

/// Whether `module` needs the mode off. `is_optimised` says so of the build, from which a function can opt out.
pub(crate) fn are_unsafe(module: &Module, machine: &Machine, is_optimised: bool) -> bool {
    let has_mode =
        matches!(machine, Machine::Amd(id) if id.starts_with("gfx1") && !id.starts_with("gfx10"));
    let opts_out = |group: &String| words(group).contains(&"optnone");
    has_mode && (!is_optimised || module.attributes.values().any(opts_out))
}

/// Turns the mode off for the functions that list their own features.
pub(crate) fn turn_off(module: &mut Module) {
    for group in module.attributes.values_mut() {
        let changed = words(group).into_iter().map(|word| {
            match word
                .strip_suffix('"')
                .filter(|_| word.starts_with(FEATURES))
            {
                Some(list) => format!("{list},{OFF}\""),
                None => word.into(),
            }
        });
        *group = changed.collect::<Vec<_>>().join(" ");
    }
}
