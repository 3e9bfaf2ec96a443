//! The steps from the CPU's IR to the object file with the split kernels.

use super::program::{self, Descriptor};
use super::variables::Variables;
use super::{Candidate, PREFIX, obstacles, retarget};
use crate::compiler::Compiler;
use crate::ir::syntax::prefixed;
use crate::ir::{Function, Graph, Module};
use crate::machine::Machine;
use crate::passes::kernels::{DESCRIPTOR_PREFIX, Kernel};
use crate::{Error, hints, translated, user_flags};
use offload_spirv::{C_CALLS, Options, Output};
use std::collections::HashMap;
use std::path::PathBuf;

pub(super) fn run<'a>(
    compiler: &Compiler<'_>,
    module: &mut Module,
    candidates: Vec<Candidate<'a>>,
) -> (Vec<Candidate<'a>>, Option<PathBuf>) {
    let mut set = Set(candidates);
    let object = split(compiler, module, &mut set).unwrap_or_else(|reason| {
        set.keep(|_, _| Err::<(), _>(reason.clone()));
        None
    });
    (set.0, object)
}

/// The candidates, in which each kernel's place gives its split code a name.
struct Set<'a>(Vec<Candidate<'a>>);

impl Set<'_> {
    /// Gives `step` each kernel that is still to be split, with the name of its split code. Returns what
    /// it makes of those for which it has no reason against.
    fn keep<T>(&mut self, mut step: impl FnMut(&Kernel, String) -> Result<T, String>) -> Vec<T> {
        let mut results = Vec::new();
        for (index, candidate) in self.0.iter_mut().enumerate() {
            if candidate.reason.is_none() {
                match step(candidate.kernel, format!("{PREFIX}{index}")) {
                    Ok(result) => results.push(result),
                    Err(reason) => candidate.reason = Some(reason),
                }
            }
        }
        results
    }

    fn is_empty(&self) -> bool {
        self.0.iter().all(|candidate| candidate.reason.is_some())
    }
}

/// An error is a reason that holds for all kernels.
fn split(
    compiler: &Compiler<'_>,
    module: &mut Module,
    set: &mut Set,
) -> Result<Option<PathBuf>, String> {
    if set.is_empty() {
        return Ok(None);
    }
    if let Some(flag) = user_flags::for_inspection(compiler.flags) {
        return Err(format!("the build has the flag {}", flag.display()));
    }
    if let Some(name) = C_CALLS
        .split(' ')
        .find(|name| obstacles::is_exported(module, name))
    {
        return Err(format!(
            "split code needs the C library's `{name}`, and the image has its own"
        ));
    }
    let graph = Graph::of(module);
    let entries = set.keep(|kernel, name| {
        obstacles::in_source(module, &graph, kernel)?;
        program::entry(module, kernel, name)
    });
    if set.is_empty() {
        return Ok(None);
    }
    let for_spirv = Compiler {
        machine: &Machine::Spirv,
        inputs: &[],
        flags: &[],
        prefix: &compiler.machine.to_string(),
        ..*compiler
    };
    let mut variables = Variables::of(module);
    let program = program::of(module, &entries, &variables);
    let mut program = for_spirv.optimise(&program, None).map_err(failed)?;
    let functions: HashMap<String, Function> = HashMap::from_iter(set.keep(|_, name| {
        let function = program.function(&name).ok_or("the optimiser has lost it")?;
        obstacles::in_optimised(&program, function)?;
        Ok((name, retarget::kernel(&program, function, &mut variables)?))
    }));
    retarget::surroundings(&mut program, &variables);
    let generate = |functions: Vec<Function>| {
        let mut program = program.clone();
        program.functions.extend(functions);
        for_spirv
            .generate(&program, None, &mut String::new())
            .map_err(failed)
    };
    let generate_all = |set: &mut Set| {
        let all = set.keep(|_, name| Ok(functions[&name].clone()));
        if all.is_empty() {
            Ok(Vec::new())
        } else {
            generate(all)
        }
    };
    // If the back end fails, the kernels that are at fault are found one by one.
    let spirv = generate_all(set).or_else(|_| {
        set.keep(|_, name| generate(vec![functions[&name].clone()]));
        generate_all(set)
    })?;
    let names = set.keep(|_, name| translate(&spirv, vec![name.clone()]).map(|_| name));
    if set.is_empty() {
        return Ok(None);
    }
    let compiled = translated::compile_c(compiler, &translate(&spirv, names)?, Some("-c"));
    let object = compiled.map_err(failed)?.1;
    variables.share(module);
    module.add(include_str!("alone.ll"));
    for (symbol, name) in set.keep(|kernel, name| Ok((kernel.symbol.clone(), name))) {
        redirect(module, &symbol, &name);
    }
    Ok(Some(object))
}

fn translate(spirv: &[u8], kernels: Vec<String>) -> Result<String, String> {
    let mut options = Options::new(Output::C);
    (options.is_ahead_of_time, options.replaces_fibers) = (true, true);
    let own_names: Vec<String> = kernels
        .iter()
        .map(|name| format!("kernel `{name}`: "))
        .collect();
    options.kernels = Some(kernels);
    let translation = offload_spirv::translate(spirv, &options).map_err(|cause| {
        (own_names.iter()).fold(cause.to_string(), |text, name| text.replace(name, ""))
    });
    Ok(translation?.text)
}

fn failed(error: Error) -> String {
    let log = error.to_string();
    let message = hints::errors(&log)
        .next()
        .map_or(&*log, |(_, message)| message);
    format!("clang cannot compile its split form: {message}")
}

/// Makes the kernel `symbol` a function that is called once for each group, and that calls `split` for several items.
fn redirect(module: &mut Module, symbol: &str, split: &str) {
    let alone = format!("{split}.alone");
    if let Some(entry) = module.function_mut(symbol) {
        entry.name.clone_from(&alone);
        entry.set_linkage("internal");
    }
    module.add(&format!(
        "declare hidden void @{split}(ptr)
define protected void @{symbol}(ptr %group) {{
  call void @offload.run_group(ptr @{alone}, ptr @{split}, ptr %group)
  ret void
}}"
    ));
    let name = prefixed(DESCRIPTOR_PREFIX, symbol);
    (module.globals.iter_mut().filter(|one| one.name == name)).for_each(Descriptor::clear_flags);
}
