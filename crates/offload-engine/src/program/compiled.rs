//! An image after a compiler has run on it. The application still sees the names and the parameters
//! of a SPIR-V module, and only the back end sees the symbols that the compiler has made up.

use super::recent;
use super::select::{Code, Selected, invalid};
use crate::compile::{self, Output};
use crate::device::Device;
use offload_image::{Format, GlobalInfo, InitialValue, KernelInfo, Metadata, Param, ParamKind};
use plugin_core::{Result, error};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// What a back end knows of a translated module.
pub(crate) struct Translated {
    /// Its kernels are in the order of the module's.
    metadata: Metadata,
    /// The symbols of the variables, by their names in the module.
    symbols: HashMap<String, String>,
}

impl Selected {
    /// Replaces the code by what `device` loads, if it needs a compiler.
    pub(crate) fn compile(&mut self, device: &Device) -> Result<()> {
        let Some(compiler) = self.compiler.take() else {
            return Ok(());
        };
        let name = match self.format {
            Some(Format::Spirv) => "SPIR-V",
            _ => "LLVM bitcode",
        };
        let (label, target) = (device.label(), &device.info().target);
        let image = std::mem::replace(&mut self.code, Code::NONE);
        compile::compile(compiler, image.bytes(), target)
            .and_then(|output| self.set_code(output))
            .map_err(|it| {
                it.context(format_args!(
                    "the code for {label} is {name}, which needs compiling"
                ))
            })?;
        recent::add(target, image, self);
        Ok(())
    }

    fn set_code(&mut self, output: Output) -> Result<()> {
        let format = offload_image::sniff(&output.code)
            .filter(|format| *format != Format::Bitcode)
            .ok_or_else(|| error!(BuildFailed, "the compiler has made no image"))?;
        self.code = Code::new(&output.code);
        let metadata = Metadata::read(format, self.code.bytes()).map_err(invalid)?;
        if self.format.replace(format) == Some(Format::Spirv) {
            self.translated = Some(Arc::new(join(&mut self.metadata, metadata, output)?));
        } else {
            self.metadata = metadata;
        }
        Ok(())
    }

    /// The kernels and variables as the back end knows them.
    pub(super) fn loaded_metadata(&self) -> &Metadata {
        (self.translated.as_ref()).map_or(&self.metadata, |it| &it.metadata)
    }

    /// What the back end calls the variable `name`.
    pub(super) fn symbol_of<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        match &self.translated {
            Some(translated) => translated.symbols.get(name).map(String::as_str),
            None => Some(name),
        }
    }
}

/// Pairs the kernels and variables of `module` with those of its translation, and adds to `module`
/// what the compiler has added.
fn join(module: &mut Metadata, mut compiled: Metadata, output: Output) -> Result<Translated> {
    let lacks = |name: &str| {
        error!(
            BuildFailed,
            "the compiled code lacks `{}`",
            name.escape_debug()
        )
    };
    let kernel_symbols: HashMap<String, String> = output.kernels.into_iter().collect();
    let kernels = compiled.kernels.drain(..).map(|it| (it.name.clone(), it));
    let mut kernels: HashMap<String, KernelInfo> = kernels.collect();
    for kernel in &mut module.kernels {
        let found = (kernel_symbols.get(&kernel.name)).and_then(|symbol| kernels.remove(symbol));
        let found = compiled
            .kernels
            .push_mut(found.ok_or_else(|| lacks(&kernel.name))?);
        join_kernel(kernel, found)?;
    }

    let by_symbol: HashMap<&str, &GlobalInfo> = (compiled.globals.iter())
        .map(|it| (&*it.name, it))
        .collect();
    let known: HashSet<&str> = module.globals.iter().map(|it| &*it.name).collect();
    let mut added: Vec<GlobalInfo> = Vec::new();
    for (name, symbol) in (output.variables.iter()).filter(|(name, _)| !known.contains(&**name)) {
        let size = by_symbol.get(&**symbol).ok_or_else(|| lacks(name))?.size;
        added.push(GlobalInfo::new(name, size, InitialValue::Unknown));
    }
    module.globals.append(&mut added);
    Ok(Translated {
        metadata: compiled,
        symbols: output.variables.into_iter().collect(),
    })
}

fn join_kernel(kernel: &mut KernelInfo, compiled: &KernelInfo) -> Result<()> {
    let is_shared = |param: &&Param| param.kind == ParamKind::SharedPointer;
    if let blocks @ 2.. = kernel.params.iter().filter(is_shared).count() {
        kernel.shared_blocks = blocks as u32;
        (kernel.params).extend(Param::after(
            &kernel.params,
            4,
            4,
            ParamKind::SharedDistance,
        ));
    }
    let places = |info: &KernelInfo| -> Vec<(u32, u32)> {
        let passed = info.params.iter().filter(|param| param.size > 0);
        passed.map(|param| (param.offset, param.size)).collect()
    };
    let (expected, found) = (places(kernel), places(compiled));
    // In PTX, a parameter takes in the padding before one that is aligned to more than 16 bytes.
    let fits =
        |(own, compiled): (&(u32, u32), &(u32, u32))| own.0 == compiled.0 && own.1 <= compiled.1;
    let has_same_end = expected.len() == found.len() && expected.last() == found.last();
    if !has_same_end || !expected.iter().zip(&found).all(fits) {
        return Err(error!(
            BuildFailed,
            "the parameters of kernel `{}` have the offsets and sizes {expected:?}, but {found:?} once it is compiled",
            kernel.name.escape_debug()
        ));
    }
    let limits = kernel
        .max_group_items
        .into_iter()
        .chain(compiled.max_group_items);
    kernel.max_group_items = limits.min();
    Ok(())
}
