//! LLVM's textual IR as clang prints it, read just far enough for the passes.
//!
//! A module is split into its functions and variables, and a function's body stays lines of text.
//! Whatever is not understood is written back unchanged. Clang verifies the result when it reads it.

mod constants;
mod debug;
mod emitter;
mod graph;
mod instruction;
mod layout;
mod node;
mod symbols;
pub(crate) mod syntax;

pub(crate) use emitter::Emitter;
pub(crate) use graph::Graph;
pub(crate) use instruction::{
    Call, Instruction, Operand, is_address_space, is_fast_math_flag, is_pointer, label, pointer_in,
};
pub(crate) use node::Node;
pub(crate) use symbols::{Function, Global};

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use syntax::{inside, replace_tokens, words};

/// One module of IR.
#[derive(Clone, Debug, Default)]
pub(crate) struct Module {
    /// The lines that state the target, name types and hold assembly.
    pub(crate) preamble: Vec<String>,
    pub(crate) globals: Vec<Global>,
    pub(crate) functions: Vec<Function>,
    /// The attributes in each group, by the number that follows `#`.
    pub(crate) attributes: BTreeMap<u32, String>,
    /// Lines such as `!llvm.module.flags = !{!0}`.
    pub(crate) named_metadata: Vec<String>,
    nodes: BTreeMap<u32, String>,
}

impl Module {
    pub(crate) fn parse(text: &str) -> Self {
        let mut module = Self::default();
        module.add(text);
        module
    }

    /// Adds the items in `text`. A function or variable takes the place of one with its name.
    pub(crate) fn add(&mut self, text: &str) {
        let (mut functions, mut globals) = (Vec::new(), Vec::new());
        let mut lines = text
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with(';'));
        while let Some(line) = lines.next() {
            let numbered = |start: &str| {
                let (number, rest) = line.strip_prefix(start)?.split_once(" = ")?;
                Some((number.parse::<u32>().ok()?, rest))
            };
            let is_function = line.starts_with("define ") || line.starts_with("declare ");
            if let Some((number, node)) = numbered("!") {
                self.nodes.insert(number, node.into());
            } else if let Some((number, group)) = numbered("attributes #") {
                self.attributes.insert(number, inside(group).trim().into());
            } else if let Some(mut function) = is_function.then(|| Function::parse(line)).flatten()
            {
                if line.ends_with('{') {
                    let body = lines.by_ref().take_while(|line| *line != "}");
                    function.body = body.map(String::from).collect();
                }
                functions.push(function);
            } else if let Some(global) = Global::parse(line) {
                globals.push(global);
            } else if line.starts_with('!') {
                self.named_metadata.push(line.into());
            } else {
                self.preamble.push(line.into());
            }
        }
        self.functions
            .retain(|old| functions.iter().all(|new| new.name != old.name));
        self.globals
            .retain(|old| globals.iter().all(|new| new.name != old.name));
        self.functions.append(&mut functions);
        self.globals.append(&mut globals);
    }

    /// Adds the declaration `line`, unless the module has a function of that name.
    pub(crate) fn declare(&mut self, line: &str) {
        let new = Function::parse(line).filter(|new| self.function(&new.name).is_none());
        self.functions.extend(new);
    }

    pub(crate) fn function(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|one| one.name == name)
    }

    pub(crate) fn function_mut(&mut self, name: &str) -> Option<&mut Function> {
        self.functions.iter_mut().find(|one| one.name == name)
    }

    pub(crate) fn global(&self, name: &str) -> Option<&Global> {
        self.globals.iter().find(|one| one.name == name)
    }

    /// Adds a node such as `!{i32 32}`, and returns its id.
    pub(crate) fn add_metadata(&mut self, node: &str) -> u32 {
        let id = self.nodes.last_key_value().map_or(0, |(last, _)| last + 1);
        self.nodes.insert(id, node.into());
        id
    }

    /// The attribute `name` of `function`, with its value if it has one.
    pub(crate) fn attribute<'a>(&'a self, function: &'a Function, name: &str) -> Option<&'a str> {
        let group = |word: &str| self.attributes.get(&word.strip_prefix('#')?.parse().ok()?);
        let own = words(&function.tail).into_iter();
        let mut all = own.flat_map(|word| group(word).map_or(vec![word], |group| words(group)));
        all.find(|word| word.split('=').next() == Some(name))
    }

    /// The address space of variables on the stack.
    pub(crate) fn stack_address_space(&self) -> u32 {
        let layout = self
            .preamble
            .iter()
            .find(|line| line.starts_with("target datalayout"));
        let mut parts = layout.into_iter().flat_map(|line| line.split(['-', '"']));
        parts
            .find_map(|part| part.strip_prefix('A')?.parse().ok())
            .unwrap_or(0)
    }

    /// Makes metadata, such as a template's argument, no longer name the symbols that `is_gone` picks.
    pub(crate) fn forget_in_metadata(&mut self, is_gone: impl Fn(&str) -> bool) {
        let forget = |token: &str| is_gone(token.strip_prefix('@')?).then(|| "poison".into());
        for node in self.nodes.values_mut().filter(|node| node.contains('@')) {
            *node = replace_tokens(node, forget);
        }
    }

    /// Gives functions and variables new names, wherever they are named. Where several then have
    /// one name, the definition or else the first is kept.
    pub(crate) fn rename(&mut self, names: &HashMap<String, String>) {
        let new_token = |token: &str| Some(format!("@{}", names.get(token.strip_prefix('@')?)?));
        let in_text = |text: &mut String| {
            if text.contains('@') {
                *text = replace_tokens(text, new_token);
            }
        };
        let in_name = |name: &mut String| *name = names.get(name).unwrap_or(name).clone();
        for function in &mut self.functions {
            in_name(&mut function.name);
            function.body.iter_mut().for_each(in_text);
        }
        for global in &mut self.globals {
            in_name(&mut global.name);
            in_text(&mut global.contents);
            global.properties.iter_mut().for_each(in_text);
        }
        self.nodes.values_mut().for_each(in_text);
        let defined = self.functions.iter().filter(|one| one.is_defined());
        let mut taken: HashSet<String> = defined.map(|one| one.name.clone()).collect();
        self.functions
            .retain(|one| one.is_defined() || taken.insert(one.name.clone()));
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.preamble
            .iter()
            .try_for_each(|line| writeln!(f, "{line}"))?;
        self.globals.iter().try_for_each(|global| global.fmt(f))?;
        self.functions
            .iter()
            .try_for_each(|function| function.fmt(f))?;
        for (number, group) in &self.attributes {
            // A group may not be empty, and no device has exceptions.
            let group = if group.is_empty() { "nounwind" } else { group };
            writeln!(f, "attributes #{number} = {{ {group} }}")?;
        }
        self.named_metadata
            .iter()
            .try_for_each(|line| writeln!(f, "{line}"))?;
        self.nodes
            .iter()
            .try_for_each(|(id, node)| writeln!(f, "!{id} = {node}"))
    }
}
