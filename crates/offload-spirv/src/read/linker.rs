//! Collects the functions and variables that kernels reach, in the user's module and in the library.

use super::budget::Budget;
use super::constants::{Constant, Content};
use super::source::Source;
use super::types::lacking;
use crate::error::{Result, bail};
use crate::ir::{Address, Function, Module, Space, Variable};
use crate::{Output, builtins, limits};
use rspirv::spirv::StorageClass;
use rustc_hash::FxHashMap;
use std::sync::{Mutex, PoisonError};

/// An id, together with the module that it belongs to.
#[derive(Clone, Copy)]
pub(super) struct Symbol<'a> {
    pub source: &'a Source<'a>,
    pub id: u32,
}

pub(super) struct Linker<'a> {
    pub module: Module,
    pub output: &'a Output,
    pub budget: Budget,
    /// The functions that have an index, and are still to be read.
    pub unread: Vec<(Symbol<'a>, usize)>,
    /// The indices of functions and of variables, by their module's address and their id.
    functions: FxHashMap<(usize, u32), usize>,
    variables: FxHashMap<(usize, u32), usize>,
    initial_bytes: u64,
}

impl Symbol<'_> {
    fn key(self) -> (usize, u32) {
        (std::ptr::from_ref(self.source).addr(), self.id)
    }
}

impl<'a> Linker<'a> {
    pub fn new(output: &'a Output) -> Self {
        Self {
            module: Module::default(),
            output,
            budget: Budget::new(),
            unread: Vec::new(),
            functions: FxHashMap::default(),
            variables: FxHashMap::default(),
            initial_bytes: 0,
        }
    }

    /// The index of a function, which is read later if it is new.
    pub fn function(&mut self, symbol: Symbol<'a>) -> usize {
        *self.functions.entry(symbol.key()).or_insert_with(|| {
            let index = self.module.functions.len();
            self.module.functions.push(Function::default());
            self.unread.push((symbol, index));
            index
        })
    }

    /// The index of the library's function `name`.
    pub fn library_function(&mut self, name: &str) -> Result<usize> {
        let source = library(builtins::library(self.output))?;
        let Some(&id) = source.exports.get(name.as_bytes()) else {
            return Err(lacking(&format!("the function `{name}`")));
        };
        Ok(self.function(Symbol { source, id }))
    }

    pub fn add_variable(&mut self, variable: Variable) -> usize {
        self.module.variables.push(variable);
        self.module.variables.len() - 1
    }

    /// The index of a variable. If it is new, it is added with all that its first value points to.
    pub fn variable(&mut self, symbol: Symbol<'a>) -> Result<usize> {
        let mut unwritten: Vec<(usize, &Constant)> = Vec::new();
        let wanted = self.declare(symbol, &mut unwritten)?;
        let source = symbol.source;
        while let Some((index, initial)) = unwritten.pop() {
            let mut pending: Vec<(&Constant, u64)> = vec![(initial, 0)];
            while let Some((constant, offset)) = pending.pop() {
                match constant.content {
                    Content::Bits(0) => {}
                    Content::Bits(bits) => {
                        let size = source.types.get(constant.ty)?.size as usize;
                        self.write(index, offset, &bits.to_le_bytes()[..size])?;
                    }
                    Content::Address {
                        variable: id,
                        offset: addend,
                    } => {
                        let variable = self.declare(Symbol { source, id }, &mut unwritten)?;
                        if offset % 8 != 0 || self.module.variables[variable].space != Space::Global
                        {
                            return Err(lacking(
                                "a variable that starts with an unaligned or a shared address",
                            ));
                        }
                        self.write(index, offset, &[0; 8])?;
                        let holder = &mut self.module.variables[index];
                        holder.align = holder.align.max(8);
                        holder.addresses.push(Address {
                            offset,
                            variable,
                            addend: addend.cast_signed(),
                        });
                    }
                    Content::Composite(ref parts) => {
                        self.budget.spend(parts.len())?;
                        for (place, part) in parts.iter().enumerate().rev() {
                            let member = source.types.member(constant.ty, place as u64)?;
                            pending.push((part, offset + member.offset));
                        }
                    }
                }
            }
        }
        Ok(wanted)
    }

    fn declare(
        &mut self,
        symbol: Symbol<'a>,
        unwritten: &mut Vec<(usize, &'a Constant)>,
    ) -> Result<usize> {
        let source = symbol.source;
        let id = match source.resolve(symbol.id) {
            Ok(id) => id,
            Err(name) => bail!(
                Unsupported,
                "it uses the variable `{}`, which the module does not define; link the module first",
                name.escape_debug()
            ),
        };
        let key = Symbol { source, id }.key();
        if let Some(&known) = self.variables.get(&key) {
            return Ok(known);
        }
        let Some(instruction) = source.variables.get(&id) else {
            bail!(Invalid, "id {id} is used as a variable, but is none");
        };
        let class = source.types.pointer(instruction.word(0))?.0;
        let space = match class {
            StorageClass::CrossWorkgroup | StorageClass::UniformConstant => Space::Global,
            StorageClass::Workgroup => Space::Shared,
            _ => {
                return Err(lacking(&format!(
                    "a variable of the storage class {class:?} outside a function"
                )));
            }
        };
        let (ty, initial) = source.variable(instruction)?;
        let (layout, decorations) = (source.types.get(ty)?, source.decorations(id));
        let name = decorations.linkage_name.filter(|_| space == Space::Global);
        // Clang fills memory by copying a constant of bytes, and states the target's alignment for that too.
        let least_align = if class == StorageClass::UniformConstant {
            64
        } else {
            1
        };
        let align = layout.align.max(decorations.align).max(least_align);
        let index = self.add_variable(Variable {
            name: name.map(|name| String::from_utf8_lossy(name).into()),
            is_constant: name.is_none()
                && (decorations.is_constant || class == StorageClass::UniformConstant),
            ..Variable::zeroed(space, layout.size, align)
        });
        self.variables.insert(key, index);
        if let Some(initial) = initial.filter(|_| space == Space::Global) {
            let initial = source.constants.get(initial)?;
            if source.types.get(initial.ty)?.size != layout.size {
                bail!(
                    Invalid,
                    "the variable with id {id} has another type than its first value"
                );
            }
            unwritten.push((index, initial));
        }
        Ok(index)
    }

    /// Appends to a variable's first value, which is written from its start to its end.
    fn write(&mut self, variable: usize, offset: u64, bytes: &[u8]) -> Result<()> {
        let written = &mut self.module.variables[variable].bytes;
        self.initial_bytes += offset.saturating_sub(written.len() as u64) + bytes.len() as u64;
        if self.initial_bytes > limits::INITIAL_BYTES {
            let most = limits::INITIAL_BYTES;
            bail!(
                TooLarge,
                "the variables' first values have over {most} bytes; pass the data in a buffer"
            );
        }
        written.resize(offset as usize, 0);
        written.extend(bytes);
        Ok(())
    }
}

/// One of the embedded libraries, whose declarations are read once in a process.
fn library(bytes: &'static [u8]) -> Result<&'static Source<'static>> {
    static KNOWN: Mutex<Vec<(&[u8], &Source)>> = Mutex::new(Vec::new());
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, source)) = known
        .iter()
        .find(|(read, _)| std::ptr::eq(*read, bytes) || *read == bytes)
    {
        return Ok(source);
    }
    let source = Box::leak(Box::new(Source::read(bytes)?));
    known.push((bytes, source));
    Ok(source)
}
