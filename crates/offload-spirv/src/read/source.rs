//! One module of SPIR-V: all that stands outside its functions, and where the functions are.

use super::budget::Budget;
use super::constants::Constants;
use super::decorations::Decorations;
use super::types::Types;
use crate::error::{Error, Result, bail, error};
use crate::limits;
use offload_image::spirv_framing::{self, Instruction};
use rspirv::grammar::OperandKind;
use rspirv::spirv::{AddressingModel, ExecutionModel, MemoryModel, Op};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::HashMap;

#[derive(Default)]
pub(super) struct Source<'a> {
    pub types: Types,
    pub constants: Constants,
    decorations: FxHashMap<u32, Decorations<'a>>,
    /// The name of each set of extended instructions.
    pub instruction_sets: FxHashMap<u32, &'a [u8]>,
    pub entry_points: Vec<Instruction<'a>>,
    pub execution_modes: FxHashMap<u32, Vec<Instruction<'a>>>,
    pub variables: FxHashMap<u32, Instruction<'a>>,
    /// Each function's instructions, from its `OpFunction` on.
    pub functions: FxHashMap<u32, Vec<Instruction<'a>>>,
    /// The ids of the functions and variables that are exported, by name.
    pub exports: HashMap<&'a [u8], u32>,
}

pub(super) fn damaged(cause: offload_image::Error) -> Error {
    error!(Invalid, "{cause}")
}

impl<'a> Source<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self> {
        if bytes.len() > limits::MODULE_BYTES {
            let (found, most) = (bytes.len(), limits::MODULE_BYTES);
            bail!(
                TooLarge,
                "the module has {found} bytes, and the most is {most}; split it into several"
            );
        }
        spirv_framing::validate(bytes).map_err(damaged)?;
        let mut source = Self::default();
        let mut declarations: Vec<Instruction> = Vec::new();
        let mut function: Vec<Instruction> = Vec::new();
        for instruction in spirv_framing::instructions(bytes) {
            let instruction = instruction.map_err(damaged)?;
            match (instruction.op(), function.first().copied()) {
                (Some(Op::FunctionEnd), Some(head)) => {
                    declarations.push(head);
                    source
                        .functions
                        .insert(head.word(1), std::mem::take(&mut function));
                }
                (Some(Op::Function), _) | (_, Some(_)) => function.push(instruction),
                _ if source.note(instruction)? => {}
                _ => declarations.push(instruction),
            }
        }
        source.declare_all(&declarations)?;
        Ok(source)
    }

    /// Takes in an instruction that declares no type and no value, and returns whether it is one.
    fn note(&mut self, instruction: Instruction<'a>) -> Result<bool> {
        let (first, second) = (instruction.word(0), instruction.word(1));
        match instruction.op() {
            Some(Op::MemoryModel) if second != MemoryModel::OpenCL as u32 => {
                bail!(
                    Unsupported,
                    "the module is a shader, and only kernels in OpenCL's style run here"
                )
            }
            Some(Op::MemoryModel) if first != AddressingModel::Physical64 as u32 => {
                bail!(
                    Unsupported,
                    "the module does not have 64-bit addresses; build it for spirv64"
                )
            }
            Some(Op::EntryPoint) if first != ExecutionModel::Kernel as u32 => {
                bail!(
                    Unsupported,
                    "the module has an entry point that is no kernel"
                )
            }
            Some(Op::EntryPoint) => self.entry_points.push(instruction),
            Some(Op::ExecutionMode | Op::ExecutionModeId) => {
                self.execution_modes
                    .entry(first)
                    .or_default()
                    .push(instruction);
            }
            Some(Op::ExtInstImport) => _ = self.instruction_sets.insert(first, instruction.text(1)),
            Some(Op::Decorate) => {
                let decorations = self.decorations.entry(first).or_default();
                decorations.add(&instruction);
                if let Some(name) = decorations
                    .linkage_name
                    .filter(|_| !decorations.is_imported)
                {
                    self.exports.entry(name).or_insert(first);
                }
            }
            Some(Op::GroupDecorate) => {
                let group = self.decorations(first);
                for id in instruction.words_from(1) {
                    self.decorations.entry(id).or_default().join(group);
                }
            }
            Some(Op::Name | Op::ExtInst) | None => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn declare_all(&mut self, declarations: &[Instruction<'a>]) -> Result<()> {
        let mut budget = Budget::new();
        // A variable's first value may hold the address of a later variable.
        let is_variable =
            |it: &Instruction| matches!(it.op(), Some(Op::Variable | Op::UntypedVariableKHR));
        let (variables, others): (Vec<Instruction>, Vec<Instruction>) =
            declarations.iter().copied().partition(is_variable);
        self.variables = variables.iter().map(|it| (it.word(1), *it)).collect();
        let mut declared: FxHashSet<u32> = FxHashSet::default();
        for instruction in variables.iter().chain(&others) {
            let Some(grammar) = instruction.grammar else {
                continue;
            };
            let is_value = grammar
                .operands
                .first()
                .is_some_and(|it| it.kind == OperandKind::IdResultType);
            if !is_value && !grammar.opname.starts_with("Type") {
                continue;
            }
            // If an id could be declared twice, a type could come to contain itself.
            let id = instruction.word(is_value.into());
            let is_new = match grammar.opcode {
                Op::TypeForwardPointer => !declared.contains(&id),
                Op::TypePointer | Op::TypeUntypedPointerKHR => declared.insert(id),
                _ => declared.insert(id) && (is_value || self.types.pointer(id).is_err()),
            };
            if !is_new {
                bail!(Invalid, "id {id} is declared twice");
            }
            if is_value {
                self.constants
                    .declare(instruction, &self.types, &mut budget);
            } else {
                let is_array = grammar.opcode == Op::TypeArray;
                let length = if is_array {
                    self.constants.bits(instruction.word(2))
                } else {
                    Ok(0)
                };
                self.types
                    .declare(instruction, self.decorations(id).is_packed, length);
            }
        }
        Ok(())
    }

    pub fn decorations(&self, id: u32) -> Decorations<'a> {
        self.decorations.get(&id).copied().unwrap_or_default()
    }

    /// The id of the definition that `id` stands for, or else the name under which it is imported.
    pub fn resolve(&self, id: u32) -> std::result::Result<u32, String> {
        match self.decorations(id) {
            Decorations {
                is_imported: true,
                linkage_name: Some(name),
                ..
            } => {
                let defined = self.exports.get(name).copied();
                defined.ok_or_else(|| String::from_utf8_lossy(name).into())
            }
            _ => Ok(id),
        }
    }

    /// The instructions of the function `id`.
    pub fn function(&self, id: u32) -> Result<&[Instruction<'a>]> {
        let found = self.functions.get(&id).map(Vec::as_slice);
        found.ok_or_else(|| error!(Invalid, "id {id} is used as a function, but is none"))
    }

    /// The parameters of the function `id`.
    pub fn params(&self, id: u32) -> Result<impl Iterator<Item = &Instruction<'a>>> {
        let head = self
            .function(id)?
            .iter()
            .take_while(|it| it.op() != Some(Op::Label));
        Ok(head.filter(|it| it.op() == Some(Op::FunctionParameter)))
    }

    /// The size and alignment of what a parameter points to.
    pub fn pointee_layout(&self, param: &Instruction) -> Result<(u64, u32)> {
        let layout = self.types.get(self.types.pointee(param.word(0))?)?;
        Ok((
            layout.size,
            layout.align.max(self.decorations(param.word(1)).align),
        ))
    }

    /// The same, if the function gets a copy of that.
    pub fn by_value(&self, param: &Instruction) -> Result<Option<(u64, u32)>> {
        let is_copied = self.decorations(param.word(1)).is_by_value;
        is_copied.then(|| self.pointee_layout(param)).transpose()
    }

    /// The type of what an `OpVariable` or `OpUntypedVariableKHR` holds, and the id of its first value.
    pub fn variable(&self, variable: &Instruction) -> Result<(u32, Option<u32>)> {
        let (ty, rest) = match variable.op() {
            Some(Op::UntypedVariableKHR) => (variable.word(3), 4),
            _ => (self.types.pointee(variable.word(0))?, 3),
        };
        Ok((ty, variable.words_from(rest).next()))
    }
}
