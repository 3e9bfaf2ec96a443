//! The variables of split kernels. Shared ones become SPIR-V's, and all others stay the CPU image's own.

use crate::ir::syntax::{readable, words};
use crate::ir::{Global, Module};
use std::collections::{BTreeMap, HashMap, HashSet};

pub(super) struct Variables {
    /// Whether each variable that the CPU's module defines is shared by a group. It lacks those that no
    /// split kernel can use.
    is_shared: HashMap<String, bool>,
    /// The variables that split kernels use, as SPIR-V has them, by their names in the CPU's module.
    used: BTreeMap<String, Global>,
}

impl Variables {
    pub fn of(module: &Module) -> Self {
        // A shared variable is thread-local. The header marks it as used in C, and in CUDA mode it is hidden.
        let lists = module
            .globals
            .iter()
            .filter(|it| it.name.starts_with("llvm."));
        let marked: HashSet<&str> = lists.flat_map(Global::uses).collect();
        let kind = |global: &Global| {
            let is_marked = marked.contains(&*global.name) || global.has_keyword("hidden");
            let is_shared = global.keywords.contains("thread_local");
            let is_usable = !is_shared || is_marked && is_zero(global);
            (global.is_defined() && !global.has_keyword("alias") && is_usable)
                .then(|| (global.name.clone(), is_shared))
        };
        let is_shared = module.globals.iter().filter_map(kind);
        Self {
            is_shared: is_shared.collect(),
            used: BTreeMap::new(),
        }
    }

    /// Makes `program` only declare its variables, so that the optimiser assumes that others use them too.
    pub fn declare(&self, program: &mut Module) {
        let variables = program
            .globals
            .iter_mut()
            .filter(|it| !it.has_keyword("alias"));
        for global in variables {
            global.properties.retain(|it| it.starts_with("align "));
            let is_fixed =
                global.has_keyword("constant") && !global.has_keyword("externally_initialized");
            if is_fixed && global.is_defined() && global.uses().next().is_none() {
                global.keywords = "available_externally constant".into();
            } else {
                global.keywords = "external global".into();
                global.contents = type_of(global).into();
            }
        }
    }

    /// The variable of SPIR-V that stands for `global` of the optimised `program`.
    pub fn in_spirv(&mut self, program: &Module, global: &Global) -> Result<&Global, String> {
        let refusal = || {
            format!(
                "it uses `{}`, which is no plain variable of the image",
                readable(&global.name)
            )
        };
        let bytes = program
            .layout(type_of(global))
            .ok_or_else(refusal)?
            .0
            .max(1);
        let (keywords, contents) = match self.is_shared.get(&global.name) {
            Some(true) => (
                "internal addrspace(3) global",
                format!("[{bytes} x i8] undef"),
            ),
            // The translation only declares an exported variable, so its initial value does not matter.
            Some(false) => (
                "addrspace(1) global",
                format!("[{bytes} x i8] zeroinitializer"),
            ),
            // The optimiser has made a table of a `switch`.
            None if global.has_keyword("private") && !global.contents.contains("ptr") => {
                ("internal addrspace(1) constant", global.contents.clone())
            }
            None => return Err(refusal()),
        };
        let name = format!("offload_variable_{}", self.used.len());
        Ok(self.used.entry(global.name.clone()).or_insert(Global {
            name,
            keywords: keywords.into(),
            contents,
            properties: global.properties.clone(),
        }))
    }

    pub fn used(&self) -> impl Iterator<Item = &Global> {
        self.used.values()
    }

    /// Gives the variables of the CPU's `module` the second names by which the split kernels find them.
    pub fn share(&self, module: &mut Module) {
        for (own, Global { name, .. }) in &self.used {
            if self.is_shared.get(own) == Some(&false) {
                module.add(&format!("@{name} = hidden alias i8, ptr @{own}"));
            }
        }
    }
}

fn type_of(global: &Global) -> &str {
    words(&global.contents).first().copied().unwrap_or_default()
}

fn is_zero(global: &Global) -> bool {
    let zeros = [
        "zeroinitializer",
        "0",
        "0.000000e+00",
        "0xH0000",
        "null",
        "false",
    ];
    words(&global.contents)
        .last()
        .is_some_and(|value| zeros.contains(value))
}
