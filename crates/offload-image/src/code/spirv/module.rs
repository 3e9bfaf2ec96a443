//! The kernels and variables of a module that has passed the framing check.

use super::framing::{self, Instruction};
use super::types::{Layout, Types};
use crate::bytes::{Budget, name};
use crate::code::push_param;
use crate::error::{Result, bail, printable};
use crate::{GlobalInfo, InitialValue, KernelInfo, Metadata, NumberKind, ParamKind};
use rspirv::spirv::{
    AddressingModel, Decoration, ExecutionMode, FunctionParameterAttribute, LinkageType, Op,
    StorageClass,
};
use std::collections::{HashMap, HashSet};

/// What names and decorations say about one id.
#[derive(Clone, Copy, Default)]
struct Notes<'a> {
    debug_name: Option<&'a [u8]>,
    linkage_name: Option<&'a [u8]>,
    is_imported: bool,
    is_packed: bool,
    is_by_value: bool,
    align: u32,
    group_size: Option<[u32; 3]>,
    max_group_items: Option<u32>,
}

#[derive(Default)]
pub(super) struct Module<'a> {
    length: usize,
    types: Types<'a>,
    notes: HashMap<u32, Notes<'a>>,
    entry_points: Vec<Instruction<'a>>,
    variables: Vec<Instruction<'a>>,
    params: HashMap<u32, Vec<Instruction<'a>>>,
    shared_variables: HashMap<u32, Layout>,
    /// For each function and constant expression: the functions and shared variables that it names.
    uses: HashMap<u32, Vec<u32>>,
}

impl<'a> Module<'a> {
    pub(super) fn read(bytes: &'a [u8]) -> Result<Self> {
        let mut module = Self {
            length: bytes.len(),
            ..Self::default()
        };
        let mut function: Option<u32> = None;
        for instruction in framing::instructions(bytes) {
            let instruction = instruction?;
            match (instruction.op(), function) {
                (Some(Op::Function), _) => {
                    function = Some(instruction.word(1));
                    module.params.insert(instruction.word(1), Vec::new());
                }
                (Some(Op::FunctionEnd), _) => function = None,
                (Some(Op::FunctionParameter), Some(id)) => {
                    module.params.entry(id).or_default().push(instruction)
                }
                (_, Some(id)) => module.add_uses(id, &instruction)?,
                (_, None) => module.declare(instruction),
            }
        }
        Ok(module)
    }

    fn notes(&self, id: u32) -> Notes<'a> {
        self.notes.get(&id).copied().unwrap_or_default()
    }

    fn declare(&mut self, instruction: Instruction<'a>) {
        let first = instruction.word(0);
        match instruction.op() {
            Some(Op::MemoryModel) => {
                self.types.pointer_bytes = if first == AddressingModel::Physical32 as u32 {
                    4
                } else {
                    8
                };
            }
            Some(Op::EntryPoint) => self.entry_points.push(instruction),
            Some(Op::Name) => {
                self.notes.entry(first).or_default().debug_name = Some(instruction.text(1))
            }
            Some(Op::ExecutionMode) => {
                let notes = self.notes.entry(first).or_default();
                let size = [2, 3, 4].map(|index| instruction.word(index));
                match ExecutionMode::from_u32(instruction.word(1)) {
                    Some(ExecutionMode::LocalSize) => notes.group_size = Some(size),
                    Some(ExecutionMode::MaxWorkgroupSizeINTEL) => {
                        notes.max_group_items = Some(size.into_iter().fold(1, u32::saturating_mul));
                    }
                    _ => {}
                }
            }
            Some(Op::Decorate) => self.decorate(&instruction),
            Some(Op::GroupDecorate) => {
                let group = self.notes(first);
                for id in instruction.words_from(1) {
                    let notes = self.notes.entry(id).or_default();
                    notes.is_packed |= group.is_packed;
                    notes.is_by_value |= group.is_by_value;
                    notes.align = notes.align.max(group.align);
                }
            }
            Some(Op::Variable | Op::UntypedVariableKHR) => {
                match StorageClass::from_u32(instruction.word(2)) {
                    Some(StorageClass::Workgroup) => {
                        let layout = self.layout_of_variable(&instruction);
                        self.shared_variables
                            .extend(layout.map(|layout| (instruction.word(1), layout)));
                    }
                    Some(StorageClass::CrossWorkgroup | StorageClass::UniformConstant) => {
                        self.variables.push(instruction)
                    }
                    _ => {}
                }
            }
            Some(Op::SpecConstantOp) if self.leads_to_shared(instruction.word(3)) => {
                self.uses
                    .insert(instruction.word(1), vec![instruction.word(3)]);
            }
            _ => self.types.add(instruction, self.notes(first).is_packed),
        }
    }

    fn decorate(&mut self, instruction: &Instruction<'a>) {
        let notes = self.notes.entry(instruction.word(0)).or_default();
        match Decoration::from_u32(instruction.word(1)) {
            Some(Decoration::CPacked) => notes.is_packed = true,
            Some(Decoration::Alignment) => notes.align = instruction.word(2),
            Some(Decoration::FuncParamAttr) => {
                notes.is_by_value |=
                    instruction.word(2) == FunctionParameterAttribute::ByVal as u32;
            }
            Some(Decoration::LinkageAttributes) => {
                notes.linkage_name = Some(instruction.text(2));
                notes.is_imported =
                    instruction.words_from(2).last() == Some(LinkageType::Import as u32);
            }
            _ => {}
        }
    }

    fn leads_to_shared(&self, id: u32) -> bool {
        self.shared_variables.contains_key(&id) || self.uses.contains_key(&id)
    }

    fn add_uses(&mut self, function: u32, instruction: &Instruction) -> Result<()> {
        if self.shared_variables.is_empty() {
            return Ok(());
        }
        let mut used: Vec<u32> = Vec::new();
        if instruction.op() == Some(Op::FunctionCall) {
            used.push(instruction.word(2));
            used.extend(
                instruction
                    .words_from(3)
                    .filter(|&id| self.leads_to_shared(id)),
            );
        } else {
            instruction.check(|id, _| {
                used.extend(self.leads_to_shared(id).then_some(id));
                Ok(())
            })?;
        }
        if !used.is_empty() {
            self.uses.entry(function).or_default().extend(used);
        }
        Ok(())
    }

    fn layout_of_variable(&self, variable: &Instruction) -> Option<Layout> {
        self.types.layout(match variable.op()? {
            Op::UntypedVariableKHR => variable.word(3),
            _ => self.types.definition(variable.word(0))?.word(2),
        })
    }

    pub(super) fn metadata(&self) -> Result<Metadata> {
        let mut metadata = Metadata::default();
        let mut budget = Budget::for_bytes(self.length);
        for entry_point in &self.entry_points {
            let kernel = self.kernel(entry_point, &mut budget);
            metadata
                .kernels
                .push(kernel.map_err(|error| error.within(printable(entry_point.text(2))))?);
        }
        let mut value_budget = Budget::for_bytes(self.length);
        for variable in &self.variables {
            let notes = self.notes(variable.word(1));
            let known_as = notes
                .linkage_name
                .or(notes.debug_name)
                .filter(|_| !notes.is_imported);
            if let (Some(known_as), Some(layout)) = (known_as, self.layout_of_variable(variable)) {
                budget.spend(known_as.len())?;
                let initializer = variable.word(if variable.op() == Some(Op::Variable) {
                    3
                } else {
                    4
                });
                let value = self.types.value(initializer, &mut value_budget);
                let initial = value.map_or(InitialValue::Unknown, InitialValue::Bytes);
                metadata
                    .globals
                    .push(GlobalInfo::new(name(known_as), layout.size, initial));
            }
        }
        Ok(metadata)
    }

    fn kernel(&self, entry_point: &Instruction, budget: &mut Budget) -> Result<KernelInfo> {
        let function = entry_point.word(1);
        let Some(params) = self.params.get(&function) else {
            bail!("the entry point has no function; the file is cut off or damaged");
        };
        budget.spend(12 * params.len())?;
        let mut kernel = KernelInfo::new(name(entry_point.text(2)), Vec::new());
        for param in params {
            let Some((layout, kind)) = self.param(param) else {
                bail!(
                    "parameter {} has a type of unknown size",
                    kernel.params.len()
                );
            };
            let of = self.types.definition(param.word(0));
            push_param(&mut kernel.params, layout.size, layout.align, kind)?.number =
                match of.and_then(Instruction::op) {
                    Some(Op::TypeInt) => Some(NumberKind::Integer),
                    Some(Op::TypeFloat) => Some(NumberKind::Float),
                    _ => None,
                };
        }
        let notes = self.notes(function);
        (kernel.required_group_size, kernel.max_group_items) =
            (notes.group_size, notes.max_group_items);
        kernel.static_shared_bytes = self
            .shared_bytes(function, budget)?
            .try_into()
            .unwrap_or(u32::MAX);
        Ok(kernel)
    }

    fn param(&self, param: &Instruction) -> Option<(Layout, ParamKind)> {
        let (of, layout) = (
            self.types.definition(param.word(0))?,
            self.types.layout(param.word(0))?,
        );
        let notes = self.notes(param.word(1));
        Some(match of.op()? {
            Op::TypePointer | Op::TypeUntypedPointerKHR => match StorageClass::from_u32(of.word(1))
            {
                Some(StorageClass::Workgroup) => {
                    (Layout { size: 0, align: 1 }, ParamKind::SharedPointer)
                }
                class if notes.is_by_value || class == Some(StorageClass::Function) => {
                    let value = self.types.layout(of.word(2))?;
                    (
                        Layout {
                            align: value.align.max(notes.align.into()),
                            ..value
                        },
                        ParamKind::Value,
                    )
                }
                _ => (layout, ParamKind::Pointer),
            },
            Op::TypeBool
            | Op::TypeInt
            | Op::TypeFloat
            | Op::TypeVector
            | Op::TypeArray
            | Op::TypeStruct => (layout, ParamKind::Value),
            _ => (layout, ParamKind::PointerOrValue),
        })
    }

    /// The shared variables that `function` can reach, added up.
    fn shared_bytes(&self, function: u32, budget: &mut Budget) -> Result<u64> {
        let (mut seen, mut pending) = (HashSet::from([function]), vec![function]);
        let mut total: u64 = 0;
        while let Some(id) = pending.pop() {
            total = total.saturating_add(
                self.shared_variables
                    .get(&id)
                    .map_or(0, |layout| layout.size),
            );
            let used: &[u32] = self.uses.get(&id).map_or(&[], Vec::as_slice);
            budget.spend(used.len())?;
            pending.extend(used.iter().filter(|&&id| seen.insert(id)));
        }
        Ok(total)
    }
}
