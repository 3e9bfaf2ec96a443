//! Replacing instructions by others.

use crate::ir::{Builder, Function, Instruction, Value};

/// Calls `expand` for each instruction, at its place in its block. If that builds a replacement and returns its
/// result, the instruction is removed. It must add no blocks. Returns whether anything was replaced.
pub(super) fn replace(
    function: &mut Function,
    mut expand: impl FnMut(&mut Builder, &Instruction) -> Option<Value>,
) -> bool {
    let mut replacements = Replacements::new(function);
    let mut code = Builder::new(std::mem::take(function));
    let mut has_changed = false;
    for block in code.function.all_blocks() {
        code.block = block;
        for value in std::mem::take(&mut code.function[block].body) {
            let instruction = code.function[value].clone();
            match expand(&mut code, &instruction) {
                Some(new) => {
                    replacements.set(value, new);
                    has_changed = true;
                }
                None => code.function[block].body.push(value),
            }
        }
    }
    *function = code.function;
    if has_changed {
        replacements.apply(function);
    }
    has_changed
}

/// The values that take the place of others. A replacement may itself be replaced.
pub(super) struct Replacements(Vec<Value>);

impl Replacements {
    pub fn new(function: &Function) -> Self {
        Self((0..function.values.len() as u32).map(Value).collect())
    }

    pub fn set(&mut self, old: Value, new: Value) {
        self.0[old.index()] = new;
    }

    pub fn get(&mut self, value: Value) -> Value {
        let mut last = value;
        while let Some(&next) = self.0.get(last.index()).filter(|next| **next != last) {
            last = next;
        }
        // Each step of the chain now leads straight to its end, so no chain is walked twice.
        let mut at = value;
        while at != last {
            at = std::mem::replace(&mut self.0[at.index()], last);
        }
        last
    }

    pub fn update(&mut self, values: &mut [Value]) {
        values
            .iter_mut()
            .for_each(|value| *value = self.get(*value));
    }

    /// Changes every use in `function`.
    pub fn apply(&mut self, function: &mut Function) {
        function
            .values
            .iter_mut()
            .for_each(|it| self.update(&mut it.args));
        function
            .blocks
            .iter_mut()
            .for_each(|it| self.update(it.end.args_mut()));
    }
}
