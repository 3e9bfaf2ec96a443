//! Reading SPIR-V into the IR. Only what kernels reach is read, so the rest may use any feature.

mod body;
mod budget;
mod constants;
mod decorations;
mod kernel;
mod linker;
mod operators;
mod source;
mod specialize;
mod types;

pub use specialize::specialize;

use crate::error::{Result, bail};
use crate::ir::{Module, Space};
use crate::{Options, analysis, limits};
use linker::{Linker, Symbol};
use rspirv::spirv::StorageClass;
use source::Source;
use std::collections::HashSet;

/// The module that is returned is valid.
pub(crate) fn module(bytes: &[u8], options: &Options) -> Result<Module> {
    let source = &Source::read(bytes)?;
    let mut linker = Linker::new(&options.output);
    add_exported_variables(source, &mut linker)?;
    let wanted: Option<HashSet<&String>> = options.kernels.as_ref().map(HashSet::from_iter);
    for entry_point in &source.entry_points {
        let name = String::from_utf8_lossy(entry_point.text(2)).into_owned();
        if wanted.as_ref().is_none_or(|wanted| wanted.contains(&name)) {
            let symbol = Symbol {
                source,
                id: entry_point.word(1),
            };
            add_kernel(&name, symbol, &mut linker).map_err(|error| error.in_kernel(&name))?;
        }
    }
    check_names_and_sizes(&linker.module)?;
    Ok(linker.module)
}

/// The host can reach these variables, whether or not a kernel does.
fn add_exported_variables<'a>(source: &'a Source<'a>, linker: &mut Linker<'a>) -> Result<()> {
    let is_global = |id: &u32| {
        let class = source
            .variables
            .get(id)
            .map(|it| source.types.pointer(it.word(0)));
        matches!(
            class,
            Some(Ok((
                StorageClass::CrossWorkgroup | StorageClass::UniformConstant,
                _
            )))
        ) && source.decorations(*id).builtin.is_none()
    };
    let mut ids: Vec<u32> = source.exports.values().copied().filter(is_global).collect();
    ids.sort_unstable();
    ids.into_iter()
        .try_for_each(|id| linker.variable(Symbol { source, id }).map(drop))
}

fn add_kernel<'a>(name: &str, symbol: Symbol<'a>, linker: &mut Linker<'a>) -> Result<()> {
    let first_new = linker.module.functions.len();
    let (interface, function) = kernel::read(name.into(), symbol, linker)?;
    let index = linker.module.functions.len();
    linker.module.functions.push(function);
    linker.module.kernels.push((interface, index));
    while let Some((symbol, index)) = linker.unread.pop() {
        linker.module.functions[index] = body::read(symbol, linker)?;
    }
    let functions = &linker.module.functions;
    functions[first_new..]
        .iter()
        .try_for_each(|function| analysis::validate(function, functions))
}

fn check_names_and_sizes(module: &Module) -> Result<()> {
    let mut names: HashSet<&str> = HashSet::new();
    let variables = module.variables.iter().filter_map(|it| it.name.as_deref());
    let mut all = module
        .kernels
        .iter()
        .map(|(it, _)| &*it.name)
        .chain(variables);
    if let Some(name) = all.find(|name| !names.insert(name)) {
        bail!(
            Invalid,
            "two kernels or variables are called `{}`",
            name.escape_debug()
        );
    }
    let globals = module
        .variables
        .iter()
        .filter(|it| it.space == Space::Global);
    let (bytes, most) = (
        globals.fold(0, |sum: u64, it| sum.saturating_add(it.size)),
        limits::VARIABLE_BYTES,
    );
    if bytes > most {
        bail!(
            TooLarge,
            "the variables have {bytes} bytes, and the most is {most}; use buffers instead"
        );
    }
    Ok(())
}
